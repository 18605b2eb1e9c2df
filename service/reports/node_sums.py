"""The hours and the cost of the nodes themselves."""

from collections.abc import Collection, Sequence
from functools import partial

from sqlalchemy import Connection, func, select

from service.db.tables import cluster_objects
from service.kube.cluster_objects import NODE
from service.reports import sums
from service.reports.deltas import node_deltas
from service.reports.dimensions import Dimension
from service.reports.groups import Group, Key
from service.reports.selection import Selection


def node_groups(
    connection: Connection,
    selection: Selection,
    dimensions: Sequence[Dimension],
    edges: Sequence[int],
    only: Collection[Key] | None = None,
) -> list[Group]:
    """Sums allocatable in the place of requests. Nodes count for as long as the pods on them are known."""
    until = {id_: cluster.last_heard for id_, cluster in selection.clusters.items() if cluster.last_heard}
    if without_pods := selection.clusters.keys() - until.keys():
        c = cluster_objects.c
        last_seen = select(c.cluster_id, func.max(c.last_seen)).where(c.cluster_id.in_(without_pods), c.kind == NODE)
        until |= dict(connection.execute(last_seen.group_by(c.cluster_id)).all())
    return list(sums.groups(connection, selection, dimensions, edges, only, read=partial(node_deltas, until=until)))
