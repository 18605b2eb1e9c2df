"""Sending a request again while the service is away, for a bounded time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from service.client.backoff import pause_after
from service.client.connection import AwayError

T = TypeVar("T")

SECONDS_AT_FIRST = 10  # the address may just be wrong
SECONDS_ONCE_ANSWERED = 120  # enough for a restart or a failover


@dataclass(slots=True)
class Retries:
    seconds: int | None  # per request, from its first failure
    announce: Callable[[str], None]
    _answered: bool = False

    def __call__(self, request: Callable[[], T]) -> T:
        usual = SECONDS_ONCE_ANSWERED if self._answered else SECONDS_AT_FIRST
        seconds = usual if self.seconds is None else self.seconds
        deadline, failures = None, 0
        while True:
            try:
                reply = request()
            except AwayError as error:
                failures, deadline = failures + 1, deadline or time.monotonic() + seconds
                if (left := deadline - time.monotonic()) <= error.retry_after:
                    raise
                if failures == 1:
                    self.announce(f"{error}; trying again for up to {seconds} s")
                time.sleep(min(left, max(pause_after(failures), error.retry_after)))
            else:
                self._answered = True
                return reply
