"""The nodes, and one node at any moment."""

from datetime import UTC
from typing import Any

from flask import request

from service.api.parameters import Filtered, Windowed
from service.api.views import context
from service.dashboard.page import arguments_of, link, local, render, workload_link
from service.dashboard.tables import Cell, Table
from service.dashboard.units import amount, readable
from service.errors import InvalidError
from service.inventory import clusters, paging
from service.kube.pod import SIDES
from service.kube.resources import COMPUTE
from service.kube.times import parse_time


def nodes() -> str:
    arguments, caller = arguments_of(Filtered), context()
    names = arguments.get("cluster") or [cluster["name"] for cluster in clusters.list_clusters(caller)["items"]]
    rows = [
        [Cell(each["name"], link=link("dashboard.node", **each)), Cell(name)]
        for name in names
        for each in clusters.list_nodes(caller, name, paging.MAX_LIMIT)["items"]
        if arguments.get("q", "").lower() in each["name"].lower()
    ]
    return render(
        "nodes.html", arguments, table=Table("nodes", "Nodes", ["node", "cluster"], rows, empty="No such node.")
    )


def node(cluster: str, name: str) -> str:
    arguments = arguments_of(Windowed)
    try:
        at = parse_time(request.args["at"], arguments.get("tz", UTC)) if request.args.get("at") else None
    except ValueError as error:
        raise InvalidError(str(error), "at") from None
    view = clusters.describe_node(context(), cluster, name, at)
    pods = [
        [
            Cell(pod["namespace"]),
            Cell(
                pod["name"], link=workload_link({"cluster": cluster, "namespace": pod["namespace"], **pod["workload"]})
            ),
            *(_share(pod, side, resource) for resource in COMPUTE for side in SIDES),
        ]
        for pod in view["pods"]
    ]
    totals = [
        [
            Cell(resource),
            *(_share(view["allocated"], side, resource, bar=True) for side in SIDES),
            Cell(readable(resource, size), amount(resource, size))
            if (size := view["allocatable"].get(resource))
            else Cell("-"),
        ]
        for resource in view["allocated"]["requests"]
    ]
    columns = ["namespace", "name", "CPU requests", "CPU limits", "memory requests", "memory limits"]
    about = "Limits may pass 100%." if view["allocatable"] else "Send the Node object to get percentages."
    tables = [
        Table("allocated", "Allocated resources", ["resource", "requests", "limits", "allocatable"], totals, about),
        Table("pods", f"Non-terminated pods ({len(pods)})", columns, pods, empty="No pods at this moment."),
    ]
    return render("node.html", arguments, cluster, node=view, at=local(view["at"], arguments), tables=tables)


def _share(share: dict[str, Any], side: str, resource: str, *, bar: bool = False) -> Cell:
    quantity, percent = share[side][resource], share["percent"][side].get(resource)
    text = readable(resource, quantity) + ("" if percent is None else f" ({percent}%)")
    return Cell(text, amount(resource, quantity), share=min(percent, 100) if bar and percent is not None else None)
