"""Which rollup rows add up to a stretch of time.

A hold is two deltas: +pods at its start and -pods at its end. Deltas are summed per day and per block, so any interval
is a few ranges of blocks, days and single deltas. An interval may overshoot to the nearer boundary and subtract the
excess, which halves the rows read.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from service.history.holds import BLOCK, DAY, FOREVER

DELTAS = 1
SPANS = (DELTAS, DAY, BLOCK)


class Piece(NamedTuple):
    span: int
    start: int
    end: int
    sign: int


def cover(start: int, end: int, spans: Sequence[int] = SPANS) -> Iterator[Piece]:
    span, *coarser = spans
    if start == end:
        return
    if not coarser or end - start <= coarser[0] // 2:
        yield Piece(span, start, end, 1)
        return
    snapped_start, snapped_end = (_nearest(edge, coarser[0]) for edge in (start, end))
    for low, high in ((start, snapped_start), (snapped_end, end)):
        if low != high:
            yield Piece(span, min(low, high), max(low, high), 1 if low < high else -1)
    yield from cover(snapped_start, snapped_end, coarser)


def cover_after(start: int, quiet: bool, spans: Sequence[int] = SPANS) -> Iterator[Piece]:
    """From `start` up to FOREVER. When it is `quiet` from there on, going only forward reads next to nothing."""
    for span, coarser in zip(spans, (*spans[1:], FOREVER), strict=True):
        if coarser == FOREVER:
            boundary = FOREVER
        else:
            boundary = -(-start // coarser) * coarser if quiet else _nearest(start, coarser)
        if boundary != start:
            yield Piece(span, min(start, boundary), max(start, boundary), 1 if start < boundary else -1)
        start = boundary


def _nearest(time: int, span: int) -> int:
    return (time + span // 2) // span * span


def pod_seconds(edges: Sequence[int], sums: Mapping[int, Sequence[int]]) -> list[int]:
    """Per bucket, from each bucket's sum of deltas and sum of delta x (bucket's end - time).

    Buckets numbered past the last edge hold all later deltas. All deltas add up to zero, so the level is found
    backwards from the end, and a report never reads what came before its window.
    """
    count = len(edges) - 1
    level = -sum(net for bucket, (net, _) in sums.items() if bucket >= count)
    seconds = [0] * count
    for bucket in reversed(range(count)):
        net, area = sums.get(bucket, (0, 0))
        level -= net
        seconds[bucket] = level * (edges[bucket + 1] - edges[bucket]) + area
    return seconds
