"""Hours and peaks of whole clusters, namespaces and workloads, from their timelines."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Text, cast, func, select

from service.db import bulk
from service.db.tables import holds
from service.db.timelines import StoredTrees
from service.history.buckets import Buckets, PerBucket, read_timelines
from service.history.timelines import SPANS, Leaf, Scope, Timeline, TreeKey, TreeNode
from service.reports.groups import added
from service.reports.selection import Selection

BUCKETS_AT_ONCE = 2000  # over all the timelines that are read together, which bounds the memory


class _TreesOrHolds(StoredTrees):
    """Gives a workload that is not busy a timeline too: one leaf, made from its few holds."""

    def load(self, depth: int, keys: Collection[TreeKey]) -> dict[TreeKey, TreeNode]:
        nodes = super().load(depth, keys)
        owners = (timeline for timeline, _ in keys if timeline.scope == Scope.WORKLOAD and not timeline.declared_only)
        if depth or not (quiet := {each.owner_id: each for each in owners if (each, 0) not in nodes}):
            return nodes
        cluster_ids = {timeline.cluster_id for timeline in quiet.values()}
        leaves = {
            (quiet[workload_id]._replace(declared_only=declared_only), 0): leaf
            for workload_id, declared_only, leaf in _leaves_of_holds(self._connection, cluster_ids, quiet)
        }
        self.load_sizes(cluster_ids, {id_ for leaf in leaves.values() for id_ in leaf.size_ids})
        return nodes | leaves


def _leaves_of_holds(
    connection: Connection, cluster_ids: Collection[int], workload_ids: Collection[int]
) -> Iterator[tuple[int, bool, Leaf]]:
    """Yields each workload's id with the leaf of all its holds, and again with that of any declared ones."""
    h = holds.c
    as_json = cast(func.json_agg(func.json_build_array(h.start_at, h.end_at, h.size_id, h.pods, h.declared)), Text)
    query = select(h.workload_id, as_json).where(
        bulk.is_any(h.workload_id, workload_ids), h.cluster_id.in_(cluster_ids)
    )
    for workload_id, text in connection.execute(query.group_by(h.cluster_id, h.workload_id)):
        rows = msgspec.json.decode(text)
        yield workload_id, False, Leaf.of_holds(rows)
        if declared := [hold for *hold, is_declared in rows if is_declared]:
            yield workload_id, True, Leaf.of_holds(declared)


class OwnerFigures(NamedTuple):
    """All of an owner's holds count up to its cluster's `as_of`. From there on only the declared ones do."""

    up_to_as_of: Buckets
    declared_after: Buckets

    def amount_seconds(self) -> PerBucket:
        figures = added(part.amount_seconds() for part in self)
        return {name: buckets for name, buckets in figures.items() if any(buckets)}

    def peaks(self, only: str | None = None) -> PerBucket:
        peaks = self.up_to_as_of.peaks(only)
        if not self.declared_after.is_empty:
            for name, declared in self.declared_after.peaks(only).items():
                peaks[name] = list(map(max, peaks.get(name, declared), declared))
        return peaks

    def open_pods(self, *, declared: bool) -> int:
        declared_pods = self.declared_after.open_pods()
        return declared_pods if declared else self.up_to_as_of.open_pods() - declared_pods


def read(
    connection: Connection, selection: Selection, owners: Iterable[Timeline], edges: Sequence[int]
) -> Iterator[tuple[Timeline, OwnerFigures]]:
    """Yields the figures of each owner in turn. They are right only from its cluster's prune horizon on."""
    clipped = {}
    for id_ in selection.clusters:
        as_of, until = selection.until(id_, declared=False), selection.until(id_, declared=True)
        clipped[id_, False] = [min(edge, as_of) for edge in edges]
        clipped[id_, True] = [min(max(edge, as_of), until) for edge in edges]
    remaining = iter(owners)
    while some := list(islice(remaining, 1 + BUCKETS_AT_ONCE // len(edges))):
        pairs = [(owner, owner._replace(declared_only=True)) for owner in some]
        wanted = {each: clipped[each.cluster_id, each.declared_only] for pair in pairs for each in pair}
        found = dict(read_timelines(wanted, _TreesOrHolds(connection)))
        yield from ((owner, OwnerFigures(found[owner], found[declared])) for owner, declared in pairs)


def peak_bounds(
    connection: Connection, owners: Iterable[Timeline], start: int, end: int, name: str
) -> dict[Timeline, int]:
    """Gives levels that the peaks do not pass: the peaks over whole spans of 32 days, which need only the roots."""
    edges = start // SPANS[1] * SPANS[1], -(-end // SPANS[1]) * SPANS[1]
    bounds: dict[Timeline, int] = {}
    remaining = iter(owners)
    while some := dict.fromkeys(islice(remaining, BUCKETS_AT_ONCE), edges):
        bounds |= {owner: found.peaks(name)[name][0] for owner, found in read_timelines(some, StoredTrees(connection))}
    return bounds
