"""One workload: its history, its revisions, its pods, and why each reserves what it does."""

from dataclasses import replace
from typing import Any

from service.api.parameters import Arguments, WorkloadReportParameters, query_of
from service.api.views import context
from service.dashboard.charts import chart_step, pod_chart, resource_charts
from service.dashboard.overview import tiles
from service.dashboard.page import arguments_of, link, local, render
from service.dashboard.tables import Cell, Table, number
from service.dashboard.units import amount
from service.inventory import paging, workloads
from service.inventory import pods as items
from service.inventory.workloads import WorkloadPath
from service.kube.resources import COMPUTE
from service.reports.usage import workload_report

Row = dict[str, Any]

NEWEST = 25


def workload(**parts: str) -> str:
    path, arguments = WorkloadPath(**parts), arguments_of(WorkloadReportParameters)
    caller = context(arguments)
    query = query_of(arguments, caller.now)
    report = workload_report(caller, path, replace(query, step=query.step or chart_step(query.window)))
    revisions = workloads.list_revisions(caller, path, paging.MAX_LIMIT)["items"]
    current = workloads.get_workload(caller, path)
    marks = [(each["time"], f"r{each['revision']}") for each in revisions if each["source"] == current["source"]]
    pods = items.list_items(caller, path.filters(), NEWEST, newest_first=True)
    return render(
        "workload.html",
        arguments,
        path.cluster,
        item=current,
        tiles=tiles(report["total"]),
        charts=[*resource_charts(report, marks, limits=True), pod_chart(report, marks)],
        tables=[_revision_table(revisions, arguments), _pod_table(pods, arguments)],
    )


def _size_cells(requests: dict[str, str]) -> list[Cell]:
    return [number(amount(name, requests.get(name, "0"))) for name in COMPUTE]


def _what_changed(revision: Row) -> str:
    parts = []
    if revision["replicas_before"] not in (None, revision["replicas"]):
        parts.append(f"replicas {revision['replicas_before']} → {revision['replicas']}")
    for change in revision["changes"]:
        before, after = change["before"], change["after"]
        if change["change"] != "changed":
            parts.append(f"{(after or before)['role']} {change['container']} {change['change']}")
            continue
        details = [
            f"{name} {side[:-1]} {before[side].get(name, 'none')} → {after[side].get(name, 'none')}"
            for side in ("requests", "limits")
            for name in change[side]
        ]
        details += [f"{before['role']} → {after['role']}"] * (before["role"] != after["role"])
        parts.append(f"{change['container']}: {', '.join(details)}")
    return "; ".join(parts) or "first seen"


def _revision_table(revisions: list[Row], arguments: Arguments) -> Table:
    rows = [
        [
            number(r["revision"]),
            Cell(local(r["time"], arguments), note=r["source"]),
            Cell(_what_changed(r)),
            *_size_cells(r["requests"]),
        ]
        for r in reversed(revisions)
    ]
    columns = ["revision", "time", "what changed", "cores per pod", "GiB per pod"]
    return Table("revisions", "Revisions", columns, rows, empty="No pod of it has run yet.")


def _pod_table(listing: Row, arguments: Arguments) -> Table:
    rows = []
    for pod in listing["items"]:
        holds, node = pod["holds"], pod["node"]
        node_page = (
            link("dashboard.node", cluster=pod["cluster"], name=node, at=holds[0]["start"] if holds else None)
            if node
            else None
        )
        end = (local(holds[-1]["end"], arguments) or "open") if holds else "held nothing"
        name = Cell(pod["name"], note="manifest" if pod["source"] == "declared" else None)
        start = local(holds[0]["start"], arguments) if holds else ""
        rows.append([name, Cell(node or "", link=node_page), Cell(start), Cell(end), *_size_cells(pod["requests"])])
    about = f"The {len(rows)} that arrived last." if listing["next"] else ""
    return Table("pods", "Pods", ["name", "node", "start", "end", "cores", "GiB"], rows, about)
