"""The overview: who reserves what, what changed, and why."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from flask import url_for

from service.api.parameters import ReportParameters
from service.api.request_context import context, report_request
from service.dashboard.charts import UNUSED, chart_step, resource_charts, shown_resources, tiles
from service.dashboard.page import CARRIED, arguments_of, given, link, render, workload_link
from service.dashboard.tables import Cell, Table, money, number, percentage
from service.dashboard.units import display_unit, hours, level
from service.db.labels import LABEL_TABLES
from service.db.workloads import WorkloadPath
from service.errors import InvalidError
from service.history.holds import HOUR
from service.inventory.workloads import label_keys
from service.kube.resources import COMPUTE, CPU, MEMORY
from service.kube.times import as_datetime
from service.reports.changes import Change, changes_report
from service.reports.dimensions import DIMENSIONS, NAMESPACE, NODE, WORKLOAD, GroupNames, flat_names, parse_label
from service.reports.request import ReportRequest
from service.reports.reservations import fleet_report
from service.reports.results import Report, ReportRow
from service.reports.sort_figures import COST_FIELDS
from service.reports.windows import Window

TOP = 15
FEW = 8
NOTES_ON_CHANGES = {
    "window-not-covered": " Not all of that time was watched.",
    "windows-cut": " Only the parts that both have are compared.",
}
SELECTORS = {kind: kind.replace("label", "selector") for kind in LABEL_TABLES}
FILTERS = ("cluster", "namespace", "kind", "q", "source", "node", "container", *SELECTORS.values())
SHARING = ("idle", "share")
WITHOUT_NAME = {"node": "(declared)", "container": "(init and overhead)"}


def overview() -> str:
    arguments = arguments_of(ReportParameters)
    request = report_request(arguments)
    request = replace(request, step=None, limit=request.limit or TOP)
    top = fleet_report(context(), request)
    window = top.window
    step = arguments.get("step") or chart_step(window)
    over_time = fleet_report(context(), ReportRequest(window, request.filters, (), step))
    return render(
        "overview.html",
        arguments,
        start=as_datetime(window.start, window.zone),
        end=as_datetime(window.end, window.zone),
        tiles=tiles(top.total),
        charts=resource_charts(over_time) if over_time.rows else [],
        top=_top_table(top, request),
        changes=_changes_table(request),
        others=[_sidecar_table(request), _startup_table(request)],
        groupings=_groupings(),
        report_warnings=dict.fromkeys([*top.warnings, *over_time.warnings]),
    )


def _groupings() -> list[tuple[str, str]]:
    """Gives the values and captions of "Group by", the most used first."""
    choices = []
    for dimension in dict.fromkeys([WORKLOAD, NAMESPACE, *DIMENSIONS.values()]):
        group_by = "cluster,node" if dimension == NODE else dimension.name  # a node's page needs its cluster
        choices.append((group_by, dimension.name.capitalize()))
    return choices + [(f"label:{key}", f"Label: {key}") for key in label_keys(context())]


def _group(names: GroupNames) -> Cell:
    """The group's name, linked to its workload or node, or to this page narrowed to the group."""
    if "name" in names:
        path = WorkloadPath(names["cluster"], names["namespace"], names["kind"], names["name"])
        return Cell(path.name, link=workload_link(path), note=_workload_note(names))
    parts = dict(flat_names(names))
    text = " / ".join(_without_value(field) if value is None else value for field, value in parts.items())
    if "node" in names:
        has_page = names["node"] and "cluster" in names
        return Cell(
            text, link=link("dashboard.node", cluster=names["cluster"], name=names["node"]) if has_page else None
        )
    if names.get("container", "") is None:  # which no filter can name
        return Cell(text)
    narrowed: dict[str, Any] = given(*FILTERS, *SHARING)
    for field, value in parts.items():
        if label := parse_label(field):
            selector, requirement = SELECTORS[label.kind], f"!{label.key}" if value is None else f"{label.key}={value}"
            narrowed[selector] = f"{narrowed[selector]},{requirement}" if selector in narrowed else requirement
        else:
            narrowed[field] = value
    return Cell(text, link=link("dashboard.overview", **narrowed))


def _without_value(field: str) -> str:
    return WITHOUT_NAME.get(field) or f"(no {field.partition(':')[2]})"


def _workload_note(names: GroupNames) -> str:
    """Says where the workload is, and which part of it the row has."""
    parts = [f"{names['kind']} in {names['cluster']}/{names['namespace']}"]
    for field, value in flat_names(names):
        if label := parse_label(field):
            parts.append(_without_value(field) if value is None else f"{label.key}={value}")
        elif field not in WorkloadPath._fields:
            parts.append(f"{field} {value or _without_value(field)}")
    return ", ".join(parts)


def _whole_csv(endpoint: str, *more: str) -> str:
    kept: dict[str, Any] = given(*CARRIED, *FILTERS, "group_by", *more)
    if "from" in kept:
        kept.pop("window", None)
    return url_for(endpoint, **kept, format="csv")


