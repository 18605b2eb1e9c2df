"""Add the reporting views"""

# The release before this one must keep working on the new schema, since instances are replaced one by one:
# add now, and drop or rename a release later. All pending migrations run in one transaction.

from alembic import op

revision = "0002"
down_revision = "0001"

# Not imported from the service, so that this migration stays as it was when it first ran.
DAY = 86400
BLOCK = 32 * DAY

# Up to when a cluster's holds count. For observed holds with no as_of it is null, so that none counts.
CLIP = "CASE WHEN {declared} THEN greatest(floor(extract(epoch FROM now()))::int8, c.as_of) ELSE c.as_of END"

CLUSTERS = "SELECT to_timestamp(as_of) AS time, name AS cluster FROM clusters"

# Outer joins, so that Postgres drops those that a query does not use.
HOLDS = f"""
    SELECT to_timestamp(h.start_at) AS time, to_timestamp(least(h.end_at, book.clip)) AS end_time,
        h.end_at > book.clip AS ongoing, c.name AS cluster, w.namespace, w.kind, w.name AS workload,
        CASE WHEN NOT h.declared THEN i.name END AS pod, n.name AS node, s.labels, h.declared, h.pods,
        h.pods * coalesce((s.size::jsonb #>> '{{cpu,0}}')::numeric, 0) * 0.001 AS cpu_request,
        h.pods * coalesce((s.size::jsonb #>> '{{cpu,1}}')::numeric, 0) * 0.001 AS cpu_limit,
        h.pods * coalesce((s.size::jsonb #>> '{{memory,0}}')::numeric, 0) AS memory_request,
        h.pods * coalesce((s.size::jsonb #>> '{{memory,1}}')::numeric, 0) AS memory_limit
    FROM holds h
    JOIN clusters c ON c.id = h.cluster_id
    CROSS JOIN LATERAL (SELECT {CLIP.format(declared="h.declared")} AS clip) book
    LEFT JOIN workloads w ON w.id = h.workload_id
    LEFT JOIN series s ON s.id = h.series_id
    LEFT JOIN items i ON i.id = h.item_id
    LEFT JOIN nodes n ON n.id = h.node_id
    WHERE h.start_at < book.clip
"""

IN_BOOK = "cluster_id = c.id AND declared = source.declared"

# A hold is +pods at its start and -pods at its end, so a day's pod-seconds are minus the sum of all changes from that
# day on, each weighted by how much of the day came before it. Rollups cannot be cut at the clip, so the day that has
# the clip takes its own changes from the holds.
POD_SECONDS = f"""
    SELECT series_id, -sum(weighted) AS seconds FROM (
        SELECT series_id, moment AS weighted FROM rollups
        WHERE {IN_BOOK} AND day.length = {DAY} AND span = {DAY} AND start_at = midnight
        UNION ALL
        SELECT series_id, pods * least(start_at - midnight, day.length) FROM holds
        WHERE {IN_BOOK} AND day.length < {DAY} AND start_at >= midnight AND start_at < midnight + {DAY}
        UNION ALL
        SELECT series_id, -pods * least(end_at - midnight, day.length) FROM holds
        WHERE {IN_BOOK} AND day.length < {DAY} AND end_at >= midnight AND end_at < midnight + {DAY}
        UNION ALL
        SELECT series_id, net * day.length FROM rollups
        WHERE {IN_BOOK} AND span = {DAY} AND start_at > midnight AND start_at < day.next_block
        UNION ALL
        SELECT series_id, net * day.length FROM rollups
        WHERE {IN_BOOK} AND span = {BLOCK} AND start_at >= day.next_block
    ) changes
    GROUP BY series_id HAVING sum(weighted) <> 0
"""

HOURS = ", ".join(
    f"(amounts ->> {index})::numeric * held.seconds / CASE resource WHEN 'cpu' THEN 3600000 ELSE 3600 END"
    f" AS {name}_hours"
    for index, name in enumerate(("request", "limit", "sidecar", "phased", "releasable"))
)

# Each day is worked out by itself, so that a condition on time or cluster spares the work for the others.
DAILY = f"""
    SELECT to_timestamp(midnight) AS time, to_timestamp(midnight + day.length) AS end_time,
        c.name AS cluster, w.namespace, w.kind, w.name AS workload, s.labels, source.declared, resource, {HOURS}
    FROM clusters c
    CROSS JOIN (VALUES (false), (true)) source (declared)
    CROSS JOIN LATERAL (SELECT {CLIP.format(declared="source.declared")} AS clip) book
    CROSS JOIN generate_series(
        (SELECT min(start_at) FROM holds WHERE {IN_BOOK}) / {DAY} * {DAY}, book.clip - 1, {DAY}
    ) midnight
    CROSS JOIN LATERAL (
        SELECT least({DAY}, book.clip - midnight) AS length, (midnight / {BLOCK} + 1) * {BLOCK} AS next_block
    ) day
    CROSS JOIN LATERAL ({POD_SECONDS}) held
    JOIN series s ON s.id = held.series_id
    LEFT JOIN workloads w ON w.id = s.workload_id
    CROSS JOIN jsonb_each(s.size::jsonb || '{{"pods": [1, 0, 0, 1, 0]}}') size (resource, amounts)
"""


def upgrade() -> None:
    op.execute("CREATE SCHEMA reporting")
    for name, query in (("clusters", CLUSTERS), ("holds", HOLDS), ("daily", DAILY)):
        op.execute(f"CREATE VIEW reporting.{name} AS {query}")
