"""The schema. Times are whole seconds since 1970.

The tables that grow with every pod have no foreign keys: a check per row would cost more than the insert. One lock per
cluster orders all writes to them, and `podledger verify` checks what is derived.

Some names and comments in the database are older than the code's. The code uses the variable's name and the `key`.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import JSONB

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    }
)

Name = Text(collation="C")  # sorts as Kubernetes does, whatever the database's locale

# An index in order of arrival gets a second entry when a pod ends. Packed tight, each page would split and stay half
# empty. The first migration gives the primary key of `items` the same setting.
ROOM_FOR_A_REWRITE = {"fillfactor": 65}


def _id(type_: Any = Integer) -> Column[int]:
    return Column("id", type_, Identity(), primary_key=True)


def _required(name: str, type_: Any, comment: str | None = None, key: str | None = None) -> Column[Any]:
    return Column(name, type_, nullable=False, comment=comment, key=key)


def _owner(name: str, table: str) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


clusters = Table(
    "clusters",
    metadata,
    _id(),
    _required("name", Name),
    Column("as_of", BigInteger, comment="The latest sighting, snapshot or heartbeat"),
    _required("writes", BigInteger, "Counts write transactions"),
    UniqueConstraint("name"),
)

namespaces = Table(
    "namespaces",
    metadata,
    _id(),
    _owner("cluster_id", "clusters"),
    _required("name", Name),
    UniqueConstraint("cluster_id", "name"),
)

nodes = Table(
    "nodes",
    metadata,
    _id(),
    _owner("cluster_id", "clusters"),
    _required("name", Name),
    UniqueConstraint("cluster_id", "name"),
)

workloads = Table(
    "workloads",
    metadata,
    _id(),
    _owner("cluster_id", "clusters"),
    _required("namespace_id", Integer),
    _required("namespace", Name),
    _required("kind", Name),
    _required("name", Name),
    Column("first_observed_at", BigInteger, comment="From then on no declaration counts"),
    UniqueConstraint("cluster_id", "namespace", "kind", "name"),
)

documents = Table(
    "documents",
    metadata,
    _id(BigInteger),
    _owner("workload_id", "workloads"),
    _required("digest", LargeBinary),
    _required("body", Text),
    UniqueConstraint("workload_id", "digest"),
    comment="Stencils and breakdowns, each stored once per workload",
)

series = Table(
    "series",
    metadata,
    _id(),
    _owner("workload_id", "workloads"),
    _required("declared", Boolean),
    _required("digest", LargeBinary),
    _required("size", Name, "JSON of {resource: [request, limit, sidecar, phased, releasable]}; cpu in millicores"),
    _required("labels", JSONB),
    _required("shape_values", LargeBinary, "Digest of the shape's values, whatever their spelling"),
    _required("shape", Text, "JSON of the containers and their resources"),
    UniqueConstraint("workload_id", "digest"),
    comment="Pods of one workload that reports cannot tell apart",
)

items = Table(
    "items",
    metadata,
    _id(BigInteger),
    _required("metadata_id", BigInteger),
    _required("spec_id", BigInteger),
    _required("explanation_id", BigInteger),
    Column("version", BigInteger, comment="The latest resourceVersion"),
    Column("settled_at", BigInteger, comment="From then on, that version tells nothing new"),
    Column("stamped_at", BigInteger, comment="The newest timestamp in the pod"),
    Column("last_seen", BigInteger),
    Column("gone_at", BigInteger, comment="When presumed gone; far in the future while open; null once ended"),
    _required("cluster_id", Integer),
    _required("workload_id", Integer),
    _required("series_id", Integer),
    Column("node_id", Integer),
    Column("uid", LargeBinary, comment="A UUID's 16 bytes, or other text as store.pods packs it"),
    _required("name", Name),
    _required("cutouts", Text, "What fills the holes in the stencils", key="per_pod_values"),
    Column("facts", LargeBinary, comment="MessagePack of history.facts.PodFacts"),
    UniqueConstraint("cluster_id", "uid"),
    CheckConstraint("(uid IS NULL) = (facts IS NULL)", "observed_have_facts"),
    Index(None, "workload_id"),
    Index(None, "cluster_id", "gone_at", postgresql_where=text("gone_at IS NOT NULL")),
    Index(
        "items_declared_idx",
        *("workload_id", "metadata_id", "spec_id", "explanation_id", "series_id"),
        unique=True,
        postgresql_where=text("uid IS NULL"),
    ),
    comment="Observed pods in their latest state, and distinct manifests",
)

declarations = Table(
    "declarations",
    metadata,
    _required("time", BigInteger),
    Column("item_id", BigInteger),
    _owner("workload_id", "workloads"),
    Column("series_id", Integer),
    _required("replicas", Integer),
    _required("retired", Boolean),
    PrimaryKeyConstraint("workload_id", "time", "retired"),
    CheckConstraint("retired = (item_id IS NULL)", "retirements_have_no_item"),
)

holds = Table(
    "holds",
    metadata,
    _required("item_id", BigInteger),
    _required("start_at", BigInteger),
    _required("end_at", BigInteger, "Far in the future while open"),
    _required("cluster_id", Integer),
    _required("workload_id", Integer),
    _required("series_id", Integer),
    _required("pods", Integer),
    Column("node_id", Integer),
    _required("declared", Boolean),
    _required("resumes", Boolean, "Follows another hold of the same pod"),
    PrimaryKeyConstraint("workload_id", "start_at", "item_id"),
    CheckConstraint("start_at < end_at AND pods > 0", "not_empty"),
    Index(None, "workload_id", "end_at"),
    Index(None, "cluster_id", "declared", "start_at", postgresql_with=ROOM_FOR_A_REWRITE),
    Index(None, "cluster_id", "declared", "end_at"),
    Index(None, "node_id"),
    comment="The truth that rollups and peaks derive from",
)

rollups = Table(
    "rollups",
    metadata,
    _required("start_at", BigInteger),
    _required("net", BigInteger, "Pods that started, less pods that ended"),
    _required("moment", BigInteger, "The same sum, each weighted by its seconds into the bucket", key="weighted_delta"),
    _required("cluster_id", Integer),
    _required("workload_id", Integer),
    _required("series_id", Integer),
    _required("span", Integer, "A day or 32 days, in seconds"),
    _required("declared", Boolean),
    PrimaryKeyConstraint("workload_id", "span", "start_at", "series_id"),
    Index(None, "cluster_id", "declared", "span", "start_at"),
    postgresql_with={"fillfactor": 90},
)

peaks = Table(
    "peaks",
    metadata,
    _required("track", BigInteger, "See store.tracks", key="peak_series"),
    _required("start_at", BigInteger),
    _required("cluster_id", Integer),
    _required("depth", SmallInteger),
    _required("node", LargeBinary, "MessagePack of history.peaks.Node"),
    PrimaryKeyConstraint("peak_series", "depth", "start_at"),
    Index(None, "cluster_id"),
    postgresql_with={"fillfactor": 90, "toast_tuple_target": 8160},
)

snapshots = Table(
    "snapshots",
    metadata,
    _required("time", BigInteger),
    _owner("cluster_id", "clusters"),
    _required("namespace", Name, "Empty for the whole cluster"),
    PrimaryKeyConstraint("cluster_id", "namespace", "time"),
)

unchanged_batches = Table(
    "roll_calls",
    metadata,
    _id(BigInteger),
    _required("time", BigInteger),
    _owner("cluster_id", "clusters"),
    _required("item_ids", ARRAY(BigInteger)),
    Index(None, "cluster_id", "time"),
    comment="Open pods that a batch showed unchanged, in place of a write to each",
)

pending_uids = Table(
    "mentions",
    metadata,
    _required("time", BigInteger),
    _owner("cluster_id", "clusters"),
    _required("uid", Name),
    PrimaryKeyConstraint("cluster_id", "uid"),
    comment="Pods that a snapshot listed before they themselves arrived",
)

cluster_objects = Table(
    "cluster_objects",
    metadata,
    _required("time", BigInteger),
    _owner("cluster_id", "clusters"),
    _required("kind", Name),
    _required("namespace", Name),
    _required("name", Name),
    Column("body", Text, comment="Null once deleted"),
    PrimaryKeyConstraint("cluster_id", "kind", "namespace", "name", "time"),
    comment="Nodes, LimitRanges and RuntimeClasses over time",
)

tokens = Table(
    "tokens",
    metadata,
    _id(),
    _required("name", Name),
    _required("digest", LargeBinary, "SHA-256 of the secret"),
    _required("scope", Text),
    Column("clusters", ARRAY(Text), comment="Null for all"),
    Column("namespaces", ARRAY(Text), comment="Null for all"),
    _required("created_at", BigInteger),
    Column("revoked_at", BigInteger),
    UniqueConstraint("digest"),
    Index(None, "name", unique=True, postgresql_where=text("revoked_at IS NULL")),
    CheckConstraint("scope IN ('read', 'write', 'admin')", "scope"),
)
