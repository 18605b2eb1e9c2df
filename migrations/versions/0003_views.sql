-- Replaced in place, so that grants on the views, and views over them, stay.

CREATE VIEW reporting.namespaces AS
SELECT to_timestamp(greatest(s.as_of, n.as_of)) AS time, c.name AS cluster, n.name AS namespace
FROM namespaces n JOIN cluster_states s ON s.cluster_id = n.cluster_id JOIN clusters c ON c.id = n.cluster_id
WHERE EXISTS (
    SELECT FROM workloads w WHERE (w.cluster_id, w.namespace) = (n.cluster_id, n.name) AND first_observed_at IS NOT NULL
);

CREATE OR REPLACE VIEW reporting.clusters AS
SELECT coalesce(oldest.time, to_timestamp(s.last_heard)) AS time, c.name AS cluster,
    to_timestamp(nullif(s.pruned_before, 0)) AS pruned_before,
    s.last_heard_when_retired IS NOT DISTINCT FROM coalesce(s.last_heard, 0) AS retired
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

-- Each day in UTC on which a cluster can have held anything. A view outside `reporting` is only a part of those in it.
CREATE VIEW cluster_days AS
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
GROUP BY s.cluster_id, s.as_of, s.last_heard, s.now;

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
FROM cluster_days s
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

-- The rules that bear on each cluster. In pruned time, a price changes at the nearest midnight.
CREATE VIEW cluster_price_rules AS
SELECT s.cluster_id, r.position, r.currency, r.requirements, r.node_hour, r.prices,
    CASE WHEN r.start_at < s.pruned_before THEN (r.start_at + 43200) / 86400 * 86400 ELSE coalesce(r.start_at, 0) END
        AS start_at,
    CASE WHEN r.end_at < s.pruned_before THEN (r.end_at + 43200) / 86400 * 86400 ELSE coalesce(r.end_at, 276480000000) END
        AS end_at
FROM cluster_states s JOIN clusters c ON c.id = s.cluster_id JOIN price_rules r ON r.cluster IS NULL OR r.cluster = c.name;

-- No price changes between two `edges`. `by_hostname` has the times at which a rule tells single nodes apart.
CREATE VIEW price_periods AS
SELECT s.cluster_id, c.name AS cluster, s.pruned_before,
    '{0}'::int8[] || array_agg(DISTINCT r.edge ORDER BY r.edge) FILTER (WHERE r.edge > 0) || 276480000000 AS edges,
    coalesce(range_agg(int8range(r.start_at, r.end_at)) FILTER (WHERE r.by_hostname), '{}') AS by_hostname
FROM cluster_states s JOIN clusters c ON c.id = s.cluster_id
LEFT JOIN (
    SELECT cluster_id, start_at, end_at, unnest(ARRAY[start_at, end_at]) AS edge,
        requirements @? '$[*][0] ? (@ == "kubernetes.io/hostname")' AS by_hostname
    FROM cluster_price_rules
) r ON r.cluster_id = s.cluster_id
GROUP BY s.cluster_id, c.name, s.pruned_before;

-- The rules whose selectors match each state of a node; state 0 is a node that is not known. An amount times its
-- seconds costs that times its `factors` entry, over `divisor`, so that only the last step can round.
CREATE VIEW node_prices AS
SELECT n.cluster_id, n.id AS state_id, r.position, r.start_at, r.end_at, r.currency,
    scaled.factors, 3600 * coalesce(scaled.whole_node, 1) AS divisor
FROM (
    SELECT cluster_id, id, labels, amounts FROM node_states
    UNION ALL
    SELECT cluster_id, 0, NULL, NULL FROM cluster_states
) n
JOIN cluster_price_rules r ON r.cluster_id = n.cluster_id
CROSS JOIN LATERAL (
    SELECT CASE WHEN r.node_hour IS NOT NULL THEN nullif(sum(price * allocatable), 0) END AS whole_node,
        CASE
            WHEN r.node_hour IS NULL OR n.id = 0 THEN jsonb_object_agg(resource, price)
            WHEN sum(price * allocatable) > 0 THEN jsonb_object_agg(resource, price * r.node_hour)
            ELSE jsonb_object_agg(resource, price) || jsonb_build_object('nodes', r.node_hour)
        END AS factors
    FROM (
        SELECT key AS resource, (n.amounts -> key -> 0)::numeric AS allocatable, value::numeric * CASE
            WHEN key = 'cpu' THEN 0.001
            WHEN key IN ('memory', 'ephemeral-storage') OR starts_with(key, 'hugepages-')
                THEN 0.000000000931322574615478515625  -- GiB in a byte
            ELSE 1
        END AS price
        FROM jsonb_each(r.prices)
    ) unit_prices
) scaled
WHERE NOT EXISTS (
    SELECT FROM (
        SELECT n.labels ->> (requirement ->> 0) AS label, requirement ->> 1 AS operator, requirement -> 2 AS operands
        FROM jsonb_array_elements(r.requirements) requirement
    ) selector
    WHERE CASE
        WHEN label IS NULL THEN operator NOT IN ('notin', 'absent')
        WHEN operator = 'in' THEN NOT operands ? label
        WHEN operator = 'notin' THEN operands ? label
        WHEN operator IN ('exists', 'absent') THEN operator = 'absent'
        WHEN label !~ '^[0-9]{1,18}$' THEN true
        WHEN operator = '<' THEN label::numeric >= (operands ->> 0)::numeric
        ELSE label::numeric <= (operands ->> 0)::numeric
    END
);

