"""A worker has a thread for each client, but works on only a few requests, which bounds its memory and connections.

A request holds no slot while it waits for its client.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import BoundedSemaphore

from flask import g, request

from service.errors import UnavailableError

SLOTS = 4
MAX_WAITING = 100  # fewer than a worker's threads, so that probes still find one
WAIT_SECONDS = 60

_slots = BoundedSemaphore(SLOTS)
_waiting = BoundedSemaphore(MAX_WAITING)


def wait_for(semaphore: BoundedSemaphore, busy_with: str) -> None:
    """Acquires it, or raises UnavailableError if the queue is full or the wait too long."""
    if _waiting.acquire(blocking=False):
        try:
            if semaphore.acquire(timeout=WAIT_SECONDS):
                return
        finally:
            _waiting.release()
    elif semaphore.acquire(blocking=False):  # the queue is full of requests that wait for something else
        return
    raise UnavailableError(f"the service is busy with {busy_with}: send the same request again shortly")


def take() -> None:
    if request.blueprint != "health":
        wait_for(_slots, "other requests")
        g.has_slot = True


def release(_: BaseException | None = None) -> None:
    if g.pop("has_slot", False):
        _slots.release()


def keep() -> ExitStack:
    """Keeps the request's slot beyond its end, until what this gives is closed."""
    slot = ExitStack()
    if g.pop("has_slot", False):
        slot.callback(_slots.release)
    return slot


@contextmanager
def held() -> Iterator[None]:
    """A slot for work outside a request."""
    with _slots:
        yield
