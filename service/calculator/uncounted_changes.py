"""How the objects that are not counted differ between the two sides of a diff."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

from service.calculator.body import UncountedObjects
from service.parsing.scaling import is_autoscaler


class FigureChange(Struct):
    path: str
    before: str | None
    after: str | None


class UncountedChange(Struct):
    object: Annotated[str, Meta(description="Its kind, namespace and name.")]
    status: Annotated[
        Literal["added", "removed", "changed", "unknown"],
        Meta(description="`unknown` against a cluster, which stores no such objects."),
    ]
    changes: list[FigureChange]


def uncounted_changes(before: UncountedObjects | None, after: UncountedObjects) -> Iterator[UncountedChange]:
    """Of an object that states replicas and no resources, only a change on both sides tells that it makes more pods."""
    for key in {**after, **(before or {})}:
        sides = [side.get(key) if side else None for side in (before, after)]
        old, new = (each.figures if each else {} for each in sides)
        changes = [
            FigureChange(path, old.get(path), new.get(path)) for path in new | old if old.get(path) != new.get(path)
        ]
        if changes and old and new:
            yield UncountedChange(key[1], "changed", changes)
        elif changes and any(each.paths or (before is None and is_autoscaler(each.document)) for each in sides if each):
            yield UncountedChange(key[1], "unknown" if before is None else "added" if new else "removed", changes)
