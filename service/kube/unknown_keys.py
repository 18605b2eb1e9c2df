"""Misspelt and misplaced keys that keep resources or containers from being counted.

Typed decoding skips unknown keys, so this reads the plain JSON. A pod that a cluster has stored cannot have any.
"""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Any

from service.errors import WarningMessage, quoted
from service.kube.pod import MAX_CONTAINERS, SIDES
from service.kube.resources import MAX_NAMES, STANDARD

CONTAINER_LISTS = ("initContainers", "containers")
INTENDED_KEYS = {key.lower(): key for key in ("resources", *SIDES, *CONTAINER_LISTS)}
MAX_WARNINGS = 20


def unknown_keys(template: dict[str, Any], prefix: str) -> list[WarningMessage]:
    """For a Pod or a pod template. `prefix` is where it is in its object, such as "spec.template."."""
    return [
        WarningMessage("unknown-key", f"Kubernetes does not know {quoted(key)} in {path}, so it is not counted: {fix}")
        for key, path, fix in islice(_slips(template, prefix), MAX_WARNINGS)
    ]


def _slips(template: dict[str, Any], prefix: str) -> Iterator[tuple[str, str, str]]:
    """Each key, the path of its mapping, and the fix."""
    path, spec = f"{prefix}spec", template.get("spec") or {}
    for key, intended in _intended_keys(template):
        owner = path if intended in CONTAINER_LISTS else "a container"
        yield key, prefix.removesuffix(".") or "the Pod", _fix(key, intended, owner)
    for key, intended in _intended_keys(spec):
        if intended in (*SIDES, *STANDARD):
            yield key, path, _fix(key, intended, "a container")
        elif key != intended:
            yield key, path, f"did you mean {intended}?"
    for group in CONTAINER_LISTS:
        for index, container in enumerate((spec.get(group) or ())[:MAX_CONTAINERS]):
            yield from _container_slips(container, f"{path}.{group}[{index}]", path)


def _container_slips(container: dict[str, Any], path: str, spec_path: str) -> Iterator[tuple[str, str, str]]:
    for key, intended in _intended_keys(container):
        if intended != "resources":
            yield key, path, _fix(key, intended, spec_path if intended in CONTAINER_LISTS else "the container")
        elif key != intended:
            yield key, path, "did you mean resources?"
    # Indented too far, `resources` ends up in the field above it, or in that field's last item.
    for field, value in islice(container.items(), MAX_NAMES):
        inner, at = (value[-1], f"[{len(value) - 1}]") if value and isinstance(value, list) else (value, "")
        if isinstance(inner, dict) and inner.get("resources") and field.isalnum() and not _closest_key(field[:20]):
            yield "resources", f"{path}.{field[:MAX_NAMES]}{at}", "indent it like the container's name"


def _fix(key: str, intended: str, owner: str) -> str:
    parent = "resources.requests" if intended in STANDARD else "resources" if intended in SIDES else None
    place = f"under {parent} of {owner}" if parent else f"in {owner}"
    return f"put it {place}" + ("" if key == intended else f", as {intended}")


def _intended_keys(mapping: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The keys that hold resources or containers, each with its right spelling."""
    for key, value in islice(mapping.items(), MAX_NAMES):
        if value and key in STANDARD:
            yield key, key
        elif value and isinstance(value, dict | list) and (intended := _closest_key(key[:20])):
            yield key, intended
        elif key != "spec" and isinstance(value, dict) and any(isinstance(value.get(side), dict) for side in SIDES):
            yield key, "resources"


@lru_cache(maxsize=1024)
def _closest_key(key: str) -> str | None:
    # The cutoff is just above what resourceClaims and ephemeralContainers score.
    guesses = get_close_matches("".join(filter(str.isalnum, key)).lower(), INTENDED_KEYS, 1, cutoff=0.8)
    return INTENDED_KEYS[guesses[0]] if guesses else None
