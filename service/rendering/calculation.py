"""Calculations and diffs as tables that a person reads at a glance."""

import re
from collections.abc import Iterator
from typing import Any

from service.kube.pod import SIDES
from service.kube.quantity import BINARY_SUFFIXES, parse_quantity
from service.kube.resources import COMPUTE, in_order, is_bytes
from service.rendering.sections import Section

Reply = dict[str, Any]
Column = tuple[str, str]  # resource, side

NONE = "-"
LONG_NUMBER = re.compile(r"-?[0-9]{6,}(?:Ki|k|m)?")
SHORT = {"requests": "req", "limits": "limit"}


def calculation_sections(calculation: Reply) -> Iterator[Section]:
    items = calculation["items"]
    yield from map(_item_section, items)
    if not items:
        yield Section("No pods or pod templates were found")
    elif len(items) > 1 or items[0]["replicas"] != {"desired": 1, "peak": 1}:
        totals = calculation["totals"]
        columns = _columns([totals])
        peak: Reply = {side: totals[f"peak_{side}"] for side in SIDES}
        rows = [["at rest", *_cells(totals, columns)], ["rollout peak", *_cells(peak, columns)]]
        yield Section("Total, with replicas", [["", *_headers(columns)], *rows])
    yield from map(_quota_section, calculation["quotas"])
    if skipped := calculation["skipped"]:
        yield Section("Without pods: " + ", ".join(f"{count} {kind}" for kind, count in skipped.items()))


def _columns(blocks: list[Reply]) -> list[Column]:
    names = in_order((*COMPUTE, *(name for block in blocks for side in SIDES for name in block[side])))
    return [(name, side) for name in names for side in SIDES]


def _headers(columns: list[Column]) -> list[str]:
    return [f"{name} {SHORT[side]}" for name, side in columns]


def _cells(block: Reply, columns: list[Column]) -> list[str]:
    return [_glossed(name, block[side].get(name, NONE)) for name, side in columns]


