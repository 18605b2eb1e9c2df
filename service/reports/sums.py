"""The one query behind every report: sums of deltas per group, size and bucket."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, cast, column, func, select, text

from service.db.bulk import array_literal
from service.db.filters import Filters
from service.db.tables import holds, series, workloads
from service.errors import InvalidError
from service.history import range_split as cover

LABEL = "label:"
MAX_SUMS = 1_000_000


class Book(NamedTuple):
    """One cluster's holds from one source. They count up to `clip`: `as_of` if observed, now if declared."""

    cluster_id: int
    declared: bool
    clip: int

    def edges(self, edges: Sequence[int]) -> list[int]:
        return [min(edge, self.clip) for edge in edges]

    def readings(self, edges: Sequence[int], spans: Sequence[int]) -> list[cover.Reading]:
        edges = self.edges(edges)
        quiet = edges[-1] == self.clip
        return (
            cover.readings(edges, quiet, spans)
            if len(edges) > 2
            else cover.folded_readings(edges[0], edges[1], quiet, spans)
        )


READING_COLUMNS = {
    "book": "int4",
    "cluster_id": "int4",
    "declared": "bool",
    "bucket": "int4",
    "span": "int4",
    **dict.fromkeys(("low", "high", "net_factor", "constant", "slope"), "int8"),
}
READINGS = "unnest({}) AS piece({})".format(
    ", ".join(f"CAST(:{name} AS {type_}[])" for name, type_ in READING_COLUMNS.items()), ", ".join(READING_COLUMNS)
)
# Each piece reads one range of an index. OFFSET 0 keeps it so: flattened, the planner would rather scan the cluster.
DELTAS = """
    SELECT piece.book, piece.bucket, series_id, node_id, piece.net_factor * net AS net,
        net * (piece.constant + piece.slope * time) + piece.slope * moment AS area
    FROM {readings}, LATERAL (
        SELECT series_id, NULL::int4 AS node_id, net, start_at AS time, moment FROM rollups
        WHERE piece.span > 1 AND {scope} AND span = piece.span AND start_at >= piece.low AND start_at < piece.high
        UNION ALL
        SELECT series_id, node_id, pods::int8, start_at, 0::int8 FROM holds
        WHERE piece.span = 1 AND {scope} AND start_at >= piece.low AND start_at < piece.high
        UNION ALL
        SELECT series_id, node_id, -pods::int8, end_at, 0::int8 FROM holds
        WHERE piece.span = 1 AND {scope} AND end_at >= piece.low AND end_at < piece.high
        OFFSET 0
    ) delta
"""
IN_CLUSTER = "cluster_id = piece.cluster_id AND declared = piece.declared"
# Written so that only the indexes that begin with the workload apply.
IN_WORKLOADS = (
    "workload_id = ANY(CAST(:workloads AS int4[])) AND cluster_id + 0 = piece.cluster_id AND declared = piece.declared"
)


def has_declared(connection: Connection, cluster_id: int) -> bool:
    first = select(func.min(holds.c.start_at)).where(holds.c.cluster_id == cluster_id, holds.c.declared)
    return connection.scalar(first) is not None


def delta_sums(
    connection: Connection,
    books: Sequence[Book],
    edges: Sequence[int],
    dimensions: Sequence[str],
    filters: Filters,
    workload_ids: Collection[int] | None,
) -> Sequence[tuple[Any, ...]]:
    """Rows of (bucket, net, area, size, book's index, *dimensions), as `history.cover` explains them.

    With a single bucket the readings are folded.
    """
    by_node = "node" in dimensions  # rollups do not know nodes, so this reads every hold in or after the window
    spans = cover.SPANS[:1] if by_node else cover.SPANS
    pieces = [
        (index, *book[:2], *reading) for index, book in enumerate(books) for reading in book.readings(edges, spans)
    ]
    if not pieces:
        return []
    arrays = dict(zip(READING_COLUMNS, map(array_literal, zip(*pieces, strict=True)), strict=True))
    if workload_ids is not None:
        arrays["workloads"] = array_literal(workload_ids)
    deltas = (
        text(DELTAS.format(readings=READINGS, scope=IN_CLUSTER if workload_ids is None else IN_WORKLOADS))
        .bindparams(**arrays)
        .columns(*map(column, ("book", "bucket", "series_id", "node_id", "net", "area")))
        .subquery("deltas")
    )
    # Summed by series first, since integers group much faster than sizes and names.
    per_series = [deltas.c.book, deltas.c.bucket, deltas.c.series_id, *([deltas.c.node_id] if by_node else [])]
    sums = select(*per_series, *_sums(deltas)).group_by(*per_series).subquery("sums")
    keys = [sums.c.node_id if name == "node" else _dimension(name) for name in dimensions]
    keys = [series.c.size, sums.c.book, *(key.label(f"key_{index}") for index, key in enumerate(keys))]
    query = (
        select(sums.c.bucket, *_sums(sums), *keys)
        .join_from(sums, series, series.c.id == sums.c.series_id)
        .outerjoin(workloads, workloads.c.id == series.c.workload_id)  # outer, so that Postgres drops it when unused
        .where((sums.c.net != 0) | (sums.c.area != 0), *filters.on_workloads(), *filters.on_series())
        .group_by(sums.c.bucket, *keys)
        .limit(MAX_SUMS + 1)
    )
    with connection.execute(query) as result:
        rows: Sequence[tuple[Any, ...]] = result.cursor.fetchall()  # plain tuples: there can be very many
    if len(rows) > MAX_SUMS:
        raise InvalidError("the report would be too large: lengthen the step, group by less or add a filter")
    return rows


def _sums(source: Subquery) -> list[ColumnElement[int]]:
    return [cast(func.sum(source.c[name]), BigInteger).label(name) for name in ("net", "area")]


def _dimension(name: str) -> ColumnElement[Any]:
    if name.startswith(LABEL):
        value: ColumnElement[str] = series.c.labels[name.removeprefix(LABEL)].astext
        return value
    return {"workload": series.c.workload_id, "namespace": workloads.c.namespace, "kind": workloads.c.kind}[name]
