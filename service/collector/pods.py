"""Follows pods. Heartbeats come from here too, so they queue behind the events and stop when the watch does."""

import threading
import time
from collections.abc import Callable

from service.collector.api_server import ApiServer, Event
from service.collector.follower import Follower, LostPlaceError, Put
from service.collector.kinds import POD, trim
from service.collector.outbox import Outbox
from service.collector.parcels import Events, Snapshot


class PodFollower(Follower):
    def __init__(
        self,
        api: ApiServer,
        namespace: str | None,
        page_size: int,
        policies: Callable[[], dict[str, list[str]]],
        lost_a_deletion: threading.Event,
    ) -> None:
        super().__init__(api, POD, namespace, page_size)
        self._policies, self._lost_a_deletion = policies, lost_a_deletion

    def list_all(self, put: Put) -> str:
        self._lost_a_deletion.clear()
        # A snapshot ends the pods that were last seen in an earlier second. So its time must be later than every
        # sighting so far, and no later than the list, or it would end a pod that is created meanwhile.
        time.sleep(1 - time.time() % 1)
        now = int(time.time())
        uids: list[str] = []
        for page in self.api.pages(self.path, self.page_size):
            if page.items:
                uids += (item["metadata"]["uid"] for item in page.items)
                put(Events.of("ADDED", (trim(POD, item) for item in page.items), now))
        put(Snapshot(now, uids, self._policies))
        return page.metadata.version

    def see(self, event: Event, seen_at: int, outbox: Outbox) -> None:
        _offer(Events.of(event.type, [trim(POD, event.object)], seen_at), outbox)

    def caught_up(self, version: str, until: int, outbox: Outbox) -> None:
        if self._lost_a_deletion.is_set():
            raise LostPlaceError("podledger did not take a deletion")
        # An API server without its etcd, or on one that was restored, ends its watches on time with nothing in them.
        newest = self.api.newest_version(self.path)
        if newest.isdecimal() and version.isdecimal() and int(newest) < int(version):
            raise LostPlaceError(f"the cluster went back from resourceVersion {version} to {newest}")
        _offer(Events.of("BOOKMARK", [{}], until), outbox)


def _offer(events: Events, outbox: Outbox) -> None:
    if not outbox.offer(events):
        raise LostPlaceError(
            f"the buffer of {outbox.capacity:,} bytes is full, so events are lost until podledger has taken it"
        )
