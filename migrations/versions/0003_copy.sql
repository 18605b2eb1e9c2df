-- Copies all but the items from the schema `revision_0002`, with their ids.

INSERT INTO cluster_states (cluster_id, as_of, last_heard, pruned_before, writes, deleted_after_pruning)
SELECT id, as_of, as_of, 0, writes, false FROM clusters;
INSERT INTO namespaces (id, cluster_id, name) SELECT id, cluster_id, name FROM revision_0002.namespaces;
INSERT INTO nodes (id, cluster_id, name) SELECT id, cluster_id, name FROM revision_0002.nodes;
INSERT INTO snapshots (time, cluster_id, namespace) SELECT time, cluster_id, namespace FROM revision_0002.snapshots;
INSERT INTO pending_uids (time, cluster_id, uid, namespace) SELECT time, cluster_id, uid, '' FROM revision_0002.mentions;
INSERT INTO unchanged_batches (id, time, cluster_id, item_ids)
SELECT id, time, cluster_id, item_ids FROM revision_0002.roll_calls;
INSERT INTO cluster_objects (time, cluster_id, kind, namespace, name, body, version, last_seen, start_at, end_at, declared, imported, repeats)
SELECT time, cluster_id, kind, namespace, name, body, -1, time, time, time, false, false, '[]' FROM revision_0002.cluster_objects;

INSERT INTO workloads (id, cluster_id, namespace_id, namespace, kind, name, first_observed_at, busy)
SELECT id, cluster_id, namespace_id, namespace, kind, name, first_observed_at,
    id IN (SELECT workload_id FROM revision_0002.holds GROUP BY workload_id HAVING count(*) > 32)
FROM revision_0002.workloads;

-- A series was one label set and one size. Each of those takes the id of the first series that had it.
CREATE TABLE revision_0002.series_ids AS
SELECT s.id, w.cluster_id,
    min(s.id) OVER (PARTITION BY s.workload_id, s.labels) AS label_set_id,
    min(s.id) OVER (PARTITION BY w.cluster_id, sha256(convert_to(s.shape || s.size, 'UTF8'))) AS size_id
FROM revision_0002.series s JOIN revision_0002.workloads w ON w.id = s.workload_id;
ALTER TABLE revision_0002.series_ids ADD PRIMARY KEY (id);
ANALYZE revision_0002.series_ids;

INSERT INTO label_sets (id, cluster_id, workload_id, imported, labels, digest)
SELECT id, cluster_id, workload_id, false, labels, substr(sha256(convert_to('{' || pairs || '}', 'UTF8')), 1, 16)
FROM revision_0002.series JOIN revision_0002.series_ids USING (id), LATERAL (
    SELECT coalesce(string_agg(to_json(key) || ':' || to_json(value), ',' ORDER BY key COLLATE "C"), '') AS pairs
    FROM jsonb_each_text(labels)
) canonical
WHERE id = label_set_id;

-- Each resource gains a sixth amount, which says whether its limit is a ceiling, and `pods` becomes a resource.
INSERT INTO sizes (id, cluster_id, amounts, shape, shape_digest, digest, containers)
SELECT id, cluster_id, amounts::jsonb, shape, shape_values, substr(sha256(convert_to(shape || amounts, 'UTF8')), 1, 16), '[]'
FROM revision_0002.series JOIN revision_0002.series_ids USING (id), LATERAL (
    SELECT '{' || coalesce(string_agg(to_json(key) || ':' || left(value::text, -1) || ',' || bounded::int || '],', ''
        ORDER BY place), '') || '"pods":[1,0,0,1,0,0]}' AS amounts
    FROM json_each(size::json) WITH ORDINALITY resources (key, value, place), LATERAL (
        SELECT bool_and(coalesce(container -> 'limits' ->> key ~ '^[^a-zA-Z]*[1-9]', false))
            OR key IN ('cpu', 'memory') AND coalesce(shape::json -> 'pod_level' -> 'limits' ->> key ~ '^[^a-zA-Z]*[1-9]', false)
        FROM json_array_elements(shape::json -> 'containers') container
    ) limited (bounded)
) new_amounts
WHERE id = size_id;

INSERT INTO declarations (time, item_id, cluster_id, workload_id, label_set_id, size_id, replicas, retired)
SELECT time, item_id, w.cluster_id, workload_id, CASE WHEN kind NOT IN ('Job', 'CronJob') THEN label_set_id END, size_id,
    replicas, retired
FROM revision_0002.declarations d
JOIN workloads w ON w.id = d.workload_id
LEFT JOIN revision_0002.series_ids s ON s.id = d.series_id;

ANALYZE workloads;

-- The length classes and the choice of what is rolled up are those of service/db/holds.py.
INSERT INTO holds (
    item_id, start_at, end_at, cluster_id, workload_id, label_set_id, size_id, pods, node_id, declared, resumes,
    length_class, rolled_up
)
SELECT item_id, start_at, end_at, h.cluster_id, workload_id, label_set_id, size_id, pods, node_id, declared, resumes,
    width_bucket((end_at - start_at - 1) / 3600, '{1, 4, 16, 64, 256, 1024, 4096}'::int8[]),
    settled AND row_number() OVER (PARTITION BY label_set_id, size_id, settled ORDER BY end_at DESC) > 1
FROM revision_0002.holds h
JOIN revision_0002.series_ids s ON s.id = h.series_id
JOIN workloads w ON w.id = h.workload_id
JOIN clusters c ON c.id = h.cluster_id, LATERAL (
    SELECT busy AND node_id IS NOT NULL AND end_at <= coalesce(as_of, 0) AND end_at - start_at <= 256 * 3600 AS settled
) short_and_ended
ORDER BY h.cluster_id, end_at, item_id;

-- No id is used twice, not even that of a row that was deleted.
SELECT setval(new || '_id_seq', nextval('revision_0002.' || old || '_id_seq'), false)
FROM (VALUES
    ('namespaces', 'namespaces'), ('nodes', 'nodes'), ('workloads', 'workloads'), ('items', 'items'),
    ('unchanged_batches', 'roll_calls'), ('label_sets', 'series'), ('sizes', 'series')
) sequences (new, old);
