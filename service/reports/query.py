"""Reading hours and peaks for groups of pods: what every report is made from."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from service.db import clusters, workloads
from service.db import peak_series as tracks
from service.db.filters import Filters
from service.db.peak_series import Scope, track_of
from service.errors import InvalidError
from service.history.range_split import pod_seconds
from service.history.sizes import Size, Usage
from service.inventory import nodes
from service.reports import sums as usage
from service.reports.sums import LABEL, Book

MAX_ROWS = 100_000
MAX_CELLS = 5_000_000

Key = tuple[Any, ...]
Tally = tuple[list[Usage], bool]  # per bucket, and whether any pod is open
Peaks = dict[str, list[int]]  # per measure, a peak for each bucket


@dataclass(slots=True, eq=False)
class Group:
    key: dict[str, Any]  # per dimension; ids for cluster, workload and node
    buckets: list[Usage]
    cluster_ids: set[int] = field(default_factory=set)

    def whole(self) -> Usage:
        return self.buckets[0] if len(self.buckets) == 1 else merged(self.buckets)


def merged(usages: Iterable[Usage]) -> Usage:
    total = Usage()
    for each in usages:
        total.include(each)
    return total


class Survey:
    """The clusters and workloads that some filters leave, seen in one transaction."""

    def __init__(self, connection: Connection, filters: Filters, now: int) -> None:
        self.connection, self.filters, self.now = connection, filters, now
        self.clusters = {cluster.id: cluster for cluster in clusters.matching(connection, filters)}
        self.books: list[Book] = []
        for id_, cluster in self.clusters.items():
            if cluster.as_of is not None:
                self.books.append(Book(id_, False, cluster.as_of))
            if usage.has_declared(connection, id_):
                self.books.append(Book(id_, True, max(now, cluster.as_of or 0)))
        self.few_workloads = workloads.few_ids(connection, filters)

    @property
    def as_of(self) -> int | None:
        return min((book.clip for book in self.books if not book.declared), default=None)

    def groups(
        self, dimensions: Sequence[str], edges: Sequence[int], only: Collection[Group] | None = None
    ) -> list[Group]:
        """Each group that has hours between the edges, or that is live there."""
        columns = [name for name in dimensions if name != "cluster"]
        workload_ids = self.few_workloads
        if only is not None and "workload" in dimensions and len(only) <= workloads.FEW:
            workload_ids = list({group.key["workload"] for group in only})
        rows = usage.delta_sums(self.connection, self.books, edges, columns, self.filters, workload_ids)
        names = ["cluster", *columns] if "cluster" in dimensions else columns
        wanted = None if only is None else {tuple(group.key.values()) for group in only}
        groups: dict[Key, Group] = {}
        for (index, *values), (buckets, is_open) in (
            _whole(rows) if len(edges) == 2 else self._stepped(rows, edges)
        ).items():
            book = self.books[index]
            key = (book.cluster_id, *values) if "cluster" in dimensions else tuple(values)
            # A pod that starts at the very moment of the clip is live, although it has no hours yet.
            is_live = is_open and edges[0] <= book.clip and (book.clip < edges[-1] or edges[-1] >= self.now)
            if (wanted is not None and key not in wanted) or not (is_live or any(each.seconds for each in buckets)):
                continue
            if group := groups.get(key):
                group.buckets = [merged(pair) for pair in zip(group.buckets, buckets, strict=True)]
            else:
                group = groups[key] = Group(dict(zip(names, key, strict=True)), buckets)
            group.cluster_ids.add(book.cluster_id)
        return list(groups.values())

    def _stepped(self, rows: Iterable[Key], edges: Sequence[int]) -> dict[Key, Tally]:
        sums: dict[Key, dict[Size, dict[int, Key]]] = defaultdict(lambda: defaultdict(dict))
        for row in rows:
            sums[row[4:]][row[3]][row[0]] = row[1:3]
        count = len(edges) - 1
        if len(sums) * count > MAX_ROWS or sum(map(len, sums.values())) * count > MAX_CELLS:
            raise InvalidError(
                f"the report would have over {MAX_ROWS:,} rows: give limit, lengthen the step or add a filter"
            )
        book_edges = [book.edges(edges) for book in self.books]
        tallies = {}
        for key, by_size in sums.items():
            buckets = [Usage() for _ in range(count)]
            for size, by_bucket in by_size.items():
                for bucket, seconds in zip(buckets, pod_seconds(book_edges[key[0]], by_bucket), strict=True):
                    if seconds:
                        bucket.seconds[size] = seconds
            tallies[key] = buckets, any(count + 1 in by_bucket for by_bucket in by_size.values())
        return tallies

    def names(self, groups: Collection[Group]) -> dict[Group, dict[str, Any]]:
        """The fields that say, in a row, which group it is."""
        stored = workloads.by_id(self.connection, {g.key["workload"] for g in groups if "workload" in g.key})
        node_names = nodes.by_id(self.connection, self.clusters) if any("node" in g.key for g in groups) else {}
        named: dict[Group, dict[str, Any]] = {}
        for group in groups:
            fields = named[group] = {}
            for dimension, value in group.key.items():
                if dimension == "workload":
                    fields.update(zip(("cluster", "namespace", "kind", "name"), stored[value].path, strict=True))
                elif dimension == "cluster":
                    fields["cluster"] = self.clusters[value].name
                elif dimension.startswith(LABEL):
                    fields.setdefault("labels", {})[dimension.removeprefix(LABEL)] = value
                else:
                    fields[dimension] = node_names.get(value) if dimension == "node" else value
        return named

    def peaks(
        self, groups: Collection[Group], edges: Sequence[int], measure: str | None = None
    ) -> dict[Group, Peaks | None]:
        """None for a group that is not exactly one workload, one namespace of one cluster, or one cluster."""
        in_namespace = self.filters.namespaces is not None or any("namespace" in group.key for group in groups)
        namespace_ids = workloads.namespace_ids(self.connection, self.clusters) if in_namespace else {}
        # The full track holds until as_of. From there on only declarations count.
        spans: dict[int, dict[bool, list[int]]] = defaultdict(dict)
        for book in self.books:
            since = (self.clusters[book.cluster_id].as_of or 0) if book.declared else 0
            spans[book.cluster_id][book.declared] = [max(edge, since) for edge in book.edges(edges)]
        wanted: dict[Group, dict[int, list[int]]] = {}
        for group in groups:
            if not group.cluster_ids:
                wanted[group] = {}
            elif owner := self._owner(group, namespace_ids):
                wanted[group] = {track_of(*owner, only): span for only, span in spans[min(group.cluster_ids)].items()}
        found = tracks.bucket_peaks(
            self.connection, {t: span for each in wanted.values() for t, span in each.items()}, measure
        )
        return {group: _highest(found[t] for t in wanted[group]) if group in wanted else None for group in groups}

    def _owner(self, group: Group, namespace_ids: dict[tuple[int, str], int]) -> tuple[Scope, int] | None:
        filters, key = self.filters, group.key
        if filters.selector or len(group.cluster_ids) > 1 or any(d == "node" or d.startswith(LABEL) for d in key):
            return None
        if "workload" in key:
            return Scope.WORKLOAD, key["workload"]
        if filters.kinds is not None or filters.names is not None or filters.search or "kind" in key:
            return None
        (cluster_id,) = group.cluster_ids
        namespaces = (key["namespace"],) if "namespace" in key else filters.namespaces
        if namespaces is None:
            return Scope.CLUSTER, cluster_id
        return (Scope.NAMESPACE, namespace_ids[cluster_id, namespaces[0]]) if len(namespaces) == 1 else None


def _highest(alternatives: Iterable[Peaks]) -> Peaks:
    highest: Peaks = {}
    for peaks in alternatives:
        for measure, buckets in peaks.items():
            highest[measure] = list(map(max, highest[measure], buckets)) if measure in highest else buckets
    return highest


def _whole(rows: Iterable[Key]) -> dict[Key, Tally]:
    usages: dict[Key, Usage] = defaultdict(Usage)
    with_open_pods = set()
    for row in rows:
        seconds = usages[key := row[4:]].seconds
        if row[2]:
            seconds[row[3]] = row[2]
        if row[1]:
            with_open_pods.add(key)
    return {key: ([each], key in with_open_pods) for key, each in usages.items()}
