"""This window against the one before, and what made the difference."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from service.auth.context import Context
from service.errors import InvalidError
from service.history.sizes import NOTHING, Usage
from service.kube.resources import COMPUTE, CPU, in_order, unit_of
from service.kube.times import format_time
from service.reports.ordering import parse_order, ranked
from service.reports.prices import Prices, cost_of
from service.reports.query import Group, Survey
from service.reports.usage import Query, describe_window


class Parts(NamedTuple):
    """In amount-seconds. The last four add up to the change."""

    before: int = 0
    after: int = 0
    more_pod_hours: int = 0
    bigger_pods: int = 0
    new: int = 0
    gone: int = 0

    @property
    def change(self) -> int:
        return self.after - self.before


FIELDS = ("before", "after", "change", "more_pod_hours", "bigger_pods", "new", "gone")
POD_TIME = ""  # in place of a resource's name

Split = dict[str, Parts]


def changes_report(context: Context, query: Query) -> dict[str, Any]:
    """Without `sort`, the largest changes in cpu come first, whether up or down."""
    order = parse_order(query.sort or "-cpu.magnitude", (), (*FIELDS, "magnitude"))
    window, previous = query.window, query.window.previous()
    if previous.start == previous.end:
        raise InvalidError("leaves no room for a window before it", "from")
    with context.database.reading() as connection:
        survey = Survey(connection, context.grant.narrow(query.filters), context.now)
        # Split per workload and then add up, so that a new workload never shows as its namespace's bigger pods.
        pieces = survey.groups(tuple(dict.fromkeys((*query.group_by, "workload"))), [previous.start, *window[:2]])
        by_key: dict[tuple[tuple[str, Any], ...], list[Split]] = defaultdict(list)
        for piece in pieces:
            if any(bucket.seconds for bucket in piece.buckets):
                by_key[tuple(item for item in piece.key.items() if item[0] in query.group_by)].append(
                    _split(*piece.buckets)
                )
        splits = {Group(dict(key), []): _sum(each) for key, each in by_key.items()}
        names = survey.names(splits)

    def value(group: Group) -> int:
        parts = splits[group].get(order.resource or "", Parts())
        return abs(parts.change) if order.field == "magnitude" else int(getattr(parts, order.field))

    top = ranked(splits, names.__getitem__, value, order)[: query.limit]
    return {
        **describe_window(window, survey.as_of),
        "previous": {"from": format_time(previous.start, window.zone), "to": format_time(previous.end, window.zone)},
        "groups": len(splits),
        "total": _row(_sum(splits.values()), context.prices),
        "rows": [names[group] | _row(splits[group], context.prices) for group in top],
    }


def _split(before: Usage, after: Usage) -> Split:
    """More pod-hours are valued at the old average size. What is left comes from the pods' size."""
    seconds_before, seconds_after = before.pod_seconds, after.pod_seconds
    old, new = before.totals(), after.totals()
    amounts = {name: (old.get(name, NOTHING)[0], new.get(name, NOTHING)[0]) for name in old | new}
    split = {}
    for name, (was, now) in (amounts | {POD_TIME: (seconds_before, seconds_after)}).items():
        if not seconds_before or not seconds_after:
            split[name] = Parts(was, now, new=now, gone=-was)
        else:
            more = was * (seconds_after - seconds_before) // seconds_before  # to the millicore-second or byte-second
            split[name] = Parts(was, now, more, now - was - more)
    return split


def _sum(splits: Iterable[Split]) -> Split:
    by_name: dict[str, list[Parts]] = defaultdict(list)
    for split in splits:
        for name, parts in split.items():
            by_name[name].append(parts)
    return {name: Parts(*map(sum, zip(*each, strict=True))) for name, each in by_name.items()}


def _row(split: Split, prices: Prices) -> dict[str, Any]:
    def hours(name: str) -> dict[str, float]:
        return {
            field: getattr(split.get(name, Parts()), field) / (3_600_000 if name == CPU else 3600) for field in FIELDS
        }

    def cost(field: str) -> Fraction:
        return sum((cost_of(name, getattr(split[name], field), prices) for name in prices if name in split), Fraction())

    resources = in_order(name for name in (*COMPUTE, *split) if name != POD_TIME)
    row = {
        "pod_hours": hours(POD_TIME),
        "resources": {name: {"unit": unit_of(name), **hours(name)} for name in resources},
    }
    return row | ({"cost": {field: float(cost(field)) for field in FIELDS}} if prices else {})
