"""Whether a body's pods fit its ResourceQuotas."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from service.calculator.calculator import CalculatedManifest
from service.errors import TooLargeError
from service.kube.quantity import ZERO, Quantity
from service.kube.quota import Quota, charge
from service.parsing import limits


class QuotaResource(Struct):
    hard: Quantity
    used: Annotated[Quantity, Meta(description="At rest.")]
    peak: Annotated[Quantity, Meta(description="With every workload at the height of a rollout.")]
    holds_at_rest: bool
    holds_in_rollout: bool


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


def check_quotas(quotas: Sequence[Quota], groups: Sequence[CalculatedManifest]) -> list[QuotaCheck]:
    by_namespace: dict[str, list[CalculatedManifest]] = defaultdict(list)
    for group in groups:
        by_namespace[group.manifest.workload.namespace].append(group)
    if sum(len(by_namespace[quota.namespace]) for quota in quotas) > limits.QUOTA_CHECKS:
        raise TooLargeError("the body has too many ResourceQuotas for its number of pods: send one namespace at a time")
    return [_check_quota(quota, by_namespace[quota.namespace]) for quota in quotas]


def _check_quota(quota: Quota, groups: list[CalculatedManifest]) -> QuotaCheck:
    groups = [group for group in groups if quota.matches(group.manifest.pod.spec, group.breakdown)]
    refused = [
        QuotaRefusal(manifest.document.kind, manifest.name, keys)
        for manifest, breakdown in groups
        if manifest.replicas.desired
        and not manifest.document.is_observed_pod
        and (keys := quota.unspecified(breakdown))
    ]
    resources = {key: _check_resource(key, hard, groups) for key, hard in quota.hard.items()}
    at_rest = not refused and all(resource.holds_at_rest for resource in resources.values())
    in_rollout = not refused and all(resource.holds_in_rollout for resource in resources.values())
    return QuotaCheck(quota.namespace, quota.name, at_rest and in_rollout, at_rest, in_rollout, resources, refused)


def _check_resource(key: str, hard: Quantity, groups: list[CalculatedManifest]) -> QuotaResource:
    """Sums one key's charges. The peak has every workload in a rollout at once, as after a change to all of them."""
    charges = [(charge(key, breakdown), manifest.replicas) for manifest, breakdown in groups]
    used = sum((each * replicas.desired for each, replicas in charges), ZERO)
    peak = sum((each * replicas.peak for each, replicas in charges), ZERO)
    return QuotaResource(hard, used, peak, holds_at_rest=not used > hard, holds_in_rollout=not peak > hard)
