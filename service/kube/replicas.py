"""How many pods a controller runs at rest, and at the height of a rollout."""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from service.errors import FieldError, WarningMessage, quoted

MAX_REPLICAS = 1_000_000
RUN_TO_COMPLETION = ("Job", "CronJob")


class Replicas(Struct, frozen=True):
    desired: int
    peak: Annotated[int, Meta(description="At the height of a rollout, without terminating pods.")]


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path in decoded JSON, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def replicas_of(
    kind: str, manifest: dict[str, Any], nodes: int | None, errors: list[FieldError], warnings: list[WarningMessage]
) -> Replicas:
    def count(path: str) -> int | None:
        value = dig(manifest, path)
        if value is None or (type(value) is int and 0 <= value <= MAX_REPLICAS):
            return value
        errors.append(
            FieldError(path, f"{quoted(value)} must be a whole number from 0 to {MAX_REPLICAS}, without quotes")
        )
        return None

    def surging(desired: int, path: str, default: str) -> Replicas:
        value = default if dig(manifest, path) is None else dig(manifest, path)
        if not isinstance(value, str):
            surge = count(path) or 0
        elif re.fullmatch(r"[0-9]{1,4}%", value):
            surge = -(-desired * int(value[:-1]) // 100)
        else:
            errors.append(FieldError(path, f"{quoted(value)} must be a whole number, or a percentage such as 25%"))
            surge = 0
        if kind == "DaemonSet" or not desired:
            surge = min(surge, desired)  # at most one new pod beside each old one
        return Replicas(desired, desired + surge)

    if kind in RUN_TO_COMPLETION:
        job = "spec" if kind == "Job" else "spec.jobTemplate.spec"
        at_once = _first(count(f"{job}.parallelism"), 1)
        if (completions := count(f"{job}.completions")) is not None:
            at_once = max(0, min(at_once, completions - (count("status.succeeded") or 0)))
        if dig(manifest, "spec.suspend") is True or dig(manifest, f"{job}.suspend") is True:
            at_once = 0
        return Replicas(at_once, at_once)
    if kind == "DaemonSet":
        # `kubectl create --dry-run` and some charts write a status of zeros that no controller has seen.
        reported = count("status.desiredNumberScheduled")
        if not reported and not dig(manifest, "status.observedGeneration"):
            reported = None
        if reported is None and nodes is None:
            warnings.append(WarningMessage("daemonset-nodes-unknown", "a DaemonSet is counted on 1 node: give nodes"))
        desired = _first(reported, _first(nodes, 1))
        if dig(manifest, "spec.updateStrategy.type") == "OnDelete":
            return Replicas(desired, desired)
        return surging(desired, "spec.updateStrategy.rollingUpdate.maxSurge", "0%")

    desired = 0 if kind == "PodTemplate" else _first(count("spec.replicas"), 1)
    if kind == "Deployment" and dig(manifest, "spec.strategy.type") != "Recreate":
        return surging(desired, "spec.strategy.rollingUpdate.maxSurge", "25%")
    if kind == "Rollout" and dig(manifest, "spec.strategy.blueGreen") is not None:
        return Replicas(desired, 2 * desired)
    if kind == "Rollout":
        return surging(desired, "spec.strategy.canary.maxSurge", "25%")
    return Replicas(desired, desired)


def _first(value: int | None, otherwise: int) -> int:
    return otherwise if value is None else value
