"""The one way that holds change: old ones out, new ones in, with the rollups and peaks that derive from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from service.db import bulk, peak_series
from service.db.tables import holds, rollups, series, workloads
from service.history.holds import BLOCK, DAY, FOREVER, Hold
from service.history.peaks import Delta
from service.history.sizes import levels_of

HOLD_COLUMNS = tuple(holds.c["item_id", "series_id", "start_at", "end_at", "pods", "node_id", "resumes"])  # as in Hold
ROLLUP_KEY = tuple(rollups.primary_key)

Deltas = Mapping[tuple[int, int], int]  # (series, time): pods


class Series(NamedTuple):
    workload_id: int
    namespace_id: int
    declared: bool
    size: str


def replace(connection: Connection, cluster_id: int, old: Iterable[Hold], new: Iterable[Hold]) -> None:
    """Swaps the old holds for the new, and updates the rollups and peaks. Must run under the cluster's lock."""
    before, after = set(old), set(new)
    if before == after:
        return
    by_id = _series(connection, {hold.series_id for hold in before ^ after})
    # A pod that changed owner may still remember the series of a workload that was since forgotten.
    removed = [hold for hold in before - after if hold.series_id in by_id]
    added = sorted((hold for hold in after - before if hold.series_id in by_id), key=lambda hold: hold.start)
    keys = [(by_id[hold.series_id].workload_id, hold.start, hold.item_id) for hold in removed]
    bulk.delete_by_key(connection, tuple(holds.primary_key), keys)
    if added:
        rows = ((*h, cluster_id, by_id[h.series_id].workload_id, by_id[h.series_id].declared) for h in added)
        bulk.copy(connection, (*HOLD_COLUMNS, *holds.c["cluster_id", "workload_id", "declared"]), rows)

    deltas: dict[tuple[int, int], int] = defaultdict(int)
    for sign, some in ((-1, removed), (1, added)):
        for hold in some:
            deltas[hold.series_id, hold.start] += sign * hold.pods
            deltas[hold.series_id, hold.end] -= sign * hold.pods
    _add_to_rollups(connection, cluster_id, deltas, by_id)
    _add_to_peaks(connection, cluster_id, deltas, by_id)


def _series(connection: Connection, ids: set[int]) -> dict[int, Series]:
    namespace_id = select(workloads.c.namespace_id).where(workloads.c.id == series.c.workload_id).scalar_subquery()
    query = select(series.c.id, series.c.workload_id, namespace_id, series.c.declared, series.c.size)
    return {id_: Series(*rest) for id_, *rest in connection.execute(query.where(bulk.is_any(series.c.id, ids)))}


def _add_to_rollups(connection: Connection, cluster_id: int, deltas: Deltas, by_id: Mapping[int, Series]) -> None:
    sums: dict[tuple[int, int, int], list[int]] = defaultdict(lambda: [0, 0])
    for (series_id, time), pods in deltas.items():
        for span in (BLOCK,) if time == FOREVER else (DAY, BLOCK):
            offset = time % span
            bucket = sums[span, time - offset, series_id]
            bucket[0] += pods
            bucket[1] += pods * offset
    rows = [
        (by_id[series_id].workload_id, span, start, series_id, cluster_id, by_id[series_id].declared, net, weighted)
        for (span, start, series_id), (net, weighted) in sorted(sums.items())
        if net or weighted
    ]
    if not rows:
        return
    r = rollups.c
    insert = bulk.insert_rows((*ROLLUP_KEY, r.cluster_id, r.declared, r.net, r.weighted_delta), rows)
    added = {column: column + insert.excluded[column.key] for column in (r.net, r.weighted_delta)}
    written = insert.on_conflict_do_update(index_elements=ROLLUP_KEY, set_=added).returning(rollups).cte()
    emptied = select(*(written.c[column.key] for column in ROLLUP_KEY)).filter_by(net=0, weighted_delta=0)
    bulk.delete_by_key(connection, ROLLUP_KEY, connection.execute(emptied).all())


def _add_to_peaks(connection: Connection, cluster_id: int, deltas: Deltas, by_id: Mapping[int, Series]) -> None:
    by_peak_series: dict[int, list[Delta]] = defaultdict(list)
    targets = {
        id_: (levels_of(s.size), peak_series.ids_counting(cluster_id, s.namespace_id, s.workload_id, s.declared))
        for id_, s in by_id.items()
    }
    for (series_id, time), pods in deltas.items():
        if pods and time != FOREVER:
            levels, peak_series_ids = targets[series_id]
            for id_ in peak_series_ids:
                by_peak_series[id_].append((time, levels, pods))
    peak_series.add(connection, cluster_id, by_peak_series)
