"""Runs each part on a new embedded Postgres, and prints a Markdown table."""

import argparse
import gc
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import bodies, dump, fresh, week, year
from service.db.database import Database
from service.db.migrate import migrate
from service.embedded_postgres.launch import embedded_postgres

PARTS = {
    "fresh": fresh.measure,
    "bodies": bodies.measure,
    "dump": dump.measure,
    "week": week.measure,
    "year": year.measure,
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument(
    "--size", type=int, default=year.PODS_A_YEAR, help="pod lifetimes; 5,000,000 make a year (the default)"
)
parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
gc.set_threshold(200_000)  # as in the service, so that the baseline has the same advantage
options = parser.parse_args()

print("| Work | Measured | Target |\n|---|---|---|")
for name in options.only or PARTS:
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_postgres(Path(scratch)) as url,
        closing(Database(url)) as database,
    ):
        migrate(database.primary)
        PARTS[name](database, url, options.size)
