"""What a pod needs while it starts, as against afterwards. Kubernetes has no field for it, so annotations say."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from service.errors import FieldError, WarningMessage, quoted
from service.kube.pod import Container
from service.kube.resources import CPU, ResourceList, as_stored, name_problem, read_resources

STARTUP_REQUESTS = "podledger/startup-requests"
CPU_BOOST = "autoscaling.x-k8s.io/startup-cpu-boost"
VPA_BOOST = "vpaCpuStartupBoost/"
ANNOTATION_PREFIXES = (STARTUP_REQUESTS, CPU_BOOST, VPA_BOOST)

_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def while_starting(
    containers: list[Container], annotations: dict[str, str], path: str, errors: list[FieldError]
) -> list[Container] | None:
    """The containers with their declared startup requests, or None if they declare none."""
    if STARTUP_REQUESTS not in annotations:
        return None
    path = f"{path}[{STARTUP_REQUESTS}]"
    lasting = [container.name for container in containers if container.role != "init"]
    needs: dict[str, ResourceList] = {}
    for name, value in _read_json(annotations[STARTUP_REQUESTS], path, errors).items():
        if name not in lasting:
            errors.append(
                FieldError(path, f"{quoted(name)} is not an app container or sidecar: use one of {quoted(lasting)}")
            )
            break
        needs[name] = as_stored(read_resources(value, f"{path}.{name}", errors))
        errors.extend(FieldError(f"{path}.{name}[{n}]", problem) for n in needs[name] if (problem := name_problem(n)))
    return [replace(c, requests=c.requests | needs.get(c.name, {})) for c in containers]


def once_started(
    containers: list[Container], annotations: dict[str, str], path: str, errors: list[FieldError]
) -> list[Container]:
    """The containers without their CPU boost. Both add-ons raise the spec and note the original in an annotation."""
    originals: dict[str, ResourceList] = {}
    for key, text in annotations.items():
        at = f"{path}[{key}]"
        if key == CPU_BOOST:
            boost = _read_json(text, at, errors)
            # Once the boost is reverted, a request above the original is a later resize, which lasts.
            by_container = None if boost.get("state") == "Reverted" else boost.get("initCPURequests")
            originals |= {name: {CPU: cpu} for name, cpu in read_resources(by_container, at, errors).items()}
        elif key.startswith(VPA_BOOST):
            originals[key.removeprefix(VPA_BOOST)] = read_resources(
                _read_json(text, at, errors).get("requests"), at, errors
            )

    def unboosted(container: Container) -> Container:
        original = originals.get(container.name, {}).get(CPU)
        if original is None or CPU not in container.requests:
            return container
        return replace(
            container, requests=container.requests | {CPU: min(original.as_stored(), container.requests[CPU])}
        )

    return [unboosted(container) for container in containers]


def guesses(containers: list[Container], annotations: dict[str, str]) -> Iterator[WarningMessage]:
    """A warning for each container whose boost ends at a size that the pod does not show."""
    for container in containers:
        if f"{VPA_BOOST}{container.name}" in annotations:
            yield WarningMessage(
                "steady-is-a-guess",
                f"the steady cpu of container {quoted(container.name)} is a guess, from its request before the boost: "
                "VPA ends a boost at its recommendation, if it has one",
            )


def _read_json(text: str, path: str, errors: list[FieldError]) -> dict[str, Any]:
    try:
        return _decode_object(text)
    except (msgspec.DecodeError, RecursionError):
        example = ', such as {"app": {"cpu": "1", "memory": "1G"}}' if STARTUP_REQUESTS in path else ""
        errors.append(FieldError(path, f"must be a JSON object{example}"))
        return {}
