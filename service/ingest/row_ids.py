"""The rows that many pods share: workloads, nodes, label sets, sizes and templates. Each is created when first met."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table

from service.db import bulk, item_texts
from service.db.bulk import Columns, Row
from service.db.item_texts import Template
from service.db.tables import label_sets, namespaces, sizes, workloads
from service.ingest.records import Record, digest
from service.kube.owners import Workload

MAX_CACHED = 50_000


class RowIds(NamedTuple):
    """The rows that hold one record's shared parts."""

    workload: int
    label_set: int
    starting_size: int
    steady_size: int
    template: Template


def find_or_create(connection: Connection, cluster_id: int, records: Sequence[Record]) -> list[RowIds]:
    """Gives the ids of each record. Must run under the cluster's lock."""
    workload_ids = _workload_ids(connection, cluster_id, {record.workload for record in records})

    label_digests = {labels: digest(labels.encode()) for labels in {record.labels for record in records}}
    label_keys = [(workload_ids[record.workload], label_digests[record.labels]) for record in records]
    label_rows: dict[Row, Row] = {key: (record.labels,) for key, record in zip(label_keys, records, strict=True)}
    key = label_sets.c.workload_id, label_sets.c.digest
    label_set_ids = _cached_ids(connection, cluster_id, key, [label_sets.c.labels], label_rows)

    size_rows: dict[Row, Row] = {
        (size.digest,): (size.amounts, breakdown.shape_digest, breakdown.shape)
        for breakdown in {record.breakdown for record in records}
        for size in (breakdown.starting, breakdown.steady)
    }
    size_columns = tuple(sizes.c["amounts", "shape_digest", "shape"])
    size_ids = _cached_ids(connection, cluster_id, [sizes.c.digest], size_columns, size_rows)

    templates = item_texts.find_or_create(connection, cluster_id, {r.template_digest: r.text for r in records})
    return [
        RowIds(
            workload_ids[record.workload],
            label_set_ids[label_key],
            size_ids[record.breakdown.starting.digest,],
            size_ids[record.breakdown.steady.digest,],
            templates[record.template_digest],
        )
        for record, label_key in zip(records, label_keys, strict=True)
    ]


def by_name(connection: Connection, table: Table, cluster_id: int, names: Collection[str]) -> dict[str, int]:
    """Gives the ids of these `nodes` or `namespaces`."""
    ids = _cached_ids(connection, cluster_id, [table.c.name], (), {(name,): () for name in names})
    return {name: id_ for (name,), id_ in ids.items()}


def _workload_ids(connection: Connection, cluster_id: int, wanted: Collection[Workload]) -> Mapping[Row, int]:
    namespace_ids = by_name(connection, namespaces, cluster_id, {workload.namespace for workload in wanted})
    rows: dict[Row, Row] = {workload: (namespace_ids[workload.namespace], False) for workload in sorted(wanted)}
    key, others = tuple(workloads.c[Workload._fields]), tuple(workloads.c["namespace_id", "busy"])
    found = _find(connection, cluster_id, key, rows)
    return found | _create(connection, cluster_id, key, others, {k: row for k, row in rows.items() if k not in found})


def _cached_ids(
    connection: Connection, cluster_id: int, key: Columns, others: Columns, rows: Mapping[Row, Row]
) -> dict[Row, int]:
    """Gives the id for each key. `rows` has the values of the other columns, for the rows that must be created.

    Each connection caches the ids that it has found. These rows go only with their cluster or their workload, whose id
    is in the cache's key and is never used again. New rows are not cached, since they may yet be rolled back.
    """
    cache: dict[Row, int] = connection.info.setdefault(key[0].table.name, {})
    if len(cache) > MAX_CACHED:
        cache.clear()
    found = {each: id_ for each in rows if (id_ := cache.get((cluster_id, each)))}
    for each, id_ in _find(connection, cluster_id, key, [each for each in rows if each not in found]).items():
        found[each] = cache[cluster_id, each] = id_
    return found | _create(connection, cluster_id, key, others, {k: row for k, row in rows.items() if k not in found})


def _find(connection: Connection, cluster_id: int, key: Columns, keys: Collection[Row]) -> dict[Row, int]:
    rows = bulk.look_up(connection, cluster_id, key, keys, (key[0].table.c.id, *key))
    return {row[1:]: row[0] for row in rows}


def _create(
    connection: Connection, cluster_id: int, key: Columns, others: Columns, rows: Mapping[Row, Row]
) -> dict[Row, int]:
    table = key[0].table
    ids = dict(zip(rows, bulk.new_ids(connection, table, len(rows)), strict=True))
    values = [(ids[each], cluster_id, *each, *row) for each, row in rows.items()]
    bulk.copy(connection, (table.c.id, table.c.cluster_id, *key, *others), values)
    return ids
