"""Which pods of a batch reach back before their cluster's prune horizon."""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

from service.errors import WarningMessage
from service.history.facts import NO_VERSION, PodFacts, Sighting
from service.ingest.records import ObservedPod
from service.kube.times import format_time


class PrunedPods(NamedTuple):
    horizon: int
    left_out: set[str]  # the uids of those that ended by the horizon, or were last seen before it
    cut: int  # how many others began before it

    def warnings(self) -> list[WarningMessage]:
        pruned = f"the cluster is pruned up to {format_time(self.horizon)}, so"
        messages = {
            f"{pruned} pods that ended or were seen before then are not stored": len(self.left_out),
            f"{pruned} new pods that began earlier count from then": self.cut,
        }
        return [WarningMessage("pruned", f"{text}: {count:,} in all") for text, count in messages.items() if count]


def find(observed: Iterable[ObservedPod], stored_uids: Container[str], horizon: int) -> PrunedPods:
    new: dict[str, PodFacts] = defaultdict(lambda: PodFacts([]))
    for pod in observed if horizon else ():
        if pod.uid not in stored_uids:
            version = NO_VERSION if pod.version is None else pod.version
            new[pod.uid].add(Sighting(pod.time, version), pod.lifecycle, pod.deleted)
    left_out = {uid for uid, facts in new.items() if facts.has_ended_by(horizon, None) or facts.latest_time < horizon}
    cut = sum(1 for uid, facts in new.items() if uid not in left_out and (facts.started_at or horizon) < horizon)
    return PrunedPods(horizon, left_out, cut)
