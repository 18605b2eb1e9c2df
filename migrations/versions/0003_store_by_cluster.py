"""Key every table by cluster, share templates and sizes across workloads, and correct starts and ends"""

# Everything is copied into new tables, in the one transaction of all pending migrations, so the old data is whole until
# that commits. Instances of the release before fail from then on: each of their writes begins with `clusters.writes`.
# What `service.db.derived` derives, such as rollups and timelines, is left for `service.db.migrate` to fill.
# Nothing is imported from the service, so that this migration stays as it was when it first ran.

import hashlib
import json
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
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
GAP_SECONDS = 900
LENGTH_CLASS = "width_bucket((end_at - start_at - 1) / 3600, '{1, 4, 16, 64, 256, 1024, 4096}'::int8[])"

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


class _Facts(msgspec.Struct, array_like=True, omit_defaults=True):
    """PodFacts, as far as this revision fills them. Those up to `deadline` were there before."""

    sightings: list[list[int]]  # time, version, then two series; afterwards a label set and two sizes
    last_seen: int = 0
    start: tuple[int, int] | None = None
    startup_end: int | None = None
    finish: tuple[int, int, int] | None = None
    deleted_at: int | None = None
    deadline: tuple[int, int, int] | None = None
    counts_from: int = 0
    unfinished: tuple[int, int, list[int]] | None = None


@dataclass
class _Corrections:
    """What copying the items shows to be needed besides."""

    pods: list[tuple[Any, _Facts, int | None]] = field(default_factory=list)  # each with its end, if it finished
    helm_hooks: list[int] = field(default_factory=list)
    # By cluster, then by stretch of GAP_SECONDS: the first and the last sighting.
    times_heard: dict[int, dict[int, tuple[int, int]]] = field(default_factory=lambda: defaultdict(dict))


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
    found = _copy_items(connection, count)
    for table in ("items", "holds", "declarations"):
        if _count(connection, table) != _count(connection, f"revision_0002.{table}"):
            raise RuntimeError(f"some rows of {table} refer to rows that are not stored, so nothing was changed")
    _correct_holds(connection, found)
    _store_coverage(connection, found.times_heard)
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


def _copy_items(connection: Connection, count: int) -> _Corrections:
    rows = connection.execute("SELECT id, label_set_id, size_id FROM revision_0002.series_ids")
    series = {id_: (label_set_id, size_id) for id_, label_set_id, size_id in rows}
    templates, found, done = _Templates(connection), _Corrections(), 0
    with connection.cursor("old_items", row_factory=namedtuple_row, binary=True) as old_items:
        old_items.execute(OLD_ITEMS)
        while some := old_items.fetchmany(ITEMS_AT_ONCE):
            new_items = [_new_item(item, series, templates, found) for item in some]
            columns = f"{KEPT}, label_set_id, template_id, body, digest, facts"
            with connection.cursor().copy(f"COPY items ({columns}) FROM STDIN") as copy:
                for row in new_items:
                    copy.write_row(row)
            if (done := done + len(some)) % REPORT_EVERY == 0:
                _say(f"copied {done:,} of {count:,}")
    return found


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


def _new_item(item: Any, series: SeriesIds, templates: _Templates, found: _Corrections) -> tuple[object, ...]:
    uid = item.uid and (str(uuid.UUID(bytes=item.uid)) if len(item.uid) == 16 else item.uid.rstrip(b"\0").decode())
    metadata, spec = _filled(item, uid)
    text = b"\n".join((metadata, spec, item.explanation.encode()))
    template_id, template = templates.for_item(item, text, spec)
    dictionary = zstandard.ZstdCompressionDict(
        template + f"{item.name}{uid or ''}".encode(), zstandard.DICT_TYPE_RAWCONTENT
    )
    body = zstandard.ZstdCompressor(ZSTD_LEVEL, dictionary).compress(text)
    fields = msgspec.json.decode(metadata) or {}
    if uid is None and "helm.sh/hook" in (fields.get("annotations") or ()):
        found.helm_hooks.append(item.id)
    digest, facts = (_digest(text), None) if uid is None else (None, _new_facts(item, fields, spec, series, found))
    return *item[: len(KEPT.split())], series[item.series_id][0], template_id, body, digest, facts


def _filled(item: Any, uid: str | None) -> Iterator[bytes]:
    """Yields the metadata and the spec, in which the control characters from 1 on stood for the pod's own values."""
    quoted = (json.dumps(each, ensure_ascii=False) if each else "" for each in (item.name, uid, item.node))
    values = [each.encode() for each in (*quoted, *item.cutouts.split("\n"))]
    for text in (item.metadata.encode(), item.spec.encode()):
        for code, value in enumerate(values, 1):
            text = text.replace(bytes([code]), value)
        yield text


