"""The SQL that reads rollups and holds: what each group's pods of each size add to each bucket.

A row of deltas has `net`, a change in the number of pods, and `seconds`. The pod-seconds up to any later edge are
`net * edge + seconds`, with times counted from the first edge. So a hold is two rows however many buckets it spans.

Building a statement takes SQLAlchemy as long as a small one takes Postgres, so each is built once, with parameters.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    FromClause,
    Integer,
    Subquery,
    Text,
    any_,
    bindparam,
    case,
    cast,
    column,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.sql.elements import NamedColumn

from service.db import bulk
from service.db.bulk import AnySelect
from service.db.filters import Filters
from service.db.holds import CLASS_LENGTHS, LONGEST_ROLLED_UP, WITH_NAMESPACES, deltas_of
from service.db.rollups import NODE_SUMS
from service.db.tables import (
    cluster_states,
    holds,
    label_sets,
    namespaces,
    node_rollups,
    refers_to,
    rollups,
    sizes,
    workloads,
)
from service.history.holds import FOREVER
from service.history.range_split import ROLLUP_SPANS, SINGLE_HOLDS, split_buckets
from service.reports.dimensions import CLUSTER, NODE, SOURCE, Dimension
from service.reports.selection import Selection

ID_COLUMNS = ("cluster_id", "workload_id", "label_set_id", "size_id", "node_id", "source")
CACHED_STATEMENTS = 32

h = holds.c

_NOW, _FIRST_EDGE, _LAST_EDGE = (bindparam(name, type_=BigInteger) for name in ("now", "first_edge", "last_edge"))
# The columns of each list of ranges, by the start of its parameters' names.
_RANGE = h.cluster_id.label("only_cluster_id"), column("window_index", Integer), h.start_at, h.end_at
_HOLD_RANGE = *_RANGE, h.length_class, h.end_at.label("latest_end")
_RANGE_COLUMNS: dict[str, Sequence[NamedColumn[Any]]] = {
    "single": _HOLD_RANGE,
    "rolled_up": _HOLD_RANGE,
    "spans": (*_RANGE, rollups.c.span),
}

EdgesByCluster = Mapping[int | None, Sequence[Sequence[int]]]  # the edges of each window, by cluster id or None for all


class RowsWithParameters(NamedTuple):
    """Rows to select from, and the parameters that any statement on them must be run with."""

    rows: Subquery
    parameters: dict[str, Any]


class _Scan(NamedTuple):
    """What the text of a statement depends on."""

    filters: Filters
    by_workload: bool  # whether workloads are read one by one, and not whole clusters
    by_namespace: bool  # whether some namespace has an as_of of its own
    stepped: bool

    @classmethod
    def of(cls, selection: Selection, *, stepped: bool = False) -> "_Scan":
        return cls(selection.filters, selection.workload_ids is not None, bool(selection.namespaces_ahead), stepped)

    @property
    def on_workloads(self) -> list[ColumnElement[bool]]:
        return [] if self.by_workload else self.filters.on_workloads()


def key_names(dimensions: Collection[Dimension]) -> list[str]:
    """Names the columns that have a group's key: an id or a value for each dimension."""
    return [f"key_{index}" for index in range(len(dimensions))]


def needs_single_holds(selection: Selection, dimensions: Collection[Dimension]) -> bool:
    """Whether no rollups will do. Those by workload know no nodes, and those by node know nothing else."""
    return NODE in dimensions and not (selection.has_whole_clusters and {*dimensions} <= {CLUSTER, NODE})


def sized_deltas(selection: Selection, dimensions: Sequence[Dimension], edges: Sequence[int]) -> RowsWithParameters:
    """Gives the key columns, `cluster_id`, `bucket`, `net` and `seconds`, and the size's `amounts`."""
    scan = _Scan.of(selection, stepped=len(edges) > 2)
    rows, parameters = _deltas(scan, selection, dimensions, {None: [edges]})
    return RowsWithParameters(rows, parameters | {"edges": edges, "first_edge": edges[0], "last_edge": edges[-1]})


