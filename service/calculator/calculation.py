"""What a whole body reserves: each pod and template, their totals, and whether its quotas hold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from service.calculator.calculator import CalculatedManifest, Calculator
from service.calculator.explanation import Explanation, explain
from service.calculator.quotas import QuotaCheck, check_quotas
from service.errors import InvalidError, TooLargeError
from service.kube.breakdown import BreakdownOptions
from service.kube.cluster_objects import ClusterObject
from service.kube.owners import Workload, WorkloadName
from service.kube.pod import Resources
from service.kube.resources import ResourceList, add, ordered, times
from service.parsing import limits
from service.parsing.cluster_objects import read_resource_quota
from service.parsing.contents import DocumentErrors, sort_documents
from service.parsing.documents import ParsedBody
from service.parsing.manifests import Defaults, Manifest, read_manifest

UNNAMED = "unnamed"


class CalculatedItem(Explanation):
    """One pod or template of the body."""

    document: int
    namespace: str
    name: str
    workload: WorkloadName
    counted: Annotated[bool, Meta(description="Whether it is in `totals`, which count each workload once.")]


class Totals(Resources):
    peak_requests: Annotated[ResourceList, Meta(description="With every workload at the height of a rollout.")]


class CalculatedTotals(Totals):
    peak_limits: ResourceList


class Calculation(Struct):
    items: list[CalculatedItem]
    totals: CalculatedTotals
    quotas: list[QuotaCheck]
    skipped: Annotated[dict[str, int], Meta(description="Objects without pods, by kind.")]


def calculate(
    parsed: ParsedBody, options: BreakdownOptions, defaults: Defaults, remembered: Iterable[ClusterObject] = ()
) -> Calculation:
    """Breaks down and sums the body. Its own cluster objects replace `remembered` ones of the same name."""
    errors, defaults = DocumentErrors(), replace(defaults, name=defaults.name or UNNAMED)
    contents = sort_documents(parsed.documents, defaults.namespace, errors)
    if len(contents.with_pods) > limits.CALCULATED_OBJECTS:
        raise TooLargeError(
            f"up to {limits.CALCULATED_OBJECTS:,} pods and templates are calculated at once: send fewer"
        )
    calculator = Calculator(options, [*remembered, *contents.policies])
    groups, quotas = [], []
    for document in (*contents.with_pods, *(each for each in parsed.documents if each.kind == "ResourceQuota")):
        try:
            if document.kind == "ResourceQuota":
                quotas.append(read_resource_quota(document, defaults.namespace))
            else:
                manifest = read_manifest(document, defaults, seen_at=0)
                groups.append(CalculatedManifest(manifest, calculator.break_down(manifest)))
        except InvalidError as error:
            errors.add(document, error)
    errors.raise_if_any()

    counted = _each_workload_once(groups)
    indexes = {group.manifest.document.index for group in counted}
    items = {group.manifest.document.index: _item(group, group.manifest.document.index in indexes) for group in groups}
    totals = totals_of([items[group.manifest.document.index] for group in counted])
    return Calculation(list(items.values()), totals, check_quotas(quotas, counted), dict(contents.without_pods))


def totals_of(pods: Sequence[Explanation]) -> CalculatedTotals:
    """Sums the pods, each times its replicas."""
    return CalculatedTotals(
        requests=ordered(add(*(times(pod.requests, pod.replicas.desired) for pod in pods))),
        limits=ordered(add(*(times(pod.limits, pod.replicas.desired) for pod in pods))),
        peak_requests=ordered(add(*(times(pod.requests, pod.replicas.peak) for pod in pods))),
        peak_limits=ordered(add(*(times(pod.limits, pod.replicas.peak) for pod in pods))),
    )


def _item(group: CalculatedManifest, counted: bool) -> CalculatedItem:
    manifest = group.manifest
    return CalculatedItem(
        **asdict(explain(*group)),
        document=manifest.document.index,
        namespace=manifest.workload.namespace,
        name=manifest.name,
        workload=WorkloadName(manifest.workload.kind, manifest.workload.name),
        counted=counted,
    )


def _each_workload_once(groups: list[CalculatedManifest]) -> list[CalculatedManifest]:
    """A workload's real pods if the body has any, else its manifest, else the templates that it owns."""
    by_workload: dict[Workload, dict[int, dict[object, CalculatedManifest]]] = defaultdict(lambda: defaultdict(dict))
    for group in groups:
        manifest, document = group.manifest, group.manifest.document
        rank = 0 if document.is_observed_pod else 1 if document.kind == manifest.workload.kind else 2
        identity = document.uid if rank == 0 else manifest.metadata.name or document.index
        by_workload[manifest.workload][rank][identity] = group  # a watch shows a pod many times: the last one stands
    best = (group for ranks in by_workload.values() for group in ranks[min(ranks)].values())
    return [group for group in best if _is_live(group.manifest)]


def _is_live(manifest: Manifest) -> bool:
    return manifest.document.event != "DELETED" and not (manifest.lifecycle and manifest.lifecycle.finished)
