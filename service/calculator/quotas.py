"""Whether a body's pods fit its ResourceQuotas."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from service.calculator.calculator import CalculatedManifest
from service.calculator.totals import Pods
from service.errors import TooLargeError, WarningMessage
from service.kube.quantity import ZERO, Quantity
from service.kube.quota import Quota, charge, is_charged
from service.kube.replicas import Replicas
from service.parsing import limits


class QuotaResource(Struct):
    hard: Quantity
    used: Annotated[Quantity, Meta(description="At rest.")]
    peak: Annotated[Quantity, Meta(description="With every workload at the height of a rollout.")]
    holds_at_rest: bool
    holds_in_rollout: Annotated[bool, Meta(description="Whether no pod is refused.")]
    least_peak: Annotated[Quantity, Meta(description="The least with which those rollouts complete, although slowed.")]
    max: Annotated[Quantity, Meta(description="With every autoscaler at its upper bound. It fails no quota.")]


class QuotaRefusal(Struct):
    kind: str
    name: str
    must_specify: Annotated[list[str], Meta(description="The keys that the quota tracks and a container leaves unset.")]


class QuotaCheck(Struct):
    namespace: str
    name: str
    holds: Annotated[bool, Meta(description="Both at rest and in a rollout.")]
    holds_at_rest: bool
    holds_in_rollout: bool
    resources: dict[str, QuotaResource]
    refused: list[QuotaRefusal]
    checked: Annotated[
        bool, Meta(description="False if nothing in the body counts against it, so `holds` says nothing.")
    ]


class Charged(NamedTuple):
    source: CalculatedManifest
    pods: Pods


def check_quotas(quotas: Sequence[Quota], charged: Iterable[Charged], now: int) -> list[QuotaCheck]:
    by_namespace: dict[str, list[Charged]] = defaultdict(list)
    for each in charged:
        by_namespace[each.source.manifest.workload.namespace].append(each)
    latest = {(quota.namespace, quota.name): quota for quota in quotas}.values()
    if sum(len(by_namespace[quota.namespace]) for quota in latest) > limits.QUOTA_CHECKS:
        raise TooLargeError("the body has too many ResourceQuotas for its number of pods: send one namespace at a time")
    return [_check_quota(quota, by_namespace[quota.namespace], now) for quota in latest]


def quota_warnings(checks: Iterable[QuotaCheck]) -> Iterator[WarningMessage]:
    for check in checks:
        if not check.checked:
            cause = "no counted pod is in its namespace and scopes" if check.resources else "it limits nothing of pods"
            message = f"ResourceQuota {check.namespace}/{check.name} was checked against nothing: {cause}"
            yield WarningMessage("quota-not-checked", message)


def _check_quota(quota: Quota, charged: list[Charged], now: int) -> QuotaCheck:
    charged = [each for each in charged if quota.matches(each.source.manifest.pod.spec, each.source.breakdown)]
    refused = [
        QuotaRefusal(manifest.document.kind, manifest.name, keys)
        for (manifest, breakdown), pods in charged
        if pods.replicas.max and not manifest.document.is_observed_pod and (keys := quota.unspecified(breakdown))
    ]
    resources = {key: _check_resource(key, hard, charged, now) for key, hard in quota.hard.items()}
    at_rest = not refused and all(resource.holds_at_rest for resource in resources.values())
    in_rollout = not refused and all(resource.holds_in_rollout for resource in resources.values())
    checked = bool(resources) and any(each.pods.replicas.max for each in charged)
    return QuotaCheck(
        quota.namespace, quota.name, at_rest and in_rollout, at_rest, in_rollout, resources, refused, checked
    )


def _check_resource(key: str, hard: Quantity, charged: list[Charged], now: int) -> QuotaResource:
    """Sums one key's charges. The peak has every workload in a rollout at once, as after a change to all of them."""
    several = [pods for (manifest, _), pods in charged if is_charged(key, manifest.metadata, manifest.lifecycle, now)]
    # One that is scaled to zero must have room for its first pod.
    woken = (
        each._replace(replicas=Replicas(1, 1)) if each.replicas.max and not each.replicas.desired else each
        for each in several
    )
    rollouts = [each.in_rollout(partial(charge, key)) for each in woken]
    used = sum((charge(key, each.pod) * each.replicas.desired for each in several), ZERO)
    most = sum((charge(key, each.pod) * each.replicas.max for each in several), ZERO)
    peak, least_peak = (sum((each[index] for each in rollouts), ZERO) for index in (0, 1))
    return QuotaResource(hard, used, peak, not used > hard, not peak > hard, least_peak, most)