def deltas_in_windows(
    selection: Selection, dimensions: Sequence[Dimension], windows: EdgesByCluster
) -> RowsWithParameters:
    """Like `sized_deltas`, for windows that differ by cluster. Each is one bucket, and `seconds` is all of its time."""
    return _deltas(_Scan.of(selection), selection, dimensions, windows)


def single_holds(selection: Selection, edges: Sequence[int]) -> RowsWithParameters:
    """Gives the holds that are not rolled up, cut to the edges: ID_COLUMNS, `pods`, `start_at` and `end_at`."""
    parameters = _parameters(selection, {None: [edges]}, ())
    return RowsWithParameters(_single_holds(_Scan.of(selection)), parameters)


def _deltas(
    scan: _Scan, selection: Selection, dimensions: Sequence[Dimension], windows: EdgesByCluster
) -> RowsWithParameters:
    parameters = _parameters(selection, windows, () if needs_single_holds(selection, dimensions) else ROLLUP_SPANS)
    has_stretches, has_spans = (bool(parameters[f"{ranges}_start_at"]) for ranges in ("rolled_up", "spans"))
    return RowsWithParameters(
        _sized_deltas(scan, tuple(dimensions), has_stretches=has_stretches, has_spans=has_spans), parameters
    )


def _parameters(selection: Selection, windows: EdgesByCluster, spans: Sequence[int]) -> dict[str, Any]:
    def classes(longest: int) -> list[tuple[int, int]]:
        by_cluster = selection.workload_ids is None
        return [each for each in enumerate(CLASS_LENGTHS) if each[1] <= longest] if by_cluster else [(0, longest)]

    rows: dict[str, list[tuple[int | None, ...]]] = {ranges: [] for ranges in _RANGE_COLUMNS}
    for cluster_id, own in windows.items():
        for index, edges in enumerate(own):
            whole = cluster_id, index, edges[0], edges[-1]
            rows["single"] += ((*whole, number, edges[-1] + length) for number, length in classes(FOREVER))
            for span, start, end in split_buckets(edges, spans):
                part = cluster_id, index, start, end
                if span == SINGLE_HOLDS:
                    rows["rolled_up"] += (
                        (*part, number, end + length) for number, length in classes(LONGEST_ROLLED_UP)
                    )
                else:
                    rows["spans"].append((*part, span))
    return {
        "now": selection.now,
        "cluster_ids": list(selection.clusters),
        "workload_ids": list(selection.workload_ids or ()),
    } | {
        f"{ranges}_{each.name}": [row[index] for row in rows[ranges]]
        for ranges, columns in _RANGE_COLUMNS.items()
        for index, each in enumerate(columns)
    }


@lru_cache(CACHED_STATEMENTS)
def _sized_deltas(scan: _Scan, dimensions: tuple[Dimension, ...], *, has_stretches: bool, has_spans: bool) -> Subquery:
    parts = [_hold_deltas(scan, rolled_up=False)]
    if has_stretches:
        parts.append(_hold_deltas(scan, rolled_up=True))
    if has_spans and NODE not in dimensions:
        parts.append(_rollup_deltas(scan))
    grouped = _by_group(union_all(*parts).subquery("deltas"), scan, dimensions)
    wanted = grouped.c[*key_names(dimensions), "cluster_id", "bucket", "net", "seconds"]
    sized = select(*wanted, sizes.c.amounts).join_from(grouped, sizes, refers_to(grouped, grouped.c.size_id, sizes))
    if has_spans and NODE in dimensions:
        return union_all(sized, _node_rollup_deltas(scan, dimensions)).subquery("sized")
    return sized.subquery("sized")


@lru_cache(CACHED_STATEMENTS)
def _single_holds(scan: _Scan) -> Subquery:
    held = _clipped_holds(scan, rolled_up=False)
    return _matching(scan, held, select(held)).subquery()


