"""What a whole body reserves: each pod and template, their totals, and whether its quotas hold."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from service.calculator.appraisal import Appraiser, Item
from service.errors import TooLargeError
from service.kube.breakdown import Options
from service.kube.cluster_objects import ClusterObject
from service.kube.owners import Workload
from service.kube.quantity import ZERO
from service.kube.quota import Quota, charge
from service.kube.resources import add, printed, times
from service.parsing import limits
from service.parsing.cluster_objects import read_resource_quota
from service.parsing.documents import Batch
from service.parsing.manifests import Defaults

UNNAMED = "unnamed"


def calculate(
    batch: Batch, options: Options, defaults: Defaults, remembered: Iterable[ClusterObject] = ()
) -> dict[str, Any]:
    appraiser = Appraiser(options, Defaults(defaults.namespace, defaults.name or UNNAMED, defaults.nodes))
    for found in remembered:
        appraiser.surroundings.add(found)
    with_pods, _ = appraiser.sort(batch.documents)
    if len(with_pods) > limits.CALCULATED_OBJECTS:
        raise TooLargeError(
            f"up to {limits.CALCULATED_OBJECTS:,} pods and templates are calculated at once: send fewer"
        )
    items, quotas = [], []
    for document in with_pods:
        with appraiser.reading(document):
            items.append(Item(*appraiser.appraise(document, 0, appraiser.break_down)))
    for document in batch.documents:
        if document.kind == "ResourceQuota":
            with appraiser.reading(document):
                quotas.append(read_resource_quota(document, defaults.namespace))
    appraiser.raise_errors()

    counted = _each_workload_once(items)
    indexes = {item.manifest.document.index for item in counted}
    return {
        "items": [_describe(item) | {"counted": item.manifest.document.index in indexes} for item in items],
        "totals": _totals(counted),
        "quotas": _check_quotas(quotas, counted),
        "skipped": dict(appraiser.skipped),
    }


def _describe(item: Item) -> dict[str, Any]:
    manifest = item.manifest
    return {
        "document": manifest.document.index,
        "kind": manifest.document.kind,
        "namespace": manifest.workload.namespace,
        "name": manifest.name,
        "workload": {"kind": manifest.workload.kind, "name": manifest.workload.name},
        **item.explain(),
    }


def _each_workload_once(items: list[Item]) -> list[Item]:
    """A workload's real pods if the body has any, else its manifest, else the templates that it owns."""
    by_workload: dict[Workload, dict[int, dict[object, Item]]] = defaultdict(lambda: defaultdict(dict))
    for item in items:
        manifest, document = item.manifest, item.manifest.document
        rank = 0 if document.is_observed_pod else 1 if document.kind == manifest.workload.kind else 2
        identity = document.uid if rank == 0 else manifest.metadata.name or document.index
        by_workload[manifest.workload][rank][identity] = item  # a watch shows a pod many times: the last one stands
    return [item for ranks in by_workload.values() for item in ranks[min(ranks)].values() if _is_live(item)]


def _is_live(item: Item) -> bool:
    lifecycle = item.manifest.lifecycle
    return item.manifest.document.event != "DELETED" and not (lifecycle and lifecycle.finished)


def _totals(items: list[Item]) -> dict[str, dict[str, str]]:
    sized = [(item.breakdown, item.manifest.replicas) for item in items]
    return {
        "requests": printed(add(*(times(pod.requests.reserved, replicas.desired) for pod, replicas in sized))),
        "limits": printed(add(*(times(pod.limits.reserved, replicas.desired) for pod, replicas in sized))),
        "peak_requests": printed(add(*(times(pod.requests.reserved, replicas.peak) for pod, replicas in sized))),
        "peak_limits": printed(add(*(times(pod.limits.reserved, replicas.peak) for pod, replicas in sized))),
    }


def _check_quotas(quotas: list[Quota], items: list[Item]) -> list[dict[str, Any]]:
    by_namespace: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        by_namespace[item.manifest.workload.namespace].append(item)
    if sum(len(by_namespace[quota.namespace]) for quota in quotas) > limits.QUOTA_CHECKS:
        raise TooLargeError("the body has too many ResourceQuotas for its number of pods: send one namespace at a time")
    return [_check_quota(quota, by_namespace[quota.namespace]) for quota in quotas]


def _check_quota(quota: Quota, items: list[Item]) -> dict[str, Any]:
    """The rollout figure has every workload at its peak at once, as after a change to all of them."""
    items = [item for item in items if quota.matches(item.manifest.pod.spec, item.breakdown)]
    refused = [
        {"kind": item.manifest.document.kind, "name": item.manifest.name, "must_specify": keys}
        for item in items
        if item.manifest.replicas.desired
        and not item.manifest.document.is_observed_pod
        and (keys := quota.unspecified(item.breakdown))
    ]
    resources = {}
    for key, hard in quota.hard.items():
        charges = [(charge(key, item.breakdown), item.manifest.replicas) for item in items]
        used = sum((each * replicas.desired for each, replicas in charges), ZERO)
        peak = sum((each * replicas.peak for each, replicas in charges), ZERO)
        resources[key] = {
            "hard": str(hard),
            "used": str(used),
            "peak": str(peak),
            "holds_at_rest": not used > hard,
            "holds_in_rollout": not peak > hard,
        }
    at_rest = not refused and all(resource["holds_at_rest"] for resource in resources.values())
    in_rollout = not refused and all(resource["holds_in_rollout"] for resource in resources.values())
    return {
        "namespace": quota.namespace,
        "name": quota.name,
        "holds": at_rest and in_rollout,
        "holds_at_rest": at_rest,
        "holds_in_rollout": in_rollout,
        "resources": resources,
        "refused": refused,
    }