def _glossed(name: str, text: str) -> str:
    """A sum of M and Mi prints as a long number, which says nothing at a glance."""
    if not is_bytes(name) or not LONG_NUMBER.fullmatch(text):
        return text
    amount = abs(parse_quantity(text, bounded=False).value)
    power = min((amount.bit_length() - 1) // 10, len(BINARY_SUFFIXES) - 1)
    return f"{text} (~{amount / 1024**power:.4g}{BINARY_SUFFIXES[power]})"


def _item_section(item: Reply) -> Section:
    columns = _columns([item, *item["containers"]])
    rows = [[c["name"], c["role"], *_cells(c, columns)] for c in item["containers"]]
    roles = {container["name"]: container["role"] for container in item["containers"]}
    # A sidecar's own step never exceeds the running phase, and a lone container is its own sum.
    for phase in item["phases"] if len(rows) > 1 or len(item["phases"]) > 1 else ():
        if roles.get(phase.get("container")) != "sidecar":
            label = f"while {phase['container']} runs" if "container" in phase else phase["phase"]
            rows.append([f"= {label}", "phase", *_cells(phase, columns)])
    if item["pod_level"]:
        rows.append(["= pod-level", "", *_cells(item["pod_level"], columns)])
    if item["overhead"]:
        limits = {name: value for name, value in item["overhead"].items() if item["limits"].get(name, "0") != "0"}
        rows.append(["+ overhead", "", *_cells({"requests": item["overhead"], "limits": limits}, columns)])
    rows.append(["RESERVED", "per pod", *_cells(item, columns)])
    if any(decider != "running" for side in SIDES for decider in item["decided_by"][side].values()):
        rows.append(["decided by", "", *_cells(item["decided_by"], columns)])

    title = f"{item['kind']} {item['namespace']}/{item['name']}: {item['qos']}"
    if item["kind"] != "Pod":
        desired, peak = item["replicas"]["desired"], item["replicas"]["peak"]
        title += f", {desired} pod{'s' * (desired != 1)}" + (f", {peak} in a rollout" if peak != desired else "")
    if not item["counted"]:
        title += " (not in the total)"
    return Section(title, [["container", "role", *_headers(columns)], *rows], list(_item_notes(item)), 2)


def _item_notes(item: Reply) -> Iterator[str]:
    for container in item["containers"]:
        by_source: dict[str, list[str]] = {}
        for key, source in container["defaulted"].items():
            by_source.setdefault(source, []).append(key)
        for source, keys in by_source.items():
            if source != "limit":
                yield f"{container['name']}: {', '.join(keys)} from {source}"
        for key, text in container["downward"].items():
            yield f"{container['name']} sees {key}={'(node allocatable)' if text is None else text}"
    if copied := [c["name"] for c in item["containers"] if "limit" in c["defaulted"].values()]:
        yield f"requests copied from limits: {', '.join(copied)}"
    if releasable := item["startup"]["releasable"]:
        yield "needed only to start: " + ", ".join(f"{name} {value}" for name, value in releasable.items())
    yield from _warnings(item)


def _warnings(item: Reply, prefix: str = "") -> Iterator[str]:
    return (f"{prefix}warning [{warning['code']}]: {warning['message']}" for warning in item["warnings"])


def _quota_section(quota: Reply) -> Section:
    def verdict(result: Reply) -> str:
        if not result["holds_at_rest"]:
            return "DOES NOT HOLD"
        return "holds" if result["holds_in_rollout"] else "DOES NOT HOLD in a rollout"

    rows = [[key, verdict(r), r["hard"], r["used"], r["peak"]] for key, r in quota["resources"].items()]
    return Section(
        f"ResourceQuota {quota['namespace']}/{quota['name']}: {verdict(quota)}",
        [["resource", "", "hard", "at rest", "rollout peak"], *rows],
        [
            f"refuses {r['kind']} {r['name']}: each container must set {', '.join(r['must_specify'])}"
            for r in quota["refused"]
        ],
        2,
    )


def diff_sections(diff: Reply) -> Iterator[Section]:
    changed = [item for item in diff["items"] if item["status"] != "unchanged"]
    unchanged = len(diff["items"]) - len(changed)
    notes = [f"{unchanged} unchanged"] if unchanged else []
    notes += [
        f"{name} requests rise by {x['increase']}, and {x['allowed']} is allowed"
        for name, x in diff["exceeded"].items()
    ]
    if changed:
        yield _workload_changes(changed, diff["totals"], notes)
        if any(item["containers"] for item in changed):
            yield _container_changes(changed)
    else:
        yield Section("No change in requests or limits", notes=notes)
    yield from map(_quota_section, diff["quotas"])


def _label(item: Reply) -> str:
    return f"{item['kind']} {item['namespace']}/{item['name']}"


def _arrow(before: object, after: object) -> str:
    return str(after) if before == after else f"{before} → {after}"


def _workload_changes(items: list[Reply], totals: Reply, notes: list[str]) -> Section:
    columns = _columns([item["change"] for item in items])

    def signed(change: Reply) -> list[str]:
        return [cell if cell.startswith("-") else f"+{cell}" for cell in _cells(change, columns)]

    rows = []
    for item in items:
        pods = (item[when]["replicas"]["desired"] if item[when] else 0 for when in ("before", "after"))
        rows.append([_label(item), item["status"], _arrow(*pods), *signed(item["change"])])
    rows.append(["TOTAL", "change", "", *signed(totals["change"])])
    rows += [["", when, "", *_cells(totals[when], columns)] for when in ("before", "after")]
    warnings = [warning for item in items for warning in _warnings(item, f"{_label(item)}: ")]
    return Section("Change, with replicas", [["workload", "", "pods", *_headers(columns)], *rows], notes + warnings, 2)


def _container_changes(items: list[Reply]) -> Section:
    changes = [(item, change) for item in items for change in item["containers"]]
    columns = _columns([change for _, change in changes])
    rows = []
    for item, change in changes:
        before, after = (_cells(change[when] or {side: {} for side in SIDES}, columns) for when in ("before", "after"))
        role = _arrow(*((change[when] or change["before"] or change["after"])["role"] for when in ("before", "after")))
        rows.append([_label(item), change["container"], f"{role}, {change['change']}", *map(_arrow, before, after)])
    return Section("Per container", [["workload", "container", "", *_headers(columns)], *rows], (), 3)
