-- The new tables, as service/db/tables.py describes them.

CREATE TABLE cluster_states (
    as_of BIGINT,
    last_heard BIGINT,
    last_heard_when_retired BIGINT,
    pruned_before BIGINT NOT NULL,
    writes BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    deleted_after_pruning BOOLEAN NOT NULL,
    CONSTRAINT cluster_states_pkey PRIMARY KEY (cluster_id)
);
COMMENT ON TABLE cluster_states IS 'What changes of a cluster. Each write locks its row';
COMMENT ON COLUMN cluster_states.as_of IS 'The latest sighting, snapshot or heartbeat of the whole cluster';
COMMENT ON COLUMN cluster_states.last_heard IS 'The latest as_of of the cluster or of any of its namespaces';
COMMENT ON COLUMN cluster_states.last_heard_when_retired IS '0 if never heard. A later snapshot clears it';
COMMENT ON COLUMN cluster_states.pruned_before IS 'A midnight in UTC, or 0';
COMMENT ON COLUMN cluster_states.writes IS 'Counts write transactions';
COMMENT ON COLUMN cluster_states.deleted_after_pruning IS 'A workload was deleted whose pruned hours stay in node_rollups';

CREATE SEQUENCE namespaces_id_seq;
CREATE TABLE namespaces (
    as_of BIGINT,
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    CONSTRAINT namespaces_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT namespaces_cluster_id_name_key UNIQUE (cluster_id, name)
);
COMMENT ON COLUMN namespaces.as_of IS 'By senders that are limited to namespaces';

CREATE SEQUENCE nodes_id_seq;
CREATE TABLE nodes (
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    CONSTRAINT nodes_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT nodes_cluster_id_name_key UNIQUE (cluster_id, name)
);

CREATE SEQUENCE workloads_id_seq;
CREATE TABLE workloads (
    first_observed_at BIGINT,
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    namespace_id INTEGER NOT NULL,
    busy BOOLEAN NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    CONSTRAINT workloads_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT workloads_cluster_id_namespace_kind_name_key UNIQUE (cluster_id, namespace, kind, name)
);
CREATE INDEX workloads_busy_idx ON workloads (cluster_id) WHERE busy;
COMMENT ON COLUMN workloads.first_observed_at IS 'From then on no declaration counts';
COMMENT ON COLUMN workloads.busy IS 'Has had so many holds that it has a timeline and rollups';

CREATE SEQUENCE label_sets_id_seq;
CREATE TABLE label_sets (
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    imported BOOLEAN NOT NULL,
    digest BYTEA NOT NULL,
    labels JSONB NOT NULL,
    CONSTRAINT label_sets_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT label_sets_workload_id_digest_cluster_id_key UNIQUE (workload_id, digest, cluster_id)
);
COMMENT ON TABLE label_sets IS 'The lasting labels that the pods of a workload have had';
COMMENT ON COLUMN label_sets.imported IS 'Of pods that are known only from an import';

CREATE SEQUENCE sizes_id_seq;
CREATE TABLE sizes (
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    digest BYTEA NOT NULL,
    amounts JSONB NOT NULL,
    containers JSONB NOT NULL,
    shape_digest BYTEA NOT NULL,
    shape TEXT NOT NULL,
    CONSTRAINT sizes_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT sizes_digest_cluster_id_key UNIQUE (digest, cluster_id)
);
COMMENT ON COLUMN sizes.amounts IS '{resource: [request, limit, sidecar, phased, releasable, bounded]}; cpu in millicores';
COMMENT ON COLUMN sizes.containers IS '[[name, amounts]], which add up to the amounts. What is left has no name';
COMMENT ON COLUMN sizes.shape_digest IS 'Of the shape''s values, whatever their spelling';
COMMENT ON COLUMN sizes.shape IS 'JSON of the containers and their resources';

CREATE SEQUENCE templates_id_seq;
CREATE TABLE templates (
    id BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    digest BYTEA NOT NULL,
    body BYTEA NOT NULL,
    CONSTRAINT templates_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT templates_digest_cluster_id_key UNIQUE (digest, cluster_id)
);
COMMENT ON COLUMN templates.digest IS 'Of what the items that share it have in common';
COMMENT ON COLUMN templates.body IS 'The text of the first of them, in zstd';

