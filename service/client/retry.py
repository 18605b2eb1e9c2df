"""The one retry policy: exponential backoff with jitter, which honours Retry-After."""

import math
import random
import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar

import tenacity

T = TypeVar("T")

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 15
MAX_RETRY_AFTER_SECONDS = 60  # for a caller with no deadline, which a proxy's header could otherwise stall for days


class FailedAttempt(NamedTuple):
    number: int  # from 1
    reason: str
    pause: float  # seconds until the next attempt


def backoff(failures: int) -> float:
    """Gives the seconds to wait. They double, with jitter so that many collectors do not come back at once."""
    return min(FIRST_BACKOFF_SECONDS * 2.0 ** min(failures - 1, 10), MAX_BACKOFF_SECONDS) * random.uniform(0.5, 1)


def with_retries(
    call: Callable[[], T],
    *,
    retry_if: Callable[[BaseException], bool],
    attempts: float = math.inf,
    seconds: float = math.inf,
    on_retry: Callable[[FailedAttempt], None] = lambda _: None,
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Repeats `call` until it returns, or raises its last error. `seconds` count from the first failure."""
    deadline = cache(lambda: time.monotonic() + seconds)

    def retry_after(state: tenacity.RetryCallState) -> float:
        asked: float = getattr(_error_of(state), "retry_after", 0)
        return min(asked, MAX_RETRY_AFTER_SECONDS) if seconds == math.inf else asked

    def pause(state: tenacity.RetryCallState) -> float:
        return min(max(backoff(state.attempt_number), retry_after(state)), deadline() - time.monotonic())

    def gives_up(state: tenacity.RetryCallState) -> bool:
        return state.attempt_number >= attempts or deadline() - time.monotonic() <= retry_after(state)

    def announce(state: tenacity.RetryCallState) -> None:
        on_retry(FailedAttempt(state.attempt_number, str(_error_of(state)), state.upcoming_sleep))

    retry = tenacity.retry_if_exception(retry_if)
    return tenacity.Retrying(sleep, stop=gives_up, wait=pause, retry=retry, before_sleep=announce, reraise=True)(call)


def _error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None
