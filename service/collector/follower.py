"""The loop that keeps up with one kind: list, watch, resume, and list again when the place is lost."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NoReturn

from service.client.backoff import pause_after
from service.collector.api_server import GONE, ApiServer, ClusterError, Event
from service.collector.kinds import Kind
from service.collector.outbox import Outbox
from service.collector.parcels import Parcel

CLOCK_DRIFT_SECONDS = 0.1

log = logging.getLogger(__name__)

Put = Callable[[Parcel], None]


class LostPlaceError(Exception):
    """Watching on would miss something."""


class Follower(ABC):
    def __init__(self, api: ApiServer, kind: Kind, namespace: str | None, page_size: int) -> None:
        self.api, self.kind, self.path, self.page_size = api, kind, kind.path(namespace), page_size

    @abstractmethod
    def list_all(self, put: Put) -> str:
        """Gives the resourceVersion to watch from."""

    @abstractmethod
    def see(self, event: Event, seen_at: int, outbox: Outbox) -> None: ...

    @abstractmethod
    def caught_up(self, version: str, until: int, outbox: Outbox) -> None:
        """A watch ran its full time, so nothing before `until` is still to come."""

    def follow(self, outbox: Outbox, watch_seconds: int) -> NoReturn:
        version: str | None = None
        failures = 0
        while True:
            try:
                if version is None or failures:  # an API server that went away may be back as another version
                    self.api.read_version()
                version = version or self.list_all(outbox.put)
                opened_at, opened = time.time(), time.monotonic()
                for event in self.api.watch(self.path, version, watch_seconds):
                    version, failures = event.object["metadata"]["resourceVersion"], 0
                    if event.type != "BOOKMARK":
                        self.see(event, int(time.time()), outbox)
                if time.monotonic() - opened < watch_seconds - CLOCK_DRIFT_SECONDS:
                    raise ClusterError("the watch was closed early")
                self.caught_up(version, int(min(time.time(), opened_at + watch_seconds)), outbox)
                failures = 0
            except LostPlaceError as error:
                log.warning("listing again", extra={"fields": {"kind": self.kind.name, "reason": str(error)}})
                version = None
                outbox.wait_until_empty()
            except ClusterError as error:
                failures += 1
                pause = pause_after(failures)
                fields = {"kind": self.kind.name, "reason": str(error), "retry_in": round(pause, 1)}
                if error.status == GONE:
                    version = None
                    log.warning("listing again", extra={"fields": fields | {"status": GONE}})
                else:
                    log.warning("cannot read the cluster, and will try again", extra={"fields": fields})
                time.sleep(pause)
