"""Keeps the totals of the holds that are rolled up: by workload, and by node."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection

from service.db import bulk, sizes
from service.db.bulk import Columns, Row
from service.db.tables import node_rollups, rollups
from service.history.holds import Hold
from service.history.range_split import ROLLUP_SPANS, seconds_per_span
from service.history.sizes import NOTHING, Amounts

# Each within a cluster.
ROLLUP_KEY = tuple(rollups.c["workload_id", "span", "start_at", "label_set_id", "size_id"])
NODE_ROLLUP_KEY = tuple(node_rollups.c["span", "start_at", "node_id", "resource"])
NODE_SUMS = tuple(node_rollups.c[f"{amount}_seconds"] for amount in Amounts._fields)


def add(connection: Connection, cluster_id: int, changes: Iterable[tuple[Hold, int, int]]) -> None:
    """Adds each hold to the totals of its workload, whose id follows it, and its node. A sign of -1 subtracts it."""
    by_workload: Counter[Row] = Counter()
    by_node: Counter[Row] = Counter()
    for hold, workload_id, sign in changes:
        for span in ROLLUP_SPANS:
            for start, seconds in seconds_per_span(hold.start, hold.end, span):
                by_workload[workload_id, span, start, hold.label_set_id, hold.size_id] += sign * hold.pods * seconds
                by_node[span, start, hold.node_id, hold.size_id] += sign * hold.pods * seconds

    stored = sizes.by_id(connection, [cluster_id], {size_id for *_, size_id in by_node})
    multiplied: dict[Row, Sequence[int]] = defaultdict(lambda: NOTHING)
    for (span, start, node_id, size_id), seconds in by_node.items():
        for resource, amounts in stored[size_id].amounts.items():
            key = span, start, node_id, resource
            multiplied[key] = [so_far + each * seconds for so_far, each in zip(multiplied[key], amounts, strict=True)]
    _add_to_rows(connection, cluster_id, ROLLUP_KEY, [rollups.c.pod_seconds], {k: [n] for k, n in by_workload.items()})
    _add_to_rows(connection, cluster_id, NODE_ROLLUP_KEY, NODE_SUMS, multiplied)


def _add_to_rows(
    connection: Connection, cluster_id: int, key: Columns, sums: Columns, added: Mapping[Row, Sequence[int]]
) -> None:
    """Adds to each key's sums, and deletes the rows that come to nothing."""
    table = key[0].table
    if not (rows := [(cluster_id, *each, *values) for each, values in sorted(added.items()) if any(values)]):
        return
    insert = bulk.insert_rows((table.c.cluster_id, *key, *sums), rows)
    increased = {column: column + insert.excluded[column.key] for column in sums}
    connection.execute(insert.on_conflict_do_update(constraint=table.primary_key, set_=increased))
    if lowered := [each for each, values in added.items() if min(values) < 0]:
        found = bulk.look_up(connection, cluster_id, key, lowered, (*key, *sums))
        bulk.delete_by_key(connection, cluster_id, key, [row[: len(key)] for row in found if not any(row[len(key) :])])