-- Each day's pod-seconds, cut wherever a node, a price or a label changed. A rollup cannot be cut, so the holds behind
-- it are read in its place: all of them if a price changed that day, or else those of the relabelled workloads. A pruned
-- day has no such holds: its labels are those of its last second, and rules by hostname leave it without `priced_at`.
CREATE VIEW daily_pod_seconds AS
SELECT d.cluster_id, d.cluster, d.midnight, d.as_of, d.now, held.workload_id, held.label_set_id, held.size_id,
    held.declared, held.state_id, held.labelled_at, held.seconds,
    CASE WHEN NOT (d.pruned AND d.by_hostname) THEN d.edges[held.period] END AS priced_at
FROM (
    SELECT s.cluster_id, p.cluster, s.midnight, s.as_of, s.now, p.edges, s.midnight < p.pruned_before AS pruned,
        p.by_hostname && int8range(s.midnight, s.midnight + 86400) AS by_hostname
    FROM cluster_days s JOIN price_periods p ON p.cluster_id = s.cluster_id
) d
CROSS JOIN LATERAL (
    SELECT coalesce(jsonb_object_agg(workload_id, edges::text), '{}') AS label_edges,
        NOT d.pruned AND (d.by_hostname OR width_bucket(d.midnight, d.edges) < width_bucket(d.midnight + 86399, d.edges))
            AS all_holds
    FROM (
        SELECT w.id AS workload_id, d.midnight || array_agg(o.start_at ORDER BY o.start_at) || d.midnight + 86400 AS edges
        FROM cluster_objects o JOIN workloads w ON w.cluster_id = o.cluster_id
            AND w.namespace = CASE o.kind WHEN 'Namespace' THEN o.name ELSE o.namespace END
            AND (o.kind = 'Namespace' OR (w.kind, w.name) = (o.kind, o.name))
        WHERE o.cluster_id = d.cluster_id AND NOT d.pruned
            AND o.changed_keys IS NOT NULL AND o.start_at > d.midnight AND o.start_at < d.midnight + 86400
        GROUP BY w.cluster_id, w.id
    ) relabelled
) cuts
CROSS JOIN LATERAL (
    SELECT workload_id, label_set_id, size_id, declared, state_id, period, labelled_at, sum(seconds) AS seconds FROM (
        SELECT cluster_id, workload_id, label_set_id, size_id, false AS declared, node_state_id AS state_id,
            width_bucket(d.midnight, d.edges) AS period, d.midnight + 86399 AS labelled_at, pod_seconds AS seconds
        FROM rollups
        WHERE cluster_id = d.cluster_id AND span = 86400 AND start_at = d.midnight
            AND NOT cuts.all_holds AND NOT cuts.label_edges ? workload_id::text
        UNION ALL
        SELECT h.cluster_id, h.workload_id, h.label_set_id, h.size_id, h.declared,
            coalesce(CASE WHEN d.by_hostname THEN i.state_id ELSE i.pool_state_id END, 0),
            period, h.label_edges[part + 1] - 1, h.pods * (
                least(h.end_at, i.end_at, d.edges[period + 1], h.label_edges[part + 1])
                - greatest(h.start_at, i.start_at, d.edges[period], h.label_edges[part])
            )
        FROM (SELECT generate_series(0, 7) AS class FROM cluster_states WHERE cluster_id = d.cluster_id) classes
        CROSS JOIN LATERAL (
            SELECT h.cluster_id, workload_id, label_set_id, size_id, node_id, declared, pods,
                greatest(start_at, d.midnight) AS start_at,
                least(end_at, d.midnight + 86400, greatest(d.as_of, ns.as_of, CASE WHEN declared THEN d.now END)) AS end_at,
                coalesce((cuts.label_edges ->> workload_id::text)::int8[], ARRAY[d.midnight, d.midnight + 86400])
                    AS label_edges
            FROM (
                SELECT * FROM holds WHERE NOT rolled_up
                UNION ALL
                SELECT * FROM holds WHERE rolled_up AND (cuts.all_holds OR cuts.label_edges <> '{}')
                    AND (cuts.all_holds OR cuts.label_edges ? workload_id::text)
            ) h
            JOIN workloads w ON (w.id, w.cluster_id) = (h.workload_id, h.cluster_id)
            JOIN namespaces ns ON (ns.id, ns.cluster_id) = (w.namespace_id, w.cluster_id)
            WHERE h.cluster_id = d.cluster_id AND length_class = class
                AND start_at < d.midnight + 86400 AND end_at > d.midnight
                AND end_at < d.midnight + 86400 + CASE class WHEN 7 THEN 276480000000 ELSE 3600 << 2 * class END
            OFFSET 0
        ) h
        LEFT JOIN LATERAL (
            SELECT * FROM node_intervals i
            WHERE (i.node_id, i.cluster_id) = (h.node_id, h.cluster_id) AND i.start_at < h.end_at AND i.end_at > h.start_at
            OFFSET 0
        ) i ON true
        CROSS JOIN generate_series(width_bucket(h.start_at, d.edges), width_bucket(h.end_at - 1, d.edges)) period
        CROSS JOIN generate_series(width_bucket(h.start_at, h.label_edges), width_bucket(h.end_at - 1, h.label_edges)) part
    ) parts
    WHERE seconds > 0
    GROUP BY cluster_id, workload_id, label_set_id, size_id, declared, state_id, period, labelled_at
) held;

