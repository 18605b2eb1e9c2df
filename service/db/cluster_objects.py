"""The Nodes, LimitRanges and RuntimeClasses that each cluster has had."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import distinct_on

from service.db.bulk import Given, run
from service.db.tables import cluster_objects
from service.kube.cluster_objects import ClusterObject

POLICY_KINDS = ("LimitRange", "RuntimeClass")


def remember(connection: Connection, cluster_id: int, seen: Sequence[tuple[ClusterObject, int]]) -> None:
    bodies = {(*found[:3], time): found.body for found, time in seen}
    run(
        connection,
        """INSERT INTO cluster_objects (cluster_id, kind, namespace, name, time, body)
           SELECT %(cluster_id)s, kind, namespace, name, time, nullif(body, '') FROM {given}
           ON CONFLICT (cluster_id, kind, namespace, name, time) DO UPDATE SET body = excluded.body""",
        Given("kind text, namespace text, name text, time int8, body text", [(*k, b or "") for k, b in bodies.items()]),
        cluster_id=cluster_id,
    )
    # Of a run of equal sightings, the first and the last say it all.
    run(
        connection,
        """DELETE FROM cluster_objects o USING {given}, LATERAL (
               SELECT time, body = lag(body) OVER by_time AND body = lead(body) OVER by_time AS needless
               FROM cluster_objects
               WHERE (cluster_id, kind, namespace, name) = (%(cluster_id)s, given.kind, given.namespace, given.name)
               WINDOW by_time AS (ORDER BY time)
           ) sighting
           WHERE needless AND (o.cluster_id, o.kind, o.namespace, o.name, o.time)
               = (%(cluster_id)s, given.kind, given.namespace, given.name, sighting.time)""",
        Given("kind text, namespace text, name text", {key[:3] for key in bodies}),
        cluster_id=cluster_id,
    )


def policies(connection: Connection, cluster_id: int, kinds: Collection[str] = POLICY_KINDS) -> list[ClusterObject]:
    """The latest of each LimitRange and RuntimeClass that still exists."""
    c = cluster_objects.c
    query = (
        select(c.kind, c.namespace, c.name, c.body)
        .ext(distinct_on(c.kind, c.namespace, c.name))
        .where(c.cluster_id == cluster_id, c.kind.in_(kinds))
        .order_by(c.kind, c.namespace, c.name, c.time.desc())
    )
    return [ClusterObject(*row) for row in connection.execute(query) if row.body is not None]


def node_allocatable(connection: Connection, cluster_id: int, name: str, time: int) -> str | None:
    """As last seen by then. Pods' history reaches back before the first sighting, and so does that sighting."""
    c = cluster_objects.c
    known = select(c.body).where(c.cluster_id == cluster_id, c.kind == "Node", c.namespace == "", c.name == name)
    known = known.where(c.body.is_not(None)).limit(1)
    body: str | None = connection.scalar(known.where(c.time <= time).order_by(c.time.desc()))
    return body or connection.scalar(known.order_by(c.time))
