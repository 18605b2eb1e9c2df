"""When pods were last seen, and which complete snapshot first missed them.

A pod that stays as it is gets no write. An open pod was, by that very fact, in the latest snapshot of its scope; and a
batch that is no snapshot leaves one roll call of its unchanged pods. Both are read only when a snapshot misses a pod.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from service.db.bulk import Given, array_literal, look_up, remove, run
from service.history.holds import FOREVER
from service.ingest.pod_rows import OpenedPods, StoredPod

WHOLE_CLUSTER = ""
MAX_ROLL_CALLS = 1000
MAX_ROLL_CALL_BYTES = 16 * 2**20


class Snapshot(NamedTuple):
    time: int
    namespace: str  # or WHOLE_CLUSTER
    uids: Collection[str]


def complete(
    connection: Connection, cluster_id: int, snapshot: Snapshot, listed: Collection[int], opened: OpenedPods
) -> int:
    """Presume gone the pods that the snapshot misses, and give how many were open. `listed` holds its pods' ids."""
    scope: dict[str, Any] = {"cluster_id": cluster_id, "time": snapshot.time, "namespace": snapshot.namespace}
    ((candidates,),) = run(
        connection,
        """SELECT array_agg(id) FROM items
           WHERE cluster_id = %(cluster_id)s AND gone_at > %(time)s AND last_seen < %(time)s
             AND (%(namespace)s = '' OR workload_id = ANY(ARRAY(
                 SELECT id FROM workloads WHERE cluster_id = %(cluster_id)s AND namespace = %(namespace)s)))""",
        **scope,
    )
    last_seen = _last_seen(connection, cluster_id, set(candidates or ()).difference(listed))
    ended = 0
    for pod in opened.load(id_ for id_, time in last_seen.items() if time < snapshot.time):
        ended += pod.gone_at == FOREVER
        pod.facts.last_seen, pod.gone_at = last_seen[pod.id], snapshot.time
    run(
        connection,
        """INSERT INTO snapshots (cluster_id, namespace, time) VALUES (%(cluster_id)s, %(namespace)s, %(time)s)
           ON CONFLICT DO NOTHING""",
        **scope,
    )
    if snapshot.namespace == WHOLE_CLUSTER:
        run(connection, "DELETE FROM roll_calls WHERE cluster_id = %(cluster_id)s AND time <= %(time)s", **scope)
    return ended


def _last_seen(connection: Connection, cluster_id: int, ids: set[int]) -> dict[int, int]:
    if not ids:
        return {}
    rows = run(
        connection,
        """SELECT i.id, CASE WHEN i.gone_at < %(forever)s THEN i.last_seen ELSE greatest(
               i.last_seen,
               (SELECT max(time) FROM snapshots WHERE cluster_id = i.cluster_id AND namespace = ''),
               (SELECT max(time) FROM snapshots WHERE cluster_id = i.cluster_id AND namespace = w.namespace)
           ) END
           FROM {given} JOIN items i USING (id) JOIN workloads w ON w.id = i.workload_id""",
        Given("id int8", [(id_,) for id_ in ids]),
        forever=FOREVER,
    )
    last_seen: dict[int, int] = dict(rows)
    for time, called in run(
        connection, "SELECT time, item_ids FROM roll_calls WHERE cluster_id = %(id)s", id=cluster_id
    ):
        for id_ in ids.intersection(called):
            last_seen[id_] = max(last_seen[id_], time)
    return last_seen


def settle(connection: Connection, cluster_id: int, pods: Iterable[StoredPod]) -> None:
    """Decide whether pods that were just seen are open, or were already missed by a later snapshot."""
    undecided = []
    for pod in pods:
        if pod.facts.has_ended:
            pod.gone_at = None
        elif pod.gone_at != FOREVER:
            undecided.append(pod)
    if not undecided:
        return
    ((latest,),) = run(connection, "SELECT as_of FROM clusters WHERE id = %(id)s", id=cluster_id)
    rows = run(
        connection,
        """SELECT w.id, given.seen, least(
               (SELECT min(time) FROM snapshots WHERE cluster_id = w.cluster_id AND namespace = '' AND time > seen),
               (SELECT min(time) FROM snapshots
                WHERE cluster_id = w.cluster_id AND namespace = w.namespace AND time > seen))
           FROM {given} JOIN workloads w USING (id)""",
        Given(
            "id int4, seen int8", {(p.workload_id, p.facts.last_seen) for p in undecided if p.facts.last_seen < latest}
        ),
    )
    missed_at = {(workload_id, seen): time for workload_id, seen, time in rows}
    for pod in undecided:
        pod.gone_at = missed_at.get((pod.workload_id, pod.facts.last_seen)) or FOREVER


def call_roll(connection: Connection, cluster_id: int, unchanged: Iterable[tuple[int, int]]) -> None:
    """Note the (id, time) of open pods that were seen unchanged."""
    by_time: dict[int, list[int]] = defaultdict(list)
    for id_, time in unchanged:
        by_time[time].append(id_)
    if not by_time:
        return
    run(
        connection,
        "INSERT INTO roll_calls (cluster_id, time, item_ids) SELECT %(id)s, time, ids::int8[] FROM {given}",
        Given("time int8, ids text", [(time, array_literal(ids)) for time, ids in by_time.items()]),
        id=cluster_id,
    )
    ((count, size),) = run(
        connection,
        "SELECT count(*), sum(pg_column_size(item_ids)) FROM roll_calls WHERE cluster_id = %(id)s",
        id=cluster_id,
    )
    if count > MAX_ROLL_CALLS or size > MAX_ROLL_CALL_BYTES:  # no snapshot has come to make them needless
        run(
            connection,
            """WITH folded AS (DELETE FROM roll_calls WHERE cluster_id = %(id)s RETURNING time, item_ids)
               UPDATE items SET last_seen = called.time
               FROM (SELECT id, max(time) AS time FROM folded, unnest(item_ids) AS id GROUP BY id) called
               WHERE items.id = called.id AND items.last_seen < called.time""",
            id=cluster_id,
        )


def remember_mentions(connection: Connection, cluster_id: int, uids: Iterable[str], time: int) -> None:
    run(
        connection,
        """INSERT INTO mentions AS m (cluster_id, time, uid) SELECT %(id)s, %(time)s, uid FROM {given}
           ON CONFLICT (cluster_id, uid) DO UPDATE SET time = excluded.time WHERE m.time < excluded.time""",
        Given("uid text", [(uid,) for uid in uids]),
        id=cluster_id,
        time=time,
    )


def take_mentions(connection: Connection, cluster_id: int, uids: Sequence[str]) -> dict[str, int]:
    if not uids or not run(connection, "SELECT 1 FROM mentions WHERE cluster_id = %(id)s LIMIT 1", id=cluster_id):
        return {}
    keys = Given("cluster_id int4, uid text", [(cluster_id, uid) for uid in uids])
    times: dict[str, int] = dict(look_up(connection, "mentions", "uid, time", keys))
    remove(connection, "mentions", keys._replace(rows=[(cluster_id, uid) for uid in times]))
    return times