-- The pods on one kind of node are gathered in arrays, so that their rule is looked for once. Here and in
-- `daily_capacity`, `node_labels` is a subquery, since Citus cannot plan one more join beside that of the rule.
CREATE VIEW reporting.daily_costs AS
SELECT to_timestamp(d.midnight) AS time, to_timestamp(least(d.midnight + 86400, held.until)) AS end_time,
    d.cluster, held.namespace, held.kind, held.workload, part ->> 0 AS container, held.declared,
    held.labels, held.workload_labels, held.namespace_labels,
    held.namespace_labels || held.workload_labels || held.labels AS inherited_labels,
    coalesce(d.node_labels - 'kubernetes.io/hostname', '{}') AS node_labels, resource,
    (amount -> 0)::numeric * held.seconds / CASE resource WHEN 'cpu' THEN 3600000 ELSE 3600 END AS request_hours,
    (amount -> 1)::numeric * held.seconds / CASE resource WHEN 'cpu' THEN 3600000 ELSE 3600 END AS limit_hours,
    (amount -> 0)::numeric * held.seconds * coalesce((rule.factors -> resource)::numeric, 0) / rule.divisor AS cost,
    rule.currency, rule.position AS price_rule
FROM (
    SELECT cluster_id, cluster, midnight, as_of, now, state_id, priced_at,
        array_agg(workload_id) AS workload_ids, array_agg(label_set_id) AS label_set_ids, array_agg(size_id) AS size_ids,
        array_agg(declared) AS declared, array_agg(labelled_at) AS labelled_at, array_agg(seconds) AS seconds,
        (SELECT labels FROM node_states WHERE (id, cluster_id) = (d.state_id, d.cluster_id)) AS node_labels
    FROM daily_pod_seconds d
    GROUP BY cluster_id, cluster, midnight, as_of, now, state_id, priced_at
) d
LEFT JOIN LATERAL (
    SELECT * FROM node_prices p
    WHERE (p.cluster_id, p.state_id) = (d.cluster_id, d.state_id) AND p.start_at <= d.priced_at AND p.end_at > d.priced_at
    ORDER BY p.position LIMIT 1
) rule ON true
CROSS JOIN LATERAL (
    -- Subqueries, since Postgres drops those that a query does not use.
    SELECT w.namespace, w.kind, w.name AS workload, pods.declared, pods.seconds,
        greatest(d.as_of, CASE WHEN pods.declared THEN d.now END, (
            SELECT as_of FROM namespaces WHERE (id, cluster_id) = (w.namespace_id, w.cluster_id)
        )) AS until,
        (SELECT containers FROM sizes WHERE (id, cluster_id) = (pods.size_id, w.cluster_id)) AS containers,
        (SELECT labels FROM label_sets WHERE (id, cluster_id) = (pods.label_set_id, w.cluster_id)) AS labels,
        coalesce((
            SELECT labels FROM cluster_objects
            WHERE (cluster_id, kind, namespace, name) = (w.cluster_id, w.kind, w.namespace, w.name)
                AND start_at <= pods.labelled_at AND end_at > pods.labelled_at
        ), '{}') AS workload_labels,
        coalesce((
            SELECT labels FROM cluster_objects
            WHERE (cluster_id, kind, namespace, name) = (w.cluster_id, 'Namespace', '', w.namespace)
                AND start_at <= pods.labelled_at AND end_at > pods.labelled_at
        ), '{}') AS namespace_labels
    FROM (
        SELECT unnest(d.workload_ids) AS workload_id, unnest(d.label_set_ids) AS label_set_id, unnest(d.size_ids) AS size_id,
            unnest(d.declared) AS declared, unnest(d.labelled_at) AS labelled_at, unnest(d.seconds) AS seconds
    ) pods
    JOIN workloads w ON (w.id, w.cluster_id) = (pods.workload_id, d.cluster_id)
    OFFSET 0
) held
CROSS JOIN jsonb_array_elements(held.containers) part
CROSS JOIN jsonb_each(part -> 1) size (resource, amount);

