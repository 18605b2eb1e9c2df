"""The sum of some pods: at rest, in a rollout and at their autoscalers' most."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta

from service.calculator.explanation import Explanation
from service.calculator.rollouts import Rollout, rollout
from service.kube.pod import HasResources, Resources, Side, side_of
from service.kube.quantity import ZERO, Quantity
from service.kube.replicas import Replicas, Scale
from service.kube.resources import ResourceList, add, ordered, times


class Totals(Resources):
    peak_requests: Annotated[ResourceList, Meta(description="With every workload at the height of a rollout.")]
    max_requests: Annotated[ResourceList, Meta(description="With every autoscaler at its upper bound.")]


class CalculatedTotals(Totals):
    peak_limits: ResourceList


class Pods(NamedTuple):
    """Identical pods of one workload."""

    pod: Explanation
    replicas: Replicas
    part: str | None = None
    scale: Scale | None = None  # this and the next are known of a new manifest
    replaces: Sequence["Pods"] = ()

    def in_rollout(self, amount: Callable[[HasResources], Quantity]) -> Rollout:
        if self.scale is None:
            return Rollout(*[amount(self.pod) * self.replicas.peak] * 2)
        old = [(amount(each.pod), each.replicas.desired) for each in self.replaces]
        return rollout(self.scale, self.replicas, amount(self.pod), old)

    def peak(self, side: Side) -> ResourceList:
        def of(name: str) -> Quantity:
            return self.in_rollout(lambda pod: side_of(pod, side).get(name, ZERO)).peak

        return {name: of(name) for each in (self, *self.replaces) for name in side_of(each.pod, side)}


def totals_of(several: Sequence[Pods]) -> CalculatedTotals:
    return CalculatedTotals(
        requests=_sum(times(each.pod.requests, each.replicas.desired) for each in several),
        limits=_sum(times(each.pod.limits, each.replicas.desired) for each in several),
        peak_requests=_sum(each.peak("requests") for each in several),
        max_requests=_sum(times(each.pod.requests, each.replicas.max) for each in several),
        peak_limits=_sum(each.peak("limits") for each in several),
    )


def _sum(lists: Iterable[ResourceList]) -> ResourceList:
    return ordered(add(*lists))
