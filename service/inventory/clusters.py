"""Listing clusters, and forgetting one."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, delete, func, select

from service.auth.context import Context
from service.db import clusters, tables
from service.db.clusters import ClusterRow
from service.db.filters import Filters
from service.db.tables import holds, workloads
from service.errors import NotFoundError
from service.history.holds import FOREVER
from service.inventory.paging import MAX_LIMIT, Listing, page_of
from service.kube.times import optional_datetime


class Cluster(Struct):
    name: str
    as_of: Annotated[
        datetime | None, Meta(description="The latest sighting, snapshot or heartbeat. Null with declarations only.")
    ]
    live_pods: Annotated[int, Meta(description="Observed pods that hold resources at `as_of`.")]


def list_clusters(context: Context, limit: int = MAX_LIMIT, cursor: str | None = None) -> Listing[Cluster]:
    with context.database.reading() as connection:
        page = page_of(clusters.matching(connection, context.grant.narrow()), limit, cursor)
        return Listing([_describe(connection, context, cluster) for cluster in page.items], page.next)


def get_cluster(context: Context, name: str) -> Cluster:
    with context.database.reading() as connection:
        return _describe(connection, context, find_cluster(connection, context, name))


def forget_cluster(context: Context, name: str) -> None:
    """Deletes the cluster with all its history."""
    context.grant.require_namespace(None)
    with context.database.writing() as connection:
        find_cluster(connection, context, name)
        if cluster := clusters.lock(connection, name):
            for table in (holds, tables.rollups, tables.peaks, tables.items):  # the others have foreign keys
                connection.execute(delete(table).where(table.c.cluster_id == cluster.id))
            connection.execute(delete(tables.clusters).where(tables.clusters.c.id == cluster.id))


def find_cluster(connection: Connection, context: Context, name: str) -> ClusterRow:
    if found := clusters.matching(connection, context.grant.narrow(Filters(clusters=(name,)))):
        return found[0]
    raise NotFoundError("no such cluster is stored: GET /v1/clusters lists them")


def _describe(connection: Connection, context: Context, cluster: ClusterRow) -> Cluster:
    live = select(func.count()).where(holds.c.cluster_id == cluster.id, ~holds.c.declared, holds.c.end_at == FOREVER)
    if (namespaces := context.grant.namespaces) is not None:
        live = live.where(holds.c.workload_id == workloads.c.id, workloads.c.namespace.in_(namespaces))
    return Cluster(cluster.name, optional_datetime(cluster.as_of), connection.execute(live).scalar_one())
