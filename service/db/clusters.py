"""Clusters, and the lock that orders the writes to each."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from service.db.filters import Filters
from service.db.tables import clusters, holds, items, peaks, rollups, workloads
from service.history.holds import FOREVER


class Cluster(NamedTuple):
    id: int
    name: str
    as_of: int | None
    writes: int


def find(connection: Connection, name: str) -> Cluster | None:
    row = connection.execute(select(clusters).where(clusters.c.name == name)).first()
    return Cluster._make(row) if row else None


def matching(connection: Connection, filters: Filters) -> list[Cluster]:
    query = select(clusters).order_by(clusters.c.name)
    if filters.clusters is not None:
        query = query.where(clusters.c.name.in_(filters.clusters))
    if filters.namespaces is not None:
        in_reach = workloads.c.cluster_id == clusters.c.id, workloads.c.namespace.in_(filters.namespaces)
        query = query.where(select(workloads).where(*in_reach).exists())
    return [Cluster._make(row) for row in connection.execute(query)]


def lock(connection: Connection, name: str) -> Cluster | None:
    """Holds the cluster's row until the transaction ends."""
    counted = update(clusters).where(clusters.c.name == name).values(writes=clusters.c.writes + 1)
    row = connection.execute(counted.returning(clusters)).first()
    return Cluster._make(row) if row else None


def lock_or_create(connection: Connection, name: str) -> Cluster:
    while (cluster := lock(connection, name)) is None:
        connection.execute(insert(clusters).values(name=name, writes=0).on_conflict_do_nothing())
    return cluster


def advance(connection: Connection, cluster: Cluster, time: int | None) -> int | None:
    """Gives the new `as_of`."""
    if time is None or (cluster.as_of is not None and time <= cluster.as_of):
        return cluster.as_of
    connection.execute(update(clusters).where(clusters.c.id == cluster.id).values(as_of=time))
    return time


def live_pods(connection: Connection, cluster: Cluster, filters: Filters) -> int:
    """Observed pods that hold resources at `as_of`."""
    query = select(func.count()).where(holds.c.cluster_id == cluster.id, ~holds.c.declared, holds.c.end_at == FOREVER)
    if filters.namespaces is not None:
        query = query.where(holds.c.workload_id == workloads.c.id, workloads.c.namespace.in_(filters.namespaces))
    return connection.execute(query).scalar_one()


def forget(connection: Connection, cluster: Cluster) -> None:
    for table in (holds, rollups, peaks, items):
        connection.execute(delete(table).where(table.c.cluster_id == cluster.id))
    connection.execute(delete(clusters).where(clusters.c.id == cluster.id))
