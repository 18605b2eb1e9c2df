"""Finding workloads, what each is now, and forgetting one."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, delete, func, select, tuple_

from service.db import holds as hold_store
from service.db.bulk import Given, run
from service.db.filters import Filters
from service.db.tables import clusters, holds, items, namespaces, series, workloads
from service.history.holds import FOREVER, Hold
from service.ingest.pod_rows import decode_facts

FEW = 200
FORGET_AT_ONCE = 10_000
HOLD_FIELDS = [holds.c[name] for name in ("item_id", "series_id", "start_at", "end_at", "pods", "node_id", "resumes")]


class StoredWorkload(NamedTuple):
    id: int
    cluster_id: int
    namespace_id: int
    cluster: str
    namespace: str
    kind: str
    name: str

    @property
    def path(self) -> tuple[str, str, str, str]:
        return self.cluster, self.namespace, self.kind, self.name


class Current(NamedTuple):
    observed: bool
    live_pods: int
    explanation: str | None  # of the newest pod, or of the latest manifest
    labels: dict[str, str] | None
    declared_explanation: str | None  # None if never declared, or retired


def _select() -> Select[Any]:
    w = workloads.c
    columns = w.id, w.cluster_id, w.namespace_id, clusters.c.name, w.namespace, w.kind, w.name
    return select(*columns).join_from(workloads, clusters)


def matching(
    connection: Connection, filters: Filters, limit: int | None = None, after: Sequence[str] | None = None
) -> list[StoredWorkload]:
    """In order of their path. A selector matches the labels of any pod that the workload has had."""
    path = clusters.c.name, workloads.c.namespace, workloads.c.kind, workloads.c.name
    query = _select().where(*filters.on_workloads()).order_by(*path).limit(limit)
    if filters.selector:
        query = query.where(select(series).where(series.c.workload_id == workloads.c.id, *filters.on_series()).exists())
    if after:
        query = query.where(tuple_(*path) > tuple(after))
    return [StoredWorkload._make(row) for row in connection.execute(query)]


def few_ids(connection: Connection, filters: Filters) -> list[int] | None:
    """The workloads that the filters leave, if they are few enough to read one by one."""
    if all(names is None for names in (filters.namespaces, filters.kinds, filters.names, filters.search)):
        return None
    ids = list(connection.scalars(select(workloads.c.id).where(*filters.on_workloads()).limit(FEW + 1)))
    return ids if len(ids) <= FEW else None


def label_keys(connection: Connection, filters: Filters, limit: int) -> list[str]:
    """The most used, among the newest series."""
    newest = select(series.c.labels).join(workloads).where(*filters.on_workloads()).order_by(series.c.id.desc())
    keys = select(func.jsonb_object_keys(newest.limit(5000).subquery().c.labels).label("key")).subquery()
    return sorted(
        connection.scalars(select(keys.c.key).group_by(keys.c.key).order_by(func.count().desc()).limit(limit))
    )


def by_id(connection: Connection, ids: Collection[int]) -> dict[int, StoredWorkload]:
    rows = run(
        connection,
        """SELECT w.id, w.cluster_id, w.namespace_id, c.name, w.namespace, w.kind, w.name
           FROM {given} JOIN workloads w USING (id) JOIN clusters c ON c.id = w.cluster_id""",
        Given("id int4", [(id_,) for id_ in ids]),
    )
    return {row[0]: StoredWorkload(*row) for row in rows}


def current(connection: Connection, ids: Collection[int]) -> dict[int, Current]:
    rows = run(
        connection,
        """SELECT w.id, w.first_observed_at IS NOT NULL,
               (SELECT count(*) FROM holds WHERE workload_id = w.id AND end_at = %(forever)s AND NOT declared),
               (SELECT body FROM documents WHERE id = shown.explanation_id),
               (SELECT labels FROM series WHERE id = shown.series_id),
               (SELECT body FROM items JOIN documents d ON d.id = explanation_id WHERE items.id = (
                   SELECT item_id FROM declarations WHERE workload_id = w.id ORDER BY time DESC, retired DESC LIMIT 1))
           FROM {given} JOIN workloads w USING (id) LEFT JOIN LATERAL (
               SELECT explanation_id, series_id FROM items WHERE id = coalesce(
                   (SELECT item_id FROM holds WHERE workload_id = w.id AND NOT declared AND w.first_observed_at > 0
                    ORDER BY end_at DESC, start_at DESC, item_id DESC LIMIT 1),
                   (SELECT max(id + 0) FROM items WHERE workload_id = w.id AND uid IS NOT NULL),
                   (SELECT item_id FROM declarations WHERE workload_id = w.id AND NOT retired
                    ORDER BY time DESC LIMIT 1))
               LIMIT 1
           ) shown ON true""",  # id + 0 keeps the planner from walking every item in order of id
        Given("id int4", [(id_,) for id_ in ids]),
        forever=FOREVER,
    )
    return {row[0]: Current(*row[1:]) for row in rows}


def forget(connection: Connection, workload: StoredWorkload) -> None:
    """Must run under the cluster's lock. Its pods go whole, with any time that they spent under another owner."""
    i = items.c
    some = select(i.id).where(i.workload_id == workload.id).limit(FORGET_AT_ONCE)
    deletion = delete(items).where(i.id.in_(some)).returning(i.id, i.node_id, i.gone_at, i.facts, i.last_seen)
    while rows := connection.execute(deletion).all():
        old = []
        for id_, node_id, gone_at, packed, last_seen in rows:
            if packed:
                old += decode_facts(packed, last_seen).holds(id_, node_id, gone_at)
        hold_store.replace(connection, workload.cluster_id, old, ())
    left = select(*HOLD_FIELDS).where(holds.c.workload_id == workload.id).limit(FORGET_AT_ONCE)
    while rest := [Hold(*row) for row in connection.execute(left)]:
        hold_store.replace(connection, workload.cluster_id, rest, ())
    connection.execute(delete(workloads).where(workloads.c.id == workload.id))


def namespace_ids(connection: Connection, cluster_ids: Collection[int]) -> dict[tuple[int, str], int]:
    query = select(namespaces.c.cluster_id, namespaces.c.name, namespaces.c.id).where(
        namespaces.c.cluster_id.in_(cluster_ids)
    )
    return {(cluster_id, name): id_ for cluster_id, name, id_ in connection.execute(query)}