def _top_table(report: Report, request: ReportRequest) -> Table:
    resources, has_peaks = shown_resources(report.total), any(row.pods_peak is not None for row in report.rows)
    largest = max((hours(CPU, row.resources[CPU].request) for row in report.rows), default=0)
    sample = next(iter(report.rows), report.total)
    costs = [field for field in COST_FIELDS if getattr(sample, field) is not None]

    def cells(row: ReportRow) -> list[Cell]:
        requested = {name: hours(name, row.resources.get(name, UNUSED).request) for name in resources}
        shown = [_group(row.names)]
        shown += (number(value, largest=largest if name == CPU else 0) for name, value in requested.items())
        if has_peaks:
            peak = row.resources[CPU].request_peak
            shown.append(number(None if peak is None else level(CPU, peak)))
        shown.append(number(row.pod_seconds / HOUR))
        return [*shown, *(money(getattr(row, field)) for field in costs)]

    columns = [" / ".join(dimension.name.removeprefix("label:") for dimension in request.group_by)]
    columns += (display_unit(name).hours for name in resources)
    if has_peaks:
        columns.append("peak cores")
    columns.append("pod-hours")
    columns += (field.replace("_", " ") for field in costs)
    rows = list(map(cells, report.rows))
    about = f"The top {len(rows)} of {report.groups}." if report.groups != len(rows) else ""
    return Table(
        "top", "Who reserves the most", columns, rows, about, whole_csv=_whole_csv("reports.fleet_report", *SHARING)
    )


def _changes_table(request: ReportRequest) -> Table:
    title = "What changed, and why"
    try:
        report = changes_report(context(), replace(request, sort=None, limit=FEW, idle=None, share=()))
    except InvalidError as error:  # the earlier window may be pruned, although this one is not
        return Table("changes", title, [], [], empty=f"There is no comparison: {error.errors[0].message}.")
    rows = []
    for row in report.rows:
        cpu, memory = row.resources[CPU], row.resources[MEMORY]
        if cpu.change or memory.change:
            cells = [_group(row.names), Cell(_cause(cpu if cpu.change else memory))]
            cells += [number(hours(CPU, cpu.before)), number(hours(CPU, cpu.after))]
            cells += [number(hours(name, row.resources[name].change), signed=True) for name in COMPUTE]
            rows.append(cells if row.cost is None else [*cells, money(row.cost.change, signed=True)])
    columns = ["what", "cause", "core-hours before", "core-hours now", "change", "change in GiB-hours"]
    if report.total.cost is not None:
        columns.append("change in cost")
    before, now = (_span(each) for each in (report.previous, report.window))
    about = f"{now}, against {before}."
    for warning in report.warnings:
        about += NOTES_ON_CHANGES.get(warning.code, "")
    whole_csv = _whole_csv("reports.changes_report")
    return Table("changes", title, columns, rows, about, "Nothing changed.", whole_csv)


def _span(window: Window) -> str:
    return " to ".join(f"{as_datetime(time, window.zone):%Y-%m-%d %H:%M}" for time in (window.start, window.end))


def _cause(change: Change) -> str:
    """Names the largest part of the change, and those that are at least a quarter of it."""
    parts = {
        "fewer pod-hours" if change.more_pod_hours < 0 else "more pod-hours": abs(int(change.more_pod_hours)),
        "smaller pods" if change.bigger_pods < 0 else "bigger pods": abs(int(change.bigger_pods)),
        "new": change.new,
        "gone": -change.gone,
    }
    largest_first = sorted(parts, key=parts.__getitem__, reverse=True)
    return ", ".join(cause for cause in largest_first if 4 * parts[cause] >= parts[largest_first[0]])


def _ranked_by(request: ReportRequest, field: str) -> Iterable[ReportRow]:
    return fleet_report(
        context(), replace(request, sort=f"-cpu.{field}", limit=FEW, peaks=False, idle=None, share=())
    ).rows


def _sidecar_table(request: ReportRequest) -> Table:
    rows = [
        [_group(row.names), number(hours(CPU, cpu.sidecar)), percentage(cpu.sidecar, cpu.request)]
        for row in _ranked_by(request, "sidecar_hours")
        if (cpu := row.resources[CPU]).sidecar or row.resources[MEMORY].sidecar
    ]
    about = "Native sidecars run, and reserve, beside the app."
    return Table("sidecars", "Sidecars", ["what", "core-hours", "share"], rows, about, "No sidecars.")


def _startup_table(request: ReportRequest) -> Table:
    rows = [
        [_group(row.names), *(number(hours(name, row.resources[name].releasable)) for name in COMPUTE)]
        for row in _ranked_by(request, "releasable_hours")
        if any(row.resources[name].releasable for name in COMPUTE)
    ]
    columns, about = ["what", "core-hours", "GiB-hours"], "What holding the startup size for life costs, or would."
    return Table("startup", "Needed only to start", columns, rows, about, "No pod needs more to start.")
