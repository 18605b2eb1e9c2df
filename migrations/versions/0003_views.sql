-- Replaced in place, so that grants on the views, and views over them, stay.

CREATE VIEW reporting.namespaces AS
SELECT to_timestamp(greatest(s.as_of, n.as_of)) AS time, c.name AS cluster, n.name AS namespace
FROM namespaces n JOIN cluster_states s ON s.cluster_id = n.cluster_id JOIN clusters c ON c.id = n.cluster_id
WHERE EXISTS (
    SELECT FROM workloads w WHERE (w.cluster_id, w.namespace) = (n.cluster_id, n.name) AND first_observed_at IS NOT NULL
);

CREATE OR REPLACE VIEW reporting.clusters AS
SELECT coalesce(oldest.time, to_timestamp(s.last_heard)) AS time, c.name AS cluster,
    to_timestamp(nullif(s.pruned_before, 0)) AS pruned_before
FROM clusters c JOIN cluster_states s ON s.cluster_id = c.id
LEFT JOIN (SELECT cluster, min(time) AS time FROM reporting.namespaces GROUP BY cluster) oldest ON oldest.cluster = c.name;

-- The joins for names and sizes are outer ones, so that Postgres drops those that a query does not use.
CREATE OR REPLACE VIEW reporting.holds AS
SELECT to_timestamp(h.start_at) AS time, to_timestamp(least(h.end_at, h.until)) AS end_time,
    h.end_at > h.until AS ongoing, c.name AS cluster, w.namespace, w.kind, w.name AS workload,
    CASE WHEN NOT h.declared THEN i.name END AS pod, n.name AS node, l.labels, h.declared, h.pods,
    h.pods * coalesce((z.amounts #> '{cpu,0}')::numeric, 0) * 0.001 AS cpu_request,
    h.pods * coalesce((z.amounts #> '{cpu,1}')::numeric, 0) * 0.001 AS cpu_limit,
    h.pods * coalesce((z.amounts #> '{memory,0}')::numeric, 0) AS memory_request,
    h.pods * coalesce((z.amounts #> '{memory,1}')::numeric, 0) AS memory_limit
FROM (
    SELECT holds.*,
        greatest(s.as_of, ns.as_of, CASE WHEN declared THEN floor(extract(epoch FROM now()))::int8 END) AS until
    FROM holds
    JOIN cluster_states s ON s.cluster_id = holds.cluster_id
    JOIN workloads w ON (w.id, w.cluster_id) = (holds.workload_id, holds.cluster_id)
    JOIN namespaces ns ON (ns.id, ns.cluster_id) = (w.namespace_id, w.cluster_id)
    WHERE end_at > pruned_before
) h
JOIN clusters c ON c.id = h.cluster_id
LEFT JOIN workloads w ON (w.id, w.cluster_id) = (h.workload_id, h.cluster_id)
LEFT JOIN label_sets l ON (l.id, l.cluster_id) = (h.label_set_id, h.cluster_id)
LEFT JOIN sizes z ON (z.id, z.cluster_id) = (h.size_id, h.cluster_id)
LEFT JOIN items i ON (i.id, i.cluster_id) = (h.item_id, h.cluster_id)
LEFT JOIN nodes n ON (n.id, n.cluster_id) = (h.node_id, h.cluster_id)
WHERE h.start_at < h.until;

-- Each day is worked out by itself, so that a condition on time or cluster spares the work for the others. It is its
-- rollups and the holds that are not rolled up, of which each length class can end only so long after the day.
CREATE OR REPLACE VIEW reporting.daily AS
SELECT to_timestamp(midnight) AS time,
    to_timestamp(least(midnight + 86400, greatest(s.as_of, ns.as_of, CASE WHEN held.declared THEN s.now END))) AS end_time,
    c.name AS cluster, w.namespace, w.kind, w.name AS workload, l.labels, held.declared, resource,
    (amount -> 0)::numeric * held.seconds / per_hour AS request_hours,
    (amount -> 1)::numeric * held.seconds / per_hour AS limit_hours,
    (amount -> 2)::numeric * held.seconds / per_hour AS sidecar_hours,
    (amount -> 3)::numeric * held.seconds / per_hour AS phased_hours,
    (amount -> 4)::numeric * held.seconds / per_hour AS releasable_hours
FROM (
    SELECT s.cluster_id, s.as_of, s.last_heard, s.now,
        generate_series(min(earliest.time) / 86400 * 86400, greatest(s.now, s.last_heard) - 1, 86400) AS midnight
    FROM (
        SELECT cluster_id, coalesce(as_of, 0) AS as_of, last_heard, generate_series(0, 7) AS class,
            floor(extract(epoch FROM now()))::int8 AS now
        FROM cluster_states
    ) s, LATERAL (
        SELECT min(start_at) FROM rollups WHERE cluster_id = s.cluster_id AND span = 86400
        UNION ALL
        SELECT min(end_at) - (3600 << 2 * class) FROM holds
        WHERE cluster_id = s.cluster_id AND NOT rolled_up AND length_class = class AND class < 7
        UNION ALL
        SELECT min(start_at) FROM holds
        WHERE cluster_id = s.cluster_id AND NOT rolled_up AND length_class = class AND class = 7
    ) earliest (time)
    GROUP BY s.cluster_id, s.as_of, s.last_heard, s.now
) s
JOIN clusters c ON c.id = s.cluster_id
CROSS JOIN LATERAL (
    SELECT cluster_id, workload_id, label_set_id, size_id, declared, sum(seconds) AS seconds FROM (
        SELECT cluster_id, workload_id, label_set_id, size_id, false AS declared, pod_seconds AS seconds FROM rollups
        WHERE cluster_id = s.cluster_id AND span = 86400 AND start_at = midnight
        UNION ALL
        SELECT overlapping.*
        FROM (SELECT generate_series(0, 7) AS class FROM cluster_states WHERE cluster_id = s.cluster_id) classes, LATERAL (
            SELECT h.cluster_id, workload_id, label_set_id, size_id, declared, pods * (
                least(end_at, midnight + 86400, greatest(s.as_of, ns.as_of, CASE WHEN declared THEN s.now END))
                - greatest(start_at, midnight)
            ) FROM holds h
            JOIN workloads w ON (w.id, w.cluster_id) = (h.workload_id, h.cluster_id)
            JOIN namespaces ns ON (ns.id, ns.cluster_id) = (w.namespace_id, w.cluster_id)
            WHERE h.cluster_id = s.cluster_id AND NOT rolled_up AND length_class = class
                AND start_at < midnight + 86400 AND end_at > midnight
                AND end_at < midnight + 86400 + CASE class WHEN 7 THEN 276480000000 ELSE 3600 << 2 * class END
            OFFSET 0
        ) overlapping
    ) parts
    WHERE seconds > 0
    GROUP BY cluster_id, workload_id, label_set_id, size_id, declared
) held
JOIN sizes z ON (z.id, z.cluster_id) = (held.size_id, held.cluster_id)
LEFT JOIN workloads w ON (w.id, w.cluster_id) = (held.workload_id, held.cluster_id)
LEFT JOIN namespaces ns ON (ns.id, ns.cluster_id) = (w.namespace_id, w.cluster_id)
LEFT JOIN label_sets l ON (l.id, l.cluster_id) = (held.label_set_id, held.cluster_id)
CROSS JOIN jsonb_each(z.amounts) size (resource, amount)
CROSS JOIN LATERAL (SELECT CASE resource WHEN 'cpu' THEN 3600000 ELSE 3600 END AS per_hour) unit;
