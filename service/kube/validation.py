"""The API server's validation of containers and their resources (`pkg/apis/core/validation`)."""

from collections.abc import Iterator

from service.errors import FieldError, quoted
from service.kube.names import DNS_LABEL_RULE, is_dns_label
from service.kube.phases import aggregate
from service.kube.pod import SIDES, Container, Pod, Requirements
from service.kube.quantity import NANO, Quantity, read_quantity
from service.kube.resources import (
    COMPUTE,
    HUGEPAGES,
    ResourceList,
    allows_overcommit,
    is_extended,
    is_hugepages,
    name_problem,
)
from service.kube.versions import Rules

MAX_RESTART_RULES = 20


def pod_errors(pod: Pod, rules: Rules) -> Iterator[FieldError]:
    if not pod.spec.containers:
        yield FieldError(f"{pod.path}.containers", "a pod needs at least one container")
    yield from _name_errors([*pod.containers, *pod.ephemeral])
    for container in pod.containers:
        yield from _block_errors(container)
        yield from _lifecycle_errors(container, rules)
    for container in pod.ephemeral:
        if any((container.spec.resources or {}).get(key) for key in (*SIDES, "claims")):
            yield FieldError(f"{container.path}.resources", "an ephemeral container may not set resources: remove them")
    yield from _list_errors(pod.overhead, f"{pod.path}.overhead")
    yield from _lone_hugepages(set(pod.overhead), f"{pod.path}.overhead")
    if pod.pod_level:
        yield from _block_errors(pod.pod_level)
        yield from _pod_level_errors(pod, pod.pod_level, rules)


def _name_errors(containers: list[Container]) -> Iterator[FieldError]:
    seen = set()
    for container in containers:
        if not is_dns_label(container.name):
            yield FieldError(f"{container.path}.name", f"{quoted(container.name)} must be {DNS_LABEL_RULE}")
        elif container.name in seen:
            yield FieldError(f"{container.path}.name", f"another container is called {container.name}: rename one")
        seen.add(container.name)


def _block_errors(block: Requirements) -> Iterator[FieldError]:
    path = f"{block.path}.resources"
    # A request copied from its limit has the limit's errors, and the user wrote only the limit.
    written = {n: q for n, q in block.requests.items() if block.defaulted.get(f"requests.{n}") != "limit"}
    yield from _list_errors(block.limits, f"{path}.limits")
    yield from _list_errors(written, f"{path}.requests")
    for name, request in written.items():
        limit = block.limits.get(name)
        if not allows_overcommit(name) and limit != request:
            problem = f"{name} cannot be overcommitted: set its limit to the request, {request}"
            yield FieldError(f"{path}.{'limits' if limit is None else 'requests'}[{name}]", problem)
        elif limit is not None and request > limit:
            problem = f"the request of {request}{_origin(block, 'requests', name)} is above the limit of {limit}"
            fix = "lower the request or raise the limit"
            yield FieldError(f"{path}.requests[{name}]", f"{problem}{_origin(block, 'limits', name)}: {fix}")
    yield from _lone_hugepages({*block.requests, *block.limits}, path)


def _origin(block: Requirements, side: str, name: str) -> str:
    source = block.defaulted.get(f"{side}.{name}")
    return f" (from {source})" if source else ""


def _list_errors(resources: ResourceList, path: str) -> Iterator[FieldError]:
    for name, quantity in resources.items():
        if problem := name_problem(name) or _amount_problem(name, quantity):
            yield FieldError(f"{path}[{name}]", problem)


def _amount_problem(name: str, quantity: Quantity) -> str | None:
    if is_extended(name) and quantity.nanos % NANO:
        return f"{quantity} must be a whole number"
    if is_hugepages(name):
        try:
            page = read_quantity(name.removeprefix(HUGEPAGES))
        except ValueError as error:
            return f"the page size {error}"
        if page.nanos <= 0 or page.milli_value % 1000:
            return "the page size must be a positive whole number of bytes, such as 2Mi"
        if quantity.value % page.value:
            return f"{quantity} must be a multiple of the page size, {page}"
    return None


def _lone_hugepages(names: set[str], path: str) -> Iterator[FieldError]:
    if any(map(is_hugepages, names)) and names.isdisjoint(COMPUTE):
        yield FieldError(path, "hugepages need cpu or memory in the same block")


def _lifecycle_errors(container: Container, rules: Rules) -> Iterator[FieldError]:
    spec, path = container.spec, container.path
    if container.role == "init":
        hooks = {
            "startupProbe": spec.startup_probe,
            "livenessProbe": spec.liveness_probe,
            "readinessProbe": spec.readiness_probe,
            "lifecycle": spec.lifecycle,
        }
        for key, hook in hooks.items():
            if hook is not None:
                yield FieldError(f"{path}.{key}", "a plain init container may not have it; a sidecar may")
    if rules.container_restart_policies == "sidecars-only":
        if spec.restart_policy is not None and container.role != "sidecar":
            yield FieldError(
                f"{path}.restartPolicy", f"Kubernetes {rules} allows only Always, and only on init containers"
            )
    elif rules.container_restart_policies == "all":
        if spec.restart_policy not in (None, "Always", "OnFailure", "Never"):
            yield FieldError(
                f"{path}.restartPolicy", f"{quoted(spec.restart_policy)} must be Always, OnFailure or Never"
            )
        if spec.restart_policy_rules and spec.restart_policy is None:
            yield FieldError(f"{path}.restartPolicy", "must be set when restartPolicyRules is")
        if len(spec.restart_policy_rules or ()) > MAX_RESTART_RULES:
            yield FieldError(f"{path}.restartPolicyRules", f"may hold up to {MAX_RESTART_RULES} rules")


def _pod_level_errors(pod: Pod, block: Requirements, rules: Rules) -> Iterator[FieldError]:
    path = f"{block.path}.resources"
    if pod.spec.os and pod.spec.os.name == "windows":
        yield FieldError(path, "Windows pods may not set pod-level resources")
    if (pod.spec.resources or {}).get("claims") is not None:
        yield FieldError(f"{path}.claims", "claims belong on containers")
    for side in SIDES:
        for name in block.side(side):
            if not rules.is_pod_level_resource(name):
                yield FieldError(f"{path}.{side}[{name}]", f"Kubernetes {rules} takes {name} only on containers")
        for name, needed in aggregate(pod.containers, side).items():
            if (side == "requests" or is_hugepages(name)) and (given := block.side(side).get(name, needed)) < needed:
                problem = f"{given}{_origin(block, side, name)} is below the {needed} that the containers add up to"
                yield FieldError(f"{path}.{side}[{name}]", problem)
    for container in pod.containers:
        for name, limit in container.limits.items():
            if container.role == "app" and limit > block.limits.get(name, limit):
                problem = (
                    f"{limit}{_origin(container, 'limits', name)} is above the pod's limit of {block.limits[name]}"
                )
                yield FieldError(f"{container.path}.resources.limits[{name}]", problem)
