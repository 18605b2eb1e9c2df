"""What is known of one observed pod, and the holds that follow from it.

Every update takes a minimum, a maximum or a union, so sightings give the same facts in any order and any number of
times. Facts are stored as MessagePack arrays: add fields only at the end, with a default.
"""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from service.history.holds import FOREVER, Hold
from service.kube.lifecycle import Lifecycle

NO_VERSION = -1
MAX_SIGHTINGS = 1000


class Sighting(NamedTuple):
    time: int
    version: int  # the resourceVersion
    label_set_id: int = 0  # 0 if a snapshot only listed the pod
    starting_size_id: int = 0  # these two are the same unless the pod needs more to start than to run
    steady_size_id: int = 0

    @property
    def state(self) -> tuple[int, int, int]:
        return self.label_set_id, self.starting_size_id, self.steady_size_id


class PodFacts(Struct, array_like=True, omit_defaults=True, gc=False):
    sightings: list[Sighting]  # the earliest of each version, in order
    last_seen: int = 0  # as far as this row knows: see ingest.last_seen
    start: tuple[int, int] | None = None  # rank of the evidence, time
    startup_end: int | None = None
    finish: tuple[int, int, int] | None = None  # sighting time and version, then the end that it showed
    deleted_at: int | None = None
    deadline: tuple[int, int, int] | None = None  # sighting time and version, then its deletionTimestamp
    counts_from: int = 0  # what its cluster had been pruned up to when the pod first came

    def add(self, sighting: Sighting, lifecycle: Lifecycle, deleted: bool) -> bool:
        """Adds what one sighting showed. True if that is now the pod's latest state."""
        time, version = order = sighting[:2]
        if deleted:
            self.deleted_at = _earliest(self.deleted_at, time)
        else:
            self.last_seen = max(self.last_seen, time)
        if lifecycle.start and (self.start is None or lifecycle.start < self.start):
            self.start = lifecycle.start
        self.startup_end = _earliest(self.startup_end, lifecycle.startup_end)
        if lifecycle.finished and (self.finish is None or order >= self.finish[:2]):
            self.finish = time, version, lifecycle.finished_at or 0
        if lifecycle.deletion_deadline is not None and (self.deadline is None or order >= self.deadline[:2]):
            self.deadline = time, version, lifecycle.deletion_deadline
        overdue = lifecycle.deletion_deadline is not None and time > lifecycle.deletion_deadline and not deleted
        return self._insert(sighting, keep_repeat=overdue)

    def add_listing(self, time: int) -> None:
        """Notes that a snapshot listed the pod's uid, and said no more."""
        self.last_seen = max(self.last_seen, time)
        earlier = [sighting for sighting in self.sightings if sighting.time < time]
        if self.deadline and earlier and time > self.deadline[2] and all(s.time != time for s in self.sightings):
            self._insert(Sighting(time, NO_VERSION), keep_repeat=True)

    def _insert(self, sighting: Sighting, keep_repeat: bool) -> bool:
        sightings = self.sightings
        if sighting.version != NO_VERSION and not keep_repeat:
            for known in sightings:
                if known[1:] == sighting[1:] and known.time <= sighting.time:
                    return False
        position = bisect_left(sightings, sighting[:2])
        if position < len(sightings) and sightings[position][:2] == sighting[:2]:
            del sightings[position]  # nothing tells the two apart, so the later arrival wins
        sightings.insert(position, sighting)
        is_latest = not any(later.label_set_id for later in sightings[position + 1 :])
        if len(sightings) > MAX_SIGHTINGS:
            self._forget_oldest_repeat()
        return is_latest

    def _forget_oldest_repeat(self) -> None:
        """Drops the oldest sighting that showed no change, since a crash-looping pod changes version for ever."""
        for index, (before, after) in enumerate(pairwise(self.sightings[:-1])):
            if before.state == after.state:
                del self.sightings[index + 1]
                return

    @property
    def latest(self) -> Sighting:
        return next(sighting for sighting in reversed(self.sightings) if sighting.label_set_id)

    @property
    def latest_time(self) -> int:
        """When it was last seen, listed or deleted."""
        return max(self.last_seen, self.sightings[-1].time)

    @property
    def has_ended(self) -> bool:
        """Whether it was seen finished or deleted, as against only presumed gone."""
        return self.finish is not None or self.deleted_at is not None

    @property
    def settled_at(self) -> int:
        """The time from which seeing the latest version again tells only that the pod is still there."""
        if self.deadline is None or self.finish:
            return self.latest.time
        overdue = next((s.time for s in self.sightings if s.time > self.deadline[2]), FOREVER)
        return max(overdue, self.latest.time)

    def end(self, gone_at: int | None) -> int:
        """When the pod ended. `gone_at` is the first complete snapshot after the last sighting, or FOREVER."""
        if self.finish:
            return self.finish[2]
        end = self.deleted_at if self.deleted_at is not None else gone_at or FOREVER
        if self.deadline and end != FOREVER and (deadline := self.deadline[2]) < end:
            seen = (self.last_seen, *(sighting.time for sighting in self.sightings))
            if not any(deadline < time < end for time in seen):
                return deadline
        return end

    def has_ended_by(self, time: int, gone_at: int | None) -> bool:
        """One that held nothing ends at its start, or else when it was first seen."""
        return max(self.end(gone_at), self.start[1] if self.start else self.sightings[0].time) <= time

    def can_be_pruned(self, horizon: int, gone_at: int | None) -> bool:
        """Not if it was seen running after the horizon, since that sighting, sent again, would look like a new pod."""
        return self.has_ended_by(horizon, gone_at) and all(each.time < horizon for each in self.sightings[:-1])

    def holds(self, item_id: int, node_id: int | None, gone_at: int | None) -> list[Hold]:
        if self.start is None or (start := max(self.start[1], self.counts_from)) >= (end := self.end(gone_at)):
            return []
        # At equal times the last sighting in order wins.
        states = list({s.time: s.state for s in self.sightings if s.label_set_id}.items())
        startup_end = FOREVER if self.startup_end is None else self.startup_end
        holds: list[Hold] = []
        for index, (_, (label_set_id, starting, steady)) in enumerate(states):
            until = min(end, states[index + 1][0]) if index + 1 < len(states) else end
            for size_id, stop in ((starting, min(until, startup_end)), (steady, until)):
                if start < stop:
                    if holds and (holds[-1].label_set_id, holds[-1].size_id) == (label_set_id, size_id):
                        start = holds.pop().start
                    holds.append(Hold(item_id, label_set_id, size_id, start, stop, 1, node_id, bool(holds)))
                    start = stop
        return holds


def _earliest(known: int | None, new: int | None) -> int | None:
    return new if known is None else known if new is None else min(known, new)