CREATE SEQUENCE items_id_seq;
CREATE TABLE items (
    id BIGINT NOT NULL,
    template_id BIGINT NOT NULL,
    version BIGINT,
    settled_at BIGINT,
    stamped_at BIGINT,
    last_seen BIGINT,
    repeated_at BIGINT,
    gone_at BIGINT,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    label_set_id INTEGER NOT NULL,
    node_id INTEGER,
    uid BYTEA,
    digest BYTEA,
    name TEXT COLLATE "C" NOT NULL,
    body BYTEA NOT NULL,
    facts BYTEA,
    CONSTRAINT items_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT items_uid_cluster_id_key UNIQUE (uid, cluster_id),
    CONSTRAINT items_observed_or_declared_check CHECK ((uid IS NULL) = (facts IS NULL) AND (uid IS NULL) <> (digest IS NULL))
);
CREATE INDEX items_cluster_id_gone_at_idx ON items (cluster_id, gone_at) WHERE gone_at IS NOT NULL;
CREATE INDEX items_pending_idx ON items (gone_at) WHERE node_id IS NULL AND gone_at IS NOT NULL;
CREATE INDEX items_template_id_idx ON items (template_id);
CREATE INDEX items_workload_id_idx ON items (workload_id);
CREATE UNIQUE INDEX items_declared_idx ON items (workload_id, digest, cluster_id) WHERE uid IS NULL;
COMMENT ON TABLE items IS 'Observed pods in their latest state, and distinct manifests';
COMMENT ON COLUMN items.version IS 'The latest resourceVersion';
COMMENT ON COLUMN items.settled_at IS 'From then on, that version tells nothing new';
COMMENT ON COLUMN items.stamped_at IS 'The newest timestamp in the pod';
COMMENT ON COLUMN items.repeated_at IS 'When last seen unchanged, until the facts are written again';
COMMENT ON COLUMN items.gone_at IS 'When presumed gone; far in the future while open; null once ended';
COMMENT ON COLUMN items.uid IS 'A UUID''s 16 bytes, or other text padded to be longer';
COMMENT ON COLUMN items.digest IS 'Of a manifest''s text';
COMMENT ON COLUMN items.body IS 'Metadata, spec and breakdown, in zstd with the template as its dictionary';
COMMENT ON COLUMN items.facts IS 'MessagePack of what the sightings showed';

CREATE TABLE declarations (
    time BIGINT NOT NULL,
    item_id BIGINT,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    label_set_id INTEGER,
    size_id INTEGER,
    replicas INTEGER NOT NULL,
    retired BOOLEAN NOT NULL,
    CONSTRAINT declarations_pkey PRIMARY KEY (workload_id, time, retired, cluster_id),
    CONSTRAINT declarations_retirements_have_no_item_check CHECK (retired = (item_id IS NULL))
);
COMMENT ON COLUMN declarations.label_set_id IS 'Null if it makes no holds: a retirement, a Job or a Helm hook';

CREATE TABLE holds (
    item_id BIGINT NOT NULL,
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    label_set_id INTEGER NOT NULL,
    size_id INTEGER NOT NULL,
    pods INTEGER NOT NULL,
    node_id INTEGER,
    length_class SMALLINT NOT NULL,
    declared BOOLEAN NOT NULL,
    resumes BOOLEAN NOT NULL,
    rolled_up BOOLEAN NOT NULL,
    CONSTRAINT holds_pkey PRIMARY KEY (item_id, start_at, cluster_id),
    CONSTRAINT holds_not_empty_check CHECK (start_at < end_at AND pods > 0),
    CONSTRAINT holds_length_class_check
        CHECK (length_class = width_bucket((end_at - start_at - 1) / 3600, '{1, 4, 16, 64, 256, 1024, 4096}'::int8[]))
);
CREATE INDEX holds_node_id_idx ON holds (node_id);
CREATE INDEX holds_not_rolled_up_idx ON holds (cluster_id, length_class, end_at) WHERE NOT rolled_up;
CREATE INDEX holds_rolled_up_idx ON holds (cluster_id, length_class, end_at) WHERE rolled_up;
CREATE INDEX holds_workload_id_rolled_up_end_at_idx ON holds (workload_id, rolled_up, end_at);
COMMENT ON TABLE holds IS 'The truth that rollups and timelines derive from';
COMMENT ON COLUMN holds.end_at IS 'Far in the future while open';
COMMENT ON COLUMN holds.length_class IS 'Bounds the length, so that an index on the end finds every overlap';
COMMENT ON COLUMN holds.resumes IS 'Follows another hold of the same pod';
COMMENT ON COLUMN holds.rolled_up IS 'Its seconds are in rollups and node_rollups';

