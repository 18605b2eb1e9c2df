"""Workloads: finding them, their revisions, and ending or forgetting one."""

from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection

from service.auth.context import Context
from service.db import clusters, workloads
from service.db.filters import Filters
from service.db.workloads import Current, StoredWorkload
from service.errors import NotFoundError
from service.ingest import declarations
from service.ingest.compute import checked_time
from service.inventory import paging, revisions
from service.kube.changes import container_changes
from service.kube.times import format_time


class WorkloadPath(NamedTuple):
    cluster: str
    namespace: str
    kind: str
    name: str

    def filters(self) -> Filters:
        return Filters((self.cluster,), (self.namespace,), (self.kind,), (self.name,))


def find_workload(connection: Connection, context: Context, path: WorkloadPath) -> StoredWorkload:
    if found := workloads.matching(connection, context.grant.narrow(path.filters()), 1):
        return found[0]
    raise NotFoundError(
        "no such workload is stored: GET /v1/workloads lists them, and kinds are written like Deployment"
    )


def list_workloads(context: Context, filters: Filters, limit: int, cursor: str | None = None) -> dict[str, Any]:
    after = paging.position(cursor, WorkloadPath)
    with context.database.reading() as connection:
        found = workloads.matching(connection, context.grant.narrow(filters), limit + 1, after)
        current = workloads.current(connection, [workload.id for workload in found[:limit]])
    described = [_describe(workload, current[workload.id]) for workload in found[:limit]]
    return paging.listing(described, paging.cursor_at(found[limit - 1].path) if len(found) > limit else None)


def label_keys(context: Context, limit: int = 100) -> list[str]:
    with context.database.reading() as connection:
        return workloads.label_keys(connection, context.grant.narrow(Filters()), limit)


def get_workload(context: Context, path: WorkloadPath) -> dict[str, Any]:
    with context.database.reading() as connection:
        return _current(connection, find_workload(connection, context, path))


def current_pod(current: Current) -> dict[str, Any]:
    """The breakdown of the workload's newest pod or latest manifest, with the replicas that it has now."""
    pod: dict[str, Any] = msgspec.json.decode(current.explanation or "{}")
    if current.observed or not current.declared_explanation:
        pod["replicas"] = {"desired": current.live_pods, "peak": current.live_pods}
    return pod


def _current(connection: Connection, workload: StoredWorkload) -> dict[str, Any]:
    return _describe(workload, workloads.current(connection, [workload.id])[workload.id])


def _describe(workload: StoredWorkload, current: Current) -> dict[str, Any]:
    return {
        **current_pod(current),
        **WorkloadPath(*workload.path)._asdict(),
        "source": "observed" if current.observed else "declared",
        "live_pods": current.live_pods,
        "labels": current.labels or {},
    }


def list_revisions(context: Context, path: WorkloadPath, limit: int, cursor: str | None = None) -> dict[str, Any]:
    with context.database.reading() as connection:
        found = revisions.of_workload(connection, find_workload(connection, context, path).id)
    numbered = [
        (revision, number, before)
        for source in ("declared", "observed")
        for number, (before, revision) in enumerate(pairwise([None, *(r for r in found if r.source == source)]), 1)
        if revision
    ]
    page, after = paging.page_of(sorted(numbered, key=lambda each: each[0].time), limit, cursor)
    described = []
    for revision, number, before in page:
        shape = msgspec.json.decode(revision.shape)
        described.append(
            {
                "revision": number,
                "time": format_time(revision.time),
                "source": revision.source,
                "replicas": revision.replicas,
                "replicas_before": before and before.replicas,
                **shape,
                "changes": container_changes(msgspec.json.decode(before.shape), shape) if before else [],
            }
        )
    return paging.listing(described, after)


def retire_workload(context: Context, path: WorkloadPath, observed_at: int | None) -> dict[str, Any]:
    time = checked_time(observed_at, context.now)
    with context.database.writing() as connection:
        workload = _locked(connection, context, path)
        declarations.retire(connection, workload.cluster_id, workload.id, time)
        return _current(connection, workload)


def forget_workload(context: Context, path: WorkloadPath) -> None:
    with context.database.writing() as connection:
        workloads.forget(connection, _locked(connection, context, path))


def _locked(connection: Connection, context: Context, path: WorkloadPath) -> StoredWorkload:
    find_workload(connection, context, path)  # who may not see it may not make others wait either
    clusters.lock(connection, path.cluster)
    return find_workload(connection, context, path)
