"""Reading stored pods and manifests back."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict
from sqlalchemy import Column, ColumnElement, Connection, Row, Select, func, select, tuple_

from service.auth.context import Context
from service.calculator.explanation import Explanation
from service.calculator.shapes import Shape
from service.db import bulk
from service.db.filters import Filters
from service.db.holds import HOLD_COLUMNS
from service.db.packing import unpack_facts, unpack_uid
from service.db.tables import clusters, documents, holds, items, nodes, series, workloads
from service.db.workloads import few_ids
from service.errors import NotFoundError
from service.history.holds import FOREVER, Hold
from service.ingest import templates
from service.inventory.paging import Listing, cursor_at, position
from service.json_codec import from_json
from service.kube.owners import WorkloadName
from service.kube.resources import ResourceList
from service.kube.times import as_datetime

MAX_ID = 2**63 - 1
MAX_PAGE_BYTES = 64 * 2**20

ItemRow = Row[*tuple[Any, ...]]
Origin = Literal["observed", "declared"]


class ItemHold(Struct):
    """One size reserved over a half-open interval."""

    start: datetime
    end: Annotated[datetime | None, Meta(description="Null while open.")]
    pods: int
    requests: ResourceList
    limits: ResourceList


class StoredItem(Explanation):
    """An observed pod in its latest state, or one distinct manifest."""

    id: int
    cluster: str
    namespace: str
    name: str
    source: Origin
    uid: str | None
    node: str | None
    workload: WorkloadName
    metadata: Annotated[Raw, Meta(description="As sent, without managedFields and last-applied.")]
    spec: Annotated[Raw, Meta(description="As sent, with env values redacted.")]
    holds: list[ItemHold]


def list_items(
    context: Context, filters: Filters, limit: int, cursor: str | None = None, *, newest_first: bool = False
) -> Listing[StoredItem]:
    """A page in order of id. Large items cut it short."""
    filters, id_ = context.grant.narrow(filters), items.c.id
    query = _items(filters).order_by(id_.desc() if newest_first else id_).limit(limit + 1)
    if (after := position(cursor, int)) is not None:
        after = min(max(after, 0), MAX_ID)
        query = query.where(id_ < after if newest_first else id_ > after)
    with context.database.reading() as connection:
        if (workload_ids := few_ids(connection, filters)) is not None:
            query = query.where(items.c.workload_id.in_(workload_ids))  # by id, the planner knows which are large
        rows = connection.execute(query).all()
        page = _describe(connection, rows[: min(limit, _how_many_fit(connection, rows))])
    return Listing(page, cursor_at(page[-1].id) if len(rows) > len(page) else None)


def get_item(context: Context, item_id: int) -> StoredItem:
    query = _items(context.grant.narrow()).where(items.c.id == min(item_id, MAX_ID))
    with context.database.reading(fresh=True) as connection:  # a client follows Location at once
        if rows := connection.execute(query).all():
            return _describe(connection, rows)[0]
    raise NotFoundError("no stored pod or manifest has this id")


def _items(filters: Filters) -> Select[*tuple[Any, ...]]:
    w = workloads.c
    names = clusters.c.name.label("cluster"), w.namespace, w.kind, w.name.label("workload"), nodes.c.name.label("node")
    return (
        select(items, items.c.per_pod_values.label("per_pod_values"), *names)
        .join_from(items, workloads, items.c.workload_id == w.id)
        .join(clusters, clusters.c.id == w.cluster_id)
        .outerjoin(nodes, nodes.c.id == items.c.node_id)
        .outerjoin(series, series.c.id == items.c.series_id)
        .where(*filters.on_workloads(), *filters.on_series())
    )


def _document_ids(row: ItemRow) -> tuple[int, int, int]:
    return row.metadata_id, row.spec_id, row.explanation_id


def _how_many_fit(connection: Connection, rows: Sequence[ItemRow]) -> int:
    """How many of the rows make a page of at most MAX_PAGE_BYTES, but at least one."""
    ids = {id_ for row in rows for id_ in _document_ids(row)}
    lengths = _by_id(connection, documents.c.id, func.octet_length(documents.c.body), ids)
    so_far = list(accumulate(sum(lengths[id_] for id_ in _document_ids(row)) for row in rows))
    return max(1, bisect_right(so_far, MAX_PAGE_BYTES))


def _describe(connection: Connection, rows: Sequence[ItemRow]) -> list[StoredItem]:
    item_holds = _declared_holds(connection, [row for row in rows if row.uid is None])
    for row in rows:
        if row.facts:
            facts = unpack_facts(row.facts, row.last_seen)
            facts.startup_end = 0  # the end of startup changes nothing that is reserved, so it splits no hold here
            item_holds[row.id] = facts.holds(row.id, row.node_id, row.gone_at)
    bodies = _by_id(connection, documents.c.id, documents.c.body, {id_ for row in rows for id_ in _document_ids(row)})
    series_ids = {hold.series_id for each in item_holds.values() for hold in each}
    shapes = {
        id_: from_json(text, Shape) for id_, text in _by_id(connection, series.c.id, series.c.shape, series_ids).items()
    }
    return [_stored_item(row, bodies, _with_sizes(item_holds[row.id], shapes)) for row in rows]


def _stored_item(row: ItemRow, bodies: Mapping[int, str], item_holds: list[ItemHold]) -> StoredItem:
    uid = unpack_uid(row.uid) if row.uid else None
    return StoredItem(
        **asdict(from_json(bodies[row.explanation_id], Explanation)),
        id=row.id,
        cluster=row.cluster,
        namespace=row.namespace,
        name=row.name,
        source="observed" if uid else "declared",
        uid=uid,
        node=row.node,
        workload=WorkloadName(row.kind, row.workload),
        metadata=templates.fill(bodies[row.metadata_id], row.name, uid, row.node, row.per_pod_values),
        spec=templates.fill(bodies[row.spec_id], row.name, uid, row.node, row.per_pod_values),
        holds=item_holds,
    )


def _with_sizes(some: list[Hold], shapes: Mapping[int, Shape]) -> list[ItemHold]:
    """Leaves out the holds whose series went with a forgotten workload."""
    return [
        ItemHold(
            as_datetime(h.start), None if h.end == FOREVER else as_datetime(h.end), h.pods, shape.requests, shape.limits
        )
        for h in some
        if (shape := shapes.get(h.series_id))
    ]


def _declared_holds(connection: Connection, manifests: Sequence[ItemRow]) -> dict[int, list[Hold]]:
    """By item id. Declaring the same manifest again makes a new row, which is joined to the one before."""
    found: dict[int, list[Hold]] = defaultdict(list)
    if not manifests:
        return found
    h = holds.c
    given = bulk.unnest((h.workload_id, h.item_id), [(row.workload_id, row.id) for row in manifests])
    query = (
        select(*HOLD_COLUMNS)
        .join_from(given, holds, tuple_(h.workload_id, h.item_id) == tuple_(*given.c))
        .join(workloads, workloads.c.id == h.workload_id)
        .where(h.start_at < func.coalesce(workloads.c.first_observed_at, FOREVER))
        .order_by(h.start_at)
    )
    for hold in map(Hold._make, connection.execute(query)):
        own = found[hold.item_id]
        own.append(own.pop()._replace(end=hold.end) if own and own[-1].end == hold.start else hold)
    return found


def _by_id(connection: Connection, id_column: Column[int], value: ColumnElement[Any], ids: set[int]) -> dict[int, Any]:
    return dict(connection.execute(select(id_column, value).where(bulk.is_any(id_column, ids))).all()) if ids else {}
