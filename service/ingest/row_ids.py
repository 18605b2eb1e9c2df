"""Ids for what many pods share: workloads, nodes, documents and series. Each is created when first met."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from service.db.bulk import Given, Row, look_up, run
from service.ingest.records import Declared, Entry, digest
from service.kube.owners import Workload

MAX_REMEMBERED = 50_000


class Filing(NamedTuple):
    """Where one entry's parts are stored."""

    workload_id: int
    metadata_id: int
    spec_id: int
    explanation_id: int
    starting_series: int
    steady_series: int


def file_entries(connection: Connection, cluster_id: int, entries: Sequence[Entry]) -> list[Filing]:
    """Must run under the cluster's lock."""
    workload_ids = _workload_ids(connection, cluster_id, {entry.workload for entry in entries})
    documents: dict[Row, str] = {}
    series: dict[Row, Row] = {}
    keys: dict[Row, tuple[list[Row], list[Row]]] = {}
    kinds_of_entry = [
        (workload_ids[e.workload], isinstance(e, Declared), e.metadata_stencil, e.spec_stencil, e.labels, e.footprint)
        for e in entries
    ]
    for kind in kinds_of_entry:
        if kind in keys:
            continue
        workload_id, declared, metadata, spec, labels, footprint = kind
        keys[kind] = document_keys, series_keys = [], []
        for body in (metadata, spec, footprint.explanation):
            document_keys.append(key := (workload_id, digest(body)))
            documents[key] = body
        # A manifest does not say when its pods finish starting, so they count as started.
        for size in (footprint.steady if declared else footprint.starting, footprint.steady):
            series_keys.append(key := (workload_id, digest(f"{declared}{labels}{footprint.shape}{size}")))
            series[key] = declared, size, labels, footprint.shape_values, footprint.shape

    by_content = "workload_id int4, digest bytea"
    document_ids = _intern(connection, "documents", by_content, documents, ", body text", lambda key: (documents[key],))
    series_columns = ", declared bool, size text, labels jsonb, shape_values bytea, shape text"
    series_ids = _intern(connection, "series", by_content, series, series_columns, series.__getitem__)
    filings = {
        kind: Filing(kind[0], *map(document_ids.__getitem__, document_keys), *map(series_ids.__getitem__, series_keys))
        for kind, (document_keys, series_keys) in keys.items()
    }
    return [filings[kind] for kind in kinds_of_entry]


def name_ids(connection: Connection, table: str, cluster_id: int, names: Collection[str]) -> dict[str, int]:
    """For `nodes` and `namespaces`."""
    ids = _intern(connection, table, "cluster_id int4, name text", [(cluster_id, name) for name in names])
    return {name: id_ for (_, name), id_ in ids.items()}


def _workload_ids(connection: Connection, cluster_id: int, wanted: Collection[Workload]) -> dict[Workload, int]:
    namespace_ids = name_ids(connection, "namespaces", cluster_id, {workload.namespace for workload in wanted})
    columns = "cluster_id int4, namespace text, kind text, name text"
    keys = [(cluster_id, *workload) for workload in wanted]
    ids = _intern(connection, "workloads", columns, keys, ", namespace_id int4", lambda key: (namespace_ids[key[1]],))
    return {Workload(*key[1:]): id_ for key, id_ in ids.items()}


def _existing(connection: Connection, table: str, key: str, wanted: Given) -> dict[Row, int]:
    """Each connection remembers the documents and series that it has found.

    They go only with their workload, whose id is part of their key and is never used again. Rows that this transaction
    creates are not remembered, since it may yet be rolled back.
    """
    remembered: dict[Any, int] = connection.info.setdefault(table, {}) if key.startswith("workload_id") else {}
    if len(remembered) > MAX_REMEMBERED:
        remembered.clear()
    unknown = wanted._replace(rows=[each for each in wanted.rows if each not in remembered])
    for row in look_up(connection, table, f"id, {key}", unknown):
        remembered[row[1:]] = row[0]
    return {tuple(each): remembered[each] for each in wanted.rows if each in remembered}


def _intern(
    connection: Connection,
    table: str,
    key_columns: str,
    keys: Collection[Row],
    other_columns: str = "",
    others: Callable[[Row], tuple[Any, ...]] = lambda key: (),
) -> dict[Row, int]:
    def names(columns: str) -> str:
        return ", ".join(column.split()[0] for column in columns.split(","))

    key, columns = names(key_columns), key_columns + other_columns
    ids = _existing(connection, table, key, Given(key_columns, keys))
    values = ", ".join(f"{name}::{type_}" for name, type_ in map(str.split, columns.split(",")))
    created = run(
        connection,
        f"INSERT INTO {table} ({names(columns)}) SELECT {values} FROM {{given}} RETURNING id, {key}",
        Given(columns.replace("jsonb", "text"), [missing + others(missing) for missing in keys if missing not in ids]),
    )
    return ids | {row[1:]: row[0] for row in created}
