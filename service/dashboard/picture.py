"""A breakdown as bars: one for each phase, stacked by container, against a line at what the pod reserves."""

from typing import Any, NamedTuple

from service.dashboard.units import amount, readable, unit_of
from service.kube.resources import add, from_printed

COLOURS = 8
Item = dict[str, Any]


class Segment(NamedTuple):
    label: str
    text: str
    style: str
    left: float  # in percent
    width: float


class Bar(NamedTuple):
    label: str
    text: str
    decides: bool
    segments: list[Segment]


class Picture(NamedTuple):
    title: str
    reserved: str
    reason: str
    line: float
    bars: list[Bar]


def styles(item: Item) -> dict[str, str]:
    return {container["name"]: f"c{index % COLOURS}" for index, container in enumerate(item["containers"])}


def pictures(item: Item) -> list[Picture]:
    return [_picture(item, name) for name, total in item["requests"].items() if amount(name, total)]


def _picture(item: Item, resource: str) -> Picture:
    def size(resources: dict[str, str]) -> float:
        return amount(resource, resources.get(resource, "0"))

    colours, decider = styles(item), item["decided_by"]["requests"][resource]
    stacks: list[tuple[str, str, dict[str, str], list[tuple[str, str, float]]]] = []
    for key, label, phase, members in _phases(item):
        parts = [(c["name"], colours[c["name"]], size(c["requests"])) for c in members]
        if key == "startup":
            parts.append(("only while starting", "extra", size(phase) - sum(part[2] for part in parts)))
        stacks.append((key, label, phase, parts))
    if decider == "pod-level":
        own = item["pod_level"]["requests"]
        stacks.append((decider, "pod-level", own, [("pod-level", "extra", size(own))]))

    overhead, reserved = size(item["overhead"]), size(item["requests"])
    widest = max(reserved, *(sum(part[2] for part in parts) + overhead for *_, parts in stacks))
    bars = []
    for key, label, phase, parts in stacks:
        segments, left = [], 0.0
        for name, style, value in (*parts, ("overhead", "overhead", overhead)):
            if value > 0:
                segments.append(
                    Segment(name, f"{value:.4g} {unit_of(resource).level}", style, left, 100 * value / widest)
                )
                left += segments[-1].width
        total = add(*(from_printed({resource: each.get(resource, "0")}) for each in (phase, item["overhead"])))
        bars.append(Bar(label, readable(resource, str(total[resource])), key == decider, segments))
    reasons = {"running": "what runs together", "pod-level": "the pod-level request"}
    reason = reasons.get(decider) or f"init container {decider.removeprefix('init:')}, even after it has finished"
    shown = readable(resource, item["requests"][resource])
    return Picture(
        unit_of(resource).title, shown, reason + (", plus overhead" if overhead else ""), 100 * reserved / widest, bars
    )


def _phases(item: Item) -> list[tuple[str, str, dict[str, str], list[Item]]]:
    """Each with its key in `decided_by`, its label, its requests and the containers that run in it."""
    by_name = {container["name"]: container for container in item["containers"]}
    sidecars: list[Item] = []
    phases = []
    for phase in item["phases"]:
        if phase["phase"] != "init":
            apps = [container for container in item["containers"] if container["role"] == "app"]
            phases.append((phase["phase"], phase["phase"], phase["requests"], [*sidecars, *apps]))
            continue
        step = by_name[phase["container"]]
        phases.append(
            (
                f"init:{step['name']}",
                f"{step['name']} {'runs' if step['role'] == 'init' else 'starts'}",
                phase["requests"],
                [*sidecars, step],
            )
        )
        if step["role"] == "sidecar":
            sidecars.append(step)
    return phases