CREATE TABLE rollups (
    start_at BIGINT NOT NULL,
    pod_seconds BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    label_set_id INTEGER NOT NULL,
    size_id INTEGER NOT NULL,
    span INTEGER NOT NULL,
    node_state_id INTEGER NOT NULL,
    CONSTRAINT rollups_pkey PRIMARY KEY (workload_id, span, start_at, label_set_id, size_id, node_state_id, cluster_id)
) WITH (fillfactor = 90);
CREATE INDEX rollups_cluster_id_span_start_at_idx ON rollups (cluster_id, span, start_at);
COMMENT ON TABLE rollups IS 'Totals of the rolled-up holds, those that were pruned included';
COMMENT ON COLUMN rollups.span IS 'A day or a fortnight, in seconds';
COMMENT ON COLUMN rollups.node_state_id IS 'That of the pool';

CREATE TABLE node_rollups (
    start_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    node_id INTEGER NOT NULL,
    span INTEGER NOT NULL,
    node_state_id INTEGER NOT NULL,
    resource TEXT COLLATE "C" NOT NULL,
    request_seconds NUMERIC NOT NULL,
    limit_seconds NUMERIC NOT NULL,
    sidecar_seconds NUMERIC NOT NULL,
    phased_seconds NUMERIC NOT NULL,
    releasable_seconds NUMERIC NOT NULL,
    bounded_seconds NUMERIC NOT NULL,
    CONSTRAINT node_rollups_pkey PRIMARY KEY (cluster_id, span, start_at, node_id, node_state_id, resource)
) WITH (fillfactor = 90);
COMMENT ON TABLE node_rollups IS 'The same holds by node. A node''s pods have few sizes in common, so these are multiplied in';
COMMENT ON COLUMN node_rollups.node_state_id IS 'The node''s own';

CREATE TABLE timelines (
    start_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    owner_id INTEGER NOT NULL,
    scope SMALLINT NOT NULL,
    depth SMALLINT NOT NULL,
    declared_only BOOLEAN NOT NULL,
    node JSON NOT NULL,
    CONSTRAINT timelines_pkey PRIMARY KEY (owner_id, scope, declared_only, depth, start_at, cluster_id)
) WITH (fillfactor = 90, toast_tuple_target = 8160);
COMMENT ON COLUMN timelines.owner_id IS 'The cluster, namespace or workload';
COMMENT ON COLUMN timelines.scope IS '0 for a cluster, 1 for a namespace, 2 for a workload';
COMMENT ON COLUMN timelines.depth IS '0 for all time, 1 for 32 days, 2 for a day, 3 for half an hour';
COMMENT ON COLUMN timelines.node IS 'A leaf''s deltas, or a branch''s summary of each child';

CREATE TABLE snapshots (
    time BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    CONSTRAINT snapshots_pkey PRIMARY KEY (cluster_id, namespace, time)
);
COMMENT ON COLUMN snapshots.namespace IS 'Empty for the whole cluster';

CREATE TABLE covered_intervals (
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    imported BOOLEAN NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    CONSTRAINT covered_intervals_pkey PRIMARY KEY (cluster_id, namespace, end_at, imported)
);
COMMENT ON TABLE covered_intervals IS 'Runs of sightings, snapshots and heartbeats with no gap between them';
COMMENT ON COLUMN covered_intervals.namespace IS 'Empty for the whole cluster';

CREATE SEQUENCE unchanged_batches_id_seq;
CREATE TABLE unchanged_batches (
    id BIGINT NOT NULL,
    time BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    item_ids BIGINT[] NOT NULL,
    CONSTRAINT unchanged_batches_pkey PRIMARY KEY (id, cluster_id)
);
CREATE INDEX unchanged_batches_cluster_id_time_idx ON unchanged_batches (cluster_id, time);
COMMENT ON TABLE unchanged_batches IS 'Open pods that a batch showed unchanged, in place of a write to each';

