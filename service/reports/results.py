"""What a report gives. Every figure is exact: the API and the dashboard divide them into hours and averages."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from msgspec import Struct

from service.history.sizes import NOTHING, PODS, PodSeconds, peak_measure
from service.kube.resources import COMPUTE, in_order
from service.reports.dimensions import GroupNames
from service.reports.prices import Prices, cost_of
from service.reports.query import Peaks
from service.reports.windows import Window


class ResourceSums(Struct, gc=False):
    """Of one resource. Amounts are millicores of cpu, and whole units of the rest."""

    request: int = 0  # this and the next four are amounts times seconds
    limit: int = 0
    sidecar: int = 0
    phased: int = 0
    releasable: int = 0
    request_peak: int | None = None  # None where it could not be exact
    limit_peak: int | None = None
    cost: Fraction | None = None  # None without a price


class ReportRow(Struct, gc=False):
    start: int
    end: int
    names: GroupNames
    pod_seconds: int
    pods_peak: int | None
    resources: dict[str, ResourceSums]
    cost: Fraction | None  # None without prices

    @property
    def seconds(self) -> int:
        return self.end - self.start


class Report(Struct):
    window: Window
    as_of: int | None
    step: str | None
    groups: int | None  # how many there are before the limit; None for a single workload
    total: ReportRow
    rows: list[ReportRow]


def rows_of(
    names: GroupNames, edges: Sequence[int], buckets: Sequence[PodSeconds], peaks: Peaks | None, prices: Prices
) -> Iterator[ReportRow]:
    """One group's rows. Each has every resource that the group has in any bucket."""

    def peaks_of(measure: str) -> Sequence[int | None]:
        return [None] * len(buckets) if peaks is None else peaks.get(measure) or [0] * len(buckets)

    totals = [bucket.totals() for bucket in buckets]
    resource_peaks = [
        (name, peaks_of(peak_measure(name, "request")), peaks_of(peak_measure(name, "limit")))
        for name in in_order((*COMPUTE, *(name for each in totals for name in each)))
    ]
    for index, (bucket, sums, pods_peak) in enumerate(zip(buckets, totals, peaks_of(PODS), strict=True)):
        resources = {}
        for name, request_peaks, limit_peaks in resource_peaks:
            request, limit, sidecar, phased, releasable = sums.get(name, NOTHING)
            cost = cost_of(name, request, prices) if name in prices else None
            resources[name] = ResourceSums(
                request, limit, sidecar, phased, releasable, request_peaks[index], limit_peaks[index], cost
            )
        cost = sum((each.cost for each in resources.values() if each.cost), Fraction()) if prices else None
        yield ReportRow(edges[index], edges[index + 1], names, bucket.total, pods_peak, resources, cost)
