"""The bounded queue between the watches and the sender. A parcel stays in it until the service has it."""

import threading
from collections import deque

from service.collector.parcels import Events, Parcel

BYTES_PER_PARCEL = 200  # Python's own, beside the payload
BYTES_PER_UID = 100
BATCH_BYTES = 4 * 2**20


class Outbox:
    """Lists can wait and events cannot, so each has its own room: else a long list would crowd out the first events."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._queue: deque[tuple[Parcel, int, bool]] = deque()
        self._offered_bytes = self._waited_bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    def offer(self, parcel: Parcel) -> bool:
        """False if there is no room."""
        size = _size(parcel)
        with self._changed:
            if self._offered_bytes and self._offered_bytes + size > self.capacity:
                return False
            self._append(parcel, size, offered=True)
            return True

    def put(self, parcel: Parcel) -> None:
        """Waits for room."""
        size = _size(parcel)
        with self._changed:
            self._changed.wait_for(lambda: not self._waited_bytes or self._waited_bytes + size <= self.capacity // 2)
            self._append(parcel, size, offered=False)

    def oldest(self) -> list[Parcel]:
        """Waits for one request's worth: a snapshot, or a run of events."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue)
            batch: list[Parcel] = []
            size = 0
            for parcel, *_ in self._queue:
                if not isinstance(parcel, Events) or (size := size + parcel.unpacked_size) > BATCH_BYTES:
                    return batch or [parcel]
                batch.append(parcel)
            return batch

    def remove_oldest(self, count: int) -> None:
        with self._changed:
            for _ in range(count):
                _, size, offered = self._queue.popleft()
                self._count(-size, offered)

    def wait_until_empty(self, seconds: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._queue, seconds)

    def close(self) -> None:
        """From now on it ignores what it is given, so that it can run empty."""
        with self._changed:
            self._closed = True

    def _append(self, parcel: Parcel, size: int, offered: bool) -> None:
        if not self._closed:
            self._queue.append((parcel, size, offered))
            self._count(size, offered)

    def _count(self, size: int, offered: bool) -> None:
        if offered:
            self._offered_bytes += size
        else:
            self._waited_bytes += size
        self._changed.notify_all()


def _size(parcel: Parcel) -> int:
    return BYTES_PER_PARCEL + (len(parcel.packed) if isinstance(parcel, Events) else BYTES_PER_UID * len(parcel.uids))
