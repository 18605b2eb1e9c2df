"""The embedded Postgres, from the side of the process that uses it. `supervisor` is the other side."""

import fcntl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL

from service.embedded_postgres import supervisor
from service.errors import UnavailableError


@contextmanager
def embedded_postgres(data_dir: Path, *, share: bool = False) -> Iterator[str]:
    """Runs Postgres on the data in `data_dir`, and gives its URL. With `share`, uses one that is already running."""
    data_dir = data_dir.expanduser().resolve()
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        running = _is_kept(data_dir)
    except OSError as error:
        raise UnavailableError(f"cannot keep data in {data_dir}: {error.strerror}") from None
    if share and running and (socket_dir := supervisor.socket_dir_of(data_dir)):
        yield _url(socket_dir)
        return
    # In a session of its own, so that Ctrl-C reaches the workers first and the database outlasts them.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", supervisor.__name__, data_dir],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    with process:  # closes the supervisor's input, and waits for it to stop Postgres
        assert process.stdout
        outcome, _, detail = process.stdout.readline().strip().partition(" ")
        if outcome != supervisor.READY:
            raise UnavailableError(f"the embedded Postgres did not start: {detail or 'see above'}")
        yield _url(detail)


def _is_kept(data_dir: Path) -> bool:
    with (data_dir / supervisor.LOCK_FILE).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _url(socket_dir: str) -> str:
    return URL.create("postgresql", supervisor.USER, database="postgres", query={"host": socket_dir}).render_as_string()
