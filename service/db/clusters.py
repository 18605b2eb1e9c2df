"""Clusters, and the lock that orders the writes to each."""

from typing import NamedTuple

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from service.db.filters import Filters
from service.db.tables import clusters, workloads


class ClusterRow(NamedTuple):
    id: int
    name: str
    as_of: int | None
    writes: int

    def is_next_write_after(self, earlier: "ClusterRow | None") -> bool:
        """Whether the lock that gave this row is the only write since `earlier` was read."""
        return earlier is not None and (self.id, self.writes) == (earlier.id, earlier.writes + 1)


def find(connection: Connection, name: str) -> ClusterRow | None:
    row = connection.execute(select(clusters).where(clusters.c.name == name)).first()
    return ClusterRow._make(row) if row else None


def matching(connection: Connection, filters: Filters) -> list[ClusterRow]:
    query = select(clusters).order_by(clusters.c.name)
    if filters.clusters is not None:
        query = query.where(clusters.c.name.in_(filters.clusters))
    if filters.namespaces is not None:
        in_reach = workloads.c.cluster_id == clusters.c.id, workloads.c.namespace.in_(filters.namespaces)
        query = query.where(select(workloads).where(*in_reach).exists())
    return [ClusterRow._make(row) for row in connection.execute(query)]


def lock(connection: Connection, name: str) -> ClusterRow | None:
    """Locks the cluster's row until the transaction ends."""
    counted = update(clusters).where(clusters.c.name == name).values(writes=clusters.c.writes + 1)
    row = connection.execute(counted.returning(clusters)).first()
    return ClusterRow._make(row) if row else None


def lock_or_create(connection: Connection, name: str) -> ClusterRow:
    while (cluster := lock(connection, name)) is None:
        connection.execute(insert(clusters).values(name=name, writes=0).on_conflict_do_nothing())
    return cluster


def advance(connection: Connection, cluster: ClusterRow, time: int | None) -> int | None:
    """Moves `as_of` forward to this time, if it is later, and gives it."""
    if time is None or (cluster.as_of is not None and time <= cluster.as_of):
        return cluster.as_of
    connection.execute(update(clusters).where(clusters.c.id == cluster.id).values(as_of=time))
    return time
