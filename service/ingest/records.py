"""What a batch tells about a cluster, in the form in which it is written."""

from dataclasses import dataclass, field

from msgspec import Struct

from service.db.filters import NameFilter
from service.db.item_texts import ItemText
from service.db.shared_rows import digest
from service.errors import WarningMessage
from service.history.coverage import DEFAULT_GAP_SECONDS, PROBE_TIME
from service.history.snapshots import ObjectList, Snapshot
from service.ingest.known_pods import KnownPod
from service.kube.cluster_objects import ClusterObject
from service.kube.lifecycle import Lifecycle
from service.kube.owners import Workload

# Other kinds, such as Job, mostly have one pod, and have more in common with their neighbours than with themselves.
LASTING_KINDS = ("Deployment", "Rollout", "StatefulSet", "DaemonSet", "CronJob")


class SizeText(Struct, frozen=True, gc=False):
    amounts: str  # JSON of a Size
    digest: bytes  # of that and the shape
    containers: str  # JSON of its parts


class StoredBreakdown(Struct, frozen=True, gc=False, cache_hash=True):
    """All that is stored of a breakdown. Pods with the same resources share one."""

    explanation: bytes  # JSON of an Explanation
    shape: str  # JSON of a Shape
    shape_digest: bytes  # equal for shapes that differ only in spelling, such as 1Gi and 1024Mi
    starting: SizeText
    steady: SizeText
    largest_amount: int


def template_digest(workload: Workload, text: ItemText, *, declared: bool) -> bytes:
    """Names the template to store a text against. Any would do, but the closer it is, the less is stored."""
    name = workload.name if workload.kind in LASTING_KINDS else ""
    return digest(f"{workload.namespace}/{workload.kind}/{name}/{declared}/{len(text.spec).bit_length()}".encode())


class Record(Struct, gc=False):
    time: int
    workload: Workload
    name: str
    labels: str  # canonical JSON
    text: ItemText
    template_digest: bytes
    breakdown: StoredBreakdown
    deleted: bool


class ObservedPod(Record):
    uid: str
    version: int | None
    node: str | None
    lifecycle: Lifecycle


class DeclaredWorkload(Record):
    replicas: int
    keeps_running: bool
    warnings: list[WarningMessage]  # for the receipt


@dataclass(slots=True)
class PendingWrites:
    observed: list[ObservedPod] = field(default_factory=list)
    unchanged: list[tuple[KnownPod, int]] = field(default_factory=list)  # each with the time of its sighting
    declared: list[DeclaredWorkload] = field(default_factory=list)
    cluster_objects: list[tuple[ClusterObject, int]] = field(default_factory=list)  # likewise
    object_lists: list[ObjectList] = field(default_factory=list)
    warnings: list[WarningMessage] = field(default_factory=list)  # about what is left out
    heartbeats: list[int] = field(default_factory=list)
    snapshot: Snapshot | None = None
    namespaces: NameFilter = None  # all that the sender watches, or None for the whole cluster
    gap_seconds: int = DEFAULT_GAP_SECONDS
    imported: bool = False

    def times_heard(self) -> set[int]:
        """Gives the times of the sightings, the heartbeats and the snapshot."""
        times = {*self.heartbeats, *(pod.time for pod in self.observed), *(time for _, time in self.unchanged)}
        times.discard(PROBE_TIME)
        return times | {self.snapshot.time} if self.snapshot else times

    @property
    def is_empty(self) -> bool:
        return not (self.observed or self.declared or self.cluster_objects or self.times_heard())
