"""Recomputes the rollups and peaks from the holds, to find differences and to repair them."""

from collections.abc import Collection, Generator, Iterator
from itertools import groupby, islice, zip_longest
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, and_, any_, delete, func, insert, select, true, tuple_
from sqlalchemy.dialects.postgresql import array
from sqlalchemy.sql.selectable import TableValuedAlias

from service.db import bulk, clusters, peak_series
from service.db import workloads as workload_rows
from service.db.database import Database
from service.db.filters import Filters
from service.db.holds import ROLLUP_KEY
from service.db.peak_series import PeakScope
from service.db.tables import holds, peaks, rollups, series, workloads
from service.errors import NotFoundError
from service.history.holds import BLOCK, DAY, FOREVER
from service.history.peaks import Delta, TreeNode
from service.history.sizes import levels_of

DELTAS_AT_ONCE = 20_000
ROLLUP_GROUP = (*ROLLUP_KEY, rollups.c.cluster_id, rollups.c.declared)


class BrokenTreeError(Exception):
    pass


def differences(database: Database, only_cluster: str | None, *, repair: bool) -> Iterator[str]:
    """Describes each difference. Checking takes no lock, and repairing makes writes to that cluster wait."""
    with database.reading(fresh=True) as connection:
        chosen = clusters.matching(connection, Filters(clusters=(only_cluster,) if only_cluster else None))
    if only_cluster and not chosen:
        raise NotFoundError(f"no cluster is called {only_cluster}")
    for cluster in chosen:
        with database.reading(fresh=True, timed=False) as connection:
            wrong_rollups, wrong_peaks = _wrong_rollups(connection, cluster.id), _wrong_peaks(connection, cluster.id)
            names = _owner_names(connection, cluster)
        for workload_id, count in wrong_rollups.items():
            name = names.get((PeakScope.WORKLOAD, workload_id), cluster.name)
            yield f"{name}: {count} rollup rows differ from the holds"
        for scope, owner, _ in map(peak_series.owner_of, wrong_peaks):
            yield f"{names.get((scope, owner), cluster.name)}: the {scope.name.lower()}'s peaks differ from the holds"
        if repair and (wrong_rollups or wrong_peaks):
            with database.writing() as connection:
                if clusters.lock(connection, cluster.name):
                    _repair_rollups(connection, cluster.id, wrong_rollups.keys())
                    for id_ in wrong_peaks:
                        _repair_peaks(connection, cluster.id, id_)


def _owner_names(connection: Connection, cluster: clusters.ClusterRow) -> dict[tuple[PeakScope, int], str]:
    names = {
        (PeakScope.WORKLOAD, workload.id): "/".join(workload.path)
        for workload in workload_rows.matching(connection, Filters((cluster.name,)))
    }
    for (_, name), id_ in workload_rows.namespace_ids(connection, [cluster.id]).items():
        names[PeakScope.NAMESPACE, id_] = f"{cluster.name}/{name}"
    return names


def _deltas_of_holds() -> TableValuedAlias:
    """Two rows for each hold: +pods at its start, and -pods at its end."""
    h = holds.c
    both = func.unnest(array([h.start_at, h.end_at]), array([h.pods, -h.pods]))
    return both.table_valued("time", "pods").render_derived("deltas")


def _expected_rollups(cluster_id: int) -> Select[*tuple[Any, ...]]:
    h, deltas, span = holds.c, _deltas_of_holds(), func.unnest(array([DAY, BLOCK])).column_valued("span")
    offset = func.mod(deltas.c.time, span)
    group = (
        h.workload_id,
        span.label("span"),
        (deltas.c.time - offset).label("start_at"),
        h.series_id,
        h.cluster_id,
        h.declared,
    )
    net, weighted = func.sum(deltas.c.pods), func.sum(deltas.c.pods * offset)
    return (
        select(*group, net.label("net"), weighted.label("weighted_delta"))
        .join_from(holds, deltas, true())
        .join(span.scalar_alias, true())
        .where(h.cluster_id == cluster_id, tuple_(deltas.c.time, span) != (FOREVER, DAY))
        .group_by(*group)
        .having((net != 0) | (weighted != 0))
    )


def _wrong_rollups(connection: Connection, cluster_id: int) -> dict[int, int]:
    """Per workload, how many rows are missing, spare or wrong."""
    stored, expected = (
        select(rollups).filter_by(cluster_id=cluster_id).subquery(),
        _expected_rollups(cluster_id).subquery(),
    )
    same_group = and_(*(stored.c[column.key] == expected.c[column.key] for column in ROLLUP_GROUP))
    workload_id = func.coalesce(stored.c.workload_id, expected.c.workload_id)
    differs = tuple_(stored.c.net, stored.c.weighted_delta).is_distinct_from(
        tuple_(expected.c.net, expected.c.weighted_delta)
    )
    query = select(workload_id, func.count()).join_from(stored, expected, same_group, full=True).where(differs)
    return dict(connection.execute(query.group_by(workload_id)).all())


