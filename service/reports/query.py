"""Reads the hours and peaks of groups of pods: what every report is made from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from service.db import clusters, peak_series, workloads
from service.db.filters import Filters
from service.db.peak_series import PeakScope
from service.db.tables import holds
from service.errors import InvalidError
from service.history import range_split
from service.history.sizes import PodSeconds, Size
from service.reports.dimensions import CLUSTER, NAMESPACE, WORKLOAD, Dimension, GroupNames, merged_names
from service.reports.sums import BucketSum, Key, Source, Sums, WindowSum

MAX_ROWS = 100_000
MAX_CELLS = 5_000_000

Peaks = dict[str, list[int]]  # per measure, a peak for each bucket


@dataclass(slots=True, eq=False)
class Group:
    key: dict[Dimension, Any]
    buckets: list[PodSeconds]
    cluster_ids: set[int] = field(default_factory=set)

    def whole(self) -> PodSeconds:
        return self.buckets[0] if len(self.buckets) == 1 else merged(self.buckets)


class _Part(NamedTuple):
    """What one source adds to one group."""

    source: Source
    key: Key
    buckets: list[PodSeconds]
    has_open_pods: bool


def merged(parts: Iterable[PodSeconds]) -> PodSeconds:
    total = PodSeconds()
    for each in parts:
        total.include(each)
    return total


class ReportQuery:
    """Answers for the pods that some filters leave, within one transaction."""

    def __init__(self, connection: Connection, filters: Filters, now: int) -> None:
        self._connection, self._filters, self._now = connection, filters, now
        self._clusters = {cluster.id: cluster for cluster in clusters.matching(connection, filters)}
        self._sources: list[Source] = []
        for id_, cluster in self._clusters.items():
            if cluster.as_of is not None:
                self._sources.append(Source(id_, False, cluster.as_of))
            if (
                connection.scalar(select(func.min(holds.c.start_at)).filter_by(cluster_id=id_, declared=True))
                is not None
            ):
                self._sources.append(Source(id_, True, max(now, cluster.as_of or 0)))
        self._few_workloads = workloads.few_ids(connection, filters)

    @property
    def as_of(self) -> int | None:
        return min((source.until for source in self._sources if not source.declared), default=None)

    def groups(
        self, dimensions: Sequence[Dimension], edges: Sequence[int], only: Collection[Group] | None = None
    ) -> list[Group]:
        """Each group that has hours between the edges, or that is live there."""
        dimensions = sorted(dimensions, key=lambda dimension: dimension != CLUSTER)  # the order of CSV columns
        workload_ids = self._few_workloads
        if only is not None and WORKLOAD in dimensions and len(only) <= workloads.FEW:
            workload_ids = list({group.key[WORKLOAD] for group in only})
        sums = Sums(self._connection, self._sources, dimensions, self._filters, workload_ids)
        parts = (
            _window_parts(sums.over_window(*edges)) if len(edges) == 2 else _bucket_parts(sums.per_bucket(edges), edges)
        )
        wanted = None if only is None else {tuple(group.key.values()) for group in only}
        groups: dict[Key, Group] = {}
        for source, key, buckets, has_open_pods in parts:
            # A pod that starts at the very second of `until` is live, although it has no hours yet.
            is_live = (
                has_open_pods and edges[0] <= source.until and (source.until < edges[-1] or edges[-1] >= self._now)
            )
            if (wanted is not None and key not in wanted) or not (is_live or any(each.by_size for each in buckets)):
                continue
            if group := groups.get(key):
                group.buckets = [merged(pair) for pair in zip(group.buckets, buckets, strict=True)]
            else:
                group = groups[key] = Group(dict(zip(dimensions, key, strict=True)), buckets)
            group.cluster_ids.add(source.cluster_id)
        return list(groups.values())

    def names(self, groups: Collection[Group]) -> dict[Group, GroupNames]:
        dimensions = next((group.key for group in groups), ())
        by_key = [each.names(self._connection, {group.key[each] for group in groups}) for each in dimensions]
        return {group: reduce(merged_names, map(getitem, by_key, group.key.values()), GroupNames()) for group in groups}

    def peaks(
        self, groups: Collection[Group], edges: Sequence[int], measure: str | None = None
    ) -> dict[Group, Peaks | None]:
        """Each group's peaks. None unless it is exactly one workload, one namespace of one cluster, or one cluster."""
        in_namespace = self._filters.namespaces is not None or any(NAMESPACE in group.key for group in groups)
        namespace_ids = workloads.namespace_ids(self._connection, self._clusters) if in_namespace else {}
        # The full peak series holds until as_of. From there on only declarations count.
        spans: dict[int, dict[bool, list[int]]] = defaultdict(dict)
        for source in self._sources:
            since = (self._clusters[source.cluster_id].as_of or 0) if source.declared else 0
            spans[source.cluster_id][source.declared] = [max(edge, since) for edge in source.clipped(edges)]
        wanted: dict[Group, dict[int, list[int]]] = {}
        for group in groups:
            if not group.cluster_ids:
                wanted[group] = {}
            elif owner := self._peak_owner(group, namespace_ids):
                own_spans = spans[min(group.cluster_ids)]
                wanted[group] = {peak_series.id_of(*owner, declared): span for declared, span in own_spans.items()}
        edges_by_id = {id_: span for each in wanted.values() for id_, span in each.items()}
        found = peak_series.bucket_peaks(self._connection, edges_by_id, measure)
        return {group: _highest(found[id_] for id_ in wanted[group]) if group in wanted else None for group in groups}

    def _peak_owner(self, group: Group, namespace_ids: dict[tuple[int, str], int]) -> tuple[PeakScope, int] | None:
        filters, key = self._filters, group.key
        if filters.selector or len(group.cluster_ids) > 1 or any(dimension.splits_workloads for dimension in key):
            return None
        if WORKLOAD in key:
            return PeakScope.WORKLOAD, key[WORKLOAD]
        if (
            filters.kinds is not None
            or filters.names is not None
            or filters.search
            or key.keys() - {CLUSTER, NAMESPACE}
        ):
            return None
        (cluster_id,) = group.cluster_ids
        namespaces = (key[NAMESPACE],) if NAMESPACE in key else filters.namespaces
        if namespaces is None:
            return PeakScope.CLUSTER, cluster_id
        return (PeakScope.NAMESPACE, namespace_ids[cluster_id, namespaces[0]]) if len(namespaces) == 1 else None


