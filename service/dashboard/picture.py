"""A breakdown as bars: one for each phase, stacked by container, against a line at what the pod reserves."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from service.calculator.explanation import ContainerResources, Explanation
from service.dashboard.tables import Column, Format, Table
from service.dashboard.units import display_unit, readable
from service.kube.pod import SIDES, Side, side_of
from service.kube.quantity import ZERO, Quantity
from service.kube.resources import COMPUTE, in_order

COLOURS = 8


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


class _StackPart(NamedTuple):
    label: str
    style: str
    quantity: Quantity


class _Stack(NamedTuple):
    """What one bar shows, without overhead."""

    key: str  # as in `decided_by`
    label: str
    total: Quantity
    parts: list[_StackPart]


def styles(pod: Explanation) -> dict[str, str]:
    return {container.name: f"c{index % COLOURS}" for index, container in enumerate(pod.containers)}


def container_table(pod: Explanation) -> Table[ContainerResources]:
    """Prints the sizes that the bars are made of."""

    def column(resource: str, side: Side) -> Column[ContainerResources]:
        size = Format(partial(readable, resource))
        return Column(f"{display_unit(resource).title} {side[:-1]}", lambda c: side_of(c, side).get(resource), size)

    containers = [each for each in pod.containers if each.role != "ephemeral"]
    resources = in_order([*COMPUTE, *(name for each in containers for name in (*each.requests, *each.limits))])
    name: Column[ContainerResources] = Column("container", lambda each: each.name, note=lambda each: each.role)
    return Table("Containers", [name, *(column(each, side) for each in resources for side in SIDES)], containers)


def pictures(pod: Explanation) -> list[Picture]:
    return [_picture(pod, name) for name, total in pod.requests.items() if total]


def _picture(pod: Explanation, resource: str) -> Picture:
    decider, reserved = pod.decided_by.requests[resource], pod.requests[resource]
    overhead = _StackPart("overhead", "overhead", pod.overhead.get(resource, ZERO))
    stacks = list(_stacks(pod, resource))
    if claimed := (pod.claims or {}).get(resource):
        part = _StackPart("DRA claims", "extra", claimed)
        stacks = [
            s if s.key == "pod-level" else s._replace(total=s.total + claimed, parts=[*s.parts, part]) for s in stacks
        ]
    if decider == "pod-status":
        held = reserved - overhead.quantity
        stacks.append(_Stack(decider, "pod status", held, [_StackPart("pod status", "extra", held)]))
    widest = max(reserved, *(sum((part.quantity for part in stack.parts), overhead.quantity) for stack in stacks))
    bars = []
    for stack in stacks:
        segments, left = [], 0.0
        for label, style, quantity in (*stack.parts, overhead):
            if quantity > ZERO:
                segments.append(
                    Segment(label, readable(resource, quantity), style, left, 100 * quantity.nanos / widest.nanos)
                )
                left += segments[-1].width
        bars.append(
            Bar(stack.label, readable(resource, stack.total + overhead.quantity), stack.key == decider, segments)
        )
    reasons = {"running": "what runs together", "pod-level": "the pod-level request", "pod-status": "the pod's status"}
    reason = reasons.get(decider) or f"init container {decider.removeprefix('init:')}, even after it has finished"
    reason += ", plus overhead" if overhead.quantity else ""
    line = 100 * reserved.nanos / widest.nanos
    return Picture(display_unit(resource).title, readable(resource, reserved), reason, line, bars)


def _stacks(pod: Explanation, resource: str) -> Iterator[_Stack]:
    """One for each phase, with the containers that run in it, and one for a pod-level request that decides."""
    colours = styles(pod)

    def parts(*containers: ContainerResources) -> list[_StackPart]:
        return [_StackPart(each.name, colours[each.name], each.requests.get(resource, ZERO)) for each in containers]

    sidecars: list[ContainerResources] = []
    for phase in pod.phases:
        total = phase.requests.get(resource, ZERO)
        if phase.phase == "init":
            step = next(container for container in pod.containers if container.name == phase.container)
            label = f"{step.name} {'runs' if step.role == 'init' else 'starts'}"
            yield _Stack(f"init:{step.name}", label, total, parts(*sidecars, step))
            if step.role == "sidecar":
                sidecars.append(step)
        else:
            running = parts(*sidecars, *(container for container in pod.containers if container.role == "app"))
            if phase.phase == "startup":
                running.append(
                    _StackPart("only while starting", "extra", total - sum((p.quantity for p in running), ZERO))
                )
            yield _Stack(phase.phase, phase.phase, total, running)
    if pod.pod_level and pod.decided_by.requests[resource] == "pod-level":
        own = pod.pod_level.requests[resource]
        yield _Stack("pod-level", "pod-level", own, [_StackPart("pod-level", "extra", own)])
