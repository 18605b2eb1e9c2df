"""Reports over a whole year, each against a plain one that is timed in turn with it."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

from benchmarks.fleet import BIG_WORKLOAD
from benchmarks.harness import Client, seconds, show

RUNS = 7

Work = Callable[[], object]


def top_20(client: Client, start: int, end: int) -> float:
    ask = partial(client.raw, "/v1/reports", None, limit=20, to=end, **{"from": start})
    return median(seconds(ask) for _ in range(3 * RUNS))


def measure(client: Client, cluster: str, start: int, end: int) -> None:
    def report(path: str = "/v1/reports", **query: Any) -> Work:
        return partial(client.raw, path, None, to=end, **{"from": start}, **query)

    for size, workload in (("largest", BIG_WORKLOAD), ("a typical", ("team-0", "Deployment", "service-1"))):
        by_day = partial(report, f"/v1/workloads/{cluster}/{'/'.join(workload)}/report", step="day")
        for zone, target in (("America/New_York", 1.5), ("Asia/Kolkata", 3)):
            _compare(f"By day in {zone}, against UTC: {size} workload", by_day(tz=zone), by_day(), target)
    top, top_of_one = report(limit=20), report(limit=20, cluster=cluster)
    _compare(
        "One cluster by day, against its top 20", report(cluster=cluster, group_by="cluster", step="day"), top_of_one, 2
    )
    _compare("Every cluster by day, against top 20", report(group_by="cluster", step="day"), top, 2)
    _compare("Top 20 nodes, against top 20", report(limit=20, group_by="node"), top, 2)
    _compare("Top 20 by peak, against top 20", report(limit=20, sort="-cpu.request_peak"), top, 2)
    _compare("Top 20 namespaces, against top 20", report(limit=20, group_by="namespace"), top)
    _compare("Top 20 label values, against top 20", report(limit=20, group_by="label:team"), top)
    for window in ("7d", "30d"):
        overview, top = (partial(client.raw, path, to=end, window=window, limit=20) for path in ("/", "/v1/reports"))
        _compare(f"The dashboard's overview for {window}, against its top 20", overview, top, 5)


def measure_bills(client: Client, end: int) -> None:
    """Times the last 30 days, with price rules stored. The plain report has one price, so that it reads no nodes."""

    def report(path: str = "/v1/reports", **query: Any) -> Work:
        return partial(client.raw, path, None, window="30d", to=end, **query)

    top = report(limit=20, prices="cpu=0.03")
    bill = report(group_by="inherited_label:team", idle="share")
    _compare("A month's bill by inherited_label:team with idle=share, against top 20", bill, top, 3)
    _compare("A month's top 20 by cost under the rules, against top 20", report(limit=20, sort="-cost"), top)
    _compare(
        "A month's capacity by pool, against top 20", report("/v1/reports/capacity", group_by="node_label:pool"), top
    )
    scrape = partial(client.raw, "/metrics")
    show("/metrics", f"{1000 * median(seconds(scrape) for _ in range(RUNS)):,.0f} ms")


def _compare(name: str, work: Work, plain: Work, target: float | None = None) -> None:
    ours, theirs = map(median, zip(*((seconds(work), seconds(plain)) for _ in range(RUNS)), strict=True))
    figure = f"{1000 * ours:,.0f} ms against {1000 * theirs:,.0f} ms: {ours / theirs:.1f}x"
    show(name, figure, f"{target}x" if target else "", ours / theirs <= target if target else None)
