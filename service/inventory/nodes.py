"""Nodes, and the pods that held their resources at one time."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select, union

from service.auth.context import Context
from service.calculator.shapes import Shape
from service.db import clusters, observed_scopes
from service.db.cluster_objects import node_allocatable
from service.db.filters import Filters
from service.db.tables import cluster_objects, holds, items, nodes, refers_to, sizes, workloads
from service.errors import InvalidError, NotFoundError, WarningMessage
from service.inventory.clusters import find_cluster
from service.inventory.filter_warnings import partial_view
from service.inventory.paging import Listing, page_of
from service.json_codec import from_json
from service.kube.node import Allocation, allocation, total_allocation
from service.kube.owners import WorkloadName
from service.kube.pod import Resources
from service.kube.resources import COMPUTE, ResourceList
from service.kube.times import as_datetime, format_time, optional_datetime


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
    warnings: list[WarningMessage]


def list_nodes(context: Context, cluster_name: str, limit: int, cursor: str | None = None) -> Listing[NodeName]:
    with context.database.reading() as connection:
        cluster = find_cluster(connection, context, cluster_name)
        return page_of(_names(connection, [cluster], context.grant.narrow()), limit, cursor)


def all_nodes(context: Context, cluster_names: Collection[str] | None) -> list[NodeName]:
    """Lists the nodes of the named clusters, or of all."""
    filters = context.grant.narrow()
    with context.database.reading() as connection:
        chosen = [find_cluster(connection, context, name) for name in cluster_names or ()]
        return _names(connection, chosen or clusters.matching(connection, filters), filters)


def describe_node(context: Context, cluster_name: str, name: str, at: int | None) -> Node:
    """The node at a time. Nothing is known past the latest `as_of` in its cluster, so a later time gets that one."""
    filters = context.grant.narrow()
    with context.database.reading() as connection:
        cluster = find_cluster(connection, context, cluster_name)
        if not _names(connection, [cluster], filters, only=name):
            raise NotFoundError(f"no such node is stored: GET /v1/nodes/{cluster.name} lists them")
        scopes = observed_scopes.matching(connection, [cluster], filters.namespaces)
        latest = max((scope.as_of for scope in scopes), default=context.now)
        time = latest if at is None else min(at, latest)
        if time < cluster.pruned_before:
            raise InvalidError(f"must be {format_time(cluster.pruned_before)} or later: earlier pods are pruned", "at")
        allocatable = node_allocatable(connection, cluster.id, name, time)
        pods = _pods_on(connection, cluster.id, name, time, filters, allocatable)
    # Senders report at different seconds, so only one that has been silent for as long as a gap loses its pods.
    by_namespace = {scope.namespace: scope for scope in scopes}
    silent = [scope for scope in scopes if scope.as_of + context.gap_seconds < time]
    pods = [pod for pod in pods if by_namespace.get(pod.namespace, by_namespace.get(None)) not in silent]
    warnings = partial_view(context.grant) + [
        WarningMessage(
            "window-not-covered", f"{scope} last reported at {format_time(scope.as_of)}, so its pods are left out"
        )
        for scope in silent
    ]
    as_of = optional_datetime(min((scope.as_of for scope in scopes), default=None))
    return Node(
        cluster.name, name, as_datetime(time), as_of, allocatable, pods, total_allocation(pods, allocatable), warnings
    )


def _names(
    connection: Connection, chosen: list[clusters.ClusterRow], filters: Filters, only: str | None = None
) -> list[NodeName]:
    """Lists the clusters' nodes in order. With a filter on namespaces, only those that they have used."""
    c, ids = cluster_objects.c, [cluster.id for cluster in chosen]
    used = select(nodes.c.cluster_id, nodes.c.name).where(nodes.c.cluster_id.in_(ids))
    seen = select(c.cluster_id, c.name).where(c.cluster_id.in_(ids), c.kind == "Node")
    if only is not None:
        used, seen = used.where(nodes.c.name == only), seen.where(c.name == only)
    if filters.namespaces is None:
        rows = connection.execute(union(used, seen))
    else:
        joined = refers_to(holds, holds.c.node_id, nodes), refers_to(holds, holds.c.workload_id, workloads)
        own = select(holds.c.node_id).where(*joined, workloads.c.namespace.in_(filters.namespaces))
        rows = connection.execute(used.where(own.exists()))
    places = {id_: index for index, id_ in enumerate(ids)}
    return [NodeName(chosen[index].name, name) for index, name in sorted((places[id_], name) for id_, name in rows)]


def _pods_on(
    connection: Connection, cluster_id: int, node: str, time: int, filters: Filters, allocatable: ResourceList
) -> list[NodePod]:
    h, w = holds.c, workloads.c
    node_id = select(nodes.c.id).where(nodes.c.cluster_id == cluster_id, nodes.c.name == node).scalar_subquery()
    query = (
        select(items.c.id, w.namespace, items.c.name, w.kind, w.name.label("workload"), sizes.c.shape)
        .join_from(holds, items, refers_to(holds, h.item_id, items))
        .join(sizes, refers_to(holds, h.size_id, sizes))
        .join(workloads, refers_to(holds, h.workload_id, workloads))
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