def _new_facts(item: Any, metadata: dict[str, Any], spec: bytes, series: SeriesIds, found: _Corrections) -> bytes:
    """Names a label set and two sizes where a sighting named two series. An id of no stored series stays."""
    facts, heard = msgspec.msgpack.decode(item.facts, type=_Facts), found.times_heard[item.cluster_id]
    for sighting in facts.sightings:
        (_, starting), (label_set_id, steady) = (series.get(id_, (id_, id_)) for id_ in sighting[2:])
        sighting[2:] = label_set_id, starting, steady
    for time in filter(None, (item.last_seen, *(sighting[0] for sighting in facts.sightings))):
        first, last = heard.get(time // GAP_SECONDS, (time, time))
        heard[time // GAP_SECONDS] = min(first, time), max(last, time)
    before = facts.start, facts.finish and facts.start and max(facts.finish[2], facts.start[1])
    if facts.start:
        facts.start = facts.start[0], max(facts.start[1], _created(metadata))
    if facts.finish:
        end = _correct_finish(facts, facts.finish, spec)
    else:
        end, facts.unfinished = None, (item.last_seen, facts.sightings[-1][1], [])
    if facts.start and (facts.start, end) != before:
        found.pods.append((item._replace(metadata=None, spec=None, explanation=None), facts, end))
    return msgspec.msgpack.encode(facts)


def _created(metadata: dict[str, Any]) -> int:
    try:
        created = datetime.fromisoformat(metadata["creationTimestamp"].upper())
    except (LookupError, AttributeError, ValueError):
        return 0
    return int(created.replace(tzinfo=created.tzinfo or UTC).timestamp())


def _correct_finish(facts: _Facts, finish: tuple[int, int, int], spec: bytes) -> int:
    """Gives a finished pod's end, and keeps it as the latest timestamp, which a repeat of the sighting replaces."""
    time, version, end = finish
    time = next((s[0] for s in facts.sightings if s[1] == version >= 0), time)
    start = facts.start[1] if facts.start else time
    if end <= start and (msgspec.json.decode(spec) or {}).get("restartPolicy") not in ("Never", "OnFailure"):
        end = _first_seen_finished(facts, time, version, start) or end
    facts.finish = time, version, end
    return min(max(end, start), time)


def _first_seen_finished(facts: _Facts, last_finished: int, version: int, start: int) -> int | None:
    """Estimates it for a pod that is not meant to finish, since the facts do not say which sightings were finished."""
    earlier = sorted({s[0] for s in facts.sightings if s[0] < last_finished})
    if not earlier or (facts.startup_end is None and earlier[0] > start):  # nothing shows it unfinished
        return None
    if version < 0:  # without versions every repeat was kept, so any but the one at its start may have been finished
        return [*earlier, last_finished][1] if earlier[0] <= start else None
    # A finished pod changes again only when it is deleted. If it was, it had finished at its last change or after.
    deleting = min((each for each in (facts.deleted_at, facts.deadline and facts.deadline[0]) if each), default=None)
    if deleting is None or earlier[-1] <= start:
        return last_finished
    before_deletion = [time for time in earlier if time < deleting]
    return before_deletion[-1] if len(before_deletion) > 1 else None


def _correct_holds(connection: Connection, found: _Corrections) -> None:
    connection.execute("UPDATE declarations SET label_set_id = NULL WHERE item_id = ANY(%s)", [found.helm_hooks])
    connection.execute("DELETE FROM holds WHERE item_id = ANY(%s)", [found.helm_hooks])
    insert = f"""
        INSERT INTO holds (
            item_id, cluster_id, node_id, label_set_id, size_id, start_at, end_at, resumes,
            workload_id, pods, declared, rolled_up, length_class
        )
        SELECT given.*, workload_id, 1, false, false, {LENGTH_CLASS}
        FROM (VALUES (%s::int8, %s::int4, %s::int4, %s::int4, %s::int4, %s::int8, %s::int8, %s::bool))
            given (item_id, cluster_id, node_id, label_set_id, size_id, start_at, end_at, resumes)
        JOIN label_sets ON label_sets.id = given.label_set_id
    """
    for item, facts, end in found.pods:
        old_ends = connection.execute("DELETE FROM holds WHERE item_id = %s RETURNING end_at", [item.id]).fetchall()
        for index, hold in enumerate(_holds(facts, max(old_ends, default=(0,))[0] if end is None else end)):
            connection.execute(insert, [item.id, item.cluster_id, item.node_id, *hold, index > 0])
    if found.pods:
        _say(f"checked the start and the end of {len(found.pods):,} pods whose status disagreed with what was seen")


def _holds(facts: _Facts, end: int) -> list[tuple[int, int, int, int]]:
    """Gives the label set, size, start and end of each of a pod's holds."""
    start, holds = facts.start[1] if facts.start else end, list[tuple[int, int, int, int]]()
    states = list({time: state for time, _, *state in facts.sightings if state[0]}.items())
    for (_, (labels, starting, steady)), until in zip(states, [*(time for time, _ in states[1:]), end], strict=True):
        for size, stop in ((starting, min(until, end, facts.startup_end or end)), (steady, min(until, end))):
            if start < stop:
                if holds and holds[-1][:2] == (labels, size):
                    start = holds.pop()[2]
                holds.append((labels, size, start, stop))
                start = stop
    return holds


def _store_coverage(connection: Connection, times_heard: dict[int, dict[int, tuple[int, int]]]) -> None:
    """Makes covered intervals of sightings, snapshots and each `as_of`. Every sender spoke for a whole cluster."""
    heard: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for cluster_id, stretches in times_heard.items():
        heard[cluster_id] += stretches.values()
    times = """
        SELECT cluster_id, time FROM snapshots UNION SELECT cluster_id, time FROM unchanged_batches
        UNION SELECT cluster_id, as_of FROM cluster_states WHERE as_of IS NOT NULL
    """
    for cluster_id, time in connection.execute(times):
        heard[cluster_id].append((time, time))
    with connection.cursor().copy(
        "COPY covered_intervals (cluster_id, namespace, imported, start_at, end_at) FROM STDIN"
    ) as copy:
        for cluster_id, intervals in heard.items():
            start, end = min(intervals)
            for first, last in sorted(intervals):
                if first - end > GAP_SECONDS:
                    copy.write_row((cluster_id, "", False, start, end))
                    start = first
                end = max(end, last)
            copy.write_row((cluster_id, "", False, start, end))


def _digest(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:16]
