"""Removes from decoded objects what is never stored: env values, managedFields and the last applied manifest."""

from typing import Any

REDACTED = "[redacted]"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")


def drop_bookkeeping(metadata: dict[str, Any]) -> None:
    metadata.pop("managedFields", None)
    if isinstance(annotations := metadata.get("annotations"), dict):
        annotations.pop(LAST_APPLIED, None)


def redact_pod_spec(spec: dict[str, Any]) -> None:
    for key in CONTAINER_LISTS:
        for container in spec.get(key) or ():
            _redact_env(container)


def _redact_env(holder: dict[str, Any]) -> None:
    if isinstance(variables := holder.get("env"), list):
        for variable in variables:
            if isinstance(variable, dict) and variable.get("value") is not None:
                variable["value"] = REDACTED


def redact_everywhere(value: Any) -> None:
    """Redacts at any depth, for a manifest whose layout is not known."""
    if isinstance(value, dict):
        _redact_env(value)
        if isinstance(metadata := value.get("metadata"), dict):
            drop_bookkeeping(metadata)
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            redact_everywhere(inner)
