"""One workload: its history, its revisions, its pods, and why each reserves what it does."""

from collections.abc import Iterator
from dataclasses import replace

from service.api.parameters import Arguments, WorkloadReportParameters
from service.api.request_context import context, report_request
from service.calculator.shapes import ABSENT, ContainerChange
from service.dashboard.charts import Mark, chart_step, pod_chart, resource_charts, tiles
from service.dashboard.page import arguments_of, link, local, render
from service.dashboard.tables import Cell, Table, number
from service.dashboard.units import in_units
from service.db.workloads import WorkloadPath
from service.inventory.paging import MAX_LIMIT, Listing
from service.inventory.pods import StoredItem, list_items
from service.inventory.revisions import Revision, list_revisions
from service.inventory.workloads import get_workload
from service.kube.pod import SIDES, side_of
from service.kube.quantity import ZERO
from service.kube.resources import COMPUTE, ResourceList
from service.kube.times import format_time
from service.reports.reservations import workload_report

NEWEST = 25


def workload(**parts: str) -> str:
    path, arguments = WorkloadPath(**parts), arguments_of(WorkloadReportParameters)
    request = report_request(arguments)
    report = workload_report(context(), path, replace(request, step=request.step or chart_step(request.window)))
    revisions = list_revisions(context(), path, MAX_LIMIT).items
    current = get_workload(context(), path)
    marks = [
        Mark(time=int(r.time.timestamp()), label=f"r{r.revision}") for r in revisions if r.source == current.source
    ]
    pods = list_items(context(), path.filters(), NEWEST, newest_first=True)
    return render(
        "workload.html",
        arguments,
        path.cluster,
        item=current,
        report_warnings=report.warnings,
        tiles=tiles(report.total),
        charts=[*resource_charts(report, marks, limits=True), pod_chart(report, marks)],
        tables=[_revision_table(revisions, arguments), _pod_table(pods, arguments)],
    )


def _size_cells(requests: ResourceList) -> list[Cell]:
    return [number(in_units(name, requests.get(name, ZERO))) for name in COMPUTE]


def _what_changed(revision: Revision) -> Iterator[str]:
    if revision.replicas_before not in (None, revision.replicas):
        yield f"replicas {revision.replicas_before} → {revision.replicas}"
    yield from map(_container_change, revision.changes)


def _container_change(change: ContainerChange) -> str:
    before, after = change.before or ABSENT, change.after or ABSENT
    if change.change != "changed":
        return f"{after.role or before.role} {change.container} {change.change}"
    details = [
        f"{name} {side[:-1]} {side_of(before, side).get(name, 'none')} → {side_of(after, side).get(name, 'none')}"
        for side in SIDES
        for name in side_of(change, side)
    ]
    if before.role != after.role:
        details.append(f"{before.role} → {after.role}")
    return f"{change.container}: {', '.join(details)}"


def _revision_table(revisions: list[Revision], arguments: Arguments) -> Table:
    rows = [
        [
            number(revision.revision),
            Cell(local(revision.time, arguments), note=revision.source),
            Cell("; ".join(_what_changed(revision)) or "first seen"),
            *_size_cells(revision.requests),
        ]
        for revision in reversed(revisions)
    ]
    columns = ["revision", "time", "what changed", "cores per pod", "GiB per pod"]
    return Table("revisions", "Revisions", columns, rows, empty="No pod of it has run yet.")


def _pod_table(listing: Listing[StoredItem], arguments: Arguments) -> Table:
    rows = []
    for pod in listing.items:
        start = pod.holds[0].start if pod.holds else None
        end = (local(pod.holds[-1].end, arguments) or "open") if pod.holds else "held nothing"
        at = format_time(int(start.timestamp())) if start else None
        node = (
            Cell(pod.node, link=link("dashboard.node", cluster=pod.cluster, name=pod.node, at=at))
            if pod.node
            else Cell("")
        )
        name = Cell(pod.name, note="manifest" if pod.source == "declared" else None)
        rows.append([name, node, Cell(local(start, arguments)), Cell(end), *_size_cells(pod.requests)])
    about = f"The {len(rows)} that arrived last." if listing.next else ""
    return Table("pods", "Pods", ["name", "node", "start", "end", "cores", "GiB"], rows, about)
