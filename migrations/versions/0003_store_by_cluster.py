"""Key every table by cluster, and share templates and sizes across workloads"""

# Everything is copied into new tables, in the one transaction of all pending migrations, so the old data is whole until
# that commits. Instances of the release before fail from then on: each of their writes begins with `clusters.writes`.
# Rollups and timelines are left empty, for `service.db.migrate` to derive from the holds.
# Nothing is imported from the service, so that this migration stays as it was when it first ran.

import hashlib
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import psycopg
import zstandard
from alembic import context, op
from psycopg.rows import namedtuple_row

revision = "0003"
down_revision = "0002"

OLD_TABLES = (
    "cluster_objects, declarations, documents, holds, items, mentions, namespaces, nodes, peaks, roll_calls, rollups,"
    " series, snapshots, workloads"
)
LASTING_KINDS = ("Deployment", "Rollout", "StatefulSet", "DaemonSet", "CronJob")
ZSTD_LEVEL = 6
ITEMS_AT_ONCE = 2000
REPORT_EVERY = 50_000

KEPT = "id, cluster_id, workload_id, node_id, uid, name, version, settled_at, stamped_at, last_seen, gone_at"
OLD_ITEMS = f"""
    SELECT {", ".join(f"i.{name}" for name in KEPT.split(", "))}, i.series_id, i.cutouts, i.facts, n.name AS node,
        w.namespace, w.kind, w.name AS workload,
        (SELECT body FROM revision_0002.documents WHERE id = i.metadata_id) AS metadata,
        (SELECT body FROM revision_0002.documents WHERE id = i.spec_id) AS spec,
        (SELECT body FROM revision_0002.documents WHERE id = i.explanation_id) AS explanation
    FROM revision_0002.items i
    JOIN revision_0002.workloads w ON w.id = i.workload_id
    LEFT JOIN revision_0002.nodes n ON n.id = i.node_id
    ORDER BY i.cluster_id, w.namespace, i.id
"""

Connection = psycopg.Connection[Any]
SeriesIds = dict[int, tuple[int, int]]  # the label set and the size of each series


def upgrade() -> None:
    connection: Any = op.get_bind().connection.driver_connection
    connection.execute(f"LOCK TABLE clusters, {OLD_TABLES}")
    connection.execute("CREATE SCHEMA revision_0002; SET LOCAL work_mem = '128MB'; SET LOCAL statement_timeout = 0")
    for table in OLD_TABLES.split(", "):
        connection.execute(f"ALTER TABLE {table} SET SCHEMA revision_0002")
    if count := _count(connection, "revision_0002.items"):
        _say(f"upgrading {count:,} pods and manifests to schema {revision}; if this is stopped, nothing changes")
    _run(connection, "tables")
    _run(connection, "copy")
    _copy_items(connection, count)
    for table in ("items", "holds", "declarations"):
        if _count(connection, table) != _count(connection, f"revision_0002.{table}"):
            raise RuntimeError(f"some rows of {table} refer to rows that are not stored, so nothing was changed")
    _run(connection, "views")
    old_tables = (f"revision_0002.{table}" for table in (*OLD_TABLES.split(", "), "series_ids"))
    connection.execute(f"DROP TABLE {', '.join(old_tables)}; DROP SCHEMA revision_0002")
    connection.execute("ALTER TABLE clusters DROP COLUMN as_of, DROP COLUMN writes")


def _say(message: str) -> None:
    context.config.attributes["on_progress"](message)


def _run(connection: Connection, name: str) -> None:
    connection.execute(Path(__file__).with_name(f"{revision}_{name}.sql").read_bytes())


def _count(connection: Connection, table: str) -> int:
    ((count,),) = connection.execute(f"SELECT count(*) FROM {table}")
    return int(count)


def _copy_items(connection: Connection, count: int) -> None:
    rows = connection.execute("SELECT id, label_set_id, size_id FROM revision_0002.series_ids")
    series = {id_: (label_set_id, size_id) for id_, label_set_id, size_id in rows}
    templates, done = _Templates(connection), 0
    with connection.cursor("old_items", row_factory=namedtuple_row, binary=True) as old_items:
        old_items.execute(OLD_ITEMS)
        while some := old_items.fetchmany(ITEMS_AT_ONCE):
            new_items = [_new_item(item, series, templates) for item in some]
            columns = f"{KEPT}, label_set_id, template_id, body, digest, facts"
            with connection.cursor().copy(f"COPY items ({columns}) FROM STDIN") as copy:
                for row in new_items:
                    copy.write_row(row)
            if (done := done + len(some)) % REPORT_EVERY == 0:
                _say(f"copied {done:,} of {count:,}")


class _Templates:
    """Stores each template when it is first needed. Items come by namespace, and no template serves two of those."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._namespace = 0, ""
        self._by_digest: dict[bytes, tuple[int, bytes]] = {}

    def for_item(self, item: Any, text: bytes, spec: bytes) -> tuple[int, bytes]:
        """Gives the template's id and text."""
        if self._namespace != (item.cluster_id, item.namespace):
            self._namespace, self._by_digest = (item.cluster_id, item.namespace), {}
        name = item.workload if item.kind in LASTING_KINDS else ""
        digest = _digest(f"{item.namespace}/{item.kind}/{name}/{item.uid is None}/{len(spec).bit_length()}".encode())
        if digest not in self._by_digest:
            insert = (
                "INSERT INTO templates (id, cluster_id, digest, body) VALUES (nextval('templates_id_seq'), %s, %s, %s)"
            )
            values = item.cluster_id, digest, zstandard.compress(text, ZSTD_LEVEL)
            ((id_,),) = self._connection.execute(f"{insert} RETURNING id", values)
            self._by_digest[digest] = id_, text
        return self._by_digest[digest]


def _new_item(item: Any, series: SeriesIds, templates: _Templates) -> tuple[object, ...]:
    uid = item.uid and (str(uuid.UUID(bytes=item.uid)) if len(item.uid) == 16 else item.uid.rstrip(b"\0").decode())
    metadata, spec = _filled(item, uid)
    text = b"\n".join((metadata, spec, item.explanation.encode()))
    template_id, template = templates.for_item(item, text, spec)
    dictionary = zstandard.ZstdCompressionDict(
        template + f"{item.name}{uid or ''}".encode(), zstandard.DICT_TYPE_RAWCONTENT
    )
    body = zstandard.ZstdCompressor(ZSTD_LEVEL, dictionary).compress(text)
    digest, facts = (_digest(text), None) if uid is None else (None, _new_facts(item.facts, series))
    return *item[: len(KEPT.split())], series[item.series_id][0], template_id, body, digest, facts


def _filled(item: Any, uid: str | None) -> Iterator[bytes]:
    """Yields the metadata and the spec, in which the control characters from 1 on stood for the pod's own values."""
    quoted = (json.dumps(each, ensure_ascii=False) if each else "" for each in (item.name, uid, item.node))
    values = [each.encode() for each in (*quoted, *item.cutouts.split("\n"))]
    for text in (item.metadata.encode(), item.spec.encode()):
        for code, value in enumerate(values, 1):
            text = text.replace(bytes([code]), value)
        yield text


def _new_facts(packed: bytes, series: SeriesIds) -> bytes:
    """Names a label set and two sizes where a sighting named two series. An id of no stored series stays."""
    sightings, *rest = msgspec.msgpack.decode(packed)
    for sighting in sightings:
        (_, starting), (label_set_id, steady) = (series.get(id_, (id_, id_)) for id_ in sighting[2:])
        sighting[2:] = label_set_id, starting, steady
    return msgspec.msgpack.encode([sightings, *rest])


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:16]
