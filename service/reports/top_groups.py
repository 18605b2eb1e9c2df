"""A report's groups in the order that was asked for, up to its limit."""

from collections.abc import Collection
from dataclasses import replace
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from service.db import workloads
from service.errors import InvalidError
from service.history.sizes import PODS, measure
from service.history.timelines import Scope, Timeline
from service.reports import ranking, sums, timeline_figures
from service.reports.dimensions import CLUSTER, KIND, NAMESPACE, NODE, SOURCE, WORKLOAD
from service.reports.groups import Group
from service.reports.ordering import Order, ranked
from service.reports.prices import Prices, cost_of
from service.reports.query import ReportQuery
from service.reports.ranking import Ranking, Weights
from service.reports.windows import Window

NO_EXACT_PEAK = "these groups have no exact peak to sort by: sort by hours instead"


class TopGroups(NamedTuple):
    top: list[Group]
    total_count: int
    every: list[Group] | None  # if they were all read


def top_groups(query: ReportQuery, window: Window, order: Order, limit: int | None, prices: Prices) -> TopGroups:
    if order.field.endswith("_peak"):
        return _by_peak(query, window, order, limit)
    weights = () if order.by_name else _weights(order, prices)
    if limit is None or {*query.dimensions} <= {CLUSTER, NAMESPACE, KIND, SOURCE}:  # of which there are never very many
        groups = query.groups(window.start, window.end)
        count = len(groups)
    else:
        arguments = query.connection, query.selection, query.dimensions, window.edges(None)
        if {WORKLOAD, NODE}.intersection(query.dimensions):  # many groups, of which an index finds the top ones again
            keys, count = ranking.by_hours(*arguments, Ranking(order, weights, limit))
            groups = query.groups(window.start, window.end, set(keys))
        else:
            groups, count = sums.top_groups(*arguments, Ranking(order, weights, limit))

    def value(group: Group) -> int:
        sums = group.amount_seconds
        return sum(weight * sum(sums.get(name, ())) for name, weight in weights)

    top = ranked(groups, lambda group: group.names, value, order)[:limit]
    return TopGroups(top, count, groups if len(groups) == count else None)


def _measure(order: Order) -> str:
    return measure(order.resource, order.field.partition("_")[0]) if order.resource else measure(PODS, "request")


def _weights(order: Order, prices: Prices) -> Weights:
    if order.field != "cost":
        return ((_measure(order), 1),)
    costs: dict[str, Fraction] = {name: cost_of(name, 1, prices) for name in prices if order.resource in (None, name)}
    if not costs:
        raise InvalidError("there is no such cost without prices", "sort")
    scale = lcm(*(cost.denominator for cost in costs.values()))
    return tuple((measure(name, "request"), int(cost * scale)) for name, cost in costs.items())


def _by_peak(query: ReportQuery, window: Window, order: Order, limit: int | None) -> TopGroups:
    if window.start < query.selection.pruned_before:
        raise InvalidError("pruned days have no peaks to sort by: sort by hours, or start the window later", "sort")
    if limit is None or not query.is_by_whole_workloads:
        if any(dimension.splits_workloads for dimension in query.dimensions):
            raise InvalidError(NO_EXACT_PEAK, "sort")
        groups = query.groups(window.start, window.end)
        count = len(groups)
    else:
        ids, count = _workloads_by_peak(query, window, order, limit)
        chosen = ReportQuery(query.connection, replace(query.selection, workload_ids=ids), query.dimensions)
        groups = chosen.groups(window.start, window.end)
    owners = {group: owner for group in groups if (owner := query.peak_owner(group))}
    if len(owners) < len(groups):
        raise InvalidError(NO_EXACT_PEAK, "sort")
    peaks = _peaks(query, owners.values(), window.start, window.end, _measure(order))
    top = ranked(groups, lambda group: group.names, lambda group: peaks[owners[group]], order)[:limit]
    return TopGroups(top, count, groups if len(groups) == count else None)


def _workloads_by_peak(query: ReportQuery, window: Window, order: Order, limit: int) -> tuple[list[int], int]:
    """Gives the ids of every workload that could be among the top, and how many workloads there are in all."""
    connection, selection, edges, name = query.connection, query.selection, window.edges(None), _measure(order)
    quiet = ranking.quiet_workloads_by_peak(connection, selection, edges, Ranking(order, ((name, 1),), limit))
    cluster_ids = workloads.busy_ones(connection, selection.clusters, selection.filters)
    present = ranking.keys_of(connection, replace(selection, workload_ids=cluster_ids), [WORKLOAD], edges)
    busy = [Timeline(cluster_ids[id_], Scope.WORKLOAD, id_) for (id_,) in present]
    if order.descending and limit < len(busy):
        bounds = timeline_figures.peak_bounds(connection, busy, window.start, window.end, name)
        likely = sorted(busy, key=bounds.__getitem__, reverse=True)[: 2 * limit]
        threshold = sorted(_peaks(query, likely, window.start, window.end, name).values())[-limit]
        busy = [owner for owner in busy if bounds[owner] >= threshold]
    return [*(id_ for (id_,) in quiet.keys), *(owner.owner_id for owner in busy)], quiet.groups + len(present)


def _peaks(query: ReportQuery, owners: Collection[Timeline], start: int, end: int, name: str) -> dict[Timeline, int]:
    found = timeline_figures.read(query.connection, query.selection, owners, (start, end))
    return {owner: figures.peaks(name)[name][0] for owner, figures in found}