def _window_parts(sums: Iterable[WindowSum]) -> list[_Part]:
    seconds: dict[tuple[Source, Key], PodSeconds] = defaultdict(PodSeconds)
    with_open_pods = set()
    for source, key, size, open_pods, pod_seconds in sums:
        by_size = seconds[source, key].by_size
        if pod_seconds:
            by_size[size] = pod_seconds
        if open_pods:
            with_open_pods.add((source, key))
    return [_Part(*part, [each], part in with_open_pods) for part, each in seconds.items()]


def _bucket_parts(sums: Iterable[BucketSum], edges: Sequence[int]) -> list[_Part]:
    deltas: dict[tuple[Source, Key], dict[Size, dict[int, tuple[int, int]]]] = defaultdict(lambda: defaultdict(dict))
    for source, key, size, bucket, net, area in sums:
        deltas[source, key][size][bucket] = net, area
    count = len(edges) - 1
    if len(deltas) * count > MAX_ROWS or sum(map(len, deltas.values())) * count > MAX_CELLS:
        raise InvalidError(
            f"the report would have over {MAX_ROWS:,} rows: give limit, lengthen the step or add a filter"
        )
    clipped = {source: source.clipped(edges) for source in {source for source, _ in deltas}}
    ends_of_open_holds = count + 1
    parts = []
    for (source, key), by_size in deltas.items():
        buckets = [PodSeconds() for _ in range(count)]
        for size, by_bucket in by_size.items():
            for each, seconds in zip(buckets, range_split.pod_seconds(clipped[source], by_bucket), strict=True):
                if seconds:
                    each.by_size[size] = seconds
        parts.append(_Part(source, key, buckets, any(ends_of_open_holds in each for each in by_size.values())))
    return parts


def _highest(alternatives: Iterable[Peaks]) -> Peaks:
    highest: Peaks = {}
    for peaks in alternatives:
        for measure, buckets in peaks.items():
            highest[measure] = list(map(max, highest[measure], buckets)) if measure in highest else buckets
    return highest
