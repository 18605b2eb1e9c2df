"""The values that stand for a whole pod: its `spec.resources`, and the totals that the kubelet puts in its status."""

from dataclasses import dataclass

from service.errors import FieldError
from service.kube.objects import PodStatus
from service.kube.pod import Pod, Side
from service.kube.quantity import ZERO
from service.kube.resize import Reported, is_infeasible, read_report
from service.kube.resources import ResourceList, largest
from service.kube.versions import Rules


@dataclass(frozen=True, slots=True)
class PodLevel:
    """Of requests, or of limits. None of it includes overhead."""

    own: ResourceList  # for the names in `spec.resources`
    reported: ResourceList  # for other names, where the status replaces what the containers add up to
    stand_in: ResourceList | None = None  # takes the place of the sums of the containers' statuses
    reads_status: bool = False


def in_spec(pod: Pod, side: Side, rules: Rules) -> ResourceList:
    values = pod.pod_level.side(side) if pod.pod_level else {}
    return {name: quantity for name, quantity in values.items() if rules.is_pod_level_resource(name)}


def pod_level_of(pod: Pod, status: PodStatus | None, side: Side, rules: Rules, errors: list[FieldError]) -> PodLevel:
    """During a pod-level resize (KEP-5419), a value is the largest of the spec's and the status's."""
    desired = in_spec(pod, side, rules)
    if status is None or status.resources is None or not rules.pod_level_resize:
        return PodLevel(desired, {})
    lists = _reported_lists(read_report(status, "status", errors), side)
    reported = _without_overhead(largest(*(each or {} for each in lists)), pod.overhead)
    held = largest({} if is_infeasible(status, rules) else desired, reported)
    if rules.resize != "per-sum":
        return PodLevel({name: held.get(name, ZERO) for name in desired}, {}, reads_status=bool(desired))
    stand_in = None if None in lists else reported
    # Limits are replaced as soon as the pod has any pod-level value, and requests only if it has a request.
    replaces = bool(desired or in_spec(pod, "requests", rules))
    return PodLevel(
        own={name: held[name] for name in desired if name in held},
        reported={n: q for n, q in held.items() if replaces and n not in desired and rules.is_pod_level_resource(n)},
        stand_in=stand_in,
        reads_status=replaces or stand_in is not None,
    )


def _reported_lists(report: Reported, side: Side) -> list[ResourceList | None]:
    return [report.requests, report.allocated] if side == "requests" else [report.limits]


def _without_overhead(reported: ResourceList, overhead: ResourceList) -> ResourceList:
    """The kubelet's totals include overhead. Upstream adds it to them again, which is a bug (kubernetes#139627)."""
    return {n: max(ZERO, q - overhead[n]) if n in overhead else q for n, q in reported.items()}