-- Nodes count up to their cluster's latest as_of, or else up to the last sighting of any of them.
CREATE VIEW node_as_of AS
SELECT s.cluster_id, coalesce(s.last_heard, (
    SELECT max(last_seen) FROM cluster_objects WHERE cluster_id = s.cluster_id AND kind = 'Node'
)) AS until
FROM cluster_states s;

CREATE VIEW daily_node_seconds AS
SELECT d.cluster_id, d.cluster, d.midnight,
    CASE WHEN d.by_hostname THEN i.state_id ELSE i.pool_state_id END AS state_id,
    CASE WHEN NOT (d.pruned AND d.by_hostname) THEN d.edges[period] END AS priced_at,
    sum(least(i.end_at, d.end_at, d.edges[period + 1]) - greatest(i.start_at, d.midnight, d.edges[period])) AS seconds
FROM (
    SELECT s.cluster_id, p.cluster, s.midnight, least(s.midnight + 86400, s.until) AS end_at, p.edges,
        s.midnight < p.pruned_before AS pruned, p.by_hostname && int8range(s.midnight, s.midnight + 86400) AS by_hostname
    FROM (
        SELECT cluster_id, until, generate_series(first / 86400 * 86400, until - 1, 86400) AS midnight
        FROM (SELECT cluster_id, min(start_at) AS first FROM node_intervals WHERE present GROUP BY cluster_id) earliest
        JOIN node_as_of USING (cluster_id)
    ) s
    JOIN price_periods p ON p.cluster_id = s.cluster_id
) d
JOIN node_intervals i ON i.cluster_id = d.cluster_id AND i.present AND i.start_at < d.end_at AND i.end_at > d.midnight
CROSS JOIN generate_series(
    width_bucket(greatest(i.start_at, d.midnight), d.edges), width_bucket(least(i.end_at, d.end_at) - 1, d.edges)
) period
GROUP BY 1, 2, 3, 4, 5;

CREATE VIEW reporting.daily_capacity AS
SELECT to_timestamp(d.midnight) AS time, to_timestamp(least(d.midnight + 86400, d.until)) AS end_time, d.cluster,
    coalesce(d.node_labels - 'kubernetes.io/hostname', '{}') AS node_labels, d.resource,
    d.allocatable / CASE d.resource WHEN 'cpu' THEN 3600000 ELSE 3600 END AS allocatable_hours,
    d.request / CASE d.resource WHEN 'cpu' THEN 3600000 ELSE 3600 END AS request_hours,
    d.allocatable * coalesce((rule.factors -> d.resource)::numeric, 0) / rule.divisor AS cost,
    (d.allocatable - d.request) * coalesce((rule.factors -> d.resource)::numeric, 0) / rule.divisor AS idle_cost,
    rule.currency, rule.position AS price_rule
