"""The resource tables of `kubectl describe node`."""

from collections.abc import Iterable
from typing import Any

from service.kube.quantity import ZERO, Quantity
from service.kube.resources import STANDARD, ResourceList, add, in_order, is_hugepages, scheduled_amount

NOT_FOR_CONTAINERS = ("pods",)


def percent(name: str, quantity: Quantity, allocatable: ResourceList) -> int | None:
    """None when the node's size is not known."""
    if not allocatable:
        return None
    available = scheduled_amount(name, allocatable.get(name, ZERO))
    # kubectl divides in float64 and truncates, so 290m of 1 cpu is 28%. Agreeing with it is the point.
    return int(float(scheduled_amount(name, quantity)) / float(available) * 100) if available else 0


def shares(
    names: Iterable[str], requests: ResourceList, limits: ResourceList, allocatable: ResourceList
) -> dict[str, dict[str, Any]]:
    """Requests and limits with their percentages. As in kubectl, absent is 0, and devices have no percentage."""
    names = in_order(names)
    measured = [name for name in names if name in STANDARD or is_hugepages(name)]
    sides = {"requests": requests, "limits": limits}
    return {
        **{side: {name: str(held.get(name, ZERO)) for name in names} for side, held in sides.items()},
        "percent": {
            side: {name: percent(name, held.get(name, ZERO), allocatable) for name in measured}
            for side, held in sides.items()
        },
    }


def allocated(pods: list[tuple[ResourceList, ResourceList]], allocatable: ResourceList) -> dict[str, dict[str, Any]]:
    requests, limits = add(*(pod[0] for pod in pods)), add(*(pod[1] for pod in pods))
    names = [name for name in (*STANDARD, *allocatable, *requests, *limits) if name not in NOT_FOR_CONTAINERS]
    return shares(names, requests, limits, allocatable)
