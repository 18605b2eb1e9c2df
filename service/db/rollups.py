"""Keeps the totals of the holds that are rolled up: by workload, and by node."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Numeric, Table, cast, func, literal, select, true
from sqlalchemy.dialects.postgresql import Insert, insert

from service.db import bulk, node_intervals, sizes, tables
from service.db.bulk import AnySelect, Columns, Row
from service.db.node_intervals import NEVER_SENT, ByNode, StoredInterval
from service.db.tables import UNKNOWN_NODE, holds, node_rollups, refers_to, rollups
from service.history.holds import Hold
from service.history.range_split import ROLLUP_SPANS, seconds_per_span
from service.history.sizes import NOTHING, Amounts

NODE_SUMS = tuple(node_rollups.c[f"{amount}_seconds"] for amount in Amounts._fields)

h = holds.c


class RollupTable(NamedTuple):
    table: Table
    key: Columns  # within a cluster
    sums: Columns
    from_holds: Callable[[int, int], AnySelect]  # the key and the sums, given the span and the first start to count


def _parts_of_holds(span: int, since: int) -> tuple[AnySelect, ColumnElement[int], ColumnElement[int]]:
    """Selects from the rolled-up holds, cut by node interval and span. Gives each part's span start and pod-seconds."""
    i = tables.node_intervals.c
    start, end = func.greatest(h.start_at, i.start_at, type_=BigInteger), func.least(h.end_at, i.end_at)
    first = func.generate_series(start // span * span, end - 1, span).table_valued("first").render_derived()
    overlaps = (
        (i.cluster_id == h.cluster_id) & (i.node_id == h.node_id) & (i.end_at > h.start_at) & (i.start_at < h.end_at)
    )
    rows = holds.outerjoin(tables.node_intervals, overlaps)
    query = select().select_from(rows.join(first, true())).where(h.rolled_up, h.end_at > since, first.c.first >= since)
    return query, first.c.first, h.pods * (func.least(end, first.c.first + span) - func.greatest(start, first.c.first))


def _by_workload(span: int, since: int) -> AnySelect:
    query, first, seconds = _parts_of_holds(span, since)
    key = first, h.label_set_id, h.size_id, func.coalesce(tables.node_intervals.c.pool_state_id, UNKNOWN_NODE)
    total = cast(func.sum(seconds), BigInteger)
    return query.add_columns(h.workload_id, literal(span), *key, total).group_by(h.workload_id, *key)


def _by_node(span: int, since: int) -> AnySelect:
    query, first, seconds = _parts_of_holds(span, since)
    size = sizes.resources_of(tables.sizes.c.amounts)
    key = first, h.node_id, func.coalesce(tables.node_intervals.c.state_id, UNKNOWN_NODE), size.c.key.collate("C")
    products = (func.sum(cast(size.c.value[index], Numeric) * seconds) for index in range(len(NODE_SUMS)))
    query = query.add_columns(literal(span), *key, *products).group_by(*key)
    return query.join(tables.sizes, refers_to(holds, h.size_id, tables.sizes)).join(size, true())


BY_WORKLOAD = RollupTable(
    rollups,
    tuple(rollups.c["workload_id", "span", "start_at", "label_set_id", "size_id", "node_state_id"]),
    [rollups.c.pod_seconds],
    _by_workload,
)
BY_NODE = RollupTable(
    node_rollups, tuple(node_rollups.c["span", "start_at", "node_id", "node_state_id", "resource"]), NODE_SUMS, _by_node
)


def add(connection: Connection, cluster_id: int, changes: Collection[tuple[Hold, int, int]]) -> None:
    """Adds each hold to the totals of its workload, whose id follows it, and its node. A sign of -1 subtracts it."""
    intervals = node_intervals.of_nodes(connection, cluster_id, {hold.node_id or 0 for hold, _, _ in changes})
    by_workload: Counter[Row] = Counter()
    by_node: Counter[Row] = Counter()
    for hold, workload_id, sign in changes:
        ids, pods = (hold.label_set_id, hold.size_id), sign * hold.pods
        for part in node_intervals.split(hold, intervals):
            for span in ROLLUP_SPANS:
                for start, seconds in seconds_per_span(part.start, part.end, span):
                    by_workload[workload_id, span, start, *ids, part.pool_state_id] += pods * seconds
                    by_node[span, start, hold.node_id, part.state_id, hold.size_id] += pods * seconds

    stored = sizes.by_id(connection, [cluster_id], {size_id for *_, size_id in by_node})
    multiplied: dict[Row, Sequence[int]] = defaultdict(lambda: NOTHING)
    for (*place, size_id), seconds in by_node.items():
        for resource, amounts in stored[size_id].amounts.items():
            key = *place, resource
            multiplied[key] = [so_far + each * seconds for so_far, each in zip(multiplied[key], amounts, strict=True)]
    _add_to_rows(connection, cluster_id, BY_WORKLOAD, {key: [seconds] for key, seconds in by_workload.items()})
    _add_to_rows(connection, cluster_id, BY_NODE, multiplied)


def change_nodes(connection: Connection, cluster_id: int, new: ByNode) -> None:
    """Stores the nodes' intervals, and moves the holds that were rolled up under another state of their node."""
    old = node_intervals.of_nodes(connection, cluster_id, new)
    changes = {id_: _times_of_change(old.get(id_, NEVER_SENT), new[id_] or NEVER_SENT) for id_ in new}
    moved = [(id_, min(times)) for id_, times in changes.items() if times]
    given = bulk.unnest((h.node_id, h.end_at), moved)
    affected = h.cluster_id == cluster_id, h.node_id == given.c.node_id, h.end_at > given.c.end_at
    has_holds = moved and connection.scalar(select(h.item_id).where(*affected, h.rolled_up).limit(1))
    if has_holds:
        _add_holds(connection, cluster_id, affected, sign=-1)
    node_intervals.replace(connection, cluster_id, new)
    if has_holds:
        _add_holds(connection, cluster_id, affected, sign=1)


def _times_of_change(old: Sequence[StoredInterval], new: Sequence[StoredInterval]) -> list[int]:
    return [
        max(a.start, b.start)
        for a in old
        for b in new
        if a.state_id != b.state_id and a.start < b.end and b.start < a.end
    ]


def _add_holds(connection: Connection, cluster_id: int, conditions: Sequence[ColumnElement[bool]], sign: int) -> None:
    """Like `add`, in SQL, since the first Nodes that a cluster sends can bear on all of its history."""
    for each in (BY_WORKLOAD, BY_NODE):
        table, key, sums, from_holds = each
        for span in ROLLUP_SPANS:
            found = list(from_holds(span, 0).where(*conditions).subquery().c)
            rows = select(literal(cluster_id), *found[: len(key)], *(sign * total for total in found[len(key) :]))
            added = _adding(each, insert(table).from_select((table.c.cluster_id, *key, *sums), rows))
            if sign > 0:
                connection.execute(added)
            else:
                _delete_empty(connection, cluster_id, each, connection.execute(added.returning(*key, *sums)).all())


def _add_to_rows(connection: Connection, cluster_id: int, to: RollupTable, added: Mapping[Row, Sequence[int]]) -> None:
    """Adds to each key's sums, and deletes the rows that come to nothing."""
    table, key, sums, _ = to
    if not (rows := [(cluster_id, *each, *values) for each, values in sorted(added.items()) if any(values)]):
        return
    connection.execute(_adding(to, bulk.insert_rows((table.c.cluster_id, *key, *sums), rows)))
    if lowered := [each for each, values in added.items() if min(values) < 0]:
        _delete_empty(connection, cluster_id, to, bulk.look_up(connection, cluster_id, key, lowered, (*key, *sums)))


def _adding(to: RollupTable, rows: Insert) -> Insert:
    increased = {column: column + rows.excluded[column.key] for column in to.sums}
    return rows.on_conflict_do_update(constraint=to.table.primary_key, set_=increased)


def _delete_empty(connection: Connection, cluster_id: int, of: RollupTable, rows: Collection[Sequence[Any]]) -> None:
    keys = [row[: len(of.key)] for row in rows if not any(row[len(of.key) :])]
    bulk.delete_by_key(connection, cluster_id, of.key, keys)
