"""Listing workloads, and retiring or forgetting one."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, delete, func, select

from service.auth.context import Context
from service.calculator.explanation import Explanation
from service.db import clusters, holds, tables, workloads
from service.db.filters import Filters
from service.db.packing import unpack_facts
from service.db.tables import items, series
from service.db.workloads import WorkloadPath, WorkloadRow
from service.errors import NotFoundError
from service.history.holds import Hold
from service.ingest import declarations
from service.ingest.options import checked_time
from service.inventory.current import WorkloadState, current_state
from service.inventory.paging import Listing, cursor_at, position
from service.inventory.pods import Origin
from service.kube.replicas import Replicas

FORGET_AT_ONCE = 10_000
SERIES_SAMPLED = 5000

LivePods = Annotated[int, Meta(description="Observed pods that hold resources at the cluster's `as_of`.")]


class WorkloadWithPod(Explanation):
    """A workload, with the breakdown of its newest pod, or of its latest manifest if it has had no real pods."""

    cluster: str
    namespace: str
    name: str
    source: Origin
    live_pods: LivePods
    labels: dict[str, str]


class WorkloadWithoutPod(Struct):
    """A workload of which only a deletion was seen, or whose pods passed to another owner before they ran."""

    cluster: str
    namespace: str
    kind: str
    name: str
    source: Origin
    live_pods: LivePods
    labels: dict[str, str]
    replicas: Replicas


StoredWorkload = WorkloadWithPod | WorkloadWithoutPod


def list_workloads(
    context: Context, filters: Filters, limit: int, cursor: str | None = None
) -> Listing[StoredWorkload]:
    after = position(cursor, WorkloadPath)
    with context.database.reading() as connection:
        found = workloads.matching(connection, context.grant.narrow(filters), limit + 1, after)
        current = current_state(connection, [workload.id for workload in found[:limit]])
    page = [_describe(workload.path, current[workload.id]) for workload in found[:limit]]
    return Listing(page, cursor_at(found[limit - 1].path) if len(found) > limit else None)


def get_workload(context: Context, path: WorkloadPath) -> StoredWorkload:
    with context.database.reading() as connection:
        workload = find_workload(connection, context, path)
        return _describe(path, current_state(connection, [workload.id])[workload.id])


def label_keys(context: Context, limit: int = 100) -> list[str]:
    """The label keys that the newest series use most."""
    newest = select(series.c.labels).join(tables.workloads).where(*context.grant.narrow().on_workloads())
    labels = newest.order_by(series.c.id.desc()).limit(SERIES_SAMPLED).subquery().c.labels
    key = select(func.jsonb_object_keys(labels).label("key")).subquery().c.key
    with context.database.reading() as connection:
        return sorted(connection.scalars(select(key).group_by(key).order_by(func.count().desc()).limit(limit)))


def retire_workload(context: Context, path: WorkloadPath, observed_at: int | None) -> StoredWorkload:
    """Ends the workload's declaration, and keeps its history."""
    time = checked_time(observed_at, context.now)
    with context.database.writing() as connection:
        workload = _find_under_lock(connection, context, path)
        declarations.retire(connection, workload.cluster_id, workload.id, time)
        return _describe(path, current_state(connection, [workload.id])[workload.id])


def forget_workload(context: Context, path: WorkloadPath) -> None:
    """Deletes the workload with its history. Its pods go whole, with any time that they spent under another owner."""
    with context.database.writing() as connection:
        workload, i = _find_under_lock(connection, context, path), items.c
        some = select(i.id).where(i.workload_id == workload.id).limit(FORGET_AT_ONCE)
        deletion = delete(items).where(i.id.in_(some)).returning(i.id, i.node_id, i.gone_at, i.facts, i.last_seen)
        while rows := connection.execute(deletion).all():
            pods = ((row, unpack_facts(row.facts, row.last_seen)) for row in rows if row.facts)
            old = [hold for row, facts in pods for hold in facts.holds(row.id, row.node_id, row.gone_at)]
            holds.replace(connection, workload.cluster_id, old, ())
        left = select(*holds.HOLD_COLUMNS).filter_by(workload_id=workload.id).limit(FORGET_AT_ONCE)
        while rest := list(map(Hold._make, connection.execute(left))):
            holds.replace(connection, workload.cluster_id, rest, ())
        connection.execute(delete(tables.workloads).filter_by(id=workload.id))


def find_workload(connection: Connection, context: Context, path: WorkloadPath) -> WorkloadRow:
    if found := workloads.matching(connection, context.grant.narrow(path.filters()), 1):
        return found[0]
    raise NotFoundError(
        "no such workload is stored: GET /v1/workloads lists them, and kinds are written like Deployment"
    )


def _find_under_lock(connection: Connection, context: Context, path: WorkloadPath) -> WorkloadRow:
    find_workload(connection, context, path)  # who may not see it may not make others wait either
    clusters.lock(connection, path.cluster)
    return find_workload(connection, context, path)


def _describe(path: WorkloadPath, current: WorkloadState) -> StoredWorkload:
    source: Origin = "observed" if current.observed else "declared"
    if current.pod is None:
        replicas = Replicas(current.live_pods, current.live_pods)
        return WorkloadWithoutPod(*path, source, current.live_pods, current.labels, replicas)
    fields = asdict(current.pod) | path._asdict()  # the workload's kind replaces the pod's
    return WorkloadWithPod(**fields, source=source, live_pods=current.live_pods, labels=current.labels)
