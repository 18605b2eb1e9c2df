"""A pod's size as reports count it."""

from functools import lru_cache
from typing import NamedTuple

from service.kube.breakdown import Breakdown
from service.kube.quantity import ZERO
from service.kube.resources import COMPUTE, in_order, scheduled_amount

# Far more than any node has, so an amount above it is a typing error.
MAX_AMOUNT = 2**50

PODS = "pods"


class Amounts(NamedTuple):
    """Of one resource, in millicores for cpu and in whole units for the rest."""

    request: int = 0
    limit: int = 0
    sidecar: int = 0
    phased: int = 0
    releasable: int = 0
    bounded: int = 0  # 1 if the limit is a ceiling: no container goes without one


NOTHING = Amounts()
ONE_POD = Amounts(request=1, phased=1)

Size = dict[str, Amounts]
"""By resource. PODS is among them, so that pod-hours are summed like any other hours."""


@lru_cache(maxsize=1024)  # so that many rows share one string
def measure(resource: str, amount: str) -> str:
    """Names one field of one resource's Amounts, such as cpu.request."""
    return f"{resource}.{amount}"


@lru_cache(maxsize=1024)
def measures_of(resource: str) -> tuple[str, ...]:
    """Names each field of one resource's Amounts."""
    return tuple(measure(resource, amount) for amount in Amounts._fields)


POD_COUNT = measure(PODS, "request")


def sizes_of(pod: Breakdown) -> tuple[Size, Size]:
    """The pod's size until startup ends, and after."""
    lists = (pod.requests.reserved, pod.limits.reserved, pod.sidecar_requests, pod.startup, pod.steady)
    starting, steady = {}, {}
    for name in in_order(name for resources in lists for name in resources):
        request, limit, sidecar, high, low = (scheduled_amount(name, each.get(name, ZERO)) for each in lists)
        if request or limit or high:
            bounded = int(
                name not in pod.unbounded if name in COMPUTE else all(c.limits.get(name) for c in pod.containers)
            )
            starting[name] = Amounts(request, limit, sidecar, high, 0, bounded)
            steady[name] = Amounts(request, limit, sidecar, low, high - low, bounded)
    return starting | {PODS: ONE_POD}, steady | {PODS: ONE_POD}
