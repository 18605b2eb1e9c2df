"""Making the next thing while the caller is busy with this one."""

from collections.abc import Iterator
from queue import Queue
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def read_ahead(things: Iterator[T]) -> Iterator[T]:
    """An error arrives in its turn. The thread is a daemon, since it may be stuck on a pipe when the caller quits."""
    ready: Queue[tuple[T] | BaseException | None] = Queue(1)

    def make() -> None:
        try:
            for thing in things:
                ready.put((thing,))
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    Thread(target=make, daemon=True).start()
    while (made := ready.get()) is not None:
        if isinstance(made, BaseException):
            raise made
        yield made[0]
