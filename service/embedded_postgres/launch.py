"""The embedded Postgres, from the side of the process that uses it. `supervisor` is the other side."""

import fcntl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL

from service.embedded_postgres import supervisor
from service.embedded_postgres.keeper import Keeper
from service.errors import UnavailableError


@contextmanager
def embedded_postgres(data_dir: Path, *, share: bool = False, watch: bool = False) -> Iterator[str]:
    """Runs Postgres on the data in `data_dir`, and gives its URL.

    With `share`, uses one that is already running. With `watch`, outlives the death of its supervisor.
    """
    if not supervisor.is_installed():
        example = "postgresql://user:password@host:5432/name"
        raise UnavailableError(f"this installation has no embedded Postgres: set DATABASE_URL, such as {example}")
    data_dir = data_dir.expanduser().resolve()
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        running = _is_kept(data_dir)
    except OSError as error:
        raise UnavailableError(f"cannot keep data in {data_dir}: {error.strerror}") from None
    if share and running and (socket_dir := supervisor.socket_dir_of(data_dir)):
        yield _url(socket_dir)
        return
    with closing(Keeper(data_dir)) as keeper:
        url = _url(keeper.wait_until_ready())
        if watch:
            keeper.watch()
        yield url


def _is_kept(data_dir: Path) -> bool:
    with (data_dir / supervisor.LOCK_FILE).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _url(socket_dir: str) -> str:
    return URL.create("postgresql", supervisor.USER, database="postgres", query={"host": socket_dir}).render_as_string()
