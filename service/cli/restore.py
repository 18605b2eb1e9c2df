"""`podledger restore`"""

import argparse

from service.cli import backup
from service.cli.administration import open_database, settings_of
from service.db.backups import restore

configure = backup.configure


def run(options: argparse.Namespace) -> int:
    with open_database(settings_of(options), migrated=False) as database:
        restore(database, options.file)
    print(f"Restored {options.file}.")
    return 0
