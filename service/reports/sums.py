"""Hours per group and bucket from rollups and holds, for any grouping and filter. Postgres multiplies sizes in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from typing import Any

import msgspec
from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Numeric,
    Row,
    Subquery,
    Text,
    any_,
    bindparam,
    case,
    cast,
    func,
    literal,
    select,
    true,
)

from service.db import bulk
from service.db.bulk import AnySelect
from service.db.sizes import resources_of
from service.history.buckets import PerBucket, integrals
from service.history.sizes import Amounts, measures_of
from service.reports.deltas import CACHED_STATEMENTS, RowsWithParameters, deltas_by_size, key_names, sized_deltas
from service.reports.dimensions import WORKLOAD, Dimension, fields_of
from service.reports.groups import Group, Key, check_rows, merged, most_rows, pack
from service.reports.ranking import Ranking, Weights, key_in, names_in, top, with_names
from service.reports.rated_sums import rated_amount_seconds
from service.reports.selection import Selection

# For each resource and bucket: each of Amounts times `seconds`, then, if there are several buckets, times `net`.
_decode = msgspec.json.Decoder(list[tuple[str, int, list[int]]]).decode


def groups(
    connection: Connection,
    selection: Selection,
    dimensions: Sequence[Dimension],
    edges: Sequence[int],
    only: Collection[Key] | None = None,
    read: Callable[[Selection, Sequence[Dimension], Sequence[int]], RowsWithParameters] | None = None,
) -> Iterator[Group]:
    """Gives the groups that have hours between the edges, and with a single bucket also those that are live.

    `read` gives other rows than those of pods.
    """
    if only is not None and WORKLOAD in dimensions:
        selection = replace(selection, workload_ids={key[dimensions.index(WORKLOAD)] for key in only})
    read = read or (deltas_by_size if selection.rates else sized_deltas)
    (sized, parameters), fields = read(selection, dimensions, edges), fields_of(dimensions)
    for name, values in zip(key_names(dimensions), zip(*only or (), strict=True), strict=False):
        parameters |= {f"only_{name}": list({*values} - {None}), f"only_{name}_null": None in values}
    query = _named_groups(sized, tuple(dimensions), stepped=len(edges) > 2, only_some=bool(only))
    found = connection.execute(query, parameters | {"limit": most_rows(1) + 1})
    rows = (row for row in found if only is None or key_in(row, dimensions) in only)
    if not selection.rates:
        return (_group(row, dimensions, fields, edges) for row in rows)
    check_rows(found.rowcount, 1)
    parts: dict[Key, list[Group]] = defaultdict(list)
    for row in rows:
        key, figures = key_in(row, dimensions), rated_amount_seconds(row.sums, edges, selection.rates)
        parts[key].append(Group(key, names_in(row, fields), row.cluster_id, pack(figures)))
    return (merged(key, own[0].names, own) if own[1:] else own[0] for key, own in parts.items())


def top_groups(
    connection: Connection, selection: Selection, dimensions: Sequence[Dimension], edges: Sequence[int], by: Ranking
) -> tuple[list[Group], int]:
    """Sums every group of a single bucket, without rates, and gives the top ones and how many there are."""
    (sized, parameters), fields = sized_deltas(selection, dimensions, edges), fields_of(dimensions)
    rows = connection.execute(_top_groups(sized, tuple(dimensions), by), parameters).all()
    return [_group(row, dimensions, fields, edges) for row in rows], rows[0].groups if rows else 0


def _group(
    row: Row[*tuple[Any, ...]], dimensions: Sequence[Dimension], fields: Collection[str], edges: Sequence[int]
) -> Group:
    only_cluster_id = row.cluster_id if row.cluster_id == row.last_cluster_id else None
    return Group(
        key_in(row, dimensions), names_in(row, fields), only_cluster_id, pack(_amount_seconds(row.sums, edges))
    )


@lru_cache(CACHED_STATEMENTS)
def _named_groups(sized: Subquery, dimensions: tuple[Dimension, ...], *, stepped: bool, only_some: bool) -> AnySelect:
    keys = [sized.c[name] for name in key_names(dimensions)]
    chosen = [
        (key == any_(bulk.array_parameter(key, f"only_{key.name}")))
        | (key.is_(None) & bindparam(f"only_{key.name}_null", type_=Boolean))
        for key in keys
        if only_some
    ]
    if "deltas" in sized.c:  # a row for each cluster, so that none gets very large
        as_json = cast(func.json_agg(func.json_build_array(sized.c.amounts, sized.c.deltas)), Text).label("sums")
        summed = (
            select(*keys, sized.c.cluster_id, as_json).where(*chosen).group_by(*keys, sized.c.cluster_id).subquery()
        )
    else:
        summed = _multiplied(sized, keys, chosen, (), stepped=stepped)
    query, _ = with_names(summed, dimensions)
    return query if only_some else query.limit(bindparam("limit"))


@lru_cache(CACHED_STATEMENTS)
def _top_groups(sized: Subquery, dimensions: tuple[Dimension, ...], by: Ranking) -> AnySelect:
    every = _multiplied(sized, [sized.c[name] for name in key_names(dimensions)], (), by.weights, stepped=False)
    return top(every, dimensions, by.order, by.limit)


def _multiplied(
    sized: Subquery,
    keys: Sequence[ColumnElement[Any]],
    conditions: Sequence[ColumnElement[bool]],
    weights: Weights,
    *,
    stepped: bool,
) -> Subquery:
    """Gives each group's key, its lowest and highest cluster id, its sums as exact JSON, and a `value` to sort by."""
    size = resources_of(sized.c.amounts)
    amounts = [cast(size.c.value[index], Numeric) for index in range(len(Amounts._fields))]
    sums: list[ColumnElement[int]] = [func.sum(amount * sized.c.seconds) for amount in amounts]
    sums += [func.coalesce(func.sum(amount * sized.c.net).filter(sized.c.net != 0), 0) for amount in amounts if stepped]
    entry = func.json_build_array(size.c.key, sized.c.bucket, func.json_build_array(*sums)).label("entry")
    value: ColumnElement[Any] = literal(0)
    for name, (weight,) in weights:
        resource, _, amount = name.rpartition(".")
        weighted = sums[Amounts._fields.index(amount)] * literal(weight, Numeric)
        value += case((size.c.key == resource, weighted), else_=0)
    cluster_ids = func.min(sized.c.cluster_id).label("first"), func.max(sized.c.cluster_id).label("last")
    query = select(*keys, *cluster_ids, entry, value.label("value")).join_from(sized, size, true()).where(*conditions)
    entries = query.group_by(*keys, sized.c.bucket, size.c.key).subquery("entries").c
    keys = list(entries)[: len(keys)]
    clusters = func.min(entries.first).label("cluster_id"), func.max(entries.last).label("last_cluster_id")
    as_json, total = cast(func.json_agg(entries.entry), Text), func.sum(entries.value)
    return select(*keys, *clusters, as_json.label("sums"), total.label("value")).group_by(*keys).subquery()


def _amount_seconds(text: str, edges: Sequence[int]) -> PerBucket:
    entries, count = _decode(text), len(Amounts._fields)
    if len(edges) == 2:
        return {
            name: [value]
            for resource, _, sums in entries
            for name, value in zip(measures_of(resource), sums, strict=True)
            if value
        }
    offsets = [edge - edges[0] for edge in edges]
    by_resource: dict[str, list[Sequence[int]]] = defaultdict(lambda: [[0] * 2 * count] * len(offsets))
    for resource, bucket, sums in entries:
        by_resource[resource][bucket + 1] = sums
    figures = {}
    for resource, rows in by_resource.items():
        columns = [list(accumulate(each)) for each in zip(*rows, strict=True)]
        for name, seconds, net in zip(measures_of(resource), columns[:count], columns[count:], strict=True):
            if any(buckets := integrals(offsets, net, [-each for each in seconds])):
                figures[name] = buckets
    return figures
