"""A diff as tables that a person reads at a glance."""

from collections.abc import Iterator

from service.calculator.diff import COUNT_ASSUMED, Diff, DiffTotals, WorkloadChange
from service.calculator.shapes import ABSENT
from service.calculator.uncounted_changes import UncountedChange
from service.kube.pod import Resources
from service.rendering.calculation import COST_METHOD, money, quota_sections, warning_note, warning_sections
from service.rendering.columns import NONE, ResourceColumns
from service.rendering.sections import Section

MOST_FIGURES_SHOWN = 20


def diff_sections(diff: Diff) -> Iterator[Section]:
    changed = [item for item in diff.items if item.status != "unchanged"]
    unchanged = len(diff.items) - len(changed)
    notes = [f"{unchanged} unchanged"] if unchanged else []
    notes += [f"{name} requests rise by {x.increase}, and {x.allowed} is allowed" for name, x in diff.exceeded.items()]
    assumed = ((item, each) for item in diff.items for each in item.warnings if each.code == COUNT_ASSUMED)
    notes += (f"{_label(item)}: {warning_note(each)}" for item, each in assumed if item.status == "unchanged")
    if diff.uncounted:
        yield _uncounted_changes(diff.uncounted)
    yield from warning_sections(diff.warnings)
    if changed:
        yield _workload_changes(changed, diff.totals, notes)
        if any(item.containers for item in changed):
            yield _container_changes(changed)
    else:
        yield Section(f"No change in {'the counted ' * bool(diff.uncounted)}requests or limits", notes=notes)
    if cost := diff.monthly_cost:
        before, after = (money(each, cost.currency) for each in (cost.before, cost.after))
        yield Section(
            f"Monthly cost: {money(cost.change, cost.currency, '+')}", notes=[f"{before} → {after}, {COST_METHOD}"]
        )
    yield from quota_sections(diff.quotas, diff.warnings)


def _uncounted_changes(objects: list[UncountedChange]) -> Section:
    rows: list[list[str]] = []
    notes = []
    for each in objects:
        shown, others = each.changes[:MOST_FIGURES_SHOWN], len(each.changes) - MOST_FIGURES_SHOWN
        absent = "?" if each.status == "unknown" else NONE
        rows += ([each.object, each.status, c.path, _arrow(c.before or absent, c.after or NONE)] for c in shown)
        notes += [f"{each.object}: {others:,} more fields are not shown"] if others > 0 else []
    title = "NOT COUNTED: these objects' resources or replicas differ, or may, and are in no total below"
    return Section(title, [["object", "", "field", "value"], *rows], notes, 4)


def _workload_changes(items: list[WorkloadChange], totals: DiffTotals, notes: list[str]) -> Section:
    at_most = Resources(totals.change.max_requests, {})
    columns = ResourceColumns([at_most, *(item.change for item in items)])

    def signed(change: Resources) -> list[str]:
        return [cell if cell.startswith("-") else f"+{cell}" for cell in columns.cells(change)]

    rows = []
    for item in items:
        pods = (size.replicas.desired if size else 0 for size in (item.before, item.after))
        rows.append([_label(item), item.status, _arrow(*pods), *signed(item.change)])
    rows.append(["TOTAL", "change", "", *signed(totals.change)])
    if at_most.requests != totals.change.requests:
        rows.append(["", "at the autoscalers' most", "", *signed(at_most)])
    rows.append(["", "before", "", *columns.cells(totals.before)])
    rows.append(["", "after", "", *columns.cells(totals.after)])
    warnings = [f"{_label(item)}: {warning_note(warning)}" for item in items for warning in item.warnings]
    return Section("Change, with replicas", [["workload", "", "pods", *columns.headers], *rows], notes + warnings, 2)


def _container_changes(items: list[WorkloadChange]) -> Section:
    changes = [(item, change) for item in items for change in item.containers]
    columns = ResourceColumns(change for _, change in changes)
    rows = []
    for item, change in changes:
        before, after = change.before or ABSENT, change.after or ABSENT
        role = _arrow(before.role or after.role, after.role or before.role)
        sizes = map(_arrow, columns.cells(before), columns.cells(after))
        rows.append([_label(item), change.container, f"{role}, {change.change}", *sizes])
    return Section("Per container", [["workload", "container", "", *columns.headers], *rows], (), 3)


def _label(item: WorkloadChange) -> str:
    return f"{item.kind} {item.namespace}/{item.name}"


def _arrow(before: object, after: object) -> str:
    return str(after) if before == after else f"{before} → {after}"
