"""What a whole body reserves: each pod and template, their totals, and whether its quotas hold."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from service.calculator.body import CalculatedBody
from service.calculator.calculator import CalculatedManifest
from service.calculator.costs import MonthlyCost, Tariff, Tariffs, monthly_cost
from service.calculator.explanation import Explanation, explain
from service.calculator.ownership import is_live
from service.calculator.quotas import Charged, QuotaCheck, check_quotas, quota_warnings
from service.calculator.totals import CalculatedTotals, Pods, totals_of
from service.errors import WarningMessage
from service.kube.owners import WorkloadName
from service.parsing.manifests import Manifest


class CalculatedItem(Explanation):
    """One pod or template of the body."""

    document: int
    namespace: str
    name: str
    workload: WorkloadName
    counted: Annotated[bool, Meta(description="Whether it is in `totals`, which count each workload once.")]
    part: Annotated[str | None, Meta(description="Which of its object's pods these are, if it has several sets.")]


class Calculation(Struct):
    items: list[CalculatedItem]
    totals: CalculatedTotals
    quotas: list[QuotaCheck]
    skipped: Annotated[dict[str, int], Meta(description="Objects without pods, by kind.")]
    warnings: Annotated[list[WarningMessage], Meta(description="About the body as a whole.")]
    monthly_cost: Annotated[MonthlyCost | None, Meta(description="Null without prices.")]


def calculate(body: CalculatedBody, now: int, tariffs: Tariffs | None = None) -> Calculation:
    live = {id(each) for each in body.counted if is_live(each.manifest)}
    items = {id(each): _item(each, id(each) in live) for each in body.manifests}
    charged = [Charged(each, pods_of(each.manifest, items[id(each)])) for each in body.counted]
    counted = [each for each in charged if is_live(each.source.manifest)]
    quotas = check_quotas(body.quotas, charged, now)
    warnings = [*body.warnings, *quota_warnings(quotas)]
    cost = None
    if tariffs:
        own = [tariff_of(tariffs, each.source.manifest) for each in counted]
        costs = (monthly_cost([each.pods], tariff.prices) for each, tariff in zip(counted, own, strict=True))
        cost = MonthlyCost(float(sum(costs, Fraction())), tariffs.currency)
        warnings += caveats(own)
    totals = totals_of([each.pods for each in counted])
    return Calculation(list(items.values()), totals, quotas, body.skipped, warnings, cost)


def pods_of(manifest: Manifest, pod: Explanation) -> Pods:
    return Pods(pod, manifest.replicas, manifest.part, manifest.scale)


def tariff_of(tariffs: Tariffs, manifest: Manifest) -> Tariff:
    selector = manifest.pod.spec.node_selector
    return tariffs.for_nodes({key: str(value) for key, value in selector.items()} if isinstance(selector, dict) else {})


def caveats(used: Iterable[Tariff]) -> Iterator[WarningMessage]:
    return iter(dict.fromkeys(each.caveat for each in used if each.caveat))


def _item(found: CalculatedManifest, counted: bool) -> CalculatedItem:
    manifest = found.manifest
    return CalculatedItem(
        **asdict(explain(*found)),
        document=manifest.document.index,
        namespace=manifest.workload.namespace,
        name=manifest.name,
        workload=WorkloadName(manifest.workload.kind, manifest.workload.name),
        counted=counted,
        part=manifest.part,
    )
