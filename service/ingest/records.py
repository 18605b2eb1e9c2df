"""What a batch tells about a cluster, in the form in which it is written."""

import hashlib
from dataclasses import dataclass, field

from msgspec import Struct

from service.errors import WarningMessage
from service.history.sizes import Size
from service.history.snapshots import Snapshot
from service.ingest.known_pods import KnownPod
from service.ingest.templates import PodTemplateText
from service.kube.cluster_objects import ClusterObject
from service.kube.lifecycle import Lifecycle
from service.kube.owners import Workload


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


class StoredBreakdown(Struct, frozen=True, gc=False):
    """All that is stored of a breakdown. Pods of one template share one."""

    explanation: str  # JSON of an Explanation
    shape: str  # JSON of a Shape
    shape_digest: bytes  # equal for shapes that differ only in spelling, such as 1Gi and 1024Mi
    starting: Size
    steady: Size
    largest_amount: int


class Record(Struct, gc=False):
    time: int
    workload: Workload
    name: str
    labels: str  # canonical JSON
    template: PodTemplateText
    breakdown: StoredBreakdown
    deleted: bool


class ObservedPod(Record):
    uid: str
    version: int | None
    node: str | None
    lifecycle: Lifecycle
    per_pod_values: str


class DeclaredWorkload(Record):
    replicas: int
    warnings: list[WarningMessage]  # for the receipt


@dataclass(slots=True)
class PendingWrites:
    observed: list[ObservedPod] = field(default_factory=list)
    unchanged: list[tuple[KnownPod, int]] = field(default_factory=list)  # each with the time of its sighting
    declared: list[DeclaredWorkload] = field(default_factory=list)
    cluster_objects: list[tuple[ClusterObject, int]] = field(default_factory=list)  # likewise
    heartbeats: list[int] = field(default_factory=list)
    snapshot: Snapshot | None = None

    def latest_observation(self) -> int | None:
        times = [*self.heartbeats, *(pod.time for pod in self.observed), *(time for _, time in self.unchanged)]
        return max([*times, self.snapshot.time] if self.snapshot else times, default=None)
