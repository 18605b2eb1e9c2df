"""Why a body or a change should not be deployed."""

from collections.abc import Iterator

from service.calculator.calculation import Calculation
from service.calculator.diff import MAYBE_INJECTED, Diff, WorkloadChange
from service.kube.quantity import ZERO
from service.kube.resources import ResourceList, add, times
from service.parsing.kustomizations import NOT_RENDERED
from service.parsing.manifests import NODES_UNKNOWN


def failures(
    result: Calculation | Diff, max_increase: ResourceList | None = None, *, pass_uncounted: bool = False
) -> Iterator[str]:
    yield from (f"ResourceQuota {each.namespace}/{each.name} does not hold" for each in result.quotas if not each.holds)
    if (max_increase or result.quotas) and any(each.code == NOT_RENDERED for each in result.warnings):
        yield "a kustomization was not rendered, so the totals cannot be checked: use -k, or send its output"
    if isinstance(result, Diff) and max_increase:
        yield from (f"{name} requests rise by more than {excess.allowed}" for name, excess in result.exceeded.items())
        for doubt in () if pass_uncounted else _outside_the_totals(result, max_increase):
            yield f"{doubt}: check it, and then give --pass-uncounted, or pass_uncounted=true"


def _outside_the_totals(diff: Diff, max_increase: ResourceList) -> Iterator[str]:
    for each in diff.uncounted:
        change = "may have changed" if each.status == "unknown" else f"was {each.status}"
        yield f"{each.object} {change}, and its pods are not counted"
    injected = (
        times(change.requests, -item.after.replicas.desired)
        for item in diff.items
        for change in item.containers
        if item.after and change.change == "removed" and any(each.code == MAYBE_INJECTED for each in item.warnings)
    )
    with_injected = add(diff.totals.change.requests, *injected)
    for name, allowed in max_increase.items():
        if name not in diff.exceeded and with_injected.get(name, ZERO) > allowed:
            yield f"{name} requests rise by more than {allowed} if the containers that only the real pods have stay"
    for item in diff.items:
        yield from _of_unknown_counts(item, max_increase)


def _of_unknown_counts(item: WorkloadChange, max_increase: ResourceList) -> Iterator[str]:
    label, change = f"{item.kind} {item.namespace}/{item.name}", item.change
    for name, allowed in max_increase.items():
        grows = any(each.requests.get(name, ZERO) > ZERO for each in item.containers)
        if grows and name not in change.requests and change.max_requests.get(name, ZERO) > allowed:
            yield f"{label} asks for more {name} in pods that it lacks at rest: at its most, more than is allowed"
        if grows and item.before and any(each.code == NODES_UNKNOWN for each in item.warnings):
            yield f"{label} asks for more {name} on every node, and --nodes was not given"
