"""A year of history in 2,000 workloads: reports, ingest and storage, at a tenth of it and at all of it."""

import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any, NamedTuple

from benchmarks import ingestion
from benchmarks.fleet import BIG_WORKLOAD, Fleet
from benchmarks.harness import Client, percentile, seconds, serving, show
from benchmarks.loading import Loader
from service.db.database import Database
from service.history.holds import DAY

CLUSTER = "year"
PODS_A_YEAR = 5_000_000
SAMPLES = 40
NEW_PODS = 10_000


class Tenth(NamedTuple):
    """What was measured when a tenth of the history was in."""

    end: int
    report_seconds: float
    ingest_rate: float


def measure(database: Database, url: str, size: int) -> None:
    days = max(10, round(365 * size / PODS_A_YEAR))
    end = int(time.time()) // DAY * DAY
    fleet, loader = Fleet(2000, PODS_A_YEAR, 4, end - days * DAY), Loader(database, CLUSTER)
    for day, lifetimes in enumerate(fleet.days(days), 1):
        loader.load_day(midnight := fleet.start + day * DAY, lifetimes)
        print(f"\rloaded day {day} of {days}", end="\n" * (day == days), file=sys.stderr)
        if day == days // 10:
            settle(database)
            with serving(url, 1) as (client, _):
                tenth = Tenth(midnight, _top_20(client, fleet.start, midnight), _ingest(client, fleet, midnight)[0])
    settle(database)
    with database.primary.connect() as connection:
        tables = (
            "SELECT sum(pg_total_relation_size(relid))::int8 / (SELECT count(*) FROM items) FROM pg_stat_user_tables"
        )
        per_pod = connection.exec_driver_sql(tables).scalar_one()
    show(
        f"Storage, with indexes, for {loader.pods:,} pods over {days} days",
        f"{per_pod} B a pod",
        "1 KB",
        per_pod <= 1024,
    )
    measure_loaded(database, url, fleet, end, tenth)


def measure_loaded(database: Database, url: str, fleet: Fleet, end: int, tenth: Tenth) -> None:
    with serving(url, 1) as (client, _):
        _reports(client, fleet.start, end)
        for name, last in (("the same window", tenth.end), ("the latest window of that length", end)):
            ratio = _top_20(client, last - (tenth.end - fleet.start), last) / tenth.report_seconds
            show(f"Ten times the history: top 20 for {name}", f"{ratio:.2f}x the time", "1.5x", ratio <= 1.5)
        new, deleted = _ingest(client, fleet, end)
        ratio = tenth.ingest_rate / new
        show("Ten times the history: new pods", f"{ratio:.2f}x the time", "1.5x", ratio <= 1.5)
        show("New pods on top of all the history", f"{new:,.0f} pods/s", "3,000", new >= 3000)
        show("Deletions of those pods", f"{deleted:,.0f} pods/s")
        new = _ingest(client, fleet, end, together=5)[0]
        show("New pods on top of all the history, five to a workload", f"{new:,.0f} pods/s", "3,000", new >= 3000)
    with serving(url, 2) as (client, _):
        _during_ingest(client, fleet, end)


def settle(database: Database) -> None:
    """What autovacuum and the checkpointer would have done, had the history taken its real time to arrive."""
    with database.primary.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
        connection.exec_driver_sql("CHECKPOINT")


def _ingest(client: Client, fleet: Fleet, now: int, together: int = 1) -> tuple[float, float]:
    pods = ingestion.new_pods(fleet, 2 * NEW_PODS, now, f"{now}/{together}", together)
    bodies, query = ingestion.in_batches(pods), {"cluster": CLUSTER, "observed_at": now}
    ingestion.rate(client, bodies[: len(bodies) // 2], "new", **query)  # a worker that has met the fleet's templates
    new = ingestion.rate(client, bodies[len(bodies) // 2 :], "new", **query)
    return new, ingestion.rate(client, ingestion.deletions(pods), "changed", **query)


def _top_20(client: Client, start: int, end: int) -> float:
    ask = partial(client.raw, "/v1/reports", None, limit=20, to=end, **{"from": start})
    return percentile((seconds(ask) for _ in range(SAMPLES)), 50)


def _asker(client: Client, start: int, end: int) -> Callable[..., float]:
    random = Random(2)

    def ask(path: str = "/v1/reports", whole: bool = False, **query: Any) -> float:
        """Unless `whole`, a window between two seconds picked at random."""
        query["from"], query["to"] = (start, end) if whole else sorted(random.sample(range(start, end), 2))
        return seconds(partial(client.raw, path, **query))

    return ask


def _reports(client: Client, start: int, end: int) -> None:
    ask = _asker(client, start, end)
    big = f"/v1/workloads/{CLUSTER}/{'/'.join(BIG_WORKLOAD)}"
    by_day = partial(ask, f"{big}/report", True, step="day")
    cases: list[tuple[str, Callable[[], float], int | None]] = [
        ("The largest workload, all days, with peaks", by_day, 50),
        ("The same in Europe/Berlin", partial(by_day, tz="Europe/Berlin"), 50),
        ("The same in America/New_York", partial(by_day, tz="America/New_York"), 50),
        ("Top 20 workloads, any window", partial(ask, limit=20, peaks="false"), 300),
        ("Top 20 namespaces, any window", partial(ask, limit=20, peaks="false", group_by="namespace"), 300),
        ("Top 20 label values, any window", partial(ask, limit=20, group_by="label:team"), 300),
        ("Top 20 workloads with peaks, any window", partial(ask, limit=20), 400),
        ("Top 20 namespaces with peaks, any window", partial(ask, limit=20, group_by="namespace"), 400),
        ("Top 20 workloads ranked by peak, any window", partial(ask, limit=20, sort="-cpu.request_peak"), 400),
    ]
    for name, one, target in cases:
        one()
        p95 = 1000 * percentile((one() for _ in range(SAMPLES)), 95)
        show(name, f"p95 {p95:.0f} ms", f"{target} ms", p95 <= (target or p95))
    slow: dict[str, Callable[[], object]] = {
        "The whole cluster, all days, by day": partial(ask, whole=True, group_by="cluster", step="day"),
        "Top 20 nodes, the last 7 days": partial(
            client.raw, "/v1/reports", group_by="node", limit=20, window="7d", to=end
        ),
        "The largest workload's revisions": partial(client.raw, f"{big}/revisions"),
    }
    for name, work in slow.items():
        show(name, f"median {1000 * percentile((seconds(work) for _ in range(5)), 50):.0f} ms")


def _during_ingest(client: Client, fleet: Fleet, end: int) -> None:
    bodies = ingestion.in_batches(ingestion.new_pods(fleet, 4 * NEW_PODS, end, "meanwhile"))
    rates: list[float] = []
    writer = threading.Thread(
        target=lambda: rates.append(ingestion.rate(client, bodies, "new", cluster=CLUSTER, observed_at=end))
    )
    ask, big, top = _asker(client, fleet.start, end), [], []
    writer.start()
    while writer.is_alive():
        big.append(ask(f"/v1/workloads/{CLUSTER}/{'/'.join(BIG_WORKLOAD)}/report", True, step="day"))
        top.append(ask(limit=20))
    show(
        f"During ingest at {rates[0]:,.0f} pods/s, two workers: the largest workload",
        f"p95 {1000 * percentile(big, 95):.0f} ms",
    )
    show("During that ingest: top 20 workloads with peaks", f"p95 {1000 * percentile(top, 95):.0f} ms")
