"""The strings that `resourceFieldRef` gives a container (the Downward API)."""

from collections.abc import Iterator
from typing import NamedTuple

from service.errors import FieldError, WarningMessage, quoted
from service.kube.objects import ResourceFieldRef
from service.kube.pod import SIDES, Container, Pod
from service.kube.quantity import BINARY_SUFFIXES, ONE, ZERO, Quantity, read_quantity
from service.kube.resources import COMPUTE, CPU, STANDARD, ResourceList, is_hugepages, scheduled_amount
from service.kube.versions import Rules

CPU_DIVISORS = ("1", "1m")
BYTE_DIVISORS = tuple(f"1{suffix}" for suffix in (*BINARY_SUFFIXES, *"kMGTPE"))


class Reference(NamedTuple):
    path: str
    key: str  # the variable's name, or the file's path in its volume
    reader: str | None  # a file is listed under the container that it describes
    selector: ResourceFieldRef


def downward_values(
    pod: Pod, rules: Rules, allocatable: ResourceList, errors: list[FieldError]
) -> dict[str, dict[str, str | None]]:
    """Per container, each variable or file and its text. None stands for the node's allocatable, when not known."""
    containers = {container.name: container for container in (*pod.containers, *pod.ephemeral)}
    values: dict[str, dict[str, str | None]] = {}
    for path, key, reader, selector in _references(pod):
        side, _, name = (selector.resource or "").partition(".")
        if side not in SIDES or not (name in STANDARD or is_hugepages(name)):
            problem = "must be requests. or limits. and then cpu, memory, ephemeral-storage or hugepages-SIZE"
            errors.append(FieldError(f"{path}.resource", f"{quoted(selector.resource)} {problem}"))
        elif reader is None:
            errors.append(FieldError(f"{path}.containerName", "is required in a volume"))
        elif divisor := _divisor(selector, name, f"{path}.divisor", errors):
            if (container := containers.get(selector.container_name or reader)) is None:
                message = f"{path} names no container of this pod, so the kubelet will fail to start it"
                pod.warnings.append(WarningMessage("downward-unknown-container", message))
                continue
            amount: Quantity | None = container.requests.get(name, ZERO)
            if side == "limits" and (amount := _visible_limit(pod, container, name, rules, allocatable)) is None:
                message = f"{quoted(key)} will be the node's allocatable {name}, as there is no limit: give allocatable"
                pod.warnings.append(WarningMessage("downward-needs-allocatable", message))
            values.setdefault(reader, {})[key] = (
                None if amount is None else str(-(-scheduled_amount(name, amount) // scheduled_amount(name, divisor)))
            )
    return values


def _references(pod: Pod) -> Iterator[Reference]:
    for container in (*pod.containers, *pod.ephemeral):
        for index, variable in enumerate(container.spec.env or ()):
            if selector := variable.value_from and variable.value_from.resource_field_ref:
                path = f"{container.path}.env[{index}].valueFrom.resourceFieldRef"
                yield Reference(path, variable.name or "", container.name, selector)
    for index, volume in enumerate(pod.spec.volumes or ()):
        sources = {"": volume.downward_api}
        for position, source in enumerate((volume.projected and volume.projected.sources) or ()):
            sources[f".projected.sources[{position}]"] = source.downward_api
        for place, files in sources.items():
            for number, file in enumerate((files and files.items) or ()):
                if selector := file.resource_field_ref:
                    path = f"{pod.path}.volumes[{index}]{place}.downwardAPI.items[{number}].resourceFieldRef"
                    yield Reference(path, file.path or "", selector.container_name or None, selector)


def _divisor(selector: ResourceFieldRef, name: str, path: str, errors: list[FieldError]) -> Quantity | None:
    allowed = CPU_DIVISORS if name == CPU else BYTE_DIVISORS
    try:
        divisor = read_quantity(selector.divisor) or ONE
    except ValueError as error:
        errors.append(FieldError(path, str(error)))
        return None
    if str(divisor) not in allowed:
        errors.append(FieldError(path, f"{divisor} is not a divisor for {name}: use one of {', '.join(allowed)}"))
        return None
    return divisor


def _visible_limit(
    pod: Pod, container: Container, name: str, rules: Rules, allocatable: ResourceList
) -> Quantity | None:
    if container.limits.get(name) or is_hugepages(name):
        return container.limits.get(name, ZERO)
    if pod.pod_level and rules.pod_level_in_downward_api and name in COMPUTE and pod.pod_level.limits.get(name):
        return pod.pod_level.limits[name]
    return allocatable.get(name)
