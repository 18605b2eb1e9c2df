"""Manifests over time, and the holds that they make until real pods appear."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sqlalchemy import Connection, func, select, true, update

from service.db import bulk, holds
from service.db.tables import declarations, items, workloads
from service.history.holds import Declaration, Hold, declared_holds
from service.ingest.records import DeclaredWorkload
from service.ingest.row_ids import RowIds
from service.kube.replicas import RUN_TO_COMPLETION

ITEM_KEY = tuple(items.c["workload_id", "metadata_id", "spec_id", "explanation_id", "series_id"])
KEY = tuple(declarations.primary_key)

d = declarations.c


def declare(connection: Connection, cluster_id: int, declared: Sequence[tuple[DeclaredWorkload, RowIds]]) -> list[int]:
    """Stores the manifests, and gives their item ids. The same manifest is the same item, however often it comes."""
    if not declared:
        return []
    keys = [(ids.workload, ids.metadata, ids.spec, ids.explanation, ids.steady_series) for _, ids in declared]
    names = {key: manifest.name for key, (manifest, _) in zip(keys, declared, strict=True)}
    columns = (*ITEM_KEY, items.c.name, items.c.cluster_id, items.c.per_pod_values)
    insert = bulk.insert_rows(columns, [(*key, name, cluster_id, "") for key, name in names.items()])
    upsert = insert.on_conflict_do_update(
        index_elements=ITEM_KEY, index_where=items.c.uid.is_(None), set_={"name": insert.excluded.name}
    )
    item_ids = {row[1:]: row.id for row in connection.execute(upsert.returning(items.c.id, *ITEM_KEY))}
    made = [
        (
            ids.workload,
            _retirement(m.time) if m.deleted else Declaration(m.time, item_ids[key], ids.steady_series, m.replicas),
        )
        for key, (m, ids) in zip(keys, declared, strict=True)
    ]
    _record(connection, cluster_id, made)
    return [item_ids[key] for key in keys]


def retire(connection: Connection, cluster_id: int, workload_id: int, time: int) -> None:
    _record(connection, cluster_id, [(workload_id, _retirement(time))])


def note_first_pods(connection: Connection, cluster_id: int, first_pods: Mapping[int, int]) -> None:
    """Stores when each workload's earliest real pod was created, and ends its declared holds there."""
    columns = workloads.c.id, workloads.c.first_observed_at
    known = bulk.look_up(connection, [workloads.c.id], [(id_,) for id_ in first_pods], columns)
    if earlier := {id_: first_pods[id_] for id_, time in known if time is None or first_pods[id_] < time}:
        given = bulk.unnest(columns, earlier.items())
        with _replacing_holds(connection, cluster_id, earlier):
            changed = update(workloads).where(workloads.c.id == given.c.id)
            connection.execute(changed.values(first_observed_at=given.c.first_observed_at))


def _retirement(time: int) -> Declaration:
    return Declaration(time, None, None, 0)


def _record(connection: Connection, cluster_id: int, made: Sequence[tuple[int, Declaration]]) -> None:
    """Stores declarations by workload id. In one second the later wins, but a retirement leaves the one before it."""
    rows: dict[tuple[int, int, bool], Declaration] = {}
    since: dict[int, int] = {}
    for workload_id, declaration in made:
        time = declaration.time
        rows.pop((workload_id, time, True), None)
        rows[workload_id, time, declaration.item_id is None] = declaration
        since[workload_id] = min(time, since.get(workload_id, time))
    values = d.item_id, d.series_id, d.replicas
    insert = bulk.insert_rows((*KEY, *values), [(*key, r.item_id, r.series_id, r.replicas) for key, r in rows.items()])
    with _replacing_holds(connection, cluster_id, since):
        bulk.delete_by_key(connection, KEY, [(workload_id, time, True) for workload_id, time, _ in rows])
        replaced = {column: insert.excluded[column.key] for column in values}
        connection.execute(insert.on_conflict_do_update(index_elements=KEY, set_=replaced))


@contextmanager
def _replacing_holds(connection: Connection, cluster_id: int, since: Mapping[int, int]) -> Iterator[None]:
    before = _holds_since(connection, since)
    yield
    holds.replace(connection, cluster_id, before, _holds_since(connection, since))


def _holds_since(connection: Connection, since: Mapping[int, int]) -> list[Hold]:
    """The declared holds that a change at each workload's time can affect: from the declaration before it on."""
    given, earlier = bulk.unnest((d.workload_id, d.time), since.items()), declarations.alias()
    previous = select(func.max(earlier.c.time).label("time"))
    previous = previous.where(earlier.c.workload_id == given.c.workload_id, earlier.c.time < given.c.time)
    start = previous.lateral()
    query = (
        select(workloads.c.id, workloads.c.first_observed_at, d.time, d.item_id, d.series_id, d.replicas)
        .join_from(given, workloads, workloads.c.id == given.c.workload_id)
        .join(start, true())
        .join(declarations, (d.workload_id == workloads.c.id) & (d.time >= func.coalesce(start.c.time, 0)))
        .where(workloads.c.kind.not_in(RUN_TO_COMPLETION))
        .order_by(d.time, d.retired)
    )
    timelines: dict[tuple[int, int | None], list[Declaration]] = defaultdict(list)
    for workload_id, first_observed_at, *declaration in connection.execute(query):
        timelines[workload_id, first_observed_at].append(Declaration(*declaration))
    return [hold for (_, cutoff), timeline in timelines.items() for hold in declared_holds(timeline, cutoff)]
