"""Rollups and timelines as the stored holds give them: to check the stored ones against, and to rebuild them from."""

from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Numeric,
    Table,
    any_,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    true,
)

from service.db import timelines
from service.db.bulk import AnySelect
from service.db.clusters import ClusterRow
from service.db.holds import ROLLED_UP_OR_NOT, deltas_of
from service.db.rollups import NODE_ROLLUP_KEY, NODE_SUMS, ROLLUP_KEY
from service.db.sizes import resources_of
from service.db.tables import holds, namespaces, node_rollups, refers_to, rollups, sizes, workloads
from service.db.tables import timelines as timeline_nodes
from service.history.holds import DAY, FOREVER
from service.history.range_split import FORTNIGHT
from service.history.timelines import Delta, Scope, Timeline

DELTAS_AT_ONCE = 50_000

h, w = holds.c, workloads.c


class RollupRows(NamedTuple):
    """Some of a cluster's rollup rows, and the query that gives what they should be."""

    table: Table
    key: tuple[Any, ...]
    sums: tuple[Any, ...]
    condition: ColumnElement[bool]
    expected: AnySelect  # the key, then the sums


def rollup_rows(cluster: ClusterRow) -> list[RollupRows]:
    """Lists all that can be derived, in order. Days before the prune horizon cannot, as their holds may be gone."""
    horizon = cluster.pruned_before
    day = func.generate_series(h.start_at // DAY * DAY, h.end_at - 1, DAY).column_valued("day", joins_implicitly=True)
    seconds = h.pods * (func.least(h.end_at, day + DAY) - func.greatest(h.start_at, day))
    rolled_up = h.cluster_id == cluster.id, h.rolled_up, h.end_at > horizon, day >= horizon

    ids = h.workload_id, h.label_set_id, h.size_id
    days = select(ids[0], literal(DAY), day, *ids[1:], _sum(seconds)).where(*rolled_up).group_by(day, *ids)

    size = resources_of(sizes.c.amounts)
    products = (func.sum(cast(size.c.value[index], Numeric) * seconds) for index in range(len(NODE_SUMS)))
    node_days = (
        select(literal(DAY), day, h.node_id, size.c.key.collate("C"), *products)
        .join_from(holds, sizes, refers_to(holds, h.size_id, sizes))
        .join(size, true())
        .where(*rolled_up)
        .group_by(day, h.node_id, size.c.key)
    )
    return [
        *_days_and_fortnights(cluster, rollups, ROLLUP_KEY, (rollups.c.pod_seconds,), days),
        *_days_and_fortnights(cluster, node_rollups, NODE_ROLLUP_KEY, NODE_SUMS, node_days),
    ]


def _days_and_fortnights(
    cluster: ClusterRow, table: Table, key: tuple[Any, ...], sums: tuple[Any, ...], days: AnySelect
) -> Iterator[RollupRows]:
    """A fortnight is the sum of its stored days, which outlast pruning."""
    t = table.c
    is_day, is_fortnight = ((t.cluster_id == cluster.id) & (t.span == span) for span in (DAY, FORTNIGHT))
    yield RollupRows(table, key, sums, is_day & (t.start_at >= cluster.pruned_before), days)
    widened = {
        "span": literal(FORTNIGHT).label("long"),
        "start_at": (t.start_at // FORTNIGHT * FORTNIGHT).label("start"),
    }
    group = [widened.get(each.name, each) for each in key]
    fortnights = select(*group, *(cast(func.sum(each), each.type) for each in sums)).where(is_day).group_by(*group)
    yield RollupRows(table, key, sums, is_fortnight, fortnights)


def _sum(seconds: ColumnElement[int]) -> ColumnElement[int]:
    return cast(func.sum(seconds), BigInteger)


def rebuild_rollups(connection: Connection, cluster: ClusterRow) -> None:
    for table, key, sums, condition, expected in rollup_rows(cluster):
        connection.execute(delete(table).where(condition))
        rows = select(literal(cluster.id), expected.subquery())
        connection.execute(insert(table).from_select((table.c.cluster_id, *key, *sums), rows))


def expected_timelines(connection: Connection, cluster_id: int) -> list[Timeline]:
    """Lists every timeline that the cluster may have."""
    owners = [
        (Scope.CLUSTER, [cluster_id]),
        (Scope.NAMESPACE, connection.scalars(select(namespaces.c.id).filter_by(cluster_id=cluster_id)).all()),
        (Scope.WORKLOAD, connection.scalars(select(w.id).where(w.cluster_id == cluster_id, w.busy)).all()),
    ]
    declared = select(h.item_id).where(h.cluster_id == cluster_id, ~h.rolled_up, h.declared).limit(1)
    declared_only = (False, True) if connection.scalar(declared) else (False,)
    return [Timeline(cluster_id, scope, id_, each) for scope, ids in owners for id_ in ids for each in declared_only]


def expected_deltas(connection: Connection, timeline: Timeline) -> Generator[Delta, None, None]:
    """Yields a timeline's deltas in order of time and size."""
    deltas = deltas_of(holds)
    place, pods = (deltas.c.time, h.size_id), func.sum(deltas.c.net)
    query = select(*place, pods).join_from(holds, deltas, true()).where(*_holds_of(timeline), deltas.c.time < FOREVER)
    query = query.group_by(*place).having(pods != 0).order_by(*place)
    with connection.execute(query.execution_options(yield_per=DELTAS_AT_ONCE)) as rows:
        yield from ((time, size_id, pods) for time, size_id, pods in rows)


def _holds_of(timeline: Timeline) -> Iterator[ColumnElement[bool]]:
    yield h.cluster_id == timeline.cluster_id
    yield h.declared & ~h.rolled_up if timeline.declared_only else ROLLED_UP_OR_NOT
    if timeline.scope == Scope.NAMESPACE:
        name = select(namespaces.c.name).filter_by(cluster_id=timeline.cluster_id, id=timeline.owner_id)
        own = select(w.id).where(w.cluster_id == timeline.cluster_id, w.namespace == name.scalar_subquery())
        yield h.workload_id == any_(func.array(own.scalar_subquery()))
    elif timeline.scope == Scope.WORKLOAD:
        yield h.workload_id == timeline.owner_id


def rebuild_timeline(connection: Connection, timeline: Timeline) -> None:
    connection.execute(delete(timeline_nodes).filter_by(**timeline._asdict()))
    deltas = expected_deltas(connection, timeline)
    while some := list(islice(deltas, DELTAS_AT_ONCE)):
        timelines.add(connection, timeline.cluster_id, {timeline: some})


def rebuild(connection: Connection, cluster: ClusterRow) -> Iterator[tuple[int, int]]:
    """Derives a cluster's rollups and timelines anew. Yields how many timelines are done, and of how many."""
    rebuild_rollups(connection, cluster)
    expected = expected_timelines(connection, cluster.id)
    for done, timeline in enumerate(expected):
        yield done, len(expected)
        rebuild_timeline(connection, timeline)
