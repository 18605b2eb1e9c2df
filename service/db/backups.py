"""Dumps and restores, with the pg_dump and pg_restore that come with the embedded Postgres."""

import os
import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile

from sqlalchemy import URL, inspect

from service.db.database import Database
from service.embedded_postgres import supervisor
from service.errors import InvalidError


def back_up(database: Database, path: Path) -> None:
    """Consistent, while the service runs. An earlier file of that name is replaced only by a whole one."""
    try:
        with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as partial:
            try:
                _run("pg_dump", database, "--format=custom", "--no-owner", f"--file={partial.name}")
                Path(partial.name).replace(path)
            finally:
                Path(partial.name).unlink(missing_ok=True)
    except OSError as error:
        raise InvalidError(error.strerror or "cannot be written", str(path)) from None


def restore(database: Database, path: Path) -> None:
    with database.reading(fresh=True) as connection:
        if inspect(connection).has_table("alembic_version"):
            raise InvalidError("this database is in use: restore into a new --data-dir, or into an empty database")
    _run("pg_restore", database, "--single-transaction", "--no-owner", "--no-privileges", "--", str(path))
    database.analyze()


def _run(program: str, database: Database, *arguments: str) -> None:
    url = database.primary.url
    address = URL.create("postgresql", url.username, None, url.host, url.port, url.database, url.query)
    command = [
        str(supervisor.binaries(supervisor.NEWEST) / program),
        f"--dbname={address.render_as_string()}",
        *arguments,
    ]
    password = {"PGPASSWORD": url.password} if url.password else {}  # not on the command line, where ps would show it
    done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InvalidError(" ".join(done.stderr.split()) or f"{program} failed")
