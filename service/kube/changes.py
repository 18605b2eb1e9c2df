"""How two described pods differ, container by container."""

from typing import Any

from service.kube.pod import SIDES
from service.kube.resources import difference, from_printed, printed

Described = dict[str, Any]


def container_changes(before: Described | None, after: Described | None) -> list[dict[str, Any]]:
    """Pod-level resources and overhead are listed as if they were containers, so that every change has a cause."""
    old, new = _blocks(before), _blocks(after)
    moved = _moved_steps(old, new)
    changes: list[dict[str, Any]] = []
    for name in new | old:
        was, now = old.get(name), new.get(name)
        if (same := _values(was) == _values(now)) and name not in moved:
            continue
        changes.append(
            {
                "container": name,
                "change": "added" if was is None else "removed" if now is None else "moved" if same else "changed",
                "before": was,
                "after": now,
                "requests": printed(difference(_side(now, "requests"), _side(was, "requests"))),
                "limits": printed(difference(_side(now, "limits"), _side(was, "limits"))),
            }
        )
    return changes


def _blocks(pod: Described | None) -> dict[str, Described]:
    if pod is None:
        return {}
    blocks = [(c["name"], c["role"], c) for c in pod["containers"] if c["role"] != "ephemeral"]
    if pod["pod_level"]:
        blocks.append(("(pod)", "pod-level", pod["pod_level"]))
    if pod["overhead"]:
        blocks.append(("(overhead)", "overhead", {"requests": pod["overhead"], "limits": {}}))
    return {name: {"role": role, **{side: block[side] for side in SIDES}} for name, role, block in blocks}


def _moved_steps(old: dict[str, Described], new: dict[str, Described]) -> set[str]:
    """The order of init containers and sidecars changes the total."""
    steps = [name for name in old if name in new and {old[name]["role"], new[name]["role"]} <= {"init", "sidecar"}]
    return {was for was, now in zip(steps, (name for name in new if name in steps), strict=True) if was != now}


def _side(block: Described | None, side: str) -> Any:
    return from_printed(block[side]) if block else {}


def _values(block: Described | None) -> object:
    return block and (block["role"], *(_side(block, side) for side in SIDES))
