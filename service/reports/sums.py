"""The one SQL query behind every report: sums of deltas per source, group, size and bucket."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, cast, column, func, select, text

from service.db.bulk import array_literal
from service.db.filters import Filters
from service.db.tables import series, workloads
from service.errors import InvalidError
from service.history import range_split
from service.history.range_split import WeightedRange
from service.history.sizes import Size
from service.reports.dimensions import NODE, Dimension

MAX_SUMS = 1_000_000

Key = tuple[Any, ...]  # a value for each dimension


class Source(NamedTuple):
    """One cluster's observed holds, or its declared ones. They count up to `until`: `as_of`, or now if declared."""

    cluster_id: int
    declared: bool
    until: int

    def clipped(self, edges: Sequence[int]) -> list[int]:
        return [min(edge, self.until) for edge in edges]


class WindowSum(NamedTuple):
    source: Source
    key: Key
    size: Size
    open_pods: int
    pod_seconds: int


class BucketSum(NamedTuple):
    """`history.range_split.pod_seconds` explains the last three."""

    source: Source
    key: Key
    size: Size
    bucket: int
    net: int
    area: int


RANGE_COLUMNS = {
    "source": "int4",
    "cluster_id": "int4",
    "declared": "bool",
    "bucket": "int4",
    "span": "int4",
    **dict.fromkeys(("low", "high", "net_factor", "constant", "slope"), "int8"),
}
RANGES = "unnest({}) AS range({})".format(
    ", ".join(f"CAST(:{name} AS {type_}[])" for name, type_ in RANGE_COLUMNS.items()), ", ".join(RANGE_COLUMNS)
)
# Each range is one scan of an index. OFFSET 0 keeps it so: flattened, the planner would rather scan the cluster.
DELTAS = """
    SELECT range.source, range.cluster_id, range.bucket, series_id, node_id, range.net_factor * net AS net,
        net * (range.constant + range.slope * time) + range.slope * weighted_delta AS area
    FROM {ranges}, LATERAL (
        SELECT series_id, NULL::int4 AS node_id, net, start_at AS time, moment AS weighted_delta FROM rollups
        WHERE range.span > 1 AND {scope} AND span = range.span AND start_at >= range.low AND start_at < range.high
        UNION ALL
        SELECT series_id, node_id, pods::int8, start_at, 0::int8 FROM holds
        WHERE range.span = 1 AND {scope} AND start_at >= range.low AND start_at < range.high
        UNION ALL
        SELECT series_id, node_id, -pods::int8, end_at, 0::int8 FROM holds
        WHERE range.span = 1 AND {scope} AND end_at >= range.low AND end_at < range.high
        OFFSET 0
    ) delta
"""
IN_CLUSTER = "cluster_id = range.cluster_id AND declared = range.declared"
# Written so that only the indexes that begin with the workload apply.
IN_WORKLOADS = (
    "workload_id = ANY(CAST(:workloads AS int4[])) AND cluster_id + 0 = range.cluster_id AND declared = range.declared"
)


@dataclass(frozen=True, slots=True)
class Sums:
    connection: Connection
    sources: Sequence[Source]
    dimensions: Sequence[Dimension]
    filters: Filters
    workload_ids: Collection[int] | None  # all that the filters leave, if they are few

    def over_window(self, start: int, end: int) -> list[WindowSum]:
        ranges = [
            range_split.single_bucket_ranges(min(start, s.until), min(end, s.until), end >= s.until, self._spans())
            for s in self.sources
        ]
        return [
            WindowSum(self.sources[source], tuple(key), size, net, area)
            for source, _, size, net, area, *key in self._rows(ranges)
        ]

    def per_bucket(self, edges: Sequence[int]) -> list[BucketSum]:
        ranges = [
            range_split.weighted_ranges(s.clipped(edges), edges[-1] >= s.until, self._spans()) for s in self.sources
        ]
        return [
            BucketSum(self.sources[source], tuple(key), size, bucket, net, area)
            for source, bucket, size, net, area, *key in self._rows(ranges)
        ]

    def _spans(self) -> Sequence[int]:
        """Rollups do not know nodes, so grouping by node reads every hold in or after the window."""
        return range_split.SPANS[:1] if NODE in self.dimensions else range_split.SPANS

    def _rows(self, ranges: Sequence[Sequence[WeightedRange]]) -> Sequence[tuple[Any, ...]]:
        if not self.sources:
            return []
        deltas = self._deltas(ranges)
        # Summed by series first, since integers group much faster than sizes and names.
        per_series = [*deltas.c["source", "cluster_id", "bucket", "series_id"]]
        per_series += [deltas.c.node_id] if NODE in self.dimensions else []
        sums = select(*per_series, *_sums(deltas)).group_by(*per_series).subquery("sums")
        keys = [dimension.key(sums).label(f"key_{index}") for index, dimension in enumerate(self.dimensions)]
        query = (
            select(sums.c.source, sums.c.bucket, series.c.size, *_sums(sums), *keys)
            .join_from(sums, series, series.c.id == sums.c.series_id)
            .outerjoin(workloads, workloads.c.id == series.c.workload_id)  # outer, so that Postgres drops it if unused
            .where((sums.c.net != 0) | (sums.c.area != 0), *self.filters.on_workloads(), *self.filters.on_series())
            .group_by(sums.c.bucket, series.c.size, sums.c.source, *keys)
            .limit(MAX_SUMS + 1)
        )
        with self.connection.execute(query) as result:
            rows: Sequence[tuple[Any, ...]] = result.cursor.fetchall()  # plain tuples: there can be very many
        if len(rows) > MAX_SUMS:
            raise InvalidError("the report would be too large: lengthen the step, group by less or add a filter")
        return rows

    def _deltas(self, ranges: Sequence[Sequence[WeightedRange]]) -> Subquery:
        rows = [
            (index, source.cluster_id, source.declared, *each)
            for index, source in enumerate(self.sources)
            for each in ranges[index]
        ]
        arrays = dict(zip(RANGE_COLUMNS, map(array_literal, zip(*rows, strict=True)), strict=True))
        if self.workload_ids is not None:
            arrays["workloads"] = array_literal(self.workload_ids)
        statement = text(DELTAS.format(ranges=RANGES, scope=IN_CLUSTER if self.workload_ids is None else IN_WORKLOADS))
        columns = "source", "cluster_id", "bucket", "series_id", "node_id", "net", "area"
        return statement.bindparams(**arrays).columns(*map(column, columns)).subquery("deltas")


def _sums(source: Subquery) -> list[ColumnElement[int]]:
    return [cast(func.sum(source.c[name]), BigInteger).label(name) for name in ("net", "area")]
