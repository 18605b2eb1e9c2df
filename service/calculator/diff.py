"""What a change to manifests will cost, per workload and per container."""

from collections import defaultdict
from typing import Any

from service.kube.changes import Described, container_changes
from service.kube.owners import Workload
from service.kube.pod import SIDES
from service.kube.quantity import ZERO
from service.kube.resources import ResourceList, add, difference, from_printed, printed, times

FIGURES = {"requests": ("requests", "desired"), "limits": ("limits", "desired"), "peak_requests": ("requests", "peak")}

Workloads = dict[Workload, list[Described]]


def by_workload(calculation: dict[str, Any]) -> Workloads:
    workloads: Workloads = defaultdict(list)
    for item in calculation["items"]:
        if item["counted"]:
            workloads[Workload(item["namespace"], **item["workload"])].append(item)
    return dict(workloads)


def diff(before: Workloads, calculation: dict[str, Any], max_increase: ResourceList | None = None) -> dict[str, Any]:
    after = by_workload(calculation)
    old, new = (_sums([item for items in side.values() for item in items]) for side in (before, after))
    increase = difference(new["requests"], old["requests"])
    return {
        "items": [_compare(workload, before.get(workload), after.get(workload)) for workload in after | before],
        "totals": {"before": _printed(old), "after": _printed(new), "change": _change(old, new)},
        "exceeded": {
            name: {"increase": str(increase[name]), "allowed": str(allowed)}
            for name, allowed in (max_increase or {}).items()
            if increase.get(name, ZERO) > allowed
        },
        "quotas": calculation["quotas"],
    }


def _compare(workload: Workload, before: list[Described] | None, after: list[Described] | None) -> dict[str, Any]:
    was, now = _summary(before), _summary(after)
    containers = container_changes(before[-1] if before else None, after[-1] if after else None)
    change = _change(_sums(before or []), _sums(after or []))
    if was is None or now is None:
        status = "added" if was is None else "removed"
    else:
        status = "changed" if containers or any(change.values()) or was["replicas"] != now["replicas"] else "unchanged"
    return {
        **workload._asdict(),
        "status": status,
        "before": was,
        "after": now,
        "change": change,
        "containers": containers,
        "warnings": after[-1]["warnings"] if after else [],
    }


def _summary(items: list[Described] | None) -> dict[str, Any] | None:
    if not items:
        return None
    return {
        "replicas": {count: sum(item["replicas"][count] for item in items) for count in ("desired", "peak")},
        **{side: items[-1][side] for side in SIDES},
        "totals": _printed(_sums(items)),
    }


def _sums(items: list[Described]) -> dict[str, ResourceList]:
    return {
        figure: add(*(times(from_printed(item[side]), item["replicas"][count]) for item in items))
        for figure, (side, count) in FIGURES.items()
    }


def _change(old: dict[str, ResourceList], new: dict[str, ResourceList]) -> dict[str, dict[str, str]]:
    return {figure: printed(difference(new[figure], old[figure])) for figure in FIGURES}


def _printed(sums: dict[str, ResourceList]) -> dict[str, dict[str, str]]:
    return {figure: printed(resources) for figure, resources in sums.items()}
