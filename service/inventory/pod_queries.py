"""Reading stored pods and manifests back."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from service.db.bulk import Given, look_up, run
from service.db.filters import Filters
from service.db.tables import clusters, documents, items, nodes, series, workloads
from service.db.workloads import few_ids
from service.history.holds import FOREVER, Hold
from service.ingest.pod_rows import decode_facts, unpack_uid

MAX_PAGE_BYTES = 64 * 2**20


class StoredItem(NamedTuple):
    id: int
    cluster: str
    namespace: str
    workload_kind: str
    workload_name: str
    name: str
    uid: str | None
    node: str | None
    cutouts: str
    metadata_stencil: str
    spec_stencil: str
    explanation: str
    holds: list[tuple[Hold, str]]  # each with its shape; not split at the end of startup


def matching(
    connection: Connection,
    filters: Filters,
    limit: int,
    *,
    after: int | None = None,
    newest_first: bool = False,
    only_id: int | None = None,
) -> tuple[list[StoredItem], bool]:
    """A page, which large items cut short, and whether there are more."""
    i, w = items.c, workloads.c
    conditions: list[ColumnElement[bool]] = [*filters.on_workloads(), *filters.on_series()]
    if only_id is not None:
        conditions.append(i.id == only_id)
    elif (ids := few_ids(connection, filters)) is not None:
        conditions.append(i.workload_id.in_(ids))  # by id, the planner knows which workloads are large
    if after is not None:
        conditions.append(i.id < after if newest_first else i.id > after)
    query = (
        select(i.id, clusters.c.name, w.namespace, w.kind, w.name, i.name, i.uid, nodes.c.name, i.cutouts)
        .add_columns(
            i.metadata_id, i.spec_id, i.explanation_id, i.workload_id, i.node_id, i.gone_at, i.last_seen, i.facts
        )
        .join_from(items, workloads, i.workload_id == w.id)
        .join(clusters, clusters.c.id == w.cluster_id)
        .outerjoin(nodes, nodes.c.id == i.node_id)
        .outerjoin(series, series.c.id == i.series_id)
        .where(*conditions)
        .order_by(i.id.desc() if newest_first else i.id)
        .limit(limit + 1)
    )
    rows = connection.execute(query).all()
    lengths = _values(connection, documents.name, "octet_length(body)", {id_ for row in rows for id_ in row[9:12]})
    so_far = list(accumulate(sum(lengths[id_] for id_ in row[9:12]) for row in rows))
    count = min(limit, max(1, bisect_right(so_far, MAX_PAGE_BYTES)))
    rows, more = rows[:count], len(rows) > count
    holds = _declared_holds(connection, {(row.workload_id, row.id) for row in rows if row.uid is None})
    for row in rows:
        if row.facts:
            facts = decode_facts(row.facts, row.last_seen)
            facts.startup_end = 0
            holds[row.id] = facts.holds(row.id, row.node_id, row.gone_at)
    bodies = _values(connection, documents.name, "body", {id_ for row in rows for id_ in row[9:12]})
    shapes = _values(connection, series.name, "shape", {hold.series_id for each in holds.values() for hold in each})
    return [
        StoredItem._make(
            (
                *row[:6],
                row.uid and unpack_uid(row.uid),
                *row[7:9],
                *(bodies[id_] for id_ in row[9:12]),
                [(hold, shapes[hold.series_id]) for hold in holds[row.id] if hold.series_id in shapes],
            )
        )
        for row in rows
    ], more


def _declared_holds(connection: Connection, wanted: set[tuple[int, int]]) -> dict[int, list[Hold]]:
    """Declaring the same manifest again makes a new row, but it is one hold."""
    holds: dict[int, list[Hold]] = defaultdict(list)
    rows = run(
        connection,
        """SELECT item_id, series_id, start_at, end_at, pods FROM {given} JOIN holds USING (workload_id, item_id)
           JOIN workloads w ON w.id = workload_id
           WHERE start_at < coalesce(w.first_observed_at, %(forever)s) ORDER BY start_at""",
        Given("workload_id int4, item_id int8", wanted),
        forever=FOREVER,
    )
    for hold in (Hold(*row) for row in rows):
        own = holds[hold.item_id]
        own.append(own.pop()._replace(end=hold.end) if own and own[-1].end == hold.start else hold)
    return holds


def _values(connection: Connection, table: str, column: str, ids: set[int]) -> dict[int, Any]:
    given = Given("id int8", [(id_,) for id_ in ids])
    return dict(look_up(connection, table, f"id, {column}", given))
