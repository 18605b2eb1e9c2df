"""The resource tables of `kubectl describe node`."""

from collections.abc import Sequence

from msgspec import Struct

from service.kube.pod import Resources
from service.kube.quantity import ZERO, Quantity
from service.kube.resources import STANDARD, ResourceList, add, in_order, is_hugepages, scheduled_amount

NOT_FOR_CONTAINERS = ("pods",)


class Percentages(Struct):
    """Of the node's allocatable, truncated. Null if the Node was never sent."""

    requests: dict[str, int | None]
    limits: dict[str, int | None]


class Allocation(Resources):
    percent: Percentages


def percent(name: str, quantity: Quantity, allocatable: ResourceList) -> int | None:
    """None when the node's size is not known."""
    if not allocatable:
        return None
    available = scheduled_amount(name, allocatable.get(name, ZERO))
    # kubectl divides in float64 and truncates, so 290m of 1 cpu is 28%. Agreeing with it is the point.
    return int(float(scheduled_amount(name, quantity)) / float(available) * 100) if available else 0


def allocation(names: Sequence[str], held: Resources, allocatable: ResourceList) -> Allocation:
    """Requests and limits with their percentages. As in kubectl, absent is 0, and devices have no percentage."""
    requests, limits = (
        {name: side.get(name, ZERO) for name in in_order(names)} for side in (held.requests, held.limits)
    )

    def percentages(side: ResourceList) -> dict[str, int | None]:
        measured = (name for name in side if name in STANDARD or is_hugepages(name))
        return {name: percent(name, side[name], allocatable) for name in measured}

    return Allocation(requests, limits, Percentages(percentages(requests), percentages(limits)))


def total_allocation(pods: Sequence[Resources], allocatable: ResourceList) -> Allocation:
    total = Resources(add(*(pod.requests for pod in pods)), add(*(pod.limits for pod in pods)))
    names = [
        name for name in (*STANDARD, *allocatable, *total.requests, *total.limits) if name not in NOT_FOR_CONTAINERS
    ]
    return allocation(names, total, allocatable)
