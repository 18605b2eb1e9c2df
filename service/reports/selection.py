"""The pods that a report reads, and up to when they count."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from service.db import clusters, workloads
from service.db.clusters import ClusterRow
from service.db.filters import Filters


@dataclass(frozen=True, slots=True)
class Selection:
    clusters: Mapping[int, ClusterRow]  # by id
    filters: Filters  # within those clusters
    now: int
    workload_ids: Collection[int] | None  # if given, these are read one by one, and the filters leave them all

    @classmethod
    def of(cls, connection: Connection, filters: Filters, now: int) -> "Selection":
        found = {cluster.id: cluster for cluster in clusters.matching(connection, filters)}
        return cls(found, replace(filters, clusters=None), now, workloads.few_ids(connection, filters))

    @property
    def as_of(self) -> int | None:
        return min((cluster.as_of for cluster in self.clusters.values() if cluster.as_of is not None), default=None)

    @property
    def pruned_before(self) -> int:
        return max((cluster.pruned_before for cluster in self.clusters.values()), default=0)

    @property
    def has_whole_namespaces(self) -> bool:
        return not (self.filters.selector or self.filters.picks_workloads)

    @property
    def has_whole_clusters(self) -> bool:
        return self.has_whole_namespaces and self.filters.namespaces is None

    def until(self, cluster_id: int, *, declared: bool) -> int:
        """Observed pods count up to their cluster's `as_of`, and declared ones up to now."""
        return max(self.clusters[cluster_id].as_of or 0, self.now if declared else 0)

    def shows_open_holds(self, until: int, edges: Sequence[int]) -> bool:
        """Whether a group with an open hold has a row. One that starts at `until` is live, but has no hours yet."""
        return edges[0] <= until and (until < edges[-1] or edges[-1] >= self.now)