def _clipped_holds(scan: _Scan, *, rolled_up: bool) -> Subquery:
    """Gives the holds that overlap each range, cut to it and to where they stop counting. Live ones may be empty."""
    scope = _scope(scan, "rolled_up" if rolled_up else "single")
    rows: FromClause = holds
    as_of: ColumnElement[int] = scope.c.as_of
    if rolled_up:  # these have ended, and so lie before the as_of of their own namespace
        as_of = scope.c.last_heard
    elif scan.by_namespace:
        rows, as_of = WITH_NAMESPACES, func.greatest(as_of, namespaces.c.as_of)
    until = case((h.declared, func.greatest(as_of, _NOW)), else_=as_of)
    start, end = func.greatest(h.start_at, scope.c.start_at), func.least(h.end_at, scope.c.end_at, until)
    # As in Selection.shows_open_holds.
    is_current = (scope.c.start_at <= until) & ((until < scope.c.end_at) | (scope.c.end_at >= _NOW))
    source = cast(case((h.declared, "declared"), else_="observed"), Text).label("source")
    times = start.label("start_at"), func.greatest(start, end).label("end_at")
    found = (
        select(*h[ID_COLUMNS[:-1]], source, h.pods, *times, scope.c.window_index)
        .select_from(rows)
        .where(
            *_within(scope, holds),
            h.rolled_up if rolled_up else ~h.rolled_up,
            true() if scan.by_workload else h.length_class == scope.c.length_class,
            h.end_at > scope.c.start_at,
            h.end_at < scope.c.latest_end,
            (start < end) | ((h.end_at == FOREVER) & is_current),
        )
    )
    return _for_each(scope, found)


def _matching(scan: _Scan, rows: FromClause, query: AnySelect, dimensions: Collection[Dimension] = ()) -> AnySelect:
    """Adds the filters to a query on rows with ID_COLUMNS, with the joins that they and the dimensions' values need."""
    by_value = {dimension.id_column for dimension in dimensions if not dimension.by_id}
    for table, id_column, conditions in (
        (workloads, "workload_id", scan.on_workloads),
        (label_sets, "label_set_id", scan.filters.on_labels()),
    ):
        if conditions or id_column in by_value:
            query = query.join_from(rows, table, refers_to(rows, rows.c[id_column], table)).where(*conditions)
    return query if scan.filters.sources is None else query.where(rows.c.source.in_(scan.filters.sources))


def _scope(scan: _Scan, ranges: str) -> Subquery:
    """Gives each of these ranges once for each cluster, or for each workload if they are read one by one."""
    s = cluster_states.c
    # In the select list, since Citus lets no subquery with an OFFSET refer to a function in FROM.
    unnested = (
        func.unnest(bulk.array_parameter(column, f"{ranges}_{column.name}")).label(column.name)
        for column in _RANGE_COLUMNS[ranges]
    )
    scope = select(s.cluster_id, func.coalesce(s.as_of, 0).label("as_of"), s.last_heard, *unnested)
    if scan.by_workload:
        w = workloads.c
        chosen = (w.cluster_id == s.cluster_id) & (w.id == any_(bulk.array_parameter(w.id, "workload_ids")))
        scope = scope.add_columns(w.id.label("workload_id")).join_from(cluster_states, workloads, chosen)
    every = scope.where(s.cluster_id == any_(bulk.array_parameter(s.cluster_id, "cluster_ids"))).subquery()
    applies = func.coalesce(every.c.only_cluster_id, every.c.cluster_id) == every.c.cluster_id
    return select(every).where(applies).subquery("scope")


def _within(scope: Subquery, table: FromClause) -> Iterator[ColumnElement[bool]]:
    return (table.c[name] == scope.c[name] for name in ("cluster_id", "workload_id") if name in scope.c)


def _for_each(scope: Subquery, query: AnySelect) -> Subquery:
    """Runs the query as one index scan per row of the scope. Without OFFSET 0 the planner would scan whole clusters."""
    found = query.offset(0).lateral("found")
    return select(found).join_from(scope, found, true()).subquery()


