"""The nodes, and one node at any moment."""

from collections.abc import Iterator
from datetime import UTC

from flask import request

from service.api.parameters import FilterParameters, WindowParameters
from service.api.request_context import context
from service.dashboard.page import arguments_of, link, local, render, workload_link
from service.dashboard.tables import Cell, Table
from service.dashboard.units import in_units, readable
from service.db.workloads import WorkloadPath
from service.errors import InvalidError
from service.inventory.nodes import Node, all_nodes, describe_node
from service.kube.node import Allocation
from service.kube.resources import COMPUTE
from service.kube.times import parse_time


def nodes() -> str:
    arguments = arguments_of(FilterParameters)
    rows = [
        [Cell(each.name, link=link("dashboard.node", cluster=each.cluster, name=each.name)), Cell(each.cluster)]
        for each in all_nodes(context(), arguments.get("cluster"))
        if arguments.get("q", "").lower() in each.name.lower()
    ]
    return render(
        "nodes.html", arguments, table=Table("nodes", "Nodes", ["node", "cluster"], rows, empty="No such node.")
    )


def node(cluster: str, name: str) -> str:
    arguments = arguments_of(WindowParameters)
    try:
        at = parse_time(request.args["at"], arguments.get("tz", UTC)) if request.args.get("at") else None
    except ValueError as error:
        raise InvalidError(str(error), "at") from None
    view = describe_node(context(), cluster, name, at)
    tables = [_allocated_table(view), _pod_table(view)]
    return render(
        "node.html",
        arguments,
        cluster,
        node=view,
        at=local(view.at, arguments),
        tables=tables,
        report_warnings=view.warnings,
    )


def _allocated_table(view: Node) -> Table:
    rows = []
    for resource in view.allocated.requests:
        size = view.allocatable.get(resource)
        allocatable = Cell("-") if size is None else Cell(readable(resource, size), in_units(resource, size))
        rows.append([Cell(resource), *_allocation_cells(view.allocated, resource, bar=True), allocatable])
    about = "Limits may pass 100%." if view.allocatable else "Send the Node object to get percentages."
    return Table("allocated", "Allocated resources", ["resource", "requests", "limits", "allocatable"], rows, about)


def _pod_table(view: Node) -> Table:
    rows = []
    for pod in view.pods:
        page = workload_link(WorkloadPath(view.cluster, pod.namespace, pod.workload.kind, pod.workload.name))
        sizes = (cell for resource in COMPUTE for cell in _allocation_cells(pod, resource))
        rows.append([Cell(pod.namespace), Cell(pod.name, link=page), *sizes])
    columns = ["namespace", "name", "CPU requests", "CPU limits", "memory requests", "memory limits"]
    return Table("pods", f"Non-terminated pods ({len(rows)})", columns, rows, empty="No pods at this moment.")


def _allocation_cells(held: Allocation, resource: str, *, bar: bool = False) -> Iterator[Cell]:
    """The resource's requests, then its limits."""
    for quantities, percentages in ((held.requests, held.percent.requests), (held.limits, held.percent.limits)):
        quantity, percent = quantities[resource], percentages.get(resource)
        text = readable(resource, quantity) + ("" if percent is None else f" ({percent}%)")
        yield Cell(text, in_units(resource, quantity), share=min(percent, 100) if bar and percent is not None else None)