CREATE TABLE pending_uids (
    time BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    uid TEXT COLLATE "C" NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    CONSTRAINT pending_uids_pkey PRIMARY KEY (cluster_id, uid, namespace)
);
COMMENT ON TABLE pending_uids IS 'Pods that a snapshot listed before they themselves arrived';
COMMENT ON COLUMN pending_uids.namespace IS 'Of the snapshot. Empty for the whole cluster';

CREATE TABLE cluster_objects (
    time BIGINT NOT NULL,
    version BIGINT NOT NULL,
    last_seen BIGINT NOT NULL,
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    created_at BIGINT,
    cluster_id INTEGER NOT NULL,
    declared BOOLEAN NOT NULL,
    imported BOOLEAN NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    body TEXT,
    labels JSONB,
    changed_keys JSONB,
    repeats JSONB NOT NULL,
    CONSTRAINT cluster_objects_pkey PRIMARY KEY (cluster_id, kind, namespace, name, time, version)
);
CREATE INDEX cluster_objects_labels_idx ON cluster_objects (kind, cluster_id) WHERE body IS NULL;
CREATE INDEX cluster_objects_quotas_idx ON cluster_objects (end_at) WHERE kind = 'ResourceQuota';
CREATE INDEX cluster_objects_relabelled_idx ON cluster_objects (start_at) WHERE changed_keys IS NOT NULL;
COMMENT ON TABLE cluster_objects IS 'Nodes, Namespaces, quotas, policies and workloads'' labels: a row for each run of equal sightings';
COMMENT ON COLUMN cluster_objects.time IS 'Of the first sighting';
COMMENT ON COLUMN cluster_objects.version IS 'Its resourceVersion; -1 if it had none, -2 for a list of names';
COMMENT ON COLUMN cluster_objects.start_at IS 'From when this state holds';
COMMENT ON COLUMN cluster_objects.declared IS 'From a manifest';
COMMENT ON COLUMN cluster_objects.body IS 'With no labels either, the object was gone';
COMMENT ON COLUMN cluster_objects.changed_keys IS 'The labels that differ from before, of a namespace or a workload';
COMMENT ON COLUMN cluster_objects.repeats IS '[[time, version]] of the latest sightings after the first';

CREATE TABLE object_lists (
    time BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    kind TEXT COLLATE "C" NOT NULL,
    namespace TEXT COLLATE "C" NOT NULL,
    awaited JSONB NOT NULL,
    CONSTRAINT object_lists_pkey PRIMARY KEY (cluster_id, kind, time, namespace)
);
COMMENT ON TABLE object_lists IS 'When all Nodes, or all quotas, were listed';
COMMENT ON COLUMN object_lists.namespace IS 'Empty for the whole cluster';
COMMENT ON COLUMN object_lists.awaited IS 'What it listed that was not stored yet';

CREATE SEQUENCE node_states_id_seq;
CREATE TABLE node_states (
    id INTEGER NOT NULL,
    cluster_id INTEGER NOT NULL,
    digest BYTEA NOT NULL,
    allocatable TEXT NOT NULL,
    amounts JSONB NOT NULL,
    labels JSONB,
    CONSTRAINT node_states_pkey PRIMARY KEY (id, cluster_id),
    CONSTRAINT node_states_digest_cluster_id_key UNIQUE (digest, cluster_id)
);
COMMENT ON COLUMN node_states.allocatable IS 'JSON of the quantities';
COMMENT ON COLUMN node_states.amounts IS 'The same as in sizes, with the allocatable as the request';
COMMENT ON COLUMN node_states.labels IS 'Null if the sender left them out';

CREATE TABLE node_intervals (
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    node_id INTEGER NOT NULL,
    state_id INTEGER NOT NULL,
    pool_state_id INTEGER NOT NULL,
    present BOOLEAN NOT NULL,
    CONSTRAINT node_intervals_pkey PRIMARY KEY (node_id, start_at, cluster_id)
);
COMMENT ON TABLE node_intervals IS 'Derived from cluster_objects. Those of a node that was sent cover all time';
COMMENT ON COLUMN node_intervals.state_id IS '0 before anything is known';
COMMENT ON COLUMN node_intervals.pool_state_id IS 'Without the hostname label, so that the nodes of a pool share it';
COMMENT ON COLUMN node_intervals.present IS 'False before its creation and after its deletion';