def _bucket(scan: _Scan, rows: Subquery, time: ColumnElement[int]) -> ColumnElement[int]:
    if not scan.stepped:
        return rows.c.window_index.label("bucket")
    return (func.width_bucket(time, bulk.array_parameter(h.start_at, "edges")) - 1).label("bucket")


def _hold_deltas(scan: _Scan, *, rolled_up: bool) -> AnySelect:
    held = _clipped_holds(scan, rolled_up=rolled_up)
    ids, pods, start, end = held.c[ID_COLUMNS], held.c.pods, held.c.start_at, held.c.end_at
    if not scan.stepped:
        return select(
            *ids, _bucket(scan, held, start), literal(0).label("net"), (pods * (end - start)).label("seconds")
        )
    both = deltas_of(held)
    time, net = both.c
    deltas = select(*ids, _bucket(scan, held, time), net, (net * (_FIRST_EDGE - time)).label("seconds"))
    return deltas.join_from(held, both, true()).where(start < end, time < _LAST_EDGE)


def _rows_in(scan: _Scan, table: FromClause) -> Subquery:
    """Gives the rows of a rollup table that make up the whole spans."""
    scope = _scope(scan, "spans")
    in_range = table.c.span == scope.c.span, table.c.start_at >= scope.c.start_at, table.c.start_at < scope.c.end_at
    return _for_each(scope, select(table, scope.c.window_index).where(*_within(scope, table), *in_range))


def _rollup_deltas(scan: _Scan) -> AnySelect:
    rows = _rows_in(scan, rollups)
    r = rows.c
    return select(
        *r[ID_COLUMNS[:-2]], null(), literal("observed"), _bucket(scan, rows, r.start_at), literal(0), r.pod_seconds
    )


def _node_rollup_deltas(scan: _Scan, dimensions: Sequence[Dimension]) -> AnySelect:
    """Their sums have the sizes multiplied in, so each is given as a size that was held for one second."""
    rows = _rows_in(scan, node_rollups)
    r = rows.c
    bucket, sums = _bucket(scan, rows, r.start_at), (func.sum(r[column.key]) for column in NODE_SUMS)
    amounts = func.jsonb_build_object(r.resource, func.jsonb_build_array(*sums), type_=JSONB)
    keys = (r[dimension.id_column].label(None) for dimension in dimensions)
    query = select(*keys, r.cluster_id, bucket, literal(0), literal(1), amounts)
    return query.group_by(r.cluster_id, r.node_id, r.resource, bucket)


def _by_group(deltas: Subquery, scan: _Scan, dimensions: Sequence[Dimension]) -> Subquery:
    """Sums by id first, since integers group much faster than names, and leave fewer rows to find names for."""
    ids = {"cluster_id", "size_id", *(dimension.id_column for dimension in dimensions)}
    if scan.on_workloads:
        ids.add("workload_id")
    if scan.filters.selector:
        ids.add("label_set_id")
    if scan.filters.sources is not None:
        ids.add("source")
    by_id = _summed(deltas, [deltas.c[name] for name in ID_COLUMNS if name in ids]).subquery("by_id")

    keys = [_key(by_id, each).label(name) for each, name in zip(dimensions, key_names(dimensions), strict=True)]
    columns = [*keys, by_id.c.cluster_id, by_id.c.size_id]
    if ids <= {"cluster_id", "size_id", *(dimension.id_column for dimension in dimensions if dimension.by_id)}:
        query = select(*columns, *by_id.c["bucket", "net", "seconds"])
    else:
        query = _summed(by_id, columns)
    return _matching(scan, by_id, query, dimensions).subquery("grouped")


def _key(rows: Subquery, dimension: Dimension) -> ColumnElement[Any]:
    return rows.c[dimension.id_column] if dimension.by_id or dimension == SOURCE else dimension.fields[dimension.name]


def _summed(rows: Subquery, columns: Sequence[ColumnElement[Any]]) -> AnySelect:
    sums = (func.sum(rows.c[name]).label(name) for name in ("net", "seconds"))
    return select(*columns, rows.c.bucket, *sums).group_by(*columns, rows.c.bucket)
