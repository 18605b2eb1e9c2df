"""A calculation as tables that a person reads at a glance."""

from collections.abc import Iterator

from service.calculator.calculation import CalculatedItem, Calculation
from service.calculator.quotas import QuotaCheck, QuotaResource
from service.errors import WarningMessage
from service.kube.pod import Resources
from service.parsing.manifests import ONE_POD
from service.rendering.columns import NONE, ResourceColumns
from service.rendering.sections import Section


def calculation_sections(calculation: Calculation) -> Iterator[Section]:
    items = calculation.items
    yield from map(_item_section, items)
    if not items:
        yield Section("No pods or pod templates were found")
    elif len(items) > 1 or items[0].replicas != ONE_POD:
        totals = calculation.totals
        columns, peak = ResourceColumns([totals]), Resources(totals.peak_requests, totals.peak_limits)
        rows = [["at rest", *columns.cells(totals)], ["rollout peak", *columns.cells(peak)]]
        yield Section("Total, with replicas", [["", *columns.headers], *rows])
    yield from map(quota_section, calculation.quotas)
    if skipped := calculation.skipped:
        yield Section("Without pods: " + ", ".join(f"{count} {kind}" for kind, count in skipped.items()))


def _item_section(item: CalculatedItem) -> Section:
    title = f"{item.kind} {item.namespace}/{item.name}: {item.qos}"
    if item.kind != "Pod":
        desired, peak = item.replicas.desired, item.replicas.peak
        title += ", 1 pod" if desired == 1 else f", {desired} pods"
        if peak != desired:
            title += f", {peak} in a rollout"
    if not item.counted:
        title += " (not in the total)"
    return Section(title, list(_item_table(item)), list(_item_notes(item)), 2)


def _item_table(item: CalculatedItem) -> Iterator[list[str]]:
    columns = ResourceColumns([item, *item.containers])
    yield ["container", "role", *columns.headers]
    yield from ([container.name, container.role, *columns.cells(container)] for container in item.containers)
    sidecars = {container.name for container in item.containers if container.role == "sidecar"}
    # A sidecar's own step never exceeds the running phase, and a lone container is its own sum.
    for phase in item.phases if len(item.containers) > 1 or len(item.phases) > 1 else ():
        if phase.container not in sidecars:
            label = f"while {phase.container} runs" if phase.phase == "init" else phase.phase
            yield [f"= {label}", "phase", *columns.cells(phase)]
    if item.pod_level:
        yield ["= pod-level", "", *columns.cells(item.pod_level)]
    if item.overhead:
        limits = {name: quantity for name, quantity in item.overhead.items() if item.limits.get(name)}
        yield ["+ overhead", "", *columns.cells(Resources(item.overhead, limits))]
    yield ["RESERVED", "per pod", *columns.cells(item)]
    deciders = {"requests": item.decided_by.requests, "limits": item.decided_by.limits}
    if any(decider != "running" for by_name in deciders.values() for decider in by_name.values()):
        yield ["decided by", "", *(deciders[side].get(name, NONE) for name, side in columns.keys)]


def _item_notes(item: CalculatedItem) -> Iterator[str]:
    for container in item.containers:
        by_source: dict[str, list[str]] = {}
        for key, source in container.defaulted.items():
            by_source.setdefault(source, []).append(key)
        for source, keys in by_source.items():
            if source != "limit":
                yield f"{container.name}: {', '.join(keys)} from {source}"
        for key, text in container.downward.items():
            yield f"{container.name} sees {key}={'(node allocatable)' if text is None else text}"
    if copied := [container.name for container in item.containers if "limit" in container.defaulted.values()]:
        yield f"requests copied from limits: {', '.join(copied)}"
    if releasable := item.startup.releasable:
        yield "needed only to start: " + ", ".join(f"{name} {quantity}" for name, quantity in releasable.items())
    yield from map(warning_note, item.warnings)


def warning_note(warning: WarningMessage) -> str:
    return f"warning [{warning.code}]: {warning.message}"


def quota_section(quota: QuotaCheck) -> Section:
    rows = [[key, _verdict(r), str(r.hard), str(r.used), str(r.peak)] for key, r in quota.resources.items()]
    return Section(
        f"ResourceQuota {quota.namespace}/{quota.name}: {_verdict(quota)}",
        [["resource", "", "hard", "at rest", "rollout peak"], *rows],
        [f"refuses {r.kind} {r.name}: each container must set {', '.join(r.must_specify)}" for r in quota.refused],
        2,
    )


def _verdict(result: QuotaCheck | QuotaResource) -> str:
    if not result.holds_at_rest:
        return "DOES NOT HOLD"
    return "holds" if result.holds_in_rollout else "DOES NOT HOLD in a rollout"
