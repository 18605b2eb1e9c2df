"""`podledger verify`"""

import argparse

from service.cli.administration import add_data_dir, open_database, settings_of
from service.db.verification import differences


def configure(parser: argparse.ArgumentParser) -> None:
    add_data_dir(parser)
    parser.add_argument("--cluster", help="only this one")
    parser.add_argument(
        "--repair", action="store_true", help="rebuild what differs; that cluster's writes wait meanwhile"
    )
    parser.epilog = "Exits with 1 if differences remain."


def run(options: argparse.Namespace) -> int:
    count = 0
    with open_database(settings_of(options)) as database:
        for difference in differences(database, options.cluster, repair=options.repair):
            count += 1
            print(difference, flush=True)
    if not count:
        print("Rollups and peaks agree with the holds.")
    else:
        print(f"Differences: {count}. " + ("All are repaired." if options.repair else "Run again with --repair."))
    return 1 if count and not options.repair else 0
