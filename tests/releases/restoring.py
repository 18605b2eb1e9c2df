"""Puts a release's backup into an empty database."""

from contextlib import closing

from service.db import backups
from service.db.database import Database


def restore(backup, database_url):
    """Leaves the schema as that release had it, where `podledger restore` would upgrade it."""
    with closing(Database(database_url)) as database:
        backups.restore(database, backup)
