"""`podledger migrate`"""

import argparse

from service.cli.administration import add_data_dir, open_database, settings_of

configure = add_data_dir


def run(options: argparse.Namespace) -> int:
    with open_database(settings_of(options)):
        print("The schema is up to date.")
    return 0
