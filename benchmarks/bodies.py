"""Time and memory for bodies of the usual size, ten times that, and at the limits."""

import time
from collections.abc import Callable
from functools import partial

import msgspec
import yaml

from benchmarks import ingestion
from benchmarks.fleet import Fleet
from benchmarks.harness import peak_mebibytes, seconds, serving, show
from service.db.database import Database
from service.parsing import limits


def measure(database: Database, url: str, size: int) -> None:
    """Each body goes to a new worker, whose peak memory Linux then reports."""
    now = int(time.time())
    pods = ingestion.new_pods(Fleet(2000, 0, 0, now), 17_000, now, "bodies")
    small = [
        {"containers": [{"name": "a", "resources": {"limits": {"cpu": n}}}], "metadata": {"name": f"p{n}"}}
        for n in range(limits.OBJECTS)
    ]

    def as_yaml(count: int) -> bytes:
        return yaml.dump_all(msgspec.json.decode(msgspec.json.encode(pods[:count])), Dumper=yaml.CSafeDumper).encode()

    cases: list[tuple[str, str, Callable[[], bytes]]] = [
        *((f"{n:,} pods as JSON", "ingest", partial(ingestion.as_list, pods[:n])) for n in (1000, 10_000, 17_000)),
        *((f"{n:,} pods as YAML", "ingest", partial(as_yaml, n)) for n in (400, 4000)),
        (f"{len(small):,} manifests, all different", "ingest", partial(ingestion.as_list, small)),
        ("10,000 pods", "calculate", partial(ingestion.as_list, pods[: limits.CALCULATED_OBJECTS])),
    ]
    for number, (name, route, make) in enumerate(cases):
        body = make()
        with serving(url, 1) as (client, master):
            client.raw("/readyz")
            elapsed = seconds(partial(client.raw, f"/v1/{route}", body, cluster=f"case-{number}"))
            peak = peak_mebibytes(master)
        show(f"{route}: {name}, {len(body) / limits.MIB:.0f} MiB", f"{elapsed:.1f} s, {peak} MiB", "1 GB", peak < 950)
