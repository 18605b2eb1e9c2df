"""The write transaction: everything that one batch tells about one cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from service.db import cluster_objects, clusters
from service.db.clusters import Cluster
from service.history.holds import FOREVER
from service.ingest import declarations, snapshots
from service.ingest import row_ids as catalog
from service.ingest.pod_rows import Known, OpenedPods
from service.ingest.records import Declared, Observed
from service.ingest.row_ids import Filing
from service.ingest.snapshots import WHOLE_CLUSTER, Snapshot
from service.kube.cluster_objects import ClusterObject


@dataclass(slots=True)
class Changes:
    observed: list[Observed] = field(default_factory=list)
    unchanged: list[tuple[Known, int]] = field(default_factory=list)  # with the time of the sighting
    declared: list[Declared] = field(default_factory=list)
    cluster_objects: list[tuple[ClusterObject, int]] = field(default_factory=list)
    heartbeats: list[int] = field(default_factory=list)
    snapshot: Snapshot | None = None

    def latest_observation(self) -> int | None:
        times = [*self.heartbeats, *(entry.time for entry in self.observed), *(time for _, time in self.unchanged)]
        return max([*times, self.snapshot.time] if self.snapshot else times, default=None)


@dataclass(slots=True)
class Written:
    as_of: int | None
    item_ids: list[int]  # of the observed entries, then of the declared ones
    created: int
    updated: int
    presumed_gone: int


def write(connection: Connection, cluster: Cluster, changes: Changes, known: Mapping[str, Known]) -> Written:
    """Must run under the cluster's lock. `known` has every stored pod that the batch or its snapshot names."""
    observed, snapshot = changes.observed, changes.snapshot
    as_of = clusters.advance(connection, cluster, changes.latest_observation())
    cluster_objects.remember(connection, cluster.id, changes.cluster_objects)
    filings = catalog.file_entries(connection, cluster.id, [*observed, *changes.declared])

    opened = OpenedPods(connection, cluster.id)
    new = _see(connection, cluster.id, opened, observed, filings, known)
    covered_until = snapshot.time if snapshot and snapshot.namespace == WHOLE_CLUSTER else -1
    still_open = [(pod.id, time) for pod, time in changes.unchanged if pod.gone_at == FOREVER and time > covered_until]
    snapshots.call_roll(connection, cluster.id, still_open)
    if snapshot:
        _mention(connection, cluster.id, opened, snapshot, known)
    seen = list(opened.by_uid.values())
    presumed_gone = 0
    if snapshot:
        listed = [*(pod.id for pod in seen), *(known[uid].id for uid in snapshot.uids if uid in known)]
        presumed_gone = snapshots.complete(connection, cluster.id, snapshot, listed, opened)
    snapshots.settle(connection, cluster.id, seen)
    changed = {pod.uid for pod in opened.save()}

    declarations.give_way(connection, cluster.id, _first_pods(observed, filings))
    item_ids = [opened.by_uid[entry.uid].id for entry in observed]
    item_ids += declarations.declare(connection, cluster.id, changes.declared, filings[len(observed) :])
    return Written(
        as_of, item_ids, new, len(changed.intersection(entry.uid for entry in observed)) - new, presumed_gone
    )


def _see(
    connection: Connection,
    cluster_id: int,
    opened: OpenedPods,
    observed: Sequence[Observed],
    filings: Sequence[Filing],
    known: Mapping[str, Known],
) -> int:
    """Gives the number of new pods."""
    uids = dict.fromkeys(entry.uid for entry in observed)
    new = [uid for uid in uids if uid not in known]
    opened.load(known[uid].id for uid in uids if uid in known)
    opened.create(new)
    node_ids = catalog.name_ids(connection, "nodes", cluster_id, {entry.node for entry in observed if entry.node})
    for entry, filing in zip(observed, filings, strict=False):
        opened.by_uid[entry.uid].see(entry, filing, node_ids[entry.node] if entry.node else None)
    for uid, time in snapshots.take_mentions(connection, cluster_id, new).items():
        opened.by_uid[uid].facts.mention(time)
    return len(new)


def _mention(
    connection: Connection, cluster_id: int, opened: OpenedPods, snapshot: Snapshot, known: Mapping[str, Known]
) -> None:
    """Every pod that a snapshot lists was there at its time, whether or not it came along."""
    others = [uid for uid in snapshot.uids if uid not in opened.by_uid]
    snapshots.remember_mentions(connection, cluster_id, (uid for uid in others if uid not in known), snapshot.time)
    opened.load(known[uid].id for uid in others if uid in known and not known[uid].learns_nothing(snapshot.time))
    for uid in opened.by_uid.keys() & snapshot.uids:
        opened.by_uid[uid].facts.mention(snapshot.time)


def _first_pods(observed: Sequence[Observed], filings: Sequence[Filing]) -> dict[int, int]:
    first: dict[int, int] = {}
    for entry, filing in zip(observed, filings, strict=False):
        created, start = entry.lifecycle.created, entry.lifecycle.start
        time = min(created or entry.time, start.time if start else entry.time)
        first[filing.workload_id] = min(time, first.get(filing.workload_id, time))
    return first
