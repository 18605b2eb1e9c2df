"""A pod's size as reports count it, and the sum of sizes over time."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import msgspec

from service.kube.breakdown import Breakdown
from service.kube.quantity import ZERO
from service.kube.resources import in_order, scheduled_amount

# Sums of sizes are kept in 64 bits. This leaves room for thousands of the largest pods at once.
MAX_AMOUNT = 2**50

PODS = "pods"


class Amounts(NamedTuple):
    """Of one resource, in millicores for cpu and in whole units for the rest."""

    request: int = 0
    limit: int = 0
    sidecar: int = 0
    phased: int = 0
    releasable: int = 0


NOTHING = Amounts()

Size = str
"""Canonical JSON of {resource: Amounts}, so that the database can group by it."""


def sizes_of(pod: Breakdown) -> tuple[Size, Size]:
    """The pod's size until startup ends, and after."""
    lists = (pod.requests.reserved, pod.limits.reserved, pod.sidecar_requests, pod.startup, pod.steady)
    starting, steady = {}, {}
    for name in in_order(name for resources in lists for name in resources):
        request, limit, sidecar, high, low = (scheduled_amount(name, each.get(name, ZERO)) for each in lists)
        if request or limit or high:
            starting[name] = Amounts(request, limit, sidecar, high, 0)
            steady[name] = Amounts(request, limit, sidecar, low, high - low)
    return msgspec.json.encode(starting).decode(), msgspec.json.encode(steady).decode()


@lru_cache(maxsize=50_000)
def amounts_of(size: Size) -> dict[str, Amounts]:
    return msgspec.json.decode(size, type=dict[str, Amounts])


def peak_measure(resource: str, side: str) -> str:
    """The name under which peaks of a resource's `request` or `limit` are stored."""
    return f"{side[0]}:{resource}"


@lru_cache(maxsize=50_000)
def levels_of(size: Size) -> dict[str, int]:
    """What one pod of this size adds to each measure that has a peak."""
    levels = {PODS: 1}
    for name, amounts in amounts_of(size).items():
        sides = {peak_measure(name, "request"): amounts.request, peak_measure(name, "limit"): amounts.limit}
        levels |= {measure: amount for measure, amount in sides.items() if amount}
    return levels


class PodSeconds:
    """Pod-seconds per size. Resource-seconds are multiplied out only when asked for, in exact integers."""

    __slots__ = ("by_size",)

    def __init__(self) -> None:
        self.by_size: dict[Size, int] = defaultdict(int)

    def include(self, other: "PodSeconds") -> None:
        for size, seconds in other.by_size.items():
            self.by_size[size] += seconds

    @property
    def total(self) -> int:
        return sum(self.by_size.values())

    def of(self, resource: str, measure: str) -> int:
        index = Amounts._fields.index(measure)
        return sum(amounts_of(size).get(resource, NOTHING)[index] * seconds for size, seconds in self.by_size.items())

    def totals(self) -> dict[str, list[int]]:
        """Amounts times seconds, per resource, in the order of `Amounts`."""
        totals: dict[str, list[int]] = {}
        for size, seconds in self.by_size.items():
            for name, amounts in amounts_of(size).items():
                if (sums := totals.get(name)) is None:
                    totals[name] = [amount * seconds for amount in amounts]
                else:
                    totals[name] = [so_far + amount * seconds for so_far, amount in zip(sums, amounts, strict=True)]
        return totals
