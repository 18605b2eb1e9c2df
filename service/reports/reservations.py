"""Reports of what was reserved: hours and peaks per group and bucket."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from service.auth.context import Context
from service.db.workloads import WorkloadPath
from service.errors import InvalidError
from service.history.holds import BLOCK
from service.history.sizes import PODS, PodSeconds, peak_measure
from service.inventory.workloads import find_workload
from service.reports.dimensions import WORKLOAD, GroupNames, workload_names
from service.reports.ordering import Order, parse_order, ranked
from service.reports.prices import cost_of
from service.reports.query import Group, ReportQuery, merged
from service.reports.request import ReportRequest
from service.reports.results import Report, rows_of
from service.reports.windows import Window

ROW_FIELDS = ("pod_hours", "pods_peak", "cost")
RESOURCE_FIELDS = (
    *(f"{side}_{figure}" for side in ("request", "limit") for figure in ("hours", "avg", "peak")),
    *("sidecar_hours", "phased_hours", "releasable_hours", "cost"),
)


def fleet_report(context: Context, request: ReportRequest) -> Report:
    order = parse_order(request.sort or "-cpu.request_hours", ROW_FIELDS, RESOURCE_FIELDS)
    edges, whole, prices = request.window.edges(request.step), request.window.edges(None), request.prices
    with context.database.reading() as connection:
        query = ReportQuery(connection, context.grant.narrow(request.filters), context.now)
        # With a limit, rank on the window as a whole, and cut only the top groups into buckets.
        groups = query.groups(request.group_by, whole if request.limit else edges)
        everything = Group({}, [merged(g.whole() for g in groups)], {id_ for g in groups for id_ in g.cluster_ids})
        names = query.names(groups)
        top = _top(query, groups, names, request, order)
        if request.limit and len(edges) > len(whole):
            stepped = {tuple(group.key.values()): group.buckets for group in query.groups(request.group_by, edges, top)}
            for group in top:
                group.buckets = stepped[tuple(group.key.values())]
        peaks = query.peaks(top, edges) if request.peaks else {}
        total_peaks = query.peaks([everything], whole)[everything] if request.peaks else None
    (total,) = rows_of({}, whole, everything.buckets, total_peaks, prices)
    rows = [row for group in top for row in rows_of(names[group], edges, group.buckets, peaks.get(group), prices)]
    return Report(request.window, query.as_of, request.step, len(groups), total, rows)


def workload_report(context: Context, path: WorkloadPath, request: ReportRequest) -> Report:
    step = request.step or request.window.suitable_step()
    edges, names = request.window.edges(step), workload_names(path)
    with context.database.reading() as connection:
        workload = find_workload(connection, context, path)
        query = ReportQuery(connection, replace(path.filters(), selector=request.filters.selector), context.now)
        idle = Group({WORKLOAD: workload.id}, [PodSeconds() for _ in edges[1:]])
        (group,) = query.groups([WORKLOAD], edges) or [idle]
        peaks = query.peaks([group], edges)[group] if request.peaks else None
    total_peaks = None if peaks is None else {measure: [max(buckets)] for measure, buckets in peaks.items()}
    (total,) = rows_of(names, request.window.edges(None), [group.whole()], total_peaks, request.prices)
    rows = list(rows_of(names, edges, group.buckets, peaks, request.prices))
    return Report(request.window, query.as_of, step, None, total, rows)


def _top(
    query: ReportQuery, groups: list[Group], names: Mapping[Group, GroupNames], request: ReportRequest, order: Order
) -> list[Group]:
    """The groups in the order that was asked for, up to the limit."""
    measure = order.field.partition("_")[0]
    if order.field.endswith("_peak"):
        measure = peak_measure(order.resource, measure) if order.resource else PODS
        peaks = _highest_peaks(query, groups, request.window, measure, request.limit if order.descending else None)
        return ranked(peaks, names.__getitem__, peaks.__getitem__, order)[: request.limit]
    priced = [name for name in request.prices if order.resource in (None, name)]
    if order.field == "cost" and not priced:
        raise InvalidError("there is no such cost without prices", "sort")

    def value(group: Group) -> int | Fraction:
        seconds = group.whole()
        if order.field == "cost":
            return sum(cost_of(name, seconds.of(name, "request"), request.prices) for name in priced)
        return seconds.of(order.resource, measure) if order.resource else seconds.total

    return ranked(groups, names.__getitem__, value, order)[: request.limit]


def _highest_peaks(
    query: ReportQuery, groups: list[Group], window: Window, measure: str, limit: int | None
) -> dict[Group, int]:
    """The peak of every group that could be among the highest `limit`."""

    def peaks(some: list[Group], start: int, end: int) -> dict[Group, int]:
        found = query.peaks(some, (start, end), measure)
        if None in found.values():
            raise InvalidError("these groups have no exact peak to sort by: sort by hours instead", "sort")
        return {group: (each or {}).get(measure, [0])[0] for group, each in found.items()}

    if limit is not None and limit < len(groups):
        # The peak over whole blocks needs only the root of a tree, and the true one is no higher.
        bounds = peaks(groups, window.start // BLOCK * BLOCK, -(-window.end // BLOCK) * BLOCK)
        likely = sorted(groups, key=bounds.__getitem__, reverse=True)[: 5 * limit]
        threshold = sorted(peaks(likely, window.start, window.end).values())[-limit]
        groups = [group for group in groups if bounds[group] >= threshold]
    return peaks(groups, window.start, window.end)