FROM (
    SELECT cluster_id, cluster, midnight, state_id, priced_at, resource,
        sum((amount -> 0)::numeric * node_seconds) AS allocatable, sum((amount -> 0)::numeric * pod_seconds) AS request,
        (SELECT until FROM node_as_of WHERE cluster_id = nodes_and_pods.cluster_id) AS until,
        (SELECT labels FROM node_states WHERE (id, cluster_id) = (state_id, nodes_and_pods.cluster_id)) AS node_labels
    FROM (
        SELECT d.cluster_id, cluster, midnight, state_id, priced_at, n.amounts, seconds AS node_seconds, 0.0 AS pod_seconds
        FROM daily_node_seconds d JOIN node_states n ON (n.id, n.cluster_id) = (d.state_id, d.cluster_id)
        UNION ALL
        SELECT d.cluster_id, cluster, midnight, state_id, priced_at,
            (SELECT amounts FROM sizes WHERE (id, cluster_id) = (d.size_id, d.cluster_id)), 0.0, seconds
        FROM daily_pod_seconds d WHERE state_id <> 0
    ) nodes_and_pods
    CROSS JOIN jsonb_each(amounts) size (resource, amount)
    GROUP BY cluster_id, cluster, midnight, state_id, priced_at, resource
) d
LEFT JOIN LATERAL (
    SELECT * FROM node_prices p
    WHERE (p.cluster_id, p.state_id) = (d.cluster_id, d.state_id) AND p.start_at <= d.priced_at AND p.end_at > d.priced_at
    ORDER BY p.position LIMIT 1
) rule ON true;

-- Each quota has one row that never ends, even once it is gone. A day has the status at its midnight and each later one,
-- even if that lasted under a second. A quantity is stored as Kubernetes prints it: a number, and perhaps a suffix.
CREATE VIEW reporting.daily_quotas AS
SELECT to_timestamp(d.midnight) AS time, c.name AS cluster, d.namespace, d.name AS quota,
    limits.resource, limits.hard, limits.used, limits.used_peak, limits.at_limit
FROM (
    SELECT cluster_id, namespace, name, generate_series(
        (
            SELECT min(time) / 86400 * 86400 FROM cluster_objects
            WHERE (cluster_id, kind, namespace, name) = (q.cluster_id, q.kind, q.namespace, q.name)
        ),
        CASE WHEN body IS NULL THEN start_at ELSE greatest(last_seen, floor(extract(epoch FROM now()))::int8) END,
        86400
    ) AS midnight
    FROM cluster_objects q WHERE kind = 'ResourceQuota' AND end_at = 276480000000
) d
JOIN clusters c ON c.id = d.cluster_id
CROSS JOIN LATERAL (
    SELECT resource, (array_agg(hard ORDER BY end_at DESC, start_at DESC))[1] AS hard,
        (array_agg(used ORDER BY end_at DESC, start_at DESC))[1] AS used,
        max(used) AS used_peak, bool_or(used > 0 AND used >= hard) AS at_limit
    FROM (
        SELECT cluster_id, body::jsonb AS status, max(start_at) AS start_at, max(end_at) AS end_at FROM cluster_objects
        WHERE (cluster_id, kind, namespace, name) = (d.cluster_id, 'ResourceQuota', d.namespace, d.name)
            AND time < d.midnight + 86400 AND (time >= d.midnight OR end_at > d.midnight)
            AND time >= coalesce((
                SELECT max(time) FROM cluster_objects
                WHERE (cluster_id, kind, namespace, name) = (d.cluster_id, 'ResourceQuota', d.namespace, d.name)
                    AND time < d.midnight
            ), 0)
        GROUP BY cluster_id, body
    ) statuses
    CROSS JOIN jsonb_object_keys(status -> 'hard') resource
    CROSS JOIN LATERAL (
        SELECT min(amount) FILTER (WHERE side = 'hard') AS hard, coalesce(min(amount) FILTER (WHERE side = 'used'), 0) AS used
        FROM (SELECT side, status -> side ->> resource AS quantity FROM unnest('{hard,used}'::text[]) side) sides,
            rtrim(quantity, 'numkKMGTPEi') number,
            trim_scale(number::numeric * CASE substr(quantity, length(number) + 1)
                WHEN '' THEN 1 WHEN 'm' THEN 1e-3 WHEN 'u' THEN 1e-6 WHEN 'n' THEN 1e-9 WHEN 'k' THEN 1e3
                WHEN 'M' THEN 1e6 WHEN 'G' THEN 1e9 WHEN 'T' THEN 1e12 WHEN 'P' THEN 1e15 WHEN 'E' THEN 1e18
                ELSE 1::int8 << 10 * strpos('KMGTPE', substr(quantity, length(number) + 1, 1))
            END) amount
    ) amounts
    GROUP BY cluster_id, resource
) limits;
