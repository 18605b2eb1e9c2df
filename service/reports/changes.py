"""This window against the one before, and what made the difference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    CTE,
    ColumnElement,
    Connection,
    Integer,
    Numeric,
    Subquery,
    Text,
    case,
    cast,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB

from service.auth.context import Context
from service.db.observed_scopes import ObservedScope
from service.db.sizes import resources_of
from service.errors import InvalidError, WarningMessage
from service.history.sizes import CONTAINERS, PODS, measure
from service.inventory.filter_warnings import filter_warnings
from service.kube.resources import COMPUTE, in_order
from service.reports import compared_windows, cost_warnings, pruned
from service.reports.compared_windows import WindowPair
from service.reports.cost_warnings import WarningInputs
from service.reports.coverage import Coverage, coverage_of
from service.reports.deltas import RowsWithParameters, deltas_in_windows, key_names
from service.reports.dimensions import NAMESPACE, WORKLOAD, Dimension, GroupNames, fields_of, labels_of
from service.reports.groups import most_rows
from service.reports.money import in_currency
from service.reports.ordering import Order, parse_order
from service.reports.plans import Plan, plan_for
from service.reports.pricing import Pricing
from service.reports.ranking import names_in, top, weighted_amount
from service.reports.rates import COST
from service.reports.request import ReportRequest
from service.reports.selection import Selection
from service.reports.windows import Window

FIELDS = ("before", "after", "change", "more_pod_hours", "bigger_pods", "new", "gone")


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
    cut: dict[ObservedScope, WindowPair]  # the parts that were compared instead
    as_of: int | None
    groups: int  # how many there are before the limit
    total: ChangeRow
    rows: list[ChangeRow]
    coverage: Coverage
    warnings: list[WarningMessage]
    currency: str | None


_decode = msgspec.json.Decoder(dict[str, list[int]]).decode  # by resource, the fields of a Change


def changes_report(context: Context, request: ReportRequest) -> ChangesReport:
    """Compares the two windows per group. Without `sort`, the largest changes in cpu come first, up or down."""
    order = parse_order(request.sort or "-cpu.magnitude", (), (*FIELDS, "magnitude"))
    asked, dimensions = WindowPair(request.window.previous(), request.window), request.group_by
    if asked.earlier.start == asked.earlier.end:
        raise InvalidError("leaves no room for a window before it", "from")
    with context.database.reading() as connection:
        selection = Selection.of(connection, context.grant.narrow(request.filters), context.now)
        compared = compared_windows.by_scope(connection, selection, asked)
        both = asked.earlier.start, asked.later.end
        selection, pricing = plan = plan_for(connection, selection, request, both)
        pruned.check_dimensions(selection, [*dimensions, WORKLOAD], asked.earlier.start)
        coverage = coverage_of(connection, selection, asked, context.gap_seconds)
        warnings = [
            *filter_warnings(connection, context.grant, request.filters, labels_of(dimensions)),
            *coverage.warnings,
            *_cost_warnings(connection, plan, dimensions, both),
        ]
        held, parameters = _held_by_workload(selection, dimensions, compared)
        changes = _changes(_with_cost(held, plan), dimensions).c
        keys, parts = changes[tuple(key_names(dimensions))], changes[Change._fields]
        sorted_by = func.sum(_sorted_by(changes, order)).filter(changes.resource == order.resource)
        groups = select(
            *keys,
            func.min(changes.cluster_id).label("cluster_id"),
            func.coalesce(sorted_by, 0).label("value"),
            _as_json(changes.resource, parts).label("changes"),
        ).group_by(*keys)
        totals = select(changes.resource, *map(func.sum, parts)).group_by(changes.resource).subquery().c
        query = top(groups.subquery(), dimensions, order, request.limit or most_rows(buckets=2))
        total = select(_as_json(totals.resource, list(totals)[1:])).scalar_subquery().label("total")
        found = connection.execute(query.add_columns(total), parameters).all()
    count, total_text = (found[0].groups, found[0].total) if found else (0, "{}")
    if count > len(found) and not request.limit:
        raise InvalidError(f"the report would have over {len(found):,} rows: give limit or add a filter")
    fields = fields_of(dimensions)
    rows = [_row(names_in(row, fields), row.changes, pricing) for row in found]
    cut = compared_windows.cut_ones(selection, compared, asked)
    warnings += compared_windows.warnings(cut, request.window, context.now, context.gap_seconds)
    total_row = _row({}, total_text, pricing)
    return ChangesReport(
        request.window,
        asked.earlier,
        cut,
        selection.as_of,
        count,
        total_row,
        rows,
        coverage,
        warnings,
        pricing.currency,
    )


def _cost_warnings(
    connection: Connection, plan: Plan, dimensions: Sequence[Dimension], window: tuple[int, int]
) -> Iterator[WarningMessage]:
    selection, pricing = plan
    labels = *selection.filters.labels, *labels_of(dimensions)
    edges = [pruned.nearest_exact(edge, selection.pruned_before) for edge in window]
    yield from pruned.warnings(selection, (), edges, peaks=False, moved_prices=pricing.moved)
    inputs = WarningInputs(cost_warnings.pods_of(connection, selection, edges, None))
    yield from cost_warnings.of_rates(inputs, pricing, labels)
    yield from cost_warnings.of_labels(connection, selection, labels)


def _with_cost(sized: Subquery, plan: Plan) -> Subquery:
    """With rates, adds the cost of a second to each size as one more resource. A new price then shows as a new size."""
    if not (rates := plan.selection.rates):
        return sized
    weights = tuple(
        (measure(name, "request"), tuple((rate.costs or {}).get(name, 0) for rate in rates.by_index))
        for name in sorted(plan.pricing.resources)
    )
    cost = func.jsonb_build_array(weighted_amount(sized.c.amounts, weights, sized.c.rate))
    amounts = sized.c.amounts.concat(func.jsonb_build_object(COST, cost)).label("amounts")
    return select(*(column for column in sized.c if column.name != "amounts"), amounts).subquery()


def _held_by_workload(
    selection: Selection, dimensions: Sequence[Dimension], compared: Mapping[ObservedScope, WindowPair]
) -> RowsWithParameters:
    """Gives what each group's workloads held in their own scope's windows. An even `bucket` is the earlier one."""
    pairs: dict[int | None, list[WindowPair]] = defaultdict(list)  # by cluster id, that of its rest first
    places = {}  # of each namespace's pair among its cluster's, if it is not the first
    for scope, pair in compared.items():
        if pair not in (own := pairs[scope.cluster.id]):
            own.append(pair)
        if place := own.index(pair):
            places[f"{scope.cluster.id}/{scope.namespace}"] = place
    windows = {id_: [window.edges(None) for pair in own for window in pair] for id_, own in pairs.items()}
    by_workload = list(dict.fromkeys((*dimensions, WORKLOAD, *[NAMESPACE] * bool(places))))
    rows, parameters = deltas_in_windows(selection, by_workload, windows)
    if places:
        namespace = rows.c[key_names(by_workload)[by_workload.index(NAMESPACE)]]
        own_place = func.jsonb_extract_path_text(literal(places, JSONB), func.concat(rows.c.cluster_id, "/", namespace))
        rows = select(rows).where(rows.c.bucket // 2 == func.coalesce(cast(own_place, Integer), 0)).subquery()
    return RowsWithParameters(rows, parameters)


def _changes(by_workload: Subquery, dimensions: Sequence[Dimension]) -> CTE:
    """Gives each group's key and `cluster_id`, and for each `resource` the fields of a Change.

    Each workload is split by itself, so that a new one never shows as its namespace's bigger pods. More pod-hours are
    valued at the old average size, to the millicore-second or byte-second, and the rest is from size.
    """
    sized, keys = by_workload.c, ("cluster_id", *key_names({*dimensions, WORKLOAD}))
    before, after = (case((sized.bucket % 2 == index, sized.seconds), else_=0) for index in (0, 1))
    seconds = before.label("before"), after.label("after")
    own_seconds = (
        func.sum(each).over(partition_by=tuple(sized[keys])).label(f"pod_seconds_{each.name}") for each in seconds
    )
    held = select(*sized[keys], sized.amounts, *seconds, *own_seconds).subquery("held")

    size = resources_of(held.c.amounts)
    requests = (func.sum(cast(size.c.value[0], Numeric) * held.c[each]).label(each) for each in ("before", "after"))
    per_resource = *held.c[*keys, "pod_seconds_before", "pod_seconds_after"], size.c.key.label("resource")
    query = select(*per_resource, *requests).join_from(held, size, true()).group_by(*per_resource)
    w = query.where(held.c.pod_seconds_before + held.c.pod_seconds_after > 0).subquery("by_workload").c

    lasts = (w.pod_seconds_before > 0) & (w.pod_seconds_after > 0)
    at_old_size = func.div(w.before * w.pod_seconds_after, w.pod_seconds_before)
    parts = (
        w.before,
        w.after,
        case((lasts, at_old_size - w.before), else_=0),
        case((lasts, w.after - at_old_size), else_=0),
        case((lasts, 0), else_=w.after),
        case((lasts, 0), else_=-w.before),
    )
    sums = (func.sum(part).label(name) for name, part in zip(Change._fields, parts, strict=True))
    group = w[*key_names(dimensions), "resource"]
    return select(*group, func.min(w.cluster_id).label("cluster_id"), *sums).group_by(*group).cte("changes")


def _sorted_by(changes: Any, order: Order) -> ColumnElement[int]:
    change = changes.after - changes.before
    return func.abs(change) if order.field == "magnitude" else changes.get(order.field, change)


def _as_json(resource: ColumnElement[str], parts: Iterable[ColumnElement[Any]]) -> ColumnElement[str]:
    return cast(func.json_object_agg(resource, func.json_build_array(*parts)), Text)


def _row(names: GroupNames, text: str, pricing: Pricing) -> ChangeRow:
    changes = _decode(text)
    nothing = [0] * len(Change._fields)
    shown = in_order({*COMPUTE, *changes} - {PODS, CONTAINERS, COST})
    resources = {name: Change(*changes.get(name, nothing)) for name in shown}
    costs = [[cost * part for part in changes.get(name, nothing)] for name, cost in (pricing.flat or {}).items()]
    money = map(sum, zip(changes.get(COST, nothing), *costs, strict=True))
    cost = Change(*map(in_currency, money)) if pricing.has_prices else None
    return ChangeRow(names, Change(*changes.get(PODS, nothing)), resources, cost)
