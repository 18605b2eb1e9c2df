"""What containers hold during an in-place resize (KEP-1287), when spec and status disagree."""

from dataclasses import dataclass, replace
from typing import Literal

from service.errors import FieldError
from service.kube.objects import Condition, ContainerStatus, PodStatus
from service.kube.pod import Container
from service.kube.resources import ResourceList, as_stored, largest, read_resources
from service.kube.versions import Rules

RESIZE_PENDING = "PodResizePending"

View = Literal["desired", "actuated", "allocated"]
Views = dict[View, list[Container]]


@dataclass(frozen=True, slots=True)
class Reported:
    """The status of a container, or of the pod. None is a list that the kubelet has not reported."""

    allocated: ResourceList | None = None
    requests: ResourceList | None = None
    limits: ResourceList | None = None
    actuated: bool = False


def essentials(status: PodStatus) -> PodStatus:
    """Only what a breakdown depends on, so that pods which differ in their times share one."""

    def trimmed(statuses: list[ContainerStatus] | None) -> list[ContainerStatus]:
        return [ContainerStatus(s.name, None, None, s.resources, s.allocated_resources) for s in statuses or ()]

    return PodStatus(
        qos_class=status.qos_class,
        resize=status.resize,
        conditions=[Condition(c.type, None, c.reason) for c in status.conditions or () if c.type == RESIZE_PENDING],
        container_statuses=trimmed(status.container_statuses),
        init_container_statuses=trimmed(status.init_container_statuses),
        resources=status.resources,
        allocated_resources=status.allocated_resources,
        node_allocatable_resource_claim_statuses=status.node_allocatable_resource_claim_statuses,
    )


def is_infeasible(status: PodStatus, rules: Rules) -> bool:
    if not rules.resize_conditions:
        return status.resize == "Infeasible"
    return next((c.reason for c in status.conditions or () if c.type == RESIZE_PENDING), None) == "Infeasible"


def views(containers: list[Container], status: PodStatus, rules: Rules, errors: list[FieldError]) -> Views:
    """The ways to see the containers. The pod reserves the largest of their totals.

    Before 1.37 there is only `desired`, in which each container has the largest of its own numbers.
    """
    reports = _read_statuses(status, errors)
    infeasible = is_infeasible(status, rules)
    if rules.resize != "per-sum":
        merged = [_own_largest(c, reports[c.name], infeasible, rules) if c.name in reports else c for c in containers]
        return {"desired": merged}
    actuated, allocated = [], []
    for container in containers:
        report = reports.get(container.name, Reported())
        desired = replace(container, requests={}, limits={}) if infeasible else container
        booked = desired.requests if report.allocated is None else report.allocated
        allocated.append(replace(container, requests=booked, limits={}))
        requests = booked if report.requests is None else report.requests
        limits = desired.limits if report.limits is None else report.limits
        actuated.append(replace(container, requests=requests, limits=limits))
    reported: Views = {"actuated": actuated, "allocated": allocated}
    return reported if infeasible else {"desired": containers, **reported}


def read_report(status: ContainerStatus | PodStatus, path: str, errors: list[FieldError]) -> Reported:
    def read(value: object, key: str) -> ResourceList | None:
        return None if value is None else as_stored(read_resources(value, f"{path}.{key}", errors))

    resources = status.resources or {}
    return Reported(
        allocated=read(status.allocated_resources, "allocatedResources"),
        requests=read(resources.get("requests"), "resources.requests"),
        limits=read(resources.get("limits"), "resources.limits"),
        actuated=status.resources is not None,
    )


def _own_largest(container: Container, report: Reported, infeasible: bool, rules: Rules) -> Container:
    requests, limits = ({}, {}) if infeasible else (container.requests, container.limits)
    if rules.resize == "allocated" and container.role == "app":
        return replace(container, requests=largest(requests, report.allocated or {}))
    if rules.resize == "actuated" and container.role == "app" and report.actuated:
        requests = largest(requests, report.requests or {})
    elif rules.resize == "per-container" and container.role != "init" and report.actuated:
        requests = largest(requests, report.requests or {}, report.allocated or {})
    else:
        return container
    return replace(container, requests=requests, limits=largest(limits, report.limits or {}))


def _read_statuses(status: PodStatus, errors: list[FieldError]) -> dict[str | None, Reported]:
    groups = {"containerStatuses": status.container_statuses, "initContainerStatuses": status.init_container_statuses}
    return {
        one.name: read_report(one, f"status.{key}[{index}]", errors)
        for key, statuses in groups.items()
        for index, one in enumerate(statuses or ())
    }
