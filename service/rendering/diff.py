"""A diff as tables that a person reads at a glance."""

from collections.abc import Iterator

from service.calculator.calculation import Totals
from service.calculator.diff import Diff, DiffTotals, WorkloadChange
from service.calculator.shapes import ABSENT
from service.rendering.calculation import quota_section, warning_note
from service.rendering.columns import ResourceColumns
from service.rendering.sections import Section


def diff_sections(diff: Diff) -> Iterator[Section]:
    changed = [item for item in diff.items if item.status != "unchanged"]
    unchanged = len(diff.items) - len(changed)
    notes = [f"{unchanged} unchanged"] if unchanged else []
    notes += [f"{name} requests rise by {x.increase}, and {x.allowed} is allowed" for name, x in diff.exceeded.items()]
    if changed:
        yield _workload_changes(changed, diff.totals, notes)
        if any(item.containers for item in changed):
            yield _container_changes(changed)
    else:
        yield Section("No change in requests or limits", notes=notes)
    yield from map(quota_section, diff.quotas)


def _workload_changes(items: list[WorkloadChange], totals: DiffTotals, notes: list[str]) -> Section:
    columns = ResourceColumns(item.change for item in items)

    def signed(change: Totals) -> list[str]:
        return [cell if cell.startswith("-") else f"+{cell}" for cell in columns.cells(change)]

    rows = []
    for item in items:
        pods = (size.replicas.desired if size else 0 for size in (item.before, item.after))
        rows.append([_label(item), item.status, _arrow(*pods), *signed(item.change)])
    rows.append(["TOTAL", "change", "", *signed(totals.change)])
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
