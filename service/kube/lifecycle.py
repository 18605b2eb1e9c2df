"""What a pod's own timestamps say about when it held its node's resources.

A status is written by a node's clock, and a kubelet may wipe it. So a time in it that cannot be read is left out.
"""

from collections.abc import Iterable
from typing import NamedTuple

from service.errors import InvalidError
from service.kube.objects import ContainerStatus, Metadata, PodSpec, PodStatus
from service.kube.times import parse_timestamp

MOST_SKEW = 30 * 86400  # a time further ahead of its sighting is absurd
SCHEDULED, ACCEPTED, CREATED, SIGHTING_ONLY = range(4)  # the ranks of a Start


class Start(NamedTuple):
    """Ordered so that the smallest is the best evidence."""

    rank: int
    time: int


class Lifecycle(NamedTuple):
    created: int | None
    start: Start | None  # None until the pod has a node
    startup_end: int | None = None
    finished: bool = False
    # If every app container has a finishedAt: the first of those, and the last of any container.
    containers_finished: tuple[int, int] | None = None
    timestamps: tuple[int, ...] = ()  # every finishedAt, and the times of the conditions
    deletion_deadline: int | None = None

    @property
    def newest(self) -> int:
        """The latest moment at which the pod's own timestamps show something happening."""
        start = self.start.time if self.start and self.start.rank != SIGHTING_ONLY else 0
        ends = (self.containers_finished or self.timestamps) if self.finished else ()
        return max(self.created or 0, start, *ends, self.deletion_deadline or 0)


def read_lifecycle(metadata: Metadata, spec: PodSpec, status: PodStatus, seen_at: int) -> Lifecycle:
    try:
        created = parse_timestamp(metadata.creation_timestamp)
    except ValueError as error:
        raise InvalidError(str(error), "metadata.creationTimestamp") from None
    app_ends = _finish_times(status.container_statuses, seen_at)
    init_ends = _finish_times(status.init_container_statuses, seen_at)
    all_finished = 0 < len(spec.containers or ()) <= len(app_ends) and min(app_ends) >= (created or 0)
    return Lifecycle(
        created,
        _start(status, created, seen_at) if spec.node_name else None,
        _startup_end(spec, status, seen_at),
        status.finished,
        (min(app_ends), max(app_ends + init_ends)) if status.finished and all_finished else None,
        (*app_ends, *init_ends, *_times((each.last_transition_time for each in status.conditions or ()), seen_at)),
        _time(metadata.deletion_timestamp),  # a grace period of centuries is valid
    )


def _time(text: object) -> int | None:
    try:
        return parse_timestamp(text) if isinstance(text, str) else None
    except ValueError:
        return None


def _times(texts: Iterable[object], seen_at: int) -> list[int]:
    return [time for text in texts if (time := _time(text)) and time <= seen_at + MOST_SKEW]


def _finish_times(statuses: list[ContainerStatus] | None, seen_at: int) -> list[int]:
    runs = (one.state and one.state.terminated for one in statuses or ())
    return _times((run.finished_at for run in runs if run), seen_at)


def _since(status: PodStatus, condition_type: str) -> int | None:
    for condition in status.conditions or ():
        if condition.type == condition_type and condition.status in ("True", True):
            return _time(condition.last_transition_time)
    return None


def _start(status: PodStatus, created: int | None, seen_at: int) -> Start:
    """No earlier than the pod's creation, and otherwise no later than this sighting of it on a node."""
    if time := _since(status, "PodScheduled"):
        rank = SCHEDULED
    elif time := _time(status.start_time):
        rank = ACCEPTED
    else:
        rank, time = (CREATED, created) if created else (SIGHTING_ONLY, seen_at)
    return Start(rank, max(created or 0, min(time, seen_at)))


def _startup_end(spec: PodSpec, status: PodStatus, seen_at: int) -> int | None:
    containers, statuses = spec.containers or (), status.container_statuses or ()
    all_reported = 0 < len(containers) <= len(statuses)
    if any(container.startup_probe is not None for container in containers):
        # `started` has no timestamp, so the sighting stands in for one.
        all_started = seen_at if all_reported and all(one.started for one in statuses) else None
        end = _since(status, "ContainersReady") or all_started
    else:
        runs = (one.state and (one.state.running or one.state.terminated) for one in statuses)
        starts = _times((run.started_at for run in runs if run), seen_at)
        end = max(starts) if all_reported and len(starts) == len(statuses) else None
    return end and min(end, seen_at)
