"""Follows Nodes, LimitRanges or RuntimeClasses, and sends only what changed."""

import threading
import time
from collections.abc import Iterable

from service.collector.api_server import ApiServer, Event, Object
from service.collector.follower import Follower, Put
from service.collector.kinds import Kind, trim
from service.collector.outbox import Outbox
from service.collector.parcels import Events


class SurroundingsFollower(Follower):
    def __init__(self, api: ApiServer, kind: Kind, namespace: str | None, page_size: int) -> None:
        super().__init__(api, kind, namespace, page_size)
        self.known: dict[str, Object] = {}
        self.listed = threading.Event()

    def list_all(self, put: Put) -> str:
        now, missing = int(time.time()), set(self.known)
        for page in self.api.pages(self.path, self.page_size):
            items = {_key(item): trim(self.kind, item) for item in page.items or ()}
            missing -= items.keys()
            self.known.update(items)
            if items:
                put(Events.of("ADDED", items.values(), now))
        for key in missing:
            put(Events.of("DELETED", [self.known.pop(key)], now))
        self.listed.set()
        return page.metadata.version

    def see(self, event: Event, seen_at: int, outbox: Outbox) -> None:
        key, item = _key(event.object), trim(self.kind, event.object)
        if event.type == "DELETED":
            self.known.pop(key, None)
        elif self.known.get(key) == item:  # a node's status changes all the time, and its size hardly ever
            return
        else:
            self.known[key] = item
        parcel = Events.of(event.type, [item], seen_at)
        if not outbox.offer(parcel):
            outbox.put(parcel)

    def caught_up(self, version: str, until: int, outbox: Outbox) -> None:
        """Only pods vouch for the time."""


def policy_names(followers: Iterable[SurroundingsFollower]) -> dict[str, list[str]]:
    """For a snapshot. A kind that could not be listed is left out, so the service keeps what it has of it."""
    return {f.kind.snapshot_field: list(f.known) for f in followers if f.kind.snapshot_field and f.listed.is_set()}


def _key(item: Object) -> str:
    return f"{item['metadata'].get('namespace', '')}/{item['metadata']['name']}".lstrip("/")
