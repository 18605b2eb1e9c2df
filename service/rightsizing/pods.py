"""What following the advice for its containers would do to a pod: through the pod formula, and to its admission."""

from collections.abc import Iterator, Sequence

from service.calculator.explanation import Explanation
from service.errors import WarningMessage, quoted
from service.kube.limit_range import Bounds, bound_errors
from service.kube.objects import PodSpec
from service.kube.phases import aggregate, phase_sums
from service.kube.pod import Container, Pod, Requirements
from service.kube.qos import qos_class
from service.kube.quantity import ZERO, Quantity
from service.kube.resources import COMPUTE, ResourceList
from service.kube.versions import Rules
from service.rightsizing.containers import ContainerAdvice

FULL_DAY_HOURS = 23  # since a window cuts an hour


class ResizedPod:
    def __init__(self, pod: Explanation, advice: Sequence[ContainerAdvice]) -> None:
        self._advice = advice
        self._before, self._after = _as_pod(pod, ()), _as_pod(pod, advice)

    @property
    def saves(self) -> ResourceList:
        """By how much less one pod would reserve. It is negative where the pod should ask for more."""
        advised = [name for name in COMPUTE if any(name in each.recommended for each in self._advice)]
        return {name: _reserved(self._before, name) - _reserved(self._after, name) for name in advised}

    def warnings(self, limit_ranges: list[Bounds], *, finishes: bool) -> list[WarningMessage]:
        return [
            *(warning for name in self.saves for warning in self._what_decides(name)),
            *self._admission(limit_ranges),
            *(warning for each in self._advice for warning in _of_container(each)),
            *(() if finishes else self._short_history()),
        ]

    def _what_decides(self, resource: str) -> Iterator[WarningMessage]:
        pod = self._after
        is_written = pod.pod_level and f"requests.{resource}" not in pod.pod_level.defaulted
        if pod.pod_level and is_written and (own := pod.pod_level.requests.get(resource)):
            needed = aggregate(pod.containers, "requests").get(resource, ZERO)
            message = f"the pod-level request of {own} decides its {resource}: change spec.resources to {needed}"
            yield WarningMessage("decided-by-pod-level", message)
        elif deciding := _deciding_init(pod, resource):
            container, step, running = deciding
            message = f"with this advice, init container {quoted(container.name)} holds the pod's {resource} at {step},"
            message += f" where running needs {running}: shrinking the others saves no more until it is changed"
            yield WarningMessage("decided-by-init", message)
        elif deciding := _deciding_init(self._before, resource):
            message = f"init container {quoted(deciding[0].name)} decides the pod's {resource} now"
            yield WarningMessage("decided-by-init", f"{message}: shrinking only the others saves nothing")

    def _admission(self, limit_ranges: list[Bounds]) -> Iterator[WarningMessage]:
        rules = Rules()
        if (before := qos_class(self._before, rules)) != (after := qos_class(self._after, rules)):
            can_be_kept = before == "Guaranteed" and not any(each.startup or each.oom_kills for each in self._advice)
            fix = ": set the limits to the new requests to keep it" if can_be_kept else ""
            yield WarningMessage("qos-changes", f"the pod's QoS class would change from {before} to {after}{fix}")
        known = set(bound_errors(self._before, limit_ranges, rules))
        for error in bound_errors(self._after, limit_ranges, rules):
            if error not in known:
                yield WarningMessage("limit-range", f"the pod would be refused: {error}")

    def _short_history(self) -> Iterator[WarningMessage]:
        minutes = (each.measured_minutes for each in self._advice if each.recommended and each.role != "init")
        if 0 < (hours := round(min(minutes, default=0) / 60)) < FULL_DAY_HOURS:
            yield WarningMessage("short-history", f"only {hours} hours were measured, so a daily peak may be missing")


def _of_container(advice: ContainerAdvice) -> Iterator[WarningMessage]:
    name = f"container {quoted(advice.name)}"
    if advice.oom_kills:
        message = f"{name} was killed for want of memory in this window, so it needs more than was measured"
        yield WarningMessage("oom-killed", f"{message}: its request is not lowered, and its limit may be too low")
    for resource, limit in advice.raised_limits.items():
        yield WarningMessage("above-limit", f"{name} needs a {resource} limit of at least {limit}")
    if missing := [resource for resource in COMPUTE if resource not in advice.recommended]:
        yield WarningMessage("too-little-data", f"{name} has too few samples of {' and '.join(missing)} for advice")


def _as_pod(pod: Explanation, advice: Sequence[ContainerAdvice]) -> Pod:
    by_name, containers = {each.name: each for each in advice}, []
    for each in pod.containers:
        requests, limits = (own.recommended, own.raised_limits) if (own := by_name.get(each.name)) else ({}, {})
        if each.role != "ephemeral":
            containers.append(Container.of(each.name, each.role, each.requests | requests, each.limits | limits))
    pod_level = None
    if block := pod.pod_level:  # what was defaulted from the containers follows them
        written = {name: each for name, each in block.requests.items() if f"requests.{name}" not in block.defaulted}
        pod_level = Requirements(path="spec", requests=written, limits=block.limits)
        pod_level.default("requests", aggregate(containers, "requests") if block.defaulted else {}, "containers")
    return Pod("spec", PodSpec(), containers, [], pod_level, pod.overhead, [])


def _reserved(pod: Pod, resource: str) -> Quantity:
    """Without overhead, which no advice changes."""
    return (aggregate(pod.containers, "requests") | (pod.pod_level.requests if pod.pod_level else {})).get(
        resource, ZERO
    )


def _deciding_init(pod: Pod, resource: str) -> tuple[Container, Quantity, Quantity] | None:
    """Gives the init container whose step needs more than running does, what the step needs, and what running does."""
    *steps, running = (each.get(resource, ZERO) for each in phase_sums(pod.containers, "requests"))
    largest = max(zip(pod.containers, steps, strict=False), key=lambda pair: pair[1], default=None)
    return (*largest, running) if largest and largest[1] > running else None
