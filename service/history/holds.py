"""A hold is one size reserved over a half-open interval. Every report is an integral or a maximum of holds."""

from collections.abc import Sequence
from typing import NamedTuple

HOUR = 3600
DAY = 24 * HOUR
BLOCK = 32 * DAY
FOREVER = 100_000 * BLOCK  # where an open hold ends: past the year 9999, and at the start of a block


class Hold(NamedTuple):
    item_id: int
    series_id: int  # the workload, the labels and the size
    start: int
    end: int
    pods: int = 1
    node_id: int | None = None
    resumes: bool = False  # follows another hold of the same pod


class Declaration(NamedTuple):
    time: int
    item_id: int | None  # None for a retirement
    series_id: int | None
    replicas: int


def declared_holds(declarations: Sequence[Declaration], first_observed_at: int | None) -> list[Hold]:
    """Each declaration holds until the next, and none counts once the workload has real pods."""
    cutoff = FOREVER if first_observed_at is None else first_observed_at
    ends = [min(time, cutoff) for time in (*(later.time for later in declarations[1:]), FOREVER)]
    return [
        Hold(item_id, series_id, time, end, replicas)
        for (time, item_id, series_id, replicas), end in zip(declarations, ends, strict=False)
        if item_id and series_id and replicas and time < end
    ]
