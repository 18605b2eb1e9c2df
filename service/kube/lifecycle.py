"""What a pod's own timestamps say about when it held its node's resources."""

from typing import NamedTuple

from service.errors import InvalidError
from service.kube.objects import ContainerStatus, Metadata, PodSpec, PodStatus
from service.kube.times import parse_timestamp

SIGHTING_ONLY = 3


class Start(NamedTuple):
    """Ordered so that the smallest is the best evidence."""

    rank: int
    time: int


class Lifecycle(NamedTuple):
    created: int | None
    start: Start | None  # None until the pod has a node
    startup_end: int | None
    finished: bool
    finished_at: int | None  # None on a finished pod that tells no time: it ends at its start
    deletion_deadline: int | None

    @property
    def newest(self) -> int:
        """The latest moment at which the pod's own timestamps show something happening."""
        start = self.start.time if self.start and self.start.rank != SIGHTING_ONLY else 0
        return max(self.created or 0, start, self.finished_at or 0, self.deletion_deadline or 0)


def read_lifecycle(metadata: Metadata, spec: PodSpec, status: PodStatus, seen_at: int) -> Lifecycle:
    created = _time(metadata.creation_timestamp, "metadata.creationTimestamp")
    finished = status.finished
    return Lifecycle(
        created,
        _start(status, created, seen_at) if spec.node_name else None,
        _startup_end(spec, status, seen_at),
        finished,
        _finished_at(spec, status) if finished else None,
        _time(metadata.deletion_timestamp, "metadata.deletionTimestamp"),
    )


def _time(text: str | None, field: str) -> int | None:
    try:
        return parse_timestamp(text)
    except ValueError as error:
        raise InvalidError(str(error), field) from None


def _since(status: PodStatus, condition_type: str) -> int | None:
    for condition in status.conditions or ():
        if condition.type == condition_type and condition.status in ("True", True):
            return _time(condition.last_transition_time, f"status.conditions[{condition_type}].lastTransitionTime")
    return None


def _start(status: PodStatus, created: int | None, seen_at: int) -> Start:
    if (scheduled := _since(status, "PodScheduled")) is not None:
        return Start(0, scheduled)
    if (accepted := _time(status.start_time, "status.startTime")) is not None:
        return Start(1, accepted)
    return Start(SIGHTING_ONLY, seen_at) if created is None else Start(2, created)


def _finished_at(spec: PodSpec, status: PodStatus) -> int | None:
    def ends(statuses: list[ContainerStatus] | None) -> list[int]:
        runs = (one.state and one.state.terminated for one in statuses or ())
        return [t for run in runs if run and (t := _time(run.finished_at, "status.containerStatuses.finishedAt"))]

    app_ends = ends(status.container_statuses)
    times = app_ends + ends(status.init_container_statuses)
    if len(app_ends) < len(spec.containers or ()):  # evicted, rejected or lost: conditions are all that is left
        times += [t for c in status.conditions or () if (t := _time(c.last_transition_time, "status.conditions"))]
    return max(times, default=None)


def _startup_end(spec: PodSpec, status: PodStatus, seen_at: int) -> int | None:
    containers, statuses = spec.containers or (), status.container_statuses or ()
    all_reported = 0 < len(containers) <= len(statuses)
    if any(container.startup_probe is not None for container in containers):
        # `started` has no timestamp, so the sighting stands in for one.
        all_started = seen_at if all_reported and all(one.started for one in statuses) else None
        return min((t for t in (_since(status, "ContainersReady"), all_started) if t is not None), default=None)
    runs = (one.state and (one.state.running or one.state.terminated) for one in statuses)
    starts = [t for run in runs if run and (t := _time(run.started_at, "status.containerStatuses.startedAt"))]
    return max(starts) if all_reported and len(starts) == len(statuses) else None
