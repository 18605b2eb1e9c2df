"""Histograms of measured usage. They add up, so the percentile of any window comes from those of its hours."""

import math
from collections import Counter
from collections.abc import Collection
from fractions import Fraction
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field

from service.history.sizes import MAX_AMOUNT

GROWTH = 1.08  # from one bucket to the next, so a percentile is within 4% of a sample
_BUCKETS_PER_E = 1 / math.log(GROWTH)
MAX_BUCKET = round(math.log(MAX_AMOUNT) * _BUCKETS_PER_E)


class PackedHistogram(NamedTuple):
    peak: int
    first_bucket: int
    counts: list[int]  # from that bucket on


class Histogram(Struct, gc=False, forbid_unknown_fields=True):
    """Of millicores, each over about a minute, or of bytes."""

    peak: Annotated[int, Meta(ge=0, le=MAX_AMOUNT)] = 0
    counts: dict[Annotated[int, Meta(ge=0, le=MAX_BUCKET)], Annotated[int, Meta(gt=0, le=10**6)]] = field(
        default_factory=dict
    )  # bucket N has the samples nearest to GROWTH to the power of N

    @classmethod
    def of(cls, samples: Collection[float]) -> "Histogram":
        log = math.log
        buckets = [round(log(each) * _BUCKETS_PER_E) if each > 1 else 0 for each in samples]
        return cls(math.ceil(max((0, *samples))), dict(Counter(buckets)))

    @property
    def samples(self) -> int:
        return sum(self.counts.values())

    def add(self, other: "Histogram") -> None:
        self.peak, counts = max(self.peak, other.peak), self.counts
        for bucket, count in other.counts.items():
            counts[bucket] = counts.get(bucket, 0) + count

    def add_packed(self, packed: PackedHistogram) -> None:
        self.peak, counts = max(self.peak, packed.peak), self.counts
        for bucket, count in enumerate(packed.counts, packed.first_bucket):
            if count:
                counts[bucket] = counts.get(bucket, 0) + count

    def packed(self) -> PackedHistogram:
        buckets = range(min(self.counts, default=0), max(self.counts, default=-1) + 1)
        return PackedHistogram(self.peak, buckets.start, [self.counts.get(bucket, 0) for bucket in buckets])

    def percentile(self, percent: Fraction | int) -> int:
        """Gives the amount that this share of the samples did not pass. The 100th is the exact peak."""
        if percent < 100:
            left = math.ceil(Fraction(percent) * self.samples / 100)
            for bucket in sorted(self.counts):
                if (left := left - self.counts[bucket]) <= 0:
                    return min(round(GROWTH**bucket), self.peak)
        return self.peak


def summed(*histograms: Histogram) -> Histogram:
    total = Histogram()
    for each in histograms:
        total.add(each)
    return total
