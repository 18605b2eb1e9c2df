"""Reports of what was reserved: hours and peaks per group and bucket."""

from dataclasses import replace
from typing import cast

from service.auth.context import Context
from service.db.workloads import WorkloadPath
from service.inventory.filter_warnings import filter_warnings, partial_view
from service.inventory.workloads import find_workload
from service.reports import pruned
from service.reports.coverage import coverage_of
from service.reports.dimensions import NODE, WORKLOAD, GroupNames, label_keys
from service.reports.groups import Group, merged, pack
from service.reports.ordering import parse_order
from service.reports.query import ReportQuery
from service.reports.request import ReportRequest
from service.reports.results import Report, ReportRows
from service.reports.selection import Selection
from service.reports.top_groups import top_groups

ROW_FIELDS = ("pod_hours", "pods_peak", "cost")
RESOURCE_FIELDS = (
    *(f"{side}_{figure}" for side in ("request", "limit") for figure in ("hours", "avg", "peak")),
    *("sidecar_hours", "phased_hours", "releasable_hours", "cost"),
)


def fleet_report(context: Context, request: ReportRequest) -> Report:
    order = parse_order(request.sort or "-cpu.request_hours", ROW_FIELDS, RESOURCE_FIELDS)
    asked = request.window.edges(request.step)
    with context.database.reading() as connection:
        selection = Selection.of(connection, context.grant.narrow(request.filters), context.now)
        edges = pruned.exact_edges(selection, asked)
        window = request.window._replace(start=edges[0], end=edges[-1])
        pruned.check_dimensions(selection, request.group_by, window.start)
        query, ungrouped = ReportQuery(connection, selection, request.group_by), ReportQuery(connection, selection, ())
        # Rank on the window as a whole, and cut only the top groups into buckets.
        top, count, every = top_groups(query, window, order, request.limit, request.prices)
        total = merged((), {}, ungrouped.groups(window.start, window.end) if every is None else every)
        ungrouped.fill([total], window.edges(None), peaks=request.peaks)
        query.fill(top, edges, peaks=request.peaks)
        coverage = coverage_of(connection, selection, [window], context.gap_seconds)
        warnings = filter_warnings(connection, context.grant, request.filters, label_keys(request.group_by))
    if request.peaks and not count:
        total.packed_peaks = pack({})
    (total_row,) = ReportRows([total], window.edges(None), request.prices)
    warnings += [*coverage.warnings, *pruned.warnings(selection, request.group_by, asked, peaks=request.peaks)]
    if NODE in request.group_by:
        warnings += partial_view(context.grant)
    return Report(
        window,
        selection.as_of,
        request.step,
        count,
        total_row,
        ReportRows(top, edges, request.prices),
        coverage,
        warnings,
    )


def workload_report(context: Context, path: WorkloadPath, request: ReportRequest) -> Report:
    step = request.step or request.window.suitable_step()
    asked = request.window.edges(step)
    with context.database.reading() as connection:
        workload = find_workload(connection, context, path)
        selection = Selection.of(
            connection,
            replace(path.filters(), selector=request.filters.selector, sources=request.filters.sources),
            context.now,
        )
        edges = pruned.exact_edges(selection, asked)
        query = ReportQuery(connection, selection, [WORKLOAD])
        group = Group((workload.id,), cast(GroupNames, path._asdict()), workload.cluster_id)
        if len(edges) == 2:
            (group,) = query.groups(edges[0], edges[1]) or [group]
        query.fill([group], edges, peaks=request.peaks)
        window = request.window._replace(start=edges[0], end=edges[-1])
        coverage = coverage_of(connection, selection, [window], context.gap_seconds)
        warnings = filter_warnings(connection, context.grant, request.filters)
    if request.peaks and group.peaks is None and not group.amount_seconds:
        group.packed_peaks = pack({})
    (total,) = ReportRows([group.whole()], window.edges(None), request.prices)
    warnings += [*coverage.warnings, *pruned.warnings(selection, [WORKLOAD], asked, peaks=request.peaks)]
    return Report(
        window, selection.as_of, step, None, total, ReportRows([group], edges, request.prices), coverage, warnings
    )
