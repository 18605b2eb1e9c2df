"""Advice as a strategic merge patch of the workload."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from service.calculator.explanation import Explanation
from service.errors import WarningMessage, quoted
from service.json_codec import to_json
from service.kube.startup import STARTUP_REQUESTS
from service.rightsizing.containers import ContainerAdvice

# Any other kind has a template that cannot be changed, none at all, or no strategic merge.
TEMPLATE_PATHS = {
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "DeploymentConfig"),
        ("spec", "template"),
    ),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
USUALLY_INJECTED = (
    *("istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init", "linkerd-network-validator"),
    *("vault-agent", "vault-agent-init", "daprd", "consul-dataplane", "kuma-sidecar", "otc-container"),
)


def injected_names(containers: Sequence[ContainerAdvice], manifest: Explanation | None) -> set[str]:
    """Finds the containers that a webhook adds. In a patch, each would be a new container with no image."""
    names = {each.name for each in containers}
    if manifest:
        return names - {each.name for each in manifest.containers}
    apps = {each.name for each in containers if each.role == "app"}
    own = apps if apps.issubset(USUALLY_INJECTED) else set()  # an Istio gateway has only its proxy
    return names.intersection(USUALLY_INJECTED) - own


def injected_warnings(containers: Sequence[ContainerAdvice], injected: set[str]) -> Iterator[WarningMessage]:
    for each in containers:
        if each.recommended and each.name in injected:
            message = f"container {quoted(each.name)} seems to be injected, so no patch has it: size it in its injector"
            yield WarningMessage("injected", message)


def startup_requests(containers: Sequence[ContainerAdvice]) -> str | None:
    """Gives the value of the annotation that declares what they need to start."""
    needs = {each.name: each.startup for each in containers if each.startup}
    return to_json(needs).decode() if needs else None


def patch_of(kind: str, containers: Sequence[ContainerAdvice]) -> dict[str, Any] | None:
    if kind not in TEMPLATE_PATHS:
        return None
    spec: dict[str, list[dict[str, Any]]] = {}
    for each in containers:
        if each.recommended:
            resources = {"requests": each.recommended} | ({"limits": each.raised_limits} if each.raised_limits else {})
            field = "containers" if each.role == "app" else "initContainers"
            spec[f"$setElementOrder/{field}"] = []  # or the patch's order would replace the template's
            spec.setdefault(field, []).append({"name": each.name, "resources": resources})
    template: dict[str, Any] = {"spec": spec}
    if annotation := startup_requests(containers):
        template = {"metadata": {"annotations": {STARTUP_REQUESTS: annotation}}} | template
    return reduce(lambda inner, key: {key: inner}, reversed(TEMPLATE_PATHS[kind]), template) if spec else None
