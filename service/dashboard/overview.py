"""The overview: who reserves what, what changed, and why."""

from dataclasses import replace
from typing import Any

from flask import url_for

from service.api.parameters import ReportParameters, query_of
from service.api.views import context
from service.auth.context import Context
from service.dashboard.charts import chart_step, resource_charts, shown_resources
from service.dashboard.page import CARRIED, arguments_of, given, link, render, workload_link
from service.dashboard.tables import Cell, Table, money, number, percentage
from service.dashboard.units import figure, unit_of
from service.inventory.workloads import label_keys
from service.kube.resources import COMPUTE, CPU, MEMORY
from service.reports.changes import changes_report
from service.reports.usage import Query, fleet_report

Row = dict[str, Any]

TOP = 15
FEW = 8
FILTERS = ("cluster", "namespace", "kind", "selector", "q")
CAUSES = {
    "more_pod_hours": ("more pod-hours", "fewer pod-hours"),
    "bigger_pods": ("bigger pods", "smaller pods"),
    "new": ("new", ""),
    "gone": ("", "gone"),
}


def overview() -> str:
    arguments = arguments_of(ReportParameters)
    caller = context(arguments)
    query = query_of(arguments, caller.now)
    query = replace(query, step=None, limit=query.limit or TOP)
    top = fleet_report(caller, query)
    step = arguments.get("step") or chart_step(query.window)
    over_time = fleet_report(caller, Query(query.window, query.filters, (), step))
    return render(
        "overview.html",
        arguments,
        report=top,
        tiles=tiles(top["total"]),
        charts=resource_charts(over_time) if over_time["rows"] else [],
        top=_top_table(top, query),
        changes=_changes_table(caller, query),
        others=[_sidecar_table(caller, query), _startup_table(caller, query)],
        label_keys=label_keys(caller),
    )


def tiles(total: Row) -> list[tuple[str, str, str]]:
    """Each a title, a figure and its unit."""
    found = []
    for name in shown_resources(total):
        unit = unit_of(name)
        found.append((unit.title, figure(total["resources"][name]["request_hours"] / unit.scale), unit.hours))
    cpu = total["resources"][CPU]
    found.append(("Sidecars", percentage(cpu["sidecar_hours"], cpu["request_hours"]).text, "of reserved CPU"))
    found.append(("Needed only to start", figure(cpu["releasable_hours"]), "core-hours"))
    return found + ([("Cost", money(total["cost"]).text, "at your prices")] if "cost" in total else [])


def _hours(row: Row, resource: str, field: str = "request_hours") -> float:
    return float(row["resources"].get(resource, {}).get(field, 0) / unit_of(resource).scale)


def _group(row: Row) -> Cell:
    """Links to the workload, or to this page narrowed to the group."""
    labels = row.get("labels", {})
    if "name" in row:
        return Cell(row["name"], link=workload_link(row), note=f"{row['kind']} in {row['cluster']}/{row['namespace']}")
    names = [row[part] or "(declared)" for part in ("cluster", "namespace", "kind", "node") if part in row]
    text = " / ".join([*names, *(f"(no {key})" if value is None else value for key, value in labels.items())])
    if "node" in row:
        has_page = row["node"] and "cluster" in row
        return Cell(text, link=link("dashboard.node", cluster=row["cluster"], name=row["node"]) if has_page else None)
    narrowed = given(*FILTERS)
    narrowed |= {part: row[part] for part in ("cluster", "namespace", "kind") if part in row}
    if labels:
        requirements = (f"!{key}" if value is None else f"{key}={value}" for key, value in labels.items())
        narrowed["selector"] = ",".join(filter(None, (narrowed.get("selector"), *requirements)))
    return Cell(text, link=link("dashboard.overview", **narrowed))


def _whole_csv(endpoint: str, **fixed: Any) -> str:
    kept = given(*CARRIED, *FILTERS, "group_by")
    if "from" in kept:
        kept.pop("window", None)
    return url_for(endpoint, **kept | fixed, format="csv")


def _top_table(report: Row, query: Query) -> Table:
    resources, priced = shown_resources(report["total"]), "cost" in report["total"]
    largest = max((_hours(row, CPU) for row in report["rows"]), default=0)
    has_peaks = any(row["pods_peak"] is not None for row in report["rows"])
    rows = [
        [
            _group(row),
            *(number(_hours(row, name), largest=largest if name == CPU else 0) for name in resources),
            *[number(row["resources"][CPU]["request_peak"])] * has_peaks,
            number(row["pod_hours"]),
            *([money(row["cost"])] if priced else []),
        ]
        for row in report["rows"]
    ]
    group = " / ".join(name.removeprefix("label:") for name in query.group_by)
    columns = [
        group,
        *(unit_of(name).hours for name in resources),
        *["peak cores"] * has_peaks,
        "pod-hours",
        *["cost"] * priced,
    ]
    about = f"The top {len(rows)} of {report['groups']}." if report["groups"] > len(rows) else ""
    return Table("top", "Who reserves the most", columns, rows, about, whole_csv=_whole_csv("reports.fleet_report"))


def _changes_table(caller: Context, query: Query) -> Table:
    report = changes_report(caller, replace(query, sort=None, limit=FEW))
    rows = []
    for row in report["rows"]:
        cpu, memory = (row["resources"][name] for name in COMPUTE)
        if cpu["change"] or memory["change"]:
            parts = cpu if cpu["change"] else memory
            main = sorted(CAUSES, key=lambda part: -abs(parts[part]))
            cause = ", ".join(CAUSES[p][parts[p] < 0] for p in main if abs(parts[p]) >= abs(parts[main[0]]) / 4)
            changes = (number(_hours(row, name, "change"), signed=True) for name in COMPUTE)
            cost = [Cell(f"{row['cost']['change']:+,.2f}", row["cost"]["change"])] if "cost" in row else []
            rows.append([_group(row), Cell(cause), number(cpu["before"]), number(cpu["after"]), *changes, *cost])
    columns = ["what", "cause", "core-hours before", "core-hours now", "change", "change in GiB-hours"]
    columns += ["change in cost"] * ("cost" in report["total"])
    about = f"Against {report['previous']['from'][:10]} to {report['previous']['to'][:10]}."
    return Table(
        "changes",
        "What changed, and why",
        columns,
        rows,
        about,
        "Nothing changed.",
        _whole_csv("reports.changes_report"),
    )


def _ranked_by(caller: Context, query: Query, field: str) -> list[Row]:
    report = fleet_report(caller, replace(query, sort=f"-cpu.{field}", limit=FEW, peaks=False))
    return [row for row in report["rows"] if any(_hours(row, name, field) for name in COMPUTE)]


def _sidecar_table(caller: Context, query: Query) -> Table:
    rows = [
        [
            _group(row),
            number(_hours(row, CPU, "sidecar_hours")),
            percentage(_hours(row, CPU, "sidecar_hours"), _hours(row, CPU)),
        ]
        for row in _ranked_by(caller, query, "sidecar_hours")
    ]
    about = "Native sidecars run, and reserve, beside the app."
    return Table("sidecars", "Sidecars", ["what", "core-hours", "share"], rows, about, "No sidecars.")


def _startup_table(caller: Context, query: Query) -> Table:
    rows = [
        [_group(row), *(number(_hours(row, name, "releasable_hours")) for name in (CPU, MEMORY))]
        for row in _ranked_by(caller, query, "releasable_hours")
    ]
    about = "What holding the startup size for life costs, or would."
    return Table(
        "startup",
        "Needed only to start",
        ["what", "core-hours", "GiB-hours"],
        rows,
        about,
        "No pod needs more to start.",
    )
