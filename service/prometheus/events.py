"""Turns the states of objects into watch events: one for each change, and one when an object's series stop."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from service.history.usage import LOOKBACK_SECONDS
from service.json_codec import to_json
from service.prometheus.scrapes import Scrapes

HEARTBEAT_SECONDS = 30

Object = Mapping[str, Any]


class History(NamedTuple):
    """One object in one interval."""

    key: str
    states: Sequence[tuple[float, Object]]  # in order of time. The last is that of its last sample
    pod: str | None = None  # its namespace and name, if it is one
    has_finished: bool = False  # so that its status tells its end, and nothing more is to be sent
    deleted_at: int | None = None  # if it ended before its series did, and its status does not tell when
    is_overdue: bool = False  # so that it must be seen to outlive its deletionTimestamp
    outlasts_series: bool = False  # as labels do


class _Sent(NamedTuple):
    text: bytes
    last_sample: float
    pod: str | None
    needs_end: bool


def _event(type_: str, time: float, text: bytes) -> bytes:
    return b'{"type":"%s","observed_at":"%d","object":%s}' % (type_.encode(), math.ceil(time), text)


class EventMaker:
    """Takes intervals that follow each other, and remembers the objects that were there at the end of the last."""

    def __init__(self) -> None:
        self._sent: dict[str, _Sent] = {}
        self._last_scrape: float | None = None
        self.pods_ended_by_sample: list[str] = []  # in the last interval

    def events(self, histories: Iterable[History], scrapes: Scrapes, *, send_all: bool) -> Iterator[bytes]:
        """`send_all` also sends the objects that have not changed."""
        # The service ends an object where the run of scrapes in which it last saw it ends, so it must see it in each.
        times = [self._last_scrape or scrapes.times[0], *scrapes.times]
        send_all = send_all or any(later - earlier > LOOKBACK_SECONDS for earlier, later in pairwise(times))
        self._last_scrape, self.pods_ended_by_sample = times[-1], []
        for history in histories:
            yield from self._changes(history, send_all=send_all)
        for key, sent in list(self._sent.items()):
            if scrapes.has_missed(sent.last_sample, times[-1]):
                del self._sent[key]
                if sent.needs_end:
                    self.pods_ended_by_sample += filter(None, [sent.pod])
                    yield _event("DELETED", scrapes.end_after(sent.last_sample), sent.text)
        yield from _heartbeats(scrapes.times)

    def _changes(self, history: History, *, send_all: bool) -> Iterator[bytes]:
        sent, last_sample = self._sent.get(history.key), history.states[-1][0]
        has_ended = history.has_finished or history.deleted_at is not None
        if sent and has_ended and not sent.needs_end:
            self._sent[history.key] = sent._replace(last_sample=last_sample)
            return
        text = sent.text if sent else b""
        for time, state in history.states:
            before, text = text, to_json(state)
            if history.deleted_at is not None and time == last_sample:
                self.pods_ended_by_sample += filter(None, [history.pod])
                yield _event("DELETED", history.deleted_at, text)
            elif text != before or (time == last_sample and (send_all or history.is_overdue)):
                yield _event("MODIFIED", time, text)
        self._sent[history.key] = _Sent(
            text, last_sample, history.pod, needs_end=not (has_ended or history.outlasts_series)
        )


def _heartbeats(times: Sequence[float]) -> Iterator[bytes]:
    sent = -math.inf
    for time, following in pairwise([*times, math.inf]):
        if following - sent > HEARTBEAT_SECONDS * 2:
            sent = time
            yield _event("BOOKMARK", time, b'{"kind":"Pod","apiVersion":"v1"}')
