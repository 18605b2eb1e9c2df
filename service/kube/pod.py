"""A pod as the rules see it: containers with roles and exact quantities."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, Protocol

from msgspec import Struct

from service.errors import FieldError, InvalidError, WarningMessage, quoted
from service.kube.objects import ContainerSpec, PodSpec
from service.kube.resources import MAX_NAMES, STANDARD, ResourceList, read_resources
from service.kube.versions import Rules

Role = Literal["init", "sidecar", "app", "ephemeral"]
Side = Literal["requests", "limits"]
SIDES: tuple[Side, Side] = ("requests", "limits")

MAX_CONTAINERS = 500


class Resources(Struct):
    """Canonical quantities by resource name."""

    requests: ResourceList
    limits: ResourceList


class HasResources(Protocol):
    requests: ResourceList
    limits: ResourceList


def side_of(block: HasResources, side: Side) -> ResourceList:
    return block.requests if side == "requests" else block.limits


@dataclass(slots=True, kw_only=True)
class Requirements:
    """A `resources` block: a container's, or the pod's own."""

    path: str
    requests: ResourceList
    limits: ResourceList
    defaulted: dict[str, str] = field(default_factory=dict)

    def side(self, side: Side) -> ResourceList:
        return side_of(self, side)

    def default(self, side: Side, values: ResourceList, source: str) -> None:
        """Fill in what is absent, and record where it came from. An explicit zero stays."""
        target = self.side(side)
        for name, quantity in values.items():
            if name not in target:
                target[name] = quantity
                self.defaulted[f"{side}.{name}"] = source


@dataclass(slots=True, kw_only=True)
class Container(Requirements):
    name: str
    role: Role
    spec: ContainerSpec

    @classmethod
    def of(cls, name: str, role: Role, requests: ResourceList, limits: ResourceList) -> "Container":
        """One of which nothing more is known."""
        return cls(path=name, name=name, role=role, spec=ContainerSpec(), requests=requests, limits=limits)


@dataclass(slots=True)
class Pod:
    path: str
    spec: PodSpec
    containers: list[Container]  # init containers and sidecars in their order, then app containers
    ephemeral: list[Container]
    pod_level: Requirements | None
    overhead: ResourceList
    warnings: list[WarningMessage]
    overhead_source: str | None = None

    def blocks(self) -> list[Requirements]:
        return [*self.containers, *([self.pod_level] if self.pod_level else [])]


def read_pod(spec: PodSpec, path: str, rules: Rules, errors: list[FieldError]) -> Pod:
    """Fields that the version does not have are dropped, as its API server would drop them."""
    count = sum(len(group or ()) for group in (spec.init_containers, spec.containers, spec.ephemeral_containers))
    if count > MAX_CONTAINERS:
        raise InvalidError(f"has {count} containers, and the limit is {MAX_CONTAINERS}", f"{path}.containers")
    warnings: list[WarningMessage] = []

    def read_block(block: dict[str, Any] | None, at: str) -> dict[str, Any]:
        block = block or {}
        warnings.extend(_unknown_key(key, at) for key in list(block)[:MAX_NAMES] if key not in (*SIDES, "claims"))
        return {side: read_resources(block.get(side), f"{at}.resources.{side}", errors) for side in SIDES}

    def read_containers(specs: list[ContainerSpec] | None, key: str, role: Role) -> list[Container]:
        containers = []
        for index, container in enumerate(specs or ()):
            at = f"{path}.{key}[{index}]"
            restartable = role == "init" and container.restart_policy == "Always"
            if restartable and not rules.sidecars:
                message = f"Kubernetes {rules} has no sidecars, so {quoted(container.name)} is a plain init container"
                warnings.append(WarningMessage("field-ignored", message))
            containers.append(
                Container(
                    path=at,
                    name=container.name or "",
                    role="sidecar" if restartable and rules.sidecars else role,
                    spec=container,
                    **read_block(container.resources, at),
                )
            )
        return containers

    containers = read_containers(spec.init_containers, "initContainers", "init")
    containers += read_containers(spec.containers, "containers", "app")
    ephemeral = read_containers(spec.ephemeral_containers, "ephemeralContainers", "ephemeral")
    pod_level = None
    if spec.resources is not None and rules.pod_level:
        pod_level = Requirements(path=path, **read_block(spec.resources, path))
    elif spec.resources:
        warnings.append(WarningMessage("field-ignored", f"Kubernetes {rules} has no pod-level {path}.resources"))
    overhead = read_resources(spec.overhead, f"{path}.overhead", errors)
    pod = Pod(path, spec, containers, ephemeral, pod_level, overhead, warnings)
    if len({name for block in pod.blocks() for name in (*block.requests, *block.limits)}) > MAX_NAMES:
        raise InvalidError(f"its containers name more than {MAX_NAMES} resources, which is the limit", path)
    return pod


def _unknown_key(key: str, path: str) -> WarningMessage:
    if key in STANDARD:
        fix = "put it under requests or limits"
    elif guesses := get_close_matches(key[:20].lower(), SIDES, 1):
        fix = f"did you mean {guesses[0]}?"
    else:
        fix = "only requests, limits and claims go there"
    return WarningMessage("unknown-resources-key", f"Kubernetes ignores {quoted(key)} in {path}.resources: {fix}")
