"""Nodes, and the pods that held their resources at one time."""

from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select, union

from service.auth.context import Context
from service.calculator.shapes import Shape
from service.db.cluster_objects import node_allocatable
from service.db.filters import Filters
from service.db.tables import cluster_objects, holds, items, nodes, series, workloads
from service.errors import NotFoundError
from service.inventory.clusters import find_cluster
from service.inventory.paging import Listing, page_of
from service.json_codec import from_json
from service.kube.node import Allocation, allocation, total_allocation
from service.kube.owners import WorkloadName
from service.kube.pod import Resources
from service.kube.resources import COMPUTE, ResourceList
from service.kube.times import as_datetime, optional_datetime


class NodeName(Struct):
    cluster: str
    name: str


class NodePod(Allocation):
    id: int
    namespace: str
    name: str
    workload: WorkloadName


class Node(NodeName):
    """The tables of `kubectl describe node`."""

    at: datetime
    as_of: datetime | None
    allocatable: ResourceList
    pods: list[NodePod]
    allocated: Allocation


def list_nodes(context: Context, cluster_name: str, limit: int, cursor: str | None = None) -> Listing[NodeName]:
    with context.database.reading() as connection:
        names = _names(connection, find_cluster(connection, context, cluster_name).id, context.grant.narrow())
    return page_of([NodeName(cluster_name, name) for name in names], limit, cursor)


def describe_node(context: Context, cluster_name: str, name: str, at: int | None) -> Node:
    """The node at a time. Nothing is known past its cluster's `as_of`, so a later time gets that one."""
    filters = context.grant.narrow()
    with context.database.reading() as connection:
        cluster = find_cluster(connection, context, cluster_name)
        if not _names(connection, cluster.id, filters, only=name):
            raise NotFoundError(f"no such node is stored: GET /v1/nodes/{cluster.name} lists them")
        latest = context.now if cluster.as_of is None else cluster.as_of
        time = latest if at is None else min(at, latest)
        allocatable = node_allocatable(connection, cluster.id, name, time)
        pods = _pods_on(connection, cluster.id, name, time, filters, allocatable)
    as_of = optional_datetime(cluster.as_of)
    return Node(cluster.name, name, as_datetime(time), as_of, allocatable, pods, total_allocation(pods, allocatable))


def _names(connection: Connection, cluster_id: int, filters: Filters, only: str | None = None) -> list[str]:
    """The cluster's nodes. With a filter on namespaces, only those that they have used."""
    c = cluster_objects.c
    used = select(nodes.c.name).where(nodes.c.cluster_id == cluster_id)
    seen = select(c.name).where(c.cluster_id == cluster_id, c.kind == "Node")
    if only is not None:
        used, seen = used.where(nodes.c.name == only), seen.where(c.name == only)
    if filters.namespaces is not None:
        on_node = holds.c.node_id == nodes.c.id, holds.c.workload_id == workloads.c.id, *filters.on_workloads()
        return sorted(connection.scalars(used.where(select(holds.c.node_id).where(*on_node).exists())))
    return sorted(connection.scalars(union(used, seen)))


def _pods_on(
    connection: Connection, cluster_id: int, node: str, time: int, filters: Filters, allocatable: ResourceList
) -> list[NodePod]:
    h, w = holds.c, workloads.c
    node_id = select(nodes.c.id).where(nodes.c.cluster_id == cluster_id, nodes.c.name == node).scalar_subquery()
    query = (
        select(items.c.id, w.namespace, items.c.name, w.kind, w.name.label("workload"), series.c.shape)
        .join_from(holds, items, items.c.id == h.item_id)
        .join(series, series.c.id == h.series_id)
        .join(workloads, w.id == h.workload_id)
        .where(h.node_id == node_id, h.cluster_id == cluster_id, ~h.declared, h.start_at <= time, h.end_at > time)
        .where(*filters.on_workloads())
        .order_by(w.namespace, items.c.name)
    )
    pods = []
    for row in connection.execute(query):
        shape = from_json(row.shape, Shape)
        held = allocation(
            (*COMPUTE, *shape.requests, *shape.limits), Resources(shape.requests, shape.limits), allocatable
        )
        workload = WorkloadName(row.kind, row.workload)
        pods.append(NodePod(held.requests, held.limits, held.percent, row.id, row.namespace, row.name, workload))
    return pods
