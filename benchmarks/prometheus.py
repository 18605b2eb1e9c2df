"""A real Prometheus on loopback, filled by promtool."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.harness import Client

SCRAPE_SECONDS = 60


def is_installed() -> bool:
    return bool(shutil.which("prometheus") and shutil.which("promtool"))


def scrapes(start: int, end: int) -> range:
    """Gives the times at which what exists from start to end is scraped."""
    return range(start + (17 - start) % SCRAPE_SECONDS, end, SCRAPE_SECONDS)


def backfill(folder: Path, open_metrics: Iterable[str]) -> None:
    """Adds samples to the folder's data. Those of each series must be in order of time."""
    with (folder / "samples").open("w") as output:
        output.writelines(open_metrics)
        output.write("# EOF\n")
    command = ["promtool", "tsdb", "create-blocks-from", "--quiet", "--max-block-duration=200h", "openmetrics"]
    subprocess.run([*command, "samples", "data"], cwd=folder, check=True)


@contextmanager
def running(folder: Path, *flags: str) -> Iterator[Client]:
    (folder / "prometheus.yml").touch()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        client = Client(probe.getsockname()[1])
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", *flags]
    with subprocess.Popen(
        [*command, f"--web.listen-address=127.0.0.1:{client.port}"], cwd=folder, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with suppress(OSError, RuntimeError):
                    client.raw("/-/ready")
                    break
                time.sleep(0.1)
            yield client
        finally:
            server.terminate()
