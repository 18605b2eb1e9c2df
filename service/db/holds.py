"""The one way that holds change: old ones out, new ones in, with the rollups and peaks that derive from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from service.db import peak_series as tracks
from service.db.bulk import Given, copy, look_up, remove, run
from service.history.holds import BLOCK, DAY, FOREVER, Hold
from service.history.peaks import Delta
from service.history.sizes import levels_of

HOLD_COLUMNS = "item_id int8, series_id int4, start_at int8, end_at int8, pods int4, node_id int4, resumes bool"


class Series(NamedTuple):
    workload_id: int
    namespace_id: int
    declared: bool
    size: str


Deltas = Mapping[tuple[int, int], int]  # (series, time): pods


def replace(connection: Connection, cluster_id: int, old: Iterable[Hold], new: Iterable[Hold]) -> None:
    """Must run under the cluster's lock."""
    before, after = set(old), set(new)
    series = _series(connection, {hold.series_id for hold in before ^ after})
    # A pod that changed owner may still remember the series of a workload that was since forgotten.
    removed = [hold for hold in before - after if hold.series_id in series]
    added = sorted((hold for hold in after - before if hold.series_id in series), key=lambda hold: hold.start)
    keys = [(series[hold.series_id].workload_id, hold.start, hold.item_id) for hold in removed]
    remove(connection, "holds", Given("workload_id int4, start_at int8, item_id int8", keys))
    if added:
        rows = ((*h, cluster_id, series[h.series_id].workload_id, series[h.series_id].declared) for h in added)
        copy(connection, "holds", f"{HOLD_COLUMNS}, cluster_id int4, workload_id int4, declared bool", rows)

    deltas: dict[tuple[int, int], int] = defaultdict(int)
    for sign, holds in ((-1, removed), (1, added)):
        for hold in holds:
            deltas[hold.series_id, hold.start] += sign * hold.pods
            deltas[hold.series_id, hold.end] -= sign * hold.pods
    _add_to_rollups(connection, cluster_id, deltas, series)
    _add_to_peaks(connection, cluster_id, deltas, series)


def _series(connection: Connection, ids: set[int]) -> dict[int, Series]:
    columns = "id, workload_id, (SELECT namespace_id FROM workloads w WHERE w.id = workload_id), declared, size"
    rows = look_up(connection, "series", columns, Given("id int4", [(id_,) for id_ in ids]))
    return {row[0]: Series(*row[1:]) for row in rows}


def _add_to_rollups(connection: Connection, cluster_id: int, deltas: Deltas, series: Mapping[int, Series]) -> None:
    sums: dict[tuple[int, int, int], list[int]] = defaultdict(lambda: [0, 0])
    for (series_id, time), pods in deltas.items():
        for span in (BLOCK,) if time == FOREVER else (DAY, BLOCK):
            offset = time % span
            bucket = sums[span, time - offset, series_id]
            bucket[0] += pods
            bucket[1] += pods * offset
    rows = [
        (series[key[2]].workload_id, *key, series[key[2]].declared, net, moment)
        for key, (net, moment) in sorted(sums.items())
        if net or moment
    ]
    key_columns = "workload_id int4, span int4, start_at int8, series_id int4"
    emptied = run(
        connection,
        """WITH written AS (
               INSERT INTO rollups AS r (cluster_id, workload_id, span, start_at, series_id, declared, net, moment)
               SELECT %(cluster_id)s, given.* FROM {given}
               ON CONFLICT (workload_id, span, start_at, series_id)
               DO UPDATE SET net = r.net + excluded.net, moment = r.moment + excluded.moment
               RETURNING r.*
           )
           SELECT workload_id, span, start_at, series_id FROM written WHERE net = 0 AND moment = 0""",
        Given(f"{key_columns}, declared bool, net int8, moment int8", rows),
        cluster_id=cluster_id,
    )
    remove(connection, "rollups", Given(key_columns, emptied))


def _add_to_peaks(connection: Connection, cluster_id: int, deltas: Deltas, series: Mapping[int, Series]) -> None:
    by_track: dict[int, list[Delta]] = defaultdict(list)
    targets = {
        id_: (levels_of(s.size), tracks.tracks_of(cluster_id, s.namespace_id, s.workload_id, s.declared))
        for id_, s in series.items()
    }
    for (series_id, time), pods in deltas.items():
        if pods and time != FOREVER:
            levels, series_tracks = targets[series_id]
            for track in series_tracks:
                by_track[track].append((time, levels, pods))
    tracks.add(connection, cluster_id, by_track)
