"""Ingest into an empty database, beside `json.loads` of the same bytes."""

import time

from benchmarks import ingestion
from benchmarks.fleet import Fleet
from benchmarks.harness import serving, show
from service.db.database import Database

SNAPSHOT_PODS = 10_000


def measure(database: Database, url: str, size: int) -> None:
    now, count = int(time.time()) - 600, min(max(size // 100, SNAPSHOT_PODS), 50_000) // 1000 * 1000
    pods = ingestion.new_pods(Fleet(2000, 0, 0, now), count, now, "fresh")
    bodies, snapshot = ingestion.in_batches(pods), ingestion.as_list(pods[:SNAPSHOT_PODS])
    del pods  # or the garbage collector would have to walk them
    with serving(url, 1) as (client, _):
        new = ingestion.rate(client, bodies, "new", observed_at=now)
        kilobytes = sum(map(len, bodies)) / count / 1000
        work = f"{count:,} new pods of {kilobytes:.1f} KB in 2,000 new workloads, batches of 1,000, one worker"
        show(work, f"{new:,.0f} pods/s")
        for collecting, how in ((True, "as Python comes"), (False, "with the garbage collector off")):
            ratio = ingestion.json_loads_rate(bodies, collecting=collecting) / new
            show(f"The same, against `json.loads` of the same bytes, {how}", f"{ratio:.1f}x the time", "2x", ratio <= 2)

        client.raw("/v1/ingest", snapshot, observed_at=now + 1, complete="cluster")
        before = _row_versions(database)
        rates = [
            ingestion.rate(client, [snapshot], "unchanged", observed_at=now + n, complete="cluster")
            for n in range(2, 7)
        ]
        written, rate = len(_row_versions(database) - before), sorted(rates)[2]
        figure = f"{rate:,.0f} pods/s, {written} pod rows written"
        show(f"An unchanged snapshot of {SNAPSHOT_PODS:,} pods", figure, "none written", not written)


def _row_versions(database: Database) -> set[str]:
    with database.primary.connect() as connection:
        return set(connection.exec_driver_sql("SELECT id || '/' || xmin FROM items").scalars())