def _repair_rollups(connection: Connection, cluster_id: int, workload_ids: Collection[int]) -> None:
    connection.execute(delete(rollups).where(bulk.is_any(rollups.c.workload_id, workload_ids)))
    expected = _expected_rollups(cluster_id).where(bulk.is_any(holds.c.workload_id, workload_ids))
    connection.execute(insert(rollups).from_select((*ROLLUP_GROUP, rollups.c.net, rollups.c.weighted_delta), expected))


def _wrong_peaks(connection: Connection, cluster_id: int) -> list[int]:
    counts = select(peaks.c.peak_series, func.count()).filter_by(cluster_id=cluster_id).group_by(peaks.c.peak_series)
    sizes: dict[int, int] = dict(connection.execute(counts).all())
    owners = select(workloads.c.namespace_id, workloads.c.id, series.c.declared).join_from(workloads, series).distinct()
    expected = {
        id_
        for owner in connection.execute(owners.where(workloads.c.cluster_id == cluster_id))
        for id_ in peak_series.ids_counting(cluster_id, *owner)
    }
    return [id_ for id_ in sorted({*sizes, *expected}) if not _tree_is_right(connection, id_, sizes.get(id_, 0))]


def _repair_peaks(connection: Connection, cluster_id: int, id_: int) -> None:
    connection.execute(delete(peaks).where(peaks.c.peak_series == id_))
    deltas = _expected_deltas(connection, id_)
    while some := list(islice(deltas, DELTAS_AT_ONCE)):
        peak_series.add(connection, cluster_id, {id_: some})


def _tree_is_right(connection: Connection, id_: int, stored_nodes: int) -> bool:
    visited = 0

    def walk(depth: int, start: int, node: TreeNode) -> Iterator[Delta]:
        nonlocal visited
        visited += 1
        if node.high is None:
            yield from node.deltas(start)
            return
        children = peak_series.load(connection, depth + 1, [(id_, start + offset) for offset in node.offsets])
        for index, offset in enumerate(node.offsets):
            child = children[id_, start + offset]
            summary = child.summary()
            for measure in {*summary, *node.net}:
                if (node.net[measure][index], node.high[measure][index]) != summary.get(measure, (0, 0)):
                    raise BrokenTreeError
            yield from walk(depth + 1, start + offset, child)

    expected = _expected_deltas(connection, id_)
    try:
        root = peak_series.load(connection, 0, [(id_, 0)]).get((id_, 0))
        stored = walk(0, 0, root) if root else ()
        return all(a == b for a, b in zip_longest(stored, expected)) and visited == stored_nodes
    except (BrokenTreeError, LookupError, msgspec.DecodeError):
        return False
    finally:
        expected.close()


def _expected_deltas(connection: Connection, id_: int) -> Generator[Delta, None, None]:
    """A peak series' deltas in order of time, with all that happens in one second summed."""
    scope, owner, declared_only = peak_series.owner_of(id_)
    deltas = _deltas_of_holds()
    query = (
        select(deltas.c.time, series.c.size, deltas.c.pods)
        .join_from(holds, series, series.c.id == holds.c.series_id)
        .join(deltas, true())
        .where(_holds_of(scope, owner), deltas.c.time < FOREVER, holds.c.declared if declared_only else true())
        .order_by(deltas.c.time)
    )
    with connection.execute(query.execution_options(yield_per=DELTAS_AT_ONCE)) as rows:
        for time, same_second in groupby(rows, key=lambda row: row.time):
            sums: dict[str, int] = {}
            for _, size, pods in same_second:
                for measure, amount in levels_of(size).items():
                    sums[measure] = sums.get(measure, 0) + amount * pods
            if levels := {measure: amount for measure, amount in sums.items() if amount}:
                yield time, levels, 1


def _holds_of(scope: PeakScope, owner: int) -> ColumnElement[bool]:
    if scope is PeakScope.NAMESPACE:
        in_namespace = select(workloads.c.id).filter_by(namespace_id=owner).scalar_subquery()
        return holds.c.workload_id == any_(func.array(in_namespace))
    return (holds.c.cluster_id if scope is PeakScope.CLUSTER else holds.c.workload_id) == owner
