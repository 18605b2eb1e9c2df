"""Batches that wait to be sent, and the bounded queue that holds them between the watchers and the sender."""

import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import msgspec

OVERHEAD_BYTES = 200  # what Python needs for a batch, beside its payload
BYTES_PER_UID = 100
MAX_REQUEST_BYTES = 4 * 2**20

PolicyNames = Callable[[], dict[str, list[str]]]  # gives the LimitRanges and RuntimeClasses that exist, by body field


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Watch events that were seen at one time, as compressed JSON Lines."""

    time: int
    compressed: bytes
    uncompressed_size: int

    @classmethod
    def of(cls, event_type: str, items: Iterable[dict[str, Any]], time: int) -> Self:
        text = b"\n".join(msgspec.json.encode({"type": event_type, "object": i, "observed_at": time}) for i in items)
        return cls(time, zlib.compress(text, 1), len(text))

    @property
    def size(self) -> int:
        return OVERHEAD_BYTES + len(self.compressed)

    def lines(self) -> list[bytes]:
        return zlib.decompress(self.compressed).splitlines()


@dataclass(frozen=True, slots=True)
class SnapshotBatch:
    """The uids of a list of pods that was read to its end. It is queued behind the list's pages."""

    time: int
    uids: list[str]
    # Called when it is sent, or it would make the service forget a LimitRange that went ahead of it in the queue.
    policy_names: PolicyNames

    @property
    def size(self) -> int:
        return OVERHEAD_BYTES + BYTES_PER_UID * len(self.uids)


AnyBatch = EventBatch | SnapshotBatch


def is_deletion(line: bytes) -> bool:
    """Tells whether a line of an EventBatch is a DELETED event."""
    return bool(msgspec.json.decode(line)["type"] == "DELETED")


class _QueuedBatch(NamedTuple):
    batch: AnyBatch
    is_event: bool


class SendBuffer:
    """Holds each batch until the service has it.

    Watch events and list pages each have their own room, since a long list can wait and events cannot.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._queue: deque[_QueuedBatch] = deque()
        self._event_bytes = self._list_bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    def try_add_event(self, batch: AnyBatch) -> bool:
        """Adds a watch event without waiting. False if there is no room."""
        with self._changed:
            if self._event_bytes and self._event_bytes + batch.size > self.capacity:
                return False
            self._append(batch, is_event=True)
            return True

    def add_list_page(self, batch: AnyBatch) -> None:
        """Waits for room, and adds a page of a list, or another batch that can wait."""
        with self._changed:
            self._changed.wait_for(lambda: not self._list_bytes or self._list_bytes + batch.size <= self.capacity // 2)
            self._append(batch, is_event=False)

    def oldest(self) -> list[AnyBatch]:
        """Waits for one request's worth, a snapshot or a run of events, and leaves it in the buffer."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue)
            batches: list[AnyBatch] = []
            size = 0
            for batch, _ in self._queue:
                if isinstance(batch, SnapshotBatch) or (size := size + batch.uncompressed_size) > MAX_REQUEST_BYTES:
                    return batches or [batch]
                batches.append(batch)
            return batches

    def remove_oldest(self, count: int) -> None:
        with self._changed:
            for _ in range(count):
                batch, is_event = self._queue.popleft()
                self._count(-batch.size, is_event)

    def wait_until_empty(self, seconds: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._queue, seconds)

    def close(self) -> None:
        """Ignores new batches from now on, so that the buffer can drain."""
        with self._changed:
            self._closed = True

    def _append(self, batch: AnyBatch, is_event: bool) -> None:
        if not self._closed:
            self._queue.append(_QueuedBatch(batch, is_event))
            self._count(batch.size, is_event)

    def _count(self, size: int, is_event: bool) -> None:
        if is_event:
            self._event_bytes += size
        else:
            self._list_bytes += size
        self._changed.notify_all()
