"""Warnings for what Kubernetes accepts and people regret."""

from collections.abc import Iterator

from service.errors import WarningMessage, quoted
from service.kube.breakdown import Breakdown
from service.kube.pod import SIDES, Requirements
from service.kube.quantity import NANO, ZERO
from service.kube.resources import COMPUTE, ResourceList, is_bytes


def advice(pod: Breakdown) -> Iterator[WarningMessage]:
    for container in pod.containers:
        yield from _fractional_bytes(container, f"container {quoted(container.name)}")
    if pod.pod_level:
        yield from _fractional_bytes(pod.pod_level, "the pod")
    yield from _no_requests(pod)
    yield from _no_ceiling(pod)
    yield from _init_dominates(pod)


def _fractional_bytes(block: Requirements, owner: str) -> Iterator[WarningMessage]:
    for side in SIDES:
        for name, quantity in block.side(side).items():
            if is_bytes(name) and quantity.nanos % NANO and f"{side}.{name}" not in block.defaulted:
                number = str(quantity).removesuffix("m")
                fix = f"did you mean {number}Mi or {number}M?" if quantity.value < 1000 else "use a whole number of Mi"
                yield WarningMessage(
                    "memory-in-millibytes", f"{owner} has {side}.{name} of {quantity}, in millibytes: {fix}"
                )


def missing_requests(of_container: ResourceList, of_pod: ResourceList) -> list[str]:
    return [name for name in COMPUTE if name not in of_container and name not in of_pod]


def _no_requests(pod: Breakdown) -> Iterator[WarningMessage]:
    covered = pod.pod_level.requests if pod.pod_level else {}
    for container in pod.containers:
        missing = missing_requests(container.requests, covered)
        if missing and container.role != "init":
            message = f"container {quoted(container.name)} requests no {' or '.join(missing)}, so none is kept for it"
            yield WarningMessage("no-requests", message)


def _no_ceiling(pod: Breakdown) -> Iterator[WarningMessage]:
    for name in pod.unbounded:
        if limit := pod.limits.reserved.get(name):
            free = ", ".join(quoted(c.name) for c in pod.containers if not c.limits.get(name))
            yield WarningMessage(
                "limit-not-a-ceiling", f"the {name} limit of {limit} is no ceiling: there is none on {free}"
            )


def _init_dominates(pod: Breakdown) -> Iterator[WarningMessage]:
    for name, decider in pod.requests.decided_by.items():
        reserved, steady = pod.requests.reserved[name], pod.steady.get(name, ZERO)
        if decider.startswith("init:") and reserved > steady:
            culprit = quoted(decider.removeprefix("init:"))
            message = f"init container {culprit} makes the pod hold {reserved} of {name} for life; it runs on {steady}"
            yield WarningMessage("init-dictates-reservation", message)
