"""Telling whether a workload or a cluster was deleted since a statement was made."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, func, or_, select

from service.db.tables import clusters, workloads

WorkloadCounts = Mapping[str, Sequence[int]]  # by cluster: the id of its newest workload, and how many it had

w = workloads.c
_BY_CLUSTER = select(clusters.c.name).join(workloads, w.cluster_id == clusters.c.id).group_by(clusters.c.name)


def count_workloads(connection: Connection, cluster_names: Collection[str]) -> WorkloadCounts:
    query = _BY_CLUSTER.add_columns(func.max(w.id), func.count()).where(clusters.c.name.in_(cluster_names))
    return {name: counts for name, *counts in connection.execute(query)}


def has_lost_workloads(connection: Connection, then: WorkloadCounts) -> bool:
    """No id is used twice, so a workload that is made again under its old name does not hide the deletion."""
    if not then:
        return False
    is_old = or_(*((clusters.c.name == name) & (w.id <= newest) for name, (newest, _) in then.items()))
    left: dict[str, int] = dict(connection.execute(_BY_CLUSTER.add_columns(func.count()).where(is_old)).all())
    return any(left.get(name, 0) < count for name, (_, count) in then.items())
