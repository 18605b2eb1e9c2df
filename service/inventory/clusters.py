"""Clusters and their nodes."""

from typing import Any

import msgspec
from sqlalchemy import Connection

from service.auth.context import Context
from service.db import cluster_objects, clusters
from service.db.clusters import Cluster
from service.db.filters import Filters
from service.errors import NotFoundError
from service.inventory import nodes, paging
from service.kube import node
from service.kube.resources import COMPUTE, from_printed, printed
from service.kube.times import format_time


def list_clusters(context: Context, limit: int = paging.MAX_LIMIT, cursor: str | None = None) -> dict[str, Any]:
    filters = context.grant.narrow(Filters())
    with context.database.reading() as connection:
        page, after = paging.page_of(clusters.matching(connection, filters), limit, cursor)
        return paging.listing([_describe(connection, cluster, filters) for cluster in page], after)


def get_cluster(context: Context, name: str) -> dict[str, Any]:
    with context.database.reading() as connection:
        return _describe(connection, _find(connection, context, name), context.grant.narrow(Filters()))


def forget_cluster(context: Context, name: str) -> None:
    context.grant.require_namespace(None)
    with context.database.writing() as connection:
        _find(connection, context, name)
        if cluster := clusters.lock(connection, name):
            clusters.forget(connection, cluster)


def list_nodes(context: Context, cluster_name: str, limit: int, cursor: str | None = None) -> dict[str, Any]:
    with context.database.reading() as connection:
        names = nodes.names(connection, _find(connection, context, cluster_name).id, context.grant.narrow(Filters()))
    page, after = paging.page_of(names, limit, cursor)
    return paging.listing([{"cluster": cluster_name, "name": name} for name in page], after)


def describe_node(context: Context, cluster_name: str, name: str, at: int | None) -> dict[str, Any]:
    """Nothing is known past `as_of`, so a later moment gets that one."""
    filters = context.grant.narrow(Filters())
    with context.database.reading() as connection:
        cluster = _find(connection, context, cluster_name)
        if not nodes.names(connection, cluster.id, filters, only=name):
            raise NotFoundError(f"no such node is stored: GET /v1/nodes/{cluster.name} lists them")
        latest = context.now if cluster.as_of is None else cluster.as_of
        time = latest if at is None else min(at, latest)
        tenants = nodes.tenants(connection, cluster.id, name, time, filters)
        allocatable = from_printed(
            msgspec.json.decode(cluster_objects.node_allocatable(connection, cluster.id, name, time) or "{}")
        )
    shapes = [msgspec.json.decode(tenant.shape) for tenant in tenants]
    sizes = [(from_printed(shape["requests"]), from_printed(shape["limits"])) for shape in shapes]
    return {
        "cluster": cluster.name,
        "name": name,
        "at": format_time(time),
        "as_of": _as_of(cluster),
        "allocatable": printed(allocatable),
        "pods": [
            {
                "id": tenant.id,
                "namespace": tenant.namespace,
                "name": tenant.name,
                "workload": {"kind": tenant.workload_kind, "name": tenant.workload_name},
                **node.shares((*COMPUTE, *requests, *limits), requests, limits, allocatable),
            }
            for tenant, (requests, limits) in zip(tenants, sizes, strict=True)
        ],
        "allocated": node.allocated(sizes, allocatable),
    }


def _find(connection: Connection, context: Context, name: str) -> Cluster:
    if found := clusters.matching(connection, context.grant.narrow(Filters(clusters=(name,)))):
        return found[0]
    raise NotFoundError("no such cluster is stored: GET /v1/clusters lists them")


def _as_of(cluster: Cluster) -> str | None:
    return None if cluster.as_of is None else format_time(cluster.as_of)


def _describe(connection: Connection, cluster: Cluster, filters: Filters) -> dict[str, Any]:
    return {
        "name": cluster.name,
        "as_of": _as_of(cluster),
        "live_pods": clusters.live_pods(connection, cluster, filters),
    }
