"""Distributes the per-cluster tables, in a database that has the Citus extension."""

from collections.abc import Callable

from sqlalchemy import Connection, func, select, text

from service.db.tables import PER_CLUSTER, cluster_states, clusters, price_rules


def distribute(connection: Connection, on_progress: Callable[[str], None]) -> None:
    """Distributes by cluster those that are not yet, so that all of one cluster's rows are on one worker."""
    if not connection.scalar(text("SELECT true FROM pg_extension WHERE extname = 'citus'")):
        return
    done = set(connection.scalars(text("SELECT logicalrelid::text FROM pg_dist_partition")))
    for table in (clusters, price_rules):
        if table.name not in done:
            connection.execute(select(func.create_reference_table(table.name)))
    for table in sorted(PER_CLUSTER, key=lambda table: table is not cluster_states):
        if table.name not in done:
            on_progress(f"distributing {table.name} by cluster")
            like = "none" if table is cluster_states else cluster_states.name
            statement = "SELECT create_distributed_table(:table, 'cluster_id', colocate_with => :like)"
            connection.execute(text(statement), {"table": table.name, "like": like})
            connection.execute(select(func.truncate_local_data_after_distributing_table(table.name)))
