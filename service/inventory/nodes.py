"""Nodes, and the pods that held their resources at one moment."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, select, union

from service.db.filters import Filters
from service.db.tables import cluster_objects, holds, items, nodes, series, workloads


class Tenant(NamedTuple):
    id: int
    namespace: str
    name: str
    workload_kind: str
    workload_name: str
    shape: str


def names(connection: Connection, cluster_id: int, filters: Filters, only: str | None = None) -> list[str]:
    """With a filter on namespaces, only the nodes that those have used."""
    c = cluster_objects.c
    used = select(nodes.c.name).where(nodes.c.cluster_id == cluster_id)
    seen = select(c.name).where(c.cluster_id == cluster_id, c.kind == "Node")
    if only is not None:
        used, seen = used.where(nodes.c.name == only), seen.where(c.name == only)
    if filters.namespaces is not None:
        tenancy = holds.c.node_id == nodes.c.id, holds.c.workload_id == workloads.c.id, *filters.on_workloads()
        return sorted(connection.scalars(used.where(select(holds.c.node_id).where(*tenancy).exists())))
    return sorted(connection.scalars(union(used, seen)))


def by_id(connection: Connection, cluster_ids: Collection[int]) -> dict[int, str]:
    return dict(connection.execute(select(nodes.c.id, nodes.c.name).where(nodes.c.cluster_id.in_(cluster_ids))).all())


def tenants(connection: Connection, cluster_id: int, name: str, time: int, filters: Filters) -> list[Tenant]:
    h, w = holds.c, workloads.c
    node_id = select(nodes.c.id).where(nodes.c.cluster_id == cluster_id, nodes.c.name == name).scalar_subquery()
    query = (
        select(items.c.id, w.namespace, items.c.name, w.kind, w.name, series.c.shape)
        .join_from(holds, items, items.c.id == h.item_id)
        .join(series, series.c.id == h.series_id)
        .join(workloads, w.id == h.workload_id)
        .where(h.node_id == node_id, h.cluster_id == cluster_id, ~h.declared, h.start_at <= time, h.end_at > time)
        .where(*filters.on_workloads())
        .order_by(w.namespace, items.c.name)
    )
    return [Tenant(*row) for row in connection.execute(query)]
