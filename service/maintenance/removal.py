"""Retiring a workload, and forgetting a workload or a cluster."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select, update

from service.auth.context import Context
from service.db import bulk, clusters, holds, item_texts, tables
from service.db.clusters import ClusterRow
from service.db.tables import items
from service.db.workloads import WorkloadPath, WorkloadRow
from service.ingest import declarations
from service.ingest.options import checked_time
from service.inventory.clusters import find_cluster
from service.inventory.workloads import StoredWorkload, describe_workload, find_workload

ROWS_AT_ONCE = 10_000


def retire_workload(context: Context, path: WorkloadPath, observed_at: int | None) -> StoredWorkload:
    """Ends the workload's declaration, and keeps its history."""
    time = checked_time(observed_at, context.now)
    with context.database.writing() as connection:
        cluster, workload = _find_under_lock(connection, context, path)
        declarations.retire(connection, cluster, workload.id, time)
        return describe_workload(connection, workload)


def forget_workload(context: Context, path: WorkloadPath) -> None:
    """Deletes the workload with its history. Its pods go whole, with any time that they spent under another owner."""
    with context.database.writing() as connection:
        cluster, workload = _find_under_lock(connection, context, path)
        own = {"cluster_id": cluster.id, "workload_id": workload.id}
        while ids := connection.scalars(select(items.c.id).filter_by(**own).limit(ROWS_AT_ONCE)).all():
            holds.replace(connection, cluster, holds.of_items(connection, cluster.id, ids), ())
            delete_items(connection, cluster.id, ids)
        while rest := holds.matching(
            connection, cluster.id, tables.holds.c.workload_id == workload.id, limit=ROWS_AT_ONCE
        ):
            holds.replace(connection, cluster, rest, ())
        if connection.execute(delete(tables.rollups).filter_by(**own)).rowcount:  # of pods that were pruned
            state = update(tables.cluster_states).filter_by(cluster_id=cluster.id)
            connection.execute(state.values(deleted_after_pruning=True))
        for table in (tables.declarations, tables.label_sets):
            connection.execute(delete(table).filter_by(**own))
        connection.execute(delete(tables.workloads).filter_by(cluster_id=cluster.id, id=workload.id))


def forget_cluster(context: Context, name: str) -> None:
    """Deletes the cluster with all its history."""
    context.grant.require_namespace(None)
    with context.database.writing(by_key=False) as connection:
        find_cluster(connection, context, name)
        if cluster := clusters.lock(connection, name):
            for table in tables.PER_CLUSTER:
                connection.execute(delete(table).filter_by(cluster_id=cluster.id))
            connection.execute(delete(tables.clusters).filter_by(id=cluster.id))


def delete_items(connection: Connection, cluster_id: int, ids: Collection[int]) -> None:
    """Deletes items, and the templates that only they had."""
    deletion = delete(items).where(items.c.cluster_id == cluster_id, bulk.is_any(items.c.id, ids))
    item_texts.delete_unused(connection, cluster_id, set(connection.scalars(deletion.returning(items.c.template_id))))


def _find_under_lock(connection: Connection, context: Context, path: WorkloadPath) -> tuple[ClusterRow, WorkloadRow]:
    find_workload(connection, context, path)  # who may not see it may not make others wait either
    cluster = clusters.lock(connection, path.cluster)
    workload = find_workload(connection, context, path)
    assert cluster, "a workload has a cluster"
    return cluster, workload
