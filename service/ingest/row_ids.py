"""Ids for what many pods share: workloads, nodes, documents and series. Each is created when first met."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Table

from service.db import bulk
from service.db.bulk import Columns, Row
from service.db.tables import documents, namespaces, series, workloads
from service.ingest.records import DeclaredWorkload, Record, digest
from service.kube.owners import Workload

MAX_CACHED = 50_000


class RowIds(NamedTuple):
    """The rows that hold one record's shared parts."""

    workload: int
    metadata: int
    spec: int
    explanation: int
    starting_series: int
    steady_series: int


def find_or_create(connection: Connection, cluster_id: int, records: Sequence[Record]) -> list[RowIds]:
    """The ids of each record. Must run under the cluster's lock."""
    workload_ids = _workload_ids(connection, cluster_id, {record.workload for record in records})
    contents = [
        (workload_ids[each.workload], isinstance(each, DeclaredWorkload), each.template, each.labels, each.breakdown)
        for each in records
    ]
    document_rows: dict[Row, Row] = {}
    series_rows: dict[Row, Row] = {}
    keys: dict[Row, tuple[list[Row], list[Row]]] = {}
    for content in dict.fromkeys(contents):
        workload_id, declared, template, labels, breakdown = content
        keys[content] = document_keys, series_keys = [], []
        for body in (template.metadata, template.spec, breakdown.explanation):
            document_keys.append(key := (workload_id, digest(body)))
            document_rows[key] = (body,)
        # A manifest does not say when its pods finish starting, so they count as started.
        for size in (breakdown.steady if declared else breakdown.starting, breakdown.steady):
            series_keys.append(key := (workload_id, digest(f"{declared}{labels}{breakdown.shape}{size}")))
            series_rows[key] = declared, size, labels, breakdown.shape_digest, breakdown.shape

    document_ids = _ids_by_digest(connection, documents, [documents.c.body], document_rows)
    series_columns = tuple(series.c["declared", "size", "labels", "shape_values", "shape"])
    series_ids = _ids_by_digest(connection, series, series_columns, series_rows)
    ids = {
        content: RowIds(
            content[0], *(document_ids[key] for key in document_keys), *map(series_ids.__getitem__, series_keys)
        )
        for content, (document_keys, series_keys) in keys.items()
    }
    return [ids[content] for content in contents]


def by_name(connection: Connection, table: Table, cluster_id: int, names: Collection[str]) -> dict[str, int]:
    """The ids of these `nodes` or `namespaces`."""
    ids = _ids(connection, (table.c.cluster_id, table.c.name), (), {(cluster_id, name): () for name in names})
    return {name: id_ for (_, name), id_ in ids.items()}


def _workload_ids(connection: Connection, cluster_id: int, wanted: Collection[Workload]) -> dict[Workload, int]:
    namespace_ids = by_name(connection, namespaces, cluster_id, {workload.namespace for workload in wanted})
    rows: dict[Row, Row] = {(cluster_id, *workload): (namespace_ids[workload.namespace],) for workload in wanted}
    key = tuple(workloads.c["cluster_id", "namespace", "kind", "name"])
    return {Workload(*row[1:]): id_ for row, id_ in _ids(connection, key, [workloads.c.namespace_id], rows).items()}


def _ids_by_digest(connection: Connection, table: Table, others: Columns, rows: Mapping[Row, Row]) -> dict[Row, int]:
    """Like `_ids`, but each connection caches the ids that it has found.

    Documents and series go only with their workload, whose id is part of their key and is never used again. Rows that
    this transaction creates are not cached, since it may yet be rolled back.
    """
    key = table.c.workload_id, table.c.digest
    cache: dict[Row, int] = connection.info.setdefault(table.name, {})
    if len(cache) > MAX_CACHED:
        cache.clear()
    cache |= _find(connection, key, [each for each in rows if each not in cache])
    found = {each: cache[each] for each in rows if each in cache}
    return found | _create(connection, key, others, [each + rows[each] for each in rows if each not in found])


def _ids(connection: Connection, key: Columns, others: Columns, rows: Mapping[Row, Row]) -> dict[Row, int]:
    """The id for each key. `rows` gives the values of the other columns, for the rows that must be created."""
    found = _find(connection, key, rows.keys())
    return found | _create(connection, key, others, [each + rows[each] for each in rows if each not in found])


def _find(connection: Connection, key: Columns, keys: Collection[Row]) -> dict[Row, int]:
    return {row[1:]: row[0] for row in bulk.look_up(connection, key, keys, (key[0].table.c.id, *key))}


def _create(connection: Connection, key: Columns, others: Columns, rows: Collection[Row]) -> dict[Row, int]:
    if not rows:
        return {}
    created = connection.execute(bulk.insert_rows((*key, *others), rows).returning(key[0].table.c.id, *key))
    return {row[1:]: row[0] for row in created.all()}
