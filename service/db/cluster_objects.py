"""The Nodes, LimitRanges and RuntimeClasses that each cluster has had."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, and_, delete, func, select, tuple_
from sqlalchemy.dialects.postgresql import distinct_on

from service.db import bulk
from service.db.tables import cluster_objects
from service.json_codec import from_json
from service.kube.cluster_objects import CLUSTER_WIDE, ClusterObject
from service.kube.resources import ResourceList

POLICY_KINDS = ("LimitRange", "RuntimeClass")

c = cluster_objects.c
OBJECT_KEY = c.cluster_id, c.kind, c.namespace, c.name


def remember(connection: Connection, cluster_id: int, seen: Sequence[tuple[ClusterObject, int]]) -> None:
    """Stores each object as of its time. Of a run of equal sightings, only the first and the last stay."""
    if not seen:
        return
    bodies = {(cluster_id, found.kind, found.namespace, found.name, time): found.body for found, time in seen}
    key = (*OBJECT_KEY, c.time)
    insert = bulk.insert_rows((*key, c.body), [(*sighting, body) for sighting, body in bodies.items()])
    connection.execute(insert.on_conflict_do_update(index_elements=key, set_={"body": insert.excluded.body}))

    given = bulk.unnest(OBJECT_KEY, {sighting[:-1] for sighting in bodies})
    repeats = and_(
        *(
            c.body == neighbour(c.body).over(partition_by=OBJECT_KEY, order_by=c.time)
            for neighbour in (func.lag, func.lead)
        )
    )
    own = c.cluster_id == cluster_id
    sightings = select(*key, repeats.label("repeats")).join(given, tuple_(*OBJECT_KEY) == tuple_(*given.c)).where(own)
    found = sightings.subquery().c
    needless = select(*(found[column.key] for column in key)).where(found.repeats)
    connection.execute(delete(cluster_objects).where(own, tuple_(*key).in_(needless)))


def policies(connection: Connection, cluster_id: int, kinds: Collection[str] = POLICY_KINDS) -> list[ClusterObject]:
    """The latest of each LimitRange and RuntimeClass that still exists."""
    query = (
        select(c.kind, c.namespace, c.name, c.body)
        .ext(distinct_on(c.kind, c.namespace, c.name))
        .where(c.cluster_id == cluster_id, c.kind.in_(kinds))
        .order_by(c.kind, c.namespace, c.name, c.time.desc())
    )
    return [ClusterObject(*row) for row in connection.execute(query) if row.body is not None]


def node_allocatable(connection: Connection, cluster_id: int, name: str, time: int) -> ResourceList:
    """The node's size as last seen by then, else as first seen. Empty if the Node was never sent."""
    known = select(c.body).filter_by(cluster_id=cluster_id, kind="Node", namespace=CLUSTER_WIDE, name=name)
    known = known.where(c.body.is_not(None)).limit(1)
    body = connection.scalar(known.where(c.time <= time).order_by(c.time.desc()))
    return from_json(body or connection.scalar(known.order_by(c.time)) or "{}", ResourceList)
