"""Hours and costs per group and bucket, where pods have different rates.

Rates multiply the rows, so Postgres gives each size once with its deltas, and sizes are multiplied in here.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import mul

import msgspec

from service.history.buckets import PerBucket, integrals
from service.history.sizes import NOTHING, measures_of
from service.reports.rates import Rates

Size = dict[str, Sequence[int]]
Delta = tuple[int, int, int, int]  # a bucket, a rate, and its `net` and `seconds`

_decode = msgspec.json.Decoder(list[tuple[Size, list[Delta]]]).decode


def rated_amount_seconds(text: str, edges: Sequence[int], rates: Rates) -> PerBucket:
    """Reads the JSON of a group's sizes, each with its deltas."""
    by_place: dict[tuple[int, int], list[tuple[Size, int, int]]] = defaultdict(list)
    for size, deltas in _decode(text):
        for bucket, rate, net, seconds in deltas:
            by_place[bucket, rate].append((size, net, -seconds))
    # A bucket's sums stand at the edge that ends it.
    net_sums: PerBucket = defaultdict(lambda: [0] * len(edges))
    weighted_sums: PerBucket = defaultdict(lambda: [0] * len(edges))
    for (bucket, rate), entries in by_place.items():
        sizes, nets, weights = zip(*entries, strict=True)
        for resource in set(chain.from_iterable(sizes)):
            columns = list(zip(*(size.get(resource, NOTHING) for size in sizes), strict=True))
            for sums, counts in ((weighted_sums, weights), (net_sums, nets)):
                if any(counts):
                    products = [sum(map(mul, column, counts)) if any(column) else 0 for column in columns]
                    of_requests = ((name, factor * products[0]) for name, factor in rates.factors(rate, resource))
                    for name, value in chain(zip(measures_of(resource), products, strict=True), of_requests):
                        sums[name][bucket + 1] += value
    offsets = [edge - edges[0] for edge in edges]
    figures = {
        name: integrals(offsets, [*accumulate(net_sums[name])], [*accumulate(weighted_sums[name])])
        for name in [*weighted_sums.keys() | net_sums.keys()]
    }
    return {name: buckets for name, buckets in figures.items() if any(buckets)}
