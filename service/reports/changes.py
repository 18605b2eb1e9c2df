"""This window against the one before, and what made the difference."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, NamedTuple

from service.auth.context import Context
from service.errors import InvalidError
from service.history.sizes import NOTHING, PodSeconds
from service.kube.resources import COMPUTE, in_order
from service.reports.dimensions import WORKLOAD, Dimension, GroupNames
from service.reports.ordering import parse_order, ranked
from service.reports.prices import Prices, cost_of
from service.reports.query import Group, ReportQuery
from service.reports.request import ReportRequest
from service.reports.windows import Window

FIELDS = ("before", "after", "change", "more_pod_hours", "bigger_pods", "new", "gone")
POD_TIME = ""  # in place of a resource's name


class Change(NamedTuple):
    """One figure in both windows. The last four add up to its change."""

    before: int | Fraction = 0
    after: int | Fraction = 0
    more_pod_hours: int | Fraction = 0
    bigger_pods: int | Fraction = 0
    new: int | Fraction = 0
    gone: int | Fraction = 0

    @property
    def change(self) -> int | Fraction:
        return self.after - self.before


class ChangeRow(NamedTuple):
    names: GroupNames
    pod_seconds: Change
    resources: dict[str, Change]  # requested amounts times seconds
    cost: Change | None  # None without prices


class ChangesReport(NamedTuple):
    window: Window
    previous: Window
    as_of: int | None
    groups: int  # how many there are before the limit
    total: ChangeRow
    rows: list[ChangeRow]


ChangeByResource = dict[str, Change]  # by resource, and under POD_TIME


def changes_report(context: Context, request: ReportRequest) -> ChangesReport:
    """Compares the two windows per group. Without `sort`, the largest changes in cpu come first, up or down."""
    order = parse_order(request.sort or "-cpu.magnitude", (), (*FIELDS, "magnitude"))
    window, previous = request.window, request.window.previous()
    if previous.start == previous.end:
        raise InvalidError("leaves no room for a window before it", "from")
    with context.database.reading() as connection:
        query = ReportQuery(connection, context.grant.narrow(request.filters), context.now)
        # Split per workload and then add up, so that a new workload never shows as its namespace's bigger pods.
        dimensions = tuple(dict.fromkeys((*request.group_by, WORKLOAD)))
        by_key: dict[tuple[tuple[Dimension, Any], ...], list[ChangeByResource]] = defaultdict(list)
        for workload in query.groups(dimensions, [previous.start, window.start, window.end]):
            if any(bucket.by_size for bucket in workload.buckets):
                key = tuple((each, value) for each, value in workload.key.items() if each in request.group_by)
                by_key[key].append(_split(*workload.buckets))
        groups = {Group(dict(key), []): _sum(each) for key, each in by_key.items()}
        names = query.names(groups)

    def value(group: Group) -> int:
        change = groups[group].get(order.resource or POD_TIME, Change())
        return abs(int(change.change)) if order.field == "magnitude" else int(getattr(change, order.field))

    top = ranked(groups, names.__getitem__, value, order)[: request.limit]
    total, rows = (
        _row({}, _sum(groups.values()), request.prices),
        [_row(names[g], groups[g], request.prices) for g in top],
    )
    return ChangesReport(window, previous, query.as_of, len(groups), total, rows)


def _split(before: PodSeconds, after: PodSeconds) -> ChangeByResource:
    """Splits one workload's change. More pod-hours are valued at the old average size, and the rest is from size."""
    seconds_before, seconds_after = before.total, after.total
    old, new = before.totals(), after.totals()
    requests = {name: (old.get(name, NOTHING)[0], new.get(name, NOTHING)[0]) for name in old | new}
    changes = {}
    for name, (was, now) in (requests | {POD_TIME: (seconds_before, seconds_after)}).items():
        if not seconds_before or not seconds_after:
            changes[name] = Change(was, now, new=now, gone=-was)
        else:
            more = was * (seconds_after - seconds_before) // seconds_before  # to the millicore-second or byte-second
            changes[name] = Change(was, now, more, now - was - more)
    return changes


def _sum(several: Iterable[ChangeByResource]) -> ChangeByResource:
    by_name: dict[str, list[Change]] = defaultdict(list)
    for changes in several:
        for name, change in changes.items():
            by_name[name].append(change)
    return {name: _added(each) for name, each in by_name.items()}


def _added(changes: Iterable[Change]) -> Change:
    return Change(*map(sum, zip(*changes, strict=True)))


def _row(names: GroupNames, changes: ChangeByResource, prices: Prices) -> ChangeRow:
    resources = {name: changes.get(name, Change()) for name in in_order({*COMPUTE, *changes} - {POD_TIME})}
    costs = (Change(*(cost_of(name, part, prices) for part in resources[name])) for name in prices if name in resources)
    return ChangeRow(names, changes.get(POD_TIME, Change()), resources, _added(costs) if prices else None)
