"""Create the ledger"""

# The release before this one must keep working on the new schema, since instances are replaced one by one:
# add now, and drop or rename a release later. All pending migrations run in one transaction.

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "clusters",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("as_of", sa.BigInteger(), nullable=True, comment="The latest sighting, snapshot or heartbeat"),
        sa.Column("writes", sa.BigInteger(), nullable=False, comment="Counts write transactions"),
        sa.PrimaryKeyConstraint("id", name=op.f("clusters_pkey")),
        sa.UniqueConstraint("name", name=op.f("clusters_name_key")),
    )
    op.create_table(
        "holds",
        sa.Column("item_id", sa.BigInteger(), nullable=False),
        sa.Column("start_at", sa.BigInteger(), nullable=False),
        sa.Column("end_at", sa.BigInteger(), nullable=False, comment="Far in the future while open"),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("pods", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.Integer(), nullable=True),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.Column("resumes", sa.Boolean(), nullable=False, comment="Follows another hold of the same pod"),
        sa.CheckConstraint("start_at < end_at AND pods > 0", name=op.f("holds_not_empty_check")),
        sa.PrimaryKeyConstraint("workload_id", "start_at", "item_id", name=op.f("holds_pkey")),
        comment="The truth that rollups and peaks derive from",
    )
    op.create_index(
        op.f("holds_cluster_id_declared_end_at_idx"), "holds", ["cluster_id", "declared", "end_at"], unique=False
    )
    op.create_index(
        op.f("holds_cluster_id_declared_start_at_idx"),
        "holds",
        ["cluster_id", "declared", "start_at"],
        unique=False,
        postgresql_with={"fillfactor": 65},
    )
    op.create_index(op.f("holds_node_id_idx"), "holds", ["node_id"], unique=False)
    op.create_index(op.f("holds_workload_id_end_at_idx"), "holds", ["workload_id", "end_at"], unique=False)
    op.create_table(
        "items",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("metadata_id", sa.BigInteger(), nullable=False),
        sa.Column("spec_id", sa.BigInteger(), nullable=False),
        sa.Column("explanation_id", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=True, comment="The latest resourceVersion"),
        sa.Column("settled_at", sa.BigInteger(), nullable=True, comment="From then on, that version tells nothing new"),
        sa.Column("stamped_at", sa.BigInteger(), nullable=True, comment="The newest timestamp in the pod"),
        sa.Column("last_seen", sa.BigInteger(), nullable=True),
        sa.Column(
            "gone_at",
            sa.BigInteger(),
            nullable=True,
            comment="When presumed gone; far in the future while open; null once ended",
        ),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("node_id", sa.Integer(), nullable=True),
        sa.Column(
            "uid", sa.LargeBinary(), nullable=True, comment="A UUID's 16 bytes, or other text as store.pods packs it"
        ),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("cutouts", sa.Text(), nullable=False, comment="What fills the holes in the stencils"),
        sa.Column("facts", sa.LargeBinary(), nullable=True, comment="MessagePack of history.facts.PodFacts"),
        sa.CheckConstraint("(uid IS NULL) = (facts IS NULL)", name=op.f("items_observed_have_facts_check")),
        sa.PrimaryKeyConstraint("id", name=op.f("items_pkey")),
        sa.UniqueConstraint("cluster_id", "uid", name=op.f("items_cluster_id_uid_key")),
        comment="Observed pods in their latest state, and distinct manifests",
    )
    op.create_index(
        op.f("items_cluster_id_gone_at_idx"),
        "items",
        ["cluster_id", "gone_at"],
        unique=False,
        postgresql_where=sa.text("gone_at IS NOT NULL"),
    )
    op.create_index(
        "items_declared_idx",
        "items",
        ["workload_id", "metadata_id", "spec_id", "explanation_id", "series_id"],
        unique=True,
        postgresql_where=sa.text("uid IS NULL"),
    )
    op.create_index(op.f("items_workload_id_idx"), "items", ["workload_id"], unique=False)
    op.create_table(
        "peaks",
        sa.Column("track", sa.BigInteger(), nullable=False, comment="See store.tracks"),
        sa.Column("start_at", sa.BigInteger(), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("depth", sa.SmallInteger(), nullable=False),
        sa.Column("node", sa.LargeBinary(), nullable=False, comment="MessagePack of history.peaks.Node"),
        sa.PrimaryKeyConstraint("track", "depth", "start_at", name=op.f("peaks_pkey")),
        postgresql_with={"fillfactor": 90, "toast_tuple_target": 8160},
    )
    op.create_index(op.f("peaks_cluster_id_idx"), "peaks", ["cluster_id"], unique=False)
    op.create_table(
        "rollups",
        sa.Column("start_at", sa.BigInteger(), nullable=False),
        sa.Column("net", sa.BigInteger(), nullable=False, comment="Pods that started, less pods that ended"),
        sa.Column(
            "moment",
            sa.BigInteger(),
            nullable=False,
            comment="The same sum, each weighted by its seconds into the bucket",
        ),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=False),
        sa.Column("span", sa.Integer(), nullable=False, comment="A day or 32 days, in seconds"),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("workload_id", "span", "start_at", "series_id", name=op.f("rollups_pkey")),
        postgresql_with={"fillfactor": 90},
    )
    op.create_index(
        op.f("rollups_cluster_id_declared_span_start_at_idx"),
        "rollups",
        ["cluster_id", "declared", "span", "start_at"],
        unique=False,
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False, comment="SHA-256 of the secret"),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("clusters", sa.ARRAY(sa.Text()), nullable=True, comment="Null for all"),
        sa.Column("namespaces", sa.ARRAY(sa.Text()), nullable=True, comment="Null for all"),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.CheckConstraint("scope IN ('read', 'write', 'admin')", name=op.f("tokens_scope_check")),
        sa.PrimaryKeyConstraint("id", name=op.f("tokens_pkey")),
        sa.UniqueConstraint("digest", name=op.f("tokens_digest_key")),
    )
    op.create_index(
        op.f("tokens_name_idx"), "tokens", ["name"], unique=True, postgresql_where=sa.text("revoked_at IS NULL")
    )
    op.create_table(
        "cluster_objects",
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(collation="C"), nullable=False),
        sa.Column("namespace", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("body", sa.Text(), nullable=True, comment="Null once deleted"),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("cluster_objects_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", "kind", "namespace", "name", "time", name=op.f("cluster_objects_pkey")),
        comment="Nodes, LimitRanges and RuntimeClasses over time",
    )
    op.create_table(
        "mentions",
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("uid", sa.Text(collation="C"), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("mentions_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", "uid", name=op.f("mentions_pkey")),
        comment="Pods that a snapshot listed before they themselves arrived",
    )
    op.create_table(
        "namespaces",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("namespaces_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("namespaces_pkey")),
        sa.UniqueConstraint("cluster_id", "name", name=op.f("namespaces_cluster_id_name_key")),
    )
    op.create_table(
        "nodes",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("nodes_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("nodes_pkey")),
        sa.UniqueConstraint("cluster_id", "name", name=op.f("nodes_cluster_id_name_key")),
    )
    op.create_table(
        "roll_calls",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("item_ids", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("roll_calls_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("roll_calls_pkey")),
        comment="Open pods that a batch showed unchanged, in place of a write to each",
    )
    op.create_index(op.f("roll_calls_cluster_id_time_idx"), "roll_calls", ["cluster_id", "time"], unique=False)
    op.create_table(
        "snapshots",
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("namespace", sa.Text(collation="C"), nullable=False, comment="Empty for the whole cluster"),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("snapshots_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", "namespace", "time", name=op.f("snapshots_pkey")),
    )
    op.create_table(
        "workloads",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("cluster_id", sa.Integer(), nullable=False),
        sa.Column("namespace_id", sa.Integer(), nullable=False),
        sa.Column("namespace", sa.Text(collation="C"), nullable=False),
        sa.Column("kind", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(collation="C"), nullable=False),
        sa.Column("first_observed_at", sa.BigInteger(), nullable=True, comment="From then on no declaration counts"),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name=op.f("workloads_cluster_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("workloads_pkey")),
        sa.UniqueConstraint(
            "cluster_id", "namespace", "kind", "name", name=op.f("workloads_cluster_id_namespace_kind_name_key")
        ),
    )
    op.create_table(
        "declarations",
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.BigInteger(), nullable=True),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("series_id", sa.Integer(), nullable=True),
        sa.Column("replicas", sa.Integer(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.CheckConstraint("retired = (item_id IS NULL)", name=op.f("declarations_retirements_have_no_item_check")),
        sa.ForeignKeyConstraint(
            ["workload_id"], ["workloads.id"], name=op.f("declarations_workload_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workload_id", "time", "retired", name=op.f("declarations_pkey")),
    )
    op.create_table(
        "documents",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workload_id"], ["workloads.id"], name=op.f("documents_workload_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("documents_pkey")),
        sa.UniqueConstraint("workload_id", "digest", name=op.f("documents_workload_id_digest_key")),
        comment="Stencils and breakdowns, each stored once per workload",
    )
    op.create_table(
        "series",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("workload_id", sa.Integer(), nullable=False),
        sa.Column("declared", sa.Boolean(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column(
            "size",
            sa.Text(collation="C"),
            nullable=False,
            comment="JSON of {resource: [request, limit, sidecar, phased, releasable]}; cpu in millicores",
        ),
        sa.Column("labels", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column(
            "shape_values",
            sa.LargeBinary(),
            nullable=False,
            comment="Digest of the shape's values, whatever their spelling",
        ),
        sa.Column("shape", sa.Text(), nullable=False, comment="JSON of the containers and their resources"),
        sa.ForeignKeyConstraint(
            ["workload_id"], ["workloads.id"], name=op.f("series_workload_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("series_pkey")),
        sa.UniqueConstraint("workload_id", "digest", name=op.f("series_workload_id_digest_key")),
        comment="Pods of one workload that reports cannot tell apart",
    )
    op.execute("ALTER INDEX items_pkey SET (fillfactor = 65)")
