"""The rows that many pods share: workloads, nodes, label sets, sizes and templates. Each is created when first met."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from service.db import item_texts, shared_rows
from service.db.bulk import Row
from service.db.item_texts import Template
from service.db.shared_rows import digest
from service.db.tables import label_sets, namespaces, sizes, workloads
from service.ingest.records import Record
from service.kube.owners import Workload


class RowIds(NamedTuple):
    """The rows that hold one record's shared parts."""

    workload: int
    label_set: int
    starting_size: int
    steady_size: int
    template: Template


def find_or_create(
    connection: Connection, cluster_id: int, records: Sequence[Record], *, imported: bool
) -> list[RowIds]:
    """Gives the ids of each record. Must run under the cluster's lock."""
    workload_ids = _workload_ids(connection, cluster_id, {record.workload for record in records})

    mark = b"imported" if imported else b""
    label_digests = {labels: digest(mark + labels.encode()) for labels in {record.labels for record in records}}
    label_keys = [(workload_ids[record.workload], label_digests[record.labels]) for record in records]
    label_rows: dict[Row, Row] = {
        key: (record.labels, imported) for key, record in zip(label_keys, records, strict=True)
    }
    key, others = tuple(label_sets.c["workload_id", "digest"]), tuple(label_sets.c["labels", "imported"])
    label_set_ids = shared_rows.cached_ids(connection, cluster_id, key, others, label_rows)

    size_rows: dict[Row, Row] = {
        (size.digest,): (size.amounts, size.containers, breakdown.shape_digest, breakdown.shape)
        for breakdown in {record.breakdown for record in records}
        for size in (breakdown.starting, breakdown.steady)
    }
    size_columns = tuple(sizes.c["amounts", "containers", "shape_digest", "shape"])
    size_ids = shared_rows.cached_ids(connection, cluster_id, [sizes.c.digest], size_columns, size_rows)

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


def _workload_ids(connection: Connection, cluster_id: int, wanted: Collection[Workload]) -> Mapping[Row, int]:
    namespace_ids = shared_rows.by_name(connection, namespaces, cluster_id, {workload.namespace for workload in wanted})
    rows: dict[Row, Row] = {workload: (namespace_ids[workload.namespace], False) for workload in sorted(wanted)}
    key, others = tuple(workloads.c[Workload._fields]), tuple(workloads.c["namespace_id", "busy"])
    found = shared_rows.find(connection, cluster_id, key, rows)
    new = {each: row for each, row in rows.items() if each not in found}
    return found | shared_rows.create(connection, cluster_id, key, others, new)
