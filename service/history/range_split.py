"""Which rollup rows add up to a stretch of time.

A hold is two deltas: +pods at its start and -pods at its end. Deltas are summed per day and per block, so any interval
is a few ranges of blocks, days and single deltas. An interval may overshoot to the nearer boundary and subtract the
excess, which halves the rows read.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from service.history.holds import BLOCK, DAY, FOREVER

DELTAS = 1
SPANS = (DELTAS, DAY, BLOCK)


class SignedRange(NamedTuple):
    span: int
    start: int
    end: int
    sign: int


def split_range(start: int, end: int, spans: Sequence[int] = SPANS) -> Iterator[SignedRange]:
    span, *coarser = spans
    if start == end:
        return
    if not coarser or end - start <= coarser[0] // 2:
        yield SignedRange(span, start, end, 1)
        return
    snapped_start, snapped_end = (_nearest(edge, coarser[0]) for edge in (start, end))
    for low, high in ((start, snapped_start), (snapped_end, end)):
        if low != high:
            yield SignedRange(span, min(low, high), max(low, high), 1 if low < high else -1)
    yield from split_range(snapped_start, snapped_end, coarser)


def split_range_after(start: int, quiet: bool, spans: Sequence[int] = SPANS) -> Iterator[SignedRange]:
    """Splits the time from `start` on. When it is `quiet` from there, going only forward reads next to nothing."""
    for span, coarser in zip(spans, (*spans[1:], FOREVER), strict=True):
        if coarser == FOREVER:
            boundary = FOREVER
        else:
            boundary = -(-start // coarser) * coarser if quiet else _nearest(start, coarser)
        if boundary != start:
            yield SignedRange(span, min(start, boundary), max(start, boundary), 1 if start < boundary else -1)
        start = boundary


def _nearest(time: int, span: int) -> int:
    return (time + span // 2) // span * span


class WeightedRange(NamedTuple):
    """A range of deltas. Each adds to a bucket's net by `net_factor`, and to its area by `constant + slope x time`."""

    bucket: int
    span: int
    start: int
    end: int
    net_factor: int
    constant: int
    slope: int


def weighted_ranges(edges: Sequence[int], quiet: bool, spans: Sequence[int] = SPANS) -> list[WeightedRange]:
    """The ranges that `pod_seconds` needs. Two more buckets follow the last: later deltas, and open holds' ends."""
    count = len(edges) - 1
    return [
        *(
            WeightedRange(bucket, span, low, high, sign, sign * end, -sign)
            for bucket, (start, end) in enumerate(pairwise(edges))
            for span, low, high, sign in split_range(start, end, spans)
        ),
        *(WeightedRange(count, *piece, 0, 0) for piece in split_range_after(edges[-1], quiet, spans)),
        WeightedRange(count + 1, spans[-1], FOREVER, FOREVER + BLOCK, 1, 0, 0),
    ]


def single_bucket_ranges(start: int, end: int, quiet: bool, spans: Sequence[int] = SPANS) -> list[WeightedRange]:
    """The ranges for one bucket, weighted so that the area is its pod-seconds and the net is its open pods.

    The two sides of an edge then share their ranges, and the database returns one row where it would return three.
    """
    folded: dict[tuple[int, int, int], tuple[int, int]] = {}
    for _, span, low, high, net_factor, constant, slope in weighted_ranges((start, end), quiet, spans):
        so_far = folded.get((span, low, high), (0, 0))
        folded[span, low, high] = so_far[0] + constant - net_factor * (end - start), so_far[1] + slope
    return [WeightedRange(0, *place, -(place[1] == FOREVER), *weights) for place, weights in folded.items()]


def pod_seconds(edges: Sequence[int], sums: Mapping[int, Sequence[int]]) -> list[int]:
    """Pod-seconds per bucket, from each bucket's sum of deltas and sum of delta x (bucket's end - time).

    All deltas add up to zero, so the level is found backwards from the end, and a report never reads what came before
    its window.
    """
    count = len(edges) - 1
    level = -sum(net for bucket, (net, _) in sums.items() if bucket >= count)
    seconds = [0] * count
    for bucket in reversed(range(count)):
        net, area = sums.get(bucket, (0, 0))
        level -= net
        seconds[bucket] = level * (edges[bucket + 1] - edges[bucket]) + area
    return seconds
