"""Recompute rollups and peaks from the holds, to find differences and to repair them."""

from collections.abc import Collection, Generator, Iterator
from itertools import groupby, islice, zip_longest

import msgspec
from sqlalchemy import Connection, text

from service.db import peak_series as tracks
from service.db.bulk import array_literal, run
from service.db.peak_series import Scope
from service.history.holds import BLOCK, DAY, FOREVER
from service.history.peaks import Delta, Node
from service.history.sizes import levels_of

DELTAS_AT_ONCE = 20_000
ROLLUP_COLUMNS = "workload_id, span, start_at, series_id, declared, net, moment"
EXPECTED_ROLLUPS = f"""
    SELECT workload_id, span, time - mod(time, span), series_id, declared,
        sum(delta)::int8, sum(delta * mod(time, span))::int8
    FROM holds, LATERAL (VALUES (start_at, pods), (end_at, -pods)) AS deltas(time, delta),
        (VALUES ({DAY}), ({BLOCK})) AS spans(span)
    WHERE cluster_id = %(id)s AND (time, span) <> ({FOREVER}, {DAY})
    GROUP BY 1, 2, 3, 4, 5
    HAVING sum(delta) <> 0 OR sum(delta * mod(time, span)) <> 0
"""
HOLDS_OF = {
    Scope.CLUSTER: "h.cluster_id = :owner",
    Scope.NAMESPACE: "h.workload_id = ANY(ARRAY(SELECT id FROM workloads WHERE namespace_id = :owner))",
    Scope.WORKLOAD: "h.workload_id = :owner",
}


class BrokenTreeError(Exception):
    pass


def wrong_rollups(connection: Connection, cluster_id: int) -> dict[int, int]:
    """Per workload, how many rows are missing, spare or wrong."""
    statement = f"""
        SELECT workload_id, count(*) FROM (SELECT {ROLLUP_COLUMNS} FROM rollups WHERE cluster_id = %(id)s) stored
        FULL JOIN ({EXPECTED_ROLLUPS}) expected({ROLLUP_COLUMNS})
            USING (workload_id, span, start_at, series_id, declared)
        WHERE (stored.net, stored.moment) IS DISTINCT FROM (expected.net, expected.moment) GROUP BY 1"""
    return dict(run(connection, statement, id=cluster_id))


def repair_rollups(connection: Connection, cluster_id: int, workload_ids: Collection[int]) -> None:
    chosen = "workload_id = ANY(%(workloads)s::int4[])"
    rebuild = f"""
        INSERT INTO rollups (cluster_id, {ROLLUP_COLUMNS})
        SELECT %(id)s, * FROM ({EXPECTED_ROLLUPS}) e WHERE {chosen}"""
    for statement in (f"DELETE FROM rollups WHERE {chosen}", rebuild):
        run(connection, statement, id=cluster_id, workloads=array_literal(workload_ids))


def wrong_tracks(connection: Connection, cluster_id: int) -> list[int]:
    sizes: dict[int, int] = dict(
        run(connection, "SELECT track, count(*) FROM peaks WHERE cluster_id = %(id)s GROUP BY 1", id=cluster_id)
    )
    owners = run(
        connection,
        """SELECT DISTINCT w.namespace_id, w.id, s.declared FROM workloads w JOIN series s ON s.workload_id = w.id
           WHERE w.cluster_id = %(id)s""",
        id=cluster_id,
    )
    expected = {track for owner in owners for track in tracks.tracks_of(cluster_id, *owner)}
    return [track for track in sorted({*sizes, *expected}) if not _is_right(connection, track, sizes.get(track, 0))]


def repair_track(connection: Connection, cluster_id: int, track: int) -> None:
    run(connection, "DELETE FROM peaks WHERE track = %(track)s", track=track)
    deltas = _expected_deltas(connection, track)
    while some := list(islice(deltas, DELTAS_AT_ONCE)):
        tracks.add(connection, cluster_id, {track: some})


def _is_right(connection: Connection, track: int, stored_nodes: int) -> bool:
    visited = 0

    def walk(depth: int, start: int, node: Node) -> Iterator[Delta]:
        nonlocal visited
        visited += 1
        if node.high is None:
            yield from node.deltas(start)
            return
        children = tracks.load(connection, depth + 1, [(track, start + offset) for offset in node.offsets])
        for index, offset in enumerate(node.offsets):
            child = children[track, start + offset]
            summary = child.summary()
            for measure in {*summary, *node.net}:
                if (node.net[measure][index], node.high[measure][index]) != summary.get(measure, (0, 0)):
                    raise BrokenTreeError
            yield from walk(depth + 1, start + offset, child)

    expected = _expected_deltas(connection, track)
    try:
        root = tracks.load(connection, 0, [(track, 0)]).get((track, 0))
        stored = walk(0, 0, root) if root else ()
        return all(a == b for a, b in zip_longest(stored, expected)) and visited == stored_nodes
    except (BrokenTreeError, LookupError, msgspec.DecodeError):
        return False
    finally:
        expected.close()


def _expected_deltas(connection: Connection, track: int) -> Generator[Delta, None, None]:
    """In order of time, with all that happens in one second summed."""
    scope, owner, declared_only = tracks.owner_of(track)
    query = text(f"""
        SELECT time, s.size, delta
        FROM holds h JOIN series s ON s.id = h.series_id,
            LATERAL (VALUES (start_at, pods), (end_at, -pods)) d(time, delta)
        WHERE {HOLDS_OF[scope]} AND time < {FOREVER} {"AND h.declared" if declared_only else ""} ORDER BY time""")
    with connection.execute(query.execution_options(yield_per=DELTAS_AT_ONCE), {"owner": owner}) as rows:
        for time, same_second in groupby(rows, key=lambda row: row[0]):
            sums: dict[str, int] = {}
            for _, size, pods in same_second:
                for measure, amount in levels_of(size).items():
                    sums[measure] = sums.get(measure, 0) + amount * pods
            if levels := {measure: amount for measure, amount in sums.items() if amount}:
                yield time, levels, 1