CREATE TABLE usage_coverage (
    start_at BIGINT NOT NULL,
    end_at BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    imported BOOLEAN NOT NULL,
    has_samples BOOLEAN NOT NULL,
    CONSTRAINT usage_coverage_pkey PRIMARY KEY (cluster_id, start_at, imported)
);
COMMENT ON TABLE usage_coverage IS 'The hours whose usage was sent';
COMMENT ON COLUMN usage_coverage.end_at IS 'Less than an hour later if it was read while it lasted';

CREATE TABLE usage_totals (
    day BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    label_set_id INTEGER NOT NULL,
    first_hour SMALLINT NOT NULL,
    last_hour SMALLINT NOT NULL,
    container TEXT COLLATE "C" NOT NULL,
    running_totals BIGINT[] NOT NULL,
    CONSTRAINT usage_totals_pkey PRIMARY KEY (cluster_id, day, workload_id, label_set_id, container)
);
CREATE INDEX usage_totals_workload_id_day_idx ON usage_totals (workload_id, day);
COMMENT ON TABLE usage_totals IS 'What was used, and what was requested for the time that was measured';
COMMENT ON COLUMN usage_totals.day IS 'A midnight in UTC';
COMMENT ON COLUMN usage_totals.first_hour IS 'Of the day, from 0';
COMMENT ON COLUMN usage_totals.container IS 'Empty for init containers, and what else the pod formula adds';
COMMENT ON COLUMN usage_totals.running_totals IS 'Four after each hour: millicore-seconds used and requested, KiB-seconds used and requested';

CREATE TABLE usage_histograms (
    day BIGINT NOT NULL,
    cluster_id INTEGER NOT NULL,
    workload_id INTEGER NOT NULL,
    container TEXT COLLATE "C" NOT NULL,
    whole_day BYTEA NOT NULL,
    hours BYTEA NOT NULL,
    CONSTRAINT usage_histograms_pkey PRIMARY KEY (cluster_id, day, workload_id, container)
);
CREATE INDEX usage_histograms_workload_id_day_idx ON usage_histograms (workload_id, day);
COMMENT ON TABLE usage_histograms IS 'How each container''s usage was distributed, over all pods of its workload';
COMMENT ON COLUMN usage_histograms.day IS 'A midnight in UTC';
COMMENT ON COLUMN usage_histograms.whole_day IS 'MessagePack of the sum of the hours';
COMMENT ON COLUMN usage_histograms.hours IS 'MessagePack in zstd';

CREATE TABLE price_rules (
    position INTEGER NOT NULL,
    start_at BIGINT,
    end_at BIGINT,
    currency TEXT,
    cluster TEXT COLLATE "C",
    requirements JSONB NOT NULL,
    node_hour NUMERIC,
    prices JSONB NOT NULL,
    written TEXT NOT NULL,
    CONSTRAINT price_rules_pkey PRIMARY KEY (position)
);
COMMENT ON COLUMN price_rules.position IS 'The first rule that matches applies';
COMMENT ON COLUMN price_rules.requirements IS '[[key, operator, values]] of the node selector';
COMMENT ON COLUMN price_rules.prices IS '{resource: price}';
COMMENT ON COLUMN price_rules.written IS 'JSON of the rule as it was sent';

CREATE TABLE statements (
    name TEXT COLLATE "C" NOT NULL,
    created_at BIGINT NOT NULL,
    clusters TEXT[],
    namespaces TEXT[],
    scopes JSONB NOT NULL,
    workloads JSONB NOT NULL,
    header TEXT NOT NULL,
    reply TEXT NOT NULL,
    lines TEXT NOT NULL,
    CONSTRAINT statements_pkey PRIMARY KEY (name)
);
COMMENT ON COLUMN statements.clusters IS 'What its maker could see. Null for all';
COMMENT ON COLUMN statements.namespaces IS 'Likewise';
COMMENT ON COLUMN statements.scopes IS '[[cluster, namespace]] that it has pods of';
COMMENT ON COLUMN statements.workloads IS '{cluster: [the newest id, the count]} of its clusters'' workloads';
COMMENT ON COLUMN statements.header IS 'JSON of its window, parameters and prices';
COMMENT ON COLUMN statements.reply IS 'JSON of the report as it was sent';
COMMENT ON COLUMN statements.lines IS 'JSON of its exact figures, by group, cluster and namespace';
