"""Reports: resource-hours, averages and peaks per group and bucket."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from service.auth.context import Context
from service.db.filters import Filters
from service.errors import InvalidError
from service.history.holds import BLOCK
from service.history.sizes import NOTHING, PODS, Usage, peak_measure
from service.inventory.workloads import WorkloadPath, find_workload
from service.kube.resources import COMPUTE, CPU, in_order, unit_of
from service.kube.times import format_time
from service.reports.ordering import Order, parse_order, ranked
from service.reports.prices import Prices, cost_of
from service.reports.query import Group, Peaks, Survey, merged
from service.reports.windows import Window

ROW_FIELDS = ("pod_hours", "pods_peak", "cost")
RESOURCE_FIELDS = (
    *(f"{side}_{figure}" for side in ("request", "limit") for figure in ("hours", "avg", "peak")),
    *("sidecar_hours", "phased_hours", "releasable_hours", "cost"),
)


@dataclass(frozen=True, slots=True)
class Query:
    window: Window
    filters: Filters = Filters()  # noqa: RUF009 (frozen)
    group_by: tuple[str, ...] = ("workload",)
    step: str | None = None
    sort: str | None = None
    limit: int | None = None
    peaks: bool = True


def fleet_report(context: Context, query: Query) -> dict[str, Any]:
    order = parse_order(query.sort or "-cpu.request_hours", ROW_FIELDS, RESOURCE_FIELDS)
    edges, whole = query.window.edges(query.step), query.window.edges(None)
    with context.database.reading() as connection:
        survey = Survey(connection, context.grant.narrow(query.filters), context.now)
        # With a limit, rank on the window as a whole, and cut only the top groups into buckets.
        groups = survey.groups(query.group_by, whole if query.limit else edges)
        everything = Group({}, [merged(g.whole() for g in groups)], {id_ for g in groups for id_ in g.cluster_ids})
        names = survey.names(groups)
        top = _top(survey, groups, names, query, order, context.prices)
        if query.limit and len(edges) > len(whole):
            stepped = {tuple(group.key.values()): group.buckets for group in survey.groups(query.group_by, edges, top)}
            for group in top:
                group.buckets = stepped[tuple(group.key.values())]
        peaks = survey.peaks(top, edges) if query.peaks else {}
        total_peaks = survey.peaks([everything], whole)[everything] if query.peaks else None
    rows = Rows(query.window, context.prices)
    return {
        **describe_window(query.window, survey.as_of),
        "step": query.step,
        "groups": len(groups),
        "total": rows.of({}, whole, everything.buckets, total_peaks)[0],
        "rows": [row for group in top for row in rows.of(names[group], edges, group.buckets, peaks.get(group))],
    }


def workload_report(context: Context, path: WorkloadPath, query: Query) -> dict[str, Any]:
    step = query.step or query.window.suitable_step()
    edges = query.window.edges(step)
    with context.database.reading() as connection:
        workload = find_workload(connection, context, path)
        survey = Survey(connection, replace(path.filters(), selector=query.filters.selector), context.now)
        idle = Group({"workload": workload.id}, [Usage() for _ in edges[1:]])
        (group,) = survey.groups(("workload",), edges) or [idle]
        peaks = survey.peaks([group], edges)[group] if query.peaks else None
    total_peaks = None if peaks is None else {measure: [max(buckets)] for measure, buckets in peaks.items()}
    rows = Rows(query.window, context.prices)
    return {
        **describe_window(query.window, survey.as_of),
        "step": step,
        "total": rows.of(path._asdict(), query.window.edges(None), [group.whole()], total_peaks)[0],
        "rows": rows.of(path._asdict(), edges, group.buckets, peaks),
    }


def describe_window(window: Window, as_of: int | None) -> dict[str, Any]:
    return {
        "from": format_time(window.start, window.zone),
        "to": format_time(window.end, window.zone),
        "as_of": None if as_of is None else format_time(as_of, window.zone),
    }


def _top(
    survey: Survey,
    groups: list[Group],
    names: Mapping[Group, dict[str, Any]],
    query: Query,
    order: Order,
    prices: Prices,
) -> list[Group]:
    measure = order.field.partition("_")[0]
    if order.field.endswith("_peak"):
        measure = peak_measure(order.resource, measure) if order.resource else PODS
        peaks = _highest_peaks(survey, groups, query.window, measure, query.limit if order.descending else None)
        return ranked(peaks, names.__getitem__, peaks.__getitem__, order)[: query.limit]
    priced = [name for name in prices if order.resource in (None, name)]
    if order.field == "cost" and not priced:
        raise InvalidError("there is no such cost without prices", "sort")

    def value(group: Group) -> int | Fraction:
        usage = group.whole()
        if order.field == "cost":
            return sum(cost_of(name, usage.of(name, "request"), prices) for name in priced)
        return usage.of(order.resource, measure) if order.resource else usage.pod_seconds

    return ranked(groups, names.__getitem__, value, order)[: query.limit]


def _highest_peaks(
    survey: Survey, groups: list[Group], window: Window, measure: str, limit: int | None
) -> dict[Group, int]:
    """The peak of every group that could be among the highest `limit`."""

    def peaks(some: list[Group], start: int, end: int) -> dict[Group, int]:
        found = survey.peaks(some, (start, end), measure)
        if None in found.values():
            raise InvalidError("these groups have no exact peak to sort by: sort by hours instead", "sort")
        return {group: (each or {}).get(measure, [0])[0] for group, each in found.items()}

    if limit is not None and limit < len(groups):
        # The peak over whole blocks needs only the root of a tree, and the true one is no higher.
        bounds = peaks(groups, window.start // BLOCK * BLOCK, -(-window.end // BLOCK) * BLOCK)
        likely = sorted(groups, key=bounds.__getitem__, reverse=True)[: 5 * limit]
        bar = sorted(peaks(likely, window.start, window.end).values())[-limit]
        groups = [group for group in groups if bounds[group] >= bar]
    return peaks(groups, window.start, window.end)


class Rows:
    """Here, and only here, exact integers become plain numbers: each by one correctly rounded division."""

    def __init__(self, window: Window, prices: Prices) -> None:
        self._zone, self._prices = window.zone, prices
        self._times: dict[int, str] = {}

    def of(
        self, names: Mapping[str, Any], edges: Sequence[int], buckets: Sequence[Usage], peaks: Peaks | None
    ) -> list[dict[str, Any]]:
        def peak(measure: str, index: int, scale: int = 1) -> float | None:
            if peaks is None:
                return None
            highest = peaks[measure][index] if measure in peaks else 0
            return highest if scale == 1 else highest / scale

        totals = [bucket.totals() for bucket in buckets]
        resources = [
            (
                name,
                unit_of(name),
                1000 if name == CPU else 1,
                peak_measure(name, "request"),
                peak_measure(name, "limit"),
            )
            for name in in_order((*COMPUTE, *(name for each in totals for name in each)))
        ]
        rows = []
        for index, (bucket, sums) in enumerate(zip(buckets, totals, strict=True)):
            start, end = edges[index], edges[index + 1]
            row = {
                "time": self._time(start),
                "end": self._time(end),
                **names,
                "pod_hours": bucket.pod_seconds / 3600,
                "pods_peak": peak(PODS, index),
                "resources": {},
            }
            for name, unit, scale, request_peak, limit_peak in resources:
                request, limit, sidecar, phased, releasable = sums.get(name, NOTHING)
                hour, span = scale * 3600, scale * (end - start)
                row["resources"][name] = {
                    "unit": unit,
                    "request_hours": request / hour,
                    "request_avg": request / span,
                    "request_peak": peak(request_peak, index, scale),
                    "limit_hours": limit / hour,
                    "limit_avg": limit / span,
                    "limit_peak": peak(limit_peak, index, scale),
                    "sidecar_hours": sidecar / hour,
                    "phased_hours": phased / hour,
                    "releasable_hours": releasable / hour,
                }
            if self._prices:
                self._add_costs(row, sums)
            rows.append(row)
        return rows

    def _add_costs(self, row: dict[str, Any], sums: Mapping[str, Sequence[int]]) -> None:
        priced = [name for name in row["resources"] if name in self._prices]
        costs = {name: cost_of(name, sums.get(name, NOTHING)[0], self._prices) for name in priced}
        for name, cost in costs.items():
            row["resources"][name]["cost"] = float(cost)
        row["cost"] = float(sum(costs.values()))

    def _time(self, seconds: int) -> str:
        if seconds not in self._times:
            self._times[seconds] = format_time(seconds, self._zone)
        return self._times[seconds]
