"""Warnings for what is stored although it cannot have been true when it is said to."""

from collections.abc import Iterator

from service.db.clusters import ClusterRow
from service.errors import WarningMessage
from service.ingest.records import PendingWrites
from service.kube.times import format_time


def timing_warnings(writes: PendingWrites, cluster: ClusterRow | None) -> Iterator[WarningMessage]:
    if early := [each for each in writes.observed if (each.lifecycle.created or 0) > each.time + writes.gap_seconds]:
        pod = early[0]
        created, seen = format_time(pod.lifecycle.created or 0), format_time(pod.time)
        message = (
            f"pod {pod.name} was created at {created}, after it is said to be seen, at {seen} ({len(early):,} in all)"
        )
        yield WarningMessage("observed-too-early", f"{message}: check observed_at and its time zone")
    if cluster and cluster.is_retired and any(each.keeps_running and not each.deleted for each in writes.declared):
        message = f"cluster {cluster.name} is retired, but these manifests count: retire it again to end them"
        yield WarningMessage("cluster-retired", message)
