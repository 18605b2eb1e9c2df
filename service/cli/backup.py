"""`podledger backup`"""

import argparse
from pathlib import Path

from service.cli.administration import add_data_dir, open_database, settings_of
from service.db.backups import back_up


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="in pg_dump's custom format")
    add_data_dir(parser)


def run(options: argparse.Namespace) -> int:
    with open_database(settings_of(options), migrated=False) as database:
        back_up(database, options.file)
    print(f"Wrote {options.file}.")
    return 0
