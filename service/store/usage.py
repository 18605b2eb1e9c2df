"""The one query behind every report: sums of deltas per group, size and bucket."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Integer, Row, cast, column, func, select, text

from service.history.cover import DELTAS, SPANS, Piece, cover, cover_after
from service.history.holds import BLOCK, FOREVER
from service.kube.faults import InvalidError
from service.store.bulk import array_literal
from service.store.filters import Filters
from service.store.tables import holds, series, workloads

LABEL = "label:"
MAX_SUMS = 1_000_000


class Book(NamedTuple):
    """One cluster's holds from one source. They count up to `clip`: `as_of` if observed, now if declared."""

    cluster_id: int
    declared: bool
    clip: int

    def edges(self, edges: Sequence[int]) -> list[int]:
        return [min(edge, self.clip) for edge in edges]


# Each piece reads one range of an index. OFFSET 0 keeps it so: flattened, the planner would rather scan the cluster.
DELTAS_PER_SERIES = """
    SELECT piece.book, piece.bucket, delta.series_id, delta.node_id,
        sum(piece.sign * delta.net) AS net, sum(piece.sign * delta.area) AS area
    FROM unnest(
        CAST(:book AS int4[]), CAST(:cluster_id AS int4[]), CAST(:declared AS bool[]), CAST(:bucket AS int4[]),
        CAST(:until AS int8[]), CAST(:span AS int4[]), CAST(:low AS int8[]), CAST(:high AS int8[]),
        CAST(:sign AS int4[])
    ) AS piece(book, cluster_id, declared, bucket, until, span, low, high, sign), LATERAL (
        SELECT series_id, NULL::int4 AS node_id, net, net * (piece.until - start_at) - moment AS area FROM rollups
        WHERE piece.span > 1 AND {scope} AND span = piece.span AND start_at >= piece.low AND start_at < piece.high
        UNION ALL
        SELECT series_id, {node}, pods, pods * (piece.until - start_at) FROM holds
        WHERE piece.span = 1 AND {scope} AND start_at >= piece.low AND start_at < piece.high
        UNION ALL
        SELECT series_id, {node}, -pods, -pods * (piece.until - end_at) FROM holds
        WHERE piece.span = 1 AND {scope} AND end_at >= piece.low AND end_at < piece.high
        OFFSET 0
    ) delta
    GROUP BY 1, 2, 3, 4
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
) -> Sequence[Row[Any]]:
    """Rows of (bucket, net, area, book's index, size, *dimensions), for `history.cover.pod_seconds`.

    After the last bucket come two more: all later deltas, then the ends of the holds that are open.
    """
    by_node = "node" in dimensions  # rollups do not know nodes, so this reads every hold in or after the window
    pieces = [
        (index, book.cluster_id, book.declared, bucket, until, *piece)
        for index, book in enumerate(books)
        for bucket, until, piece in _pieces(book, edges, (DELTAS,) if by_node else SPANS)
    ]
    if not pieces:
        return []
    names = ("book", "cluster_id", "declared", "bucket", "until", "span", "low", "high", "sign")
    arrays = dict(zip(names, map(array_literal, zip(*pieces, strict=True)), strict=True))
    if workload_ids is not None:
        arrays["workloads"] = array_literal(workload_ids)
    scope = IN_CLUSTER if workload_ids is None else IN_WORKLOADS
    sums = (
        text(DELTAS_PER_SERIES.format(scope=scope, node="node_id" if by_node else "NULL::int4"))
        .bindparams(**arrays)
        .columns(*(column(name, Integer) for name in ("book", "bucket", "series_id", "node_id", "net", "area")))
        .subquery("sums")
    )
    keys = [sums.c.node_id if name == "node" else _dimension(name) for name in dimensions]
    keys = [sums.c.book, series.c.size, *(key.label(f"key_{index}") for index, key in enumerate(keys))]
    query = (
        select(sums.c.bucket, cast(func.sum(sums.c.net), BigInteger), cast(func.sum(sums.c.area), BigInteger), *keys)
        .join_from(sums, series, series.c.id == sums.c.series_id)
        .outerjoin(workloads, workloads.c.id == series.c.workload_id)  # outer, so that Postgres drops it when unused
        .where(*filters.on_workloads(), *filters.on_series())
        .group_by(sums.c.bucket, *keys)
        .limit(MAX_SUMS + 1)
    )
    rows = connection.execute(query).all()
    if len(rows) > MAX_SUMS:
        raise InvalidError("the report would be too large: lengthen the step, group by less or add a filter")
    return rows


def _pieces(book: Book, edges: Sequence[int], spans: Sequence[int]) -> Iterator[tuple[int, int, Piece]]:
    edges = book.edges(edges)
    for bucket, (start, end) in enumerate(pairwise(edges)):
        yield from ((bucket, end, piece) for piece in cover(start, end, spans))
    last = edges[-1]
    yield from ((len(edges) - 1, last, piece) for piece in cover_after(last, last == book.clip, spans))
    yield len(edges), FOREVER, Piece(spans[-1], FOREVER, FOREVER + BLOCK, 1)


def _dimension(name: str) -> ColumnElement[Any]:
    if name.startswith(LABEL):
        value: ColumnElement[str] = series.c.labels[name.removeprefix(LABEL)].astext
        return value
    return {"workload": series.c.workload_id, "namespace": workloads.c.namespace, "kind": workloads.c.kind}[name]
