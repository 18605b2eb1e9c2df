"""Opening the database that `serve` would use."""

import argparse
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from service.db.database import Database
from service.db.migrate import migrate
from service.embedded_postgres.launch import embedded_postgres
from service.errors import UnavailableError
from service.settings import Settings, from_environment


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    help_ = "for the embedded Postgres, when DATABASE_URL is not set (default ~/.local/share/podledger)"
    parser.add_argument("--data-dir", type=Path, metavar="FOLDER", default=argparse.SUPPRESS, help=help_)


def settings_of(options: argparse.Namespace) -> Settings:
    settings = from_environment(os.environ)
    return replace(settings, data_dir=getattr(options, "data_dir", settings.data_dir))


@contextmanager
def open_database(settings: Settings, *, share: bool = True, migrated: bool = True) -> Iterator[Database]:
    with ExitStack() as stack:
        url = settings.database_url or stack.enter_context(embedded_postgres(settings.data_dir, share=share))
        database = Database(url, settings.database_read_url, settings.query_seconds)
        stack.callback(database.close)
        try:
            if migrated:
                migrate(database.primary)
        except UnavailableError as error:
            cause = str(error.__cause__).splitlines()[0]
            raise UnavailableError(
                f"cannot use the database at {database.primary.url.set(query={})}: {cause}"
            ) from None
        yield database
