"""What a change to manifests will cost, per workload and per container."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from service.calculator.calculation import Calculation, Totals, totals_of
from service.calculator.explanation import Explanation
from service.calculator.quotas import QuotaCheck
from service.calculator.shapes import ContainerChange, container_changes, shape_of
from service.errors import WarningMessage
from service.kube.owners import Workload
from service.kube.pod import Resources
from service.kube.quantity import ZERO, Quantity
from service.kube.replicas import Replicas
from service.kube.resources import ResourceList, difference

PodsByWorkload = Mapping[Workload, Sequence[Explanation]]
ChangeKind = Literal["added", "removed", "changed", "unchanged"]


class WorkloadSize(Resources):
    """One pod's requests and limits, and the workload's totals."""

    replicas: Replicas
    totals: Totals


class WorkloadChange(Struct):
    namespace: str
    kind: str
    name: str
    status: ChangeKind
    before: WorkloadSize | None
    after: WorkloadSize | None
    change: Totals
    containers: list[ContainerChange]
    warnings: list[WarningMessage]


class DiffTotals(Struct):
    before: Totals
    after: Totals
    change: Totals


class Excess(Struct):
    increase: Quantity
    allowed: Quantity


class Diff(Struct):
    items: list[WorkloadChange]
    totals: DiffTotals
    exceeded: dict[str, Excess]
    quotas: list[QuotaCheck]


def by_workload(calculation: Calculation) -> PodsByWorkload:
    workloads: dict[Workload, list[Explanation]] = defaultdict(list)
    for item in calculation.items:
        if item.counted:
            workloads[Workload(item.namespace, item.workload.kind, item.workload.name)].append(item)
    return dict(workloads)


def diff(before: PodsByWorkload, calculation: Calculation, max_increase: ResourceList | None = None) -> Diff:
    after = by_workload(calculation)
    old, new = (_totals([pod for pods in side.values() for pod in pods]) for side in (before, after))
    change = _change(old, new)
    return Diff(
        items=[_compare(key, before.get(key, ()), after.get(key, ())) for key in {**after, **before}],
        totals=DiffTotals(old, new, change),
        exceeded={
            name: Excess(change.requests[name], allowed)
            for name, allowed in (max_increase or {}).items()
            if change.requests.get(name, ZERO) > allowed
        },
        quotas=calculation.quotas,
    )


def _compare(workload: Workload, before: Sequence[Explanation], after: Sequence[Explanation]) -> WorkloadChange:
    was, now = _size(before), _size(after)
    containers = container_changes(shape_of(before[-1]) if before else None, shape_of(after[-1]) if after else None)
    change = _change(_totals(before), _totals(after))
    status: ChangeKind
    if was is None or now is None:
        status = "added" if was is None else "removed"
    else:
        status = (
            "changed" if containers or change != Totals({}, {}, {}) or was.replicas != now.replicas else "unchanged"
        )
    return WorkloadChange(*workload, status, was, now, change, containers, after[-1].warnings if after else [])


def _size(pods: Sequence[Explanation]) -> WorkloadSize | None:
    if not pods:
        return None
    replicas = Replicas(sum(pod.replicas.desired for pod in pods), sum(pod.replicas.peak for pod in pods))
    return WorkloadSize(pods[-1].requests, pods[-1].limits, replicas, _totals(pods))


def _totals(pods: Sequence[Explanation]) -> Totals:
    totals = totals_of(pods)
    return Totals(totals.requests, totals.limits, totals.peak_requests)


def _change(old: Totals, new: Totals) -> Totals:
    return Totals(
        difference(new.requests, old.requests),
        difference(new.limits, old.limits),
        difference(new.peak_requests, old.peak_requests),
    )
