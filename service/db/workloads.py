"""Finding workloads and namespaces."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select, tuple_

from service.db import bulk
from service.db.filters import Filters
from service.db.tables import clusters, namespaces, series, workloads

FEW = 200

_PATH = clusters.c.name, workloads.c.namespace, workloads.c.kind, workloads.c.name
_WORKLOADS = select(workloads.c.id, workloads.c.cluster_id, *_PATH).join_from(workloads, clusters)


class WorkloadPath(NamedTuple):
    cluster: str
    namespace: str
    kind: str
    name: str

    def filters(self) -> Filters:
        return Filters((self.cluster,), (self.namespace,), (self.kind,), (self.name,))


class WorkloadRow(NamedTuple):
    id: int
    cluster_id: int
    path: WorkloadPath


def matching(
    connection: Connection, filters: Filters, limit: int | None = None, after: WorkloadPath | None = None
) -> list[WorkloadRow]:
    """The workloads in order of their path. A selector matches the labels of any pod that the workload has had."""
    query = _WORKLOADS.where(*filters.on_workloads()).order_by(*_PATH).limit(limit)
    if filters.selector:
        query = query.where(select(series).where(series.c.workload_id == workloads.c.id, *filters.on_series()).exists())
    if after:
        query = query.where(tuple_(*_PATH) > tuple(after))
    return list(map(_workload, connection.execute(query)))


def few_ids(connection: Connection, filters: Filters) -> list[int] | None:
    """The workloads that the filters leave, if they are few enough to read one by one."""
    if all(names is None for names in (filters.namespaces, filters.kinds, filters.names, filters.search)):
        return None
    ids = list(connection.scalars(select(workloads.c.id).where(*filters.on_workloads()).limit(FEW + 1)))
    return ids if len(ids) <= FEW else None


def paths_by_id(connection: Connection, ids: Collection[int]) -> dict[int, WorkloadPath]:
    rows = connection.execute(_WORKLOADS.where(bulk.is_any(workloads.c.id, ids))).all()
    return {workload.id: workload.path for workload in map(_workload, rows)}


def namespace_ids(connection: Connection, cluster_ids: Collection[int]) -> dict[tuple[int, str], int]:
    """By cluster id and name."""
    n = namespaces.c
    query = select(n.cluster_id, n.name, n.id).where(n.cluster_id.in_(cluster_ids))
    return {(cluster_id, name): id_ for cluster_id, name, id_ in connection.execute(query)}


def _workload(row: Row[*tuple[Any, ...]]) -> WorkloadRow:
    id_, cluster_id, *path = row
    return WorkloadRow(id_, cluster_id, WorkloadPath(*path))
