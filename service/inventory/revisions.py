"""A workload's revisions. They are derived on reading, so facts that arrive late need no repair."""

from datetime import datetime
from typing import Annotated, NamedTuple

from msgspec import Meta
from msgspec.structs import asdict
from sqlalchemy import Connection, Select, func, null, select, tuple_

from service.auth.context import Context
from service.calculator.shapes import ContainerChange, Shape, container_changes
from service.db.tables import declarations, holds, series
from service.db.workloads import WorkloadPath
from service.inventory.paging import Listing, page_of
from service.inventory.pods import Origin
from service.inventory.workloads import find_workload
from service.json_codec import from_json
from service.kube.times import as_datetime

d, h, s = declarations.c, holds.c, series.c


class Revision(Shape):
    revision: Annotated[int, Meta(description="Counted from 1 for each source.")]
    time: datetime
    source: Origin
    replicas: Annotated[int | None, Meta(description="Null for observed revisions.")]
    replicas_before: int | None
    changes: Annotated[list[ContainerChange], Meta(description="Against the revision before from the same source.")]


class _RevisionRow(NamedTuple):
    time: int
    shape: str
    replicas: int | None


def list_revisions(context: Context, path: WorkloadPath, limit: int, cursor: str | None = None) -> Listing[Revision]:
    """The declared and the observed revisions together, oldest first."""
    with context.database.reading() as connection:
        workload_id = find_workload(connection, context, path).id
        by_source: dict[Origin, list[_RevisionRow]] = {
            "declared": list(map(_RevisionRow._make, connection.execute(_declared(workload_id)))),
            "observed": list(map(_RevisionRow._make, connection.execute(_observed(connection, workload_id)))),
        }
    everything = sorted(
        (each.time, source, index) for source, some in by_source.items() for index, each in enumerate(some)
    )
    page = page_of(everything, limit, cursor)
    return Listing([_revision(source, by_source[source], index) for _, source, index in page.items], page.next)


def _revision(source: Origin, history: list[_RevisionRow], index: int) -> Revision:
    change, before = history[index], history[index - 1] if index else None
    shape = from_json(change.shape, Shape)
    return Revision(
        **asdict(shape),
        revision=index + 1,
        time=as_datetime(change.time),
        source=source,
        replicas=change.replicas,
        replicas_before=before.replicas if before else None,
        changes=container_changes(from_json(before.shape, Shape), shape) if before else [],
    )


def _declared(workload_id: int) -> Select[int, str, int | None]:
    """The declarations whose shape or replicas differ from the one before."""
    state = s.shape_values, d.replicas
    is_new = tuple_(*state).is_distinct_from(tuple_(*(func.lag(column).over(order_by=d.time) for column in state)))
    every = select(d.time, s.shape, d.replicas, is_new.label("is_new")).join_from(
        declarations, series, s.id == d.series_id
    )
    row = every.where(d.workload_id == workload_id).subquery().c
    return select(row.time, row.shape, row.replicas).where(row.is_new).order_by(row.time)


def _observed(connection: Connection, workload_id: int) -> Select[int, str, None]:
    """The times when a shape appeared, unless the last to appear was the same.

    A shape appears when a hold of it starts while none of it is open.
    """
    own_series = s.workload_id == workload_id, ~s.declared
    if connection.execute(select(func.count(s.shape_values.distinct())).where(*own_series)).scalar_one() <= 1:
        shape = select(s.shape).where(s.id == h.series_id).scalar_subquery()
        first = select(h.start_at, shape, null()).where(h.workload_id == workload_id, ~h.declared)
        return first.order_by(h.start_at).limit(1)
    # Shapes are numbered first, because sorting small integers is several times faster.
    numbered = select(s.id, func.dense_rank().over(order_by=s.shape_values).label("number")).where(*own_series)
    shapes = numbered.cte().prefix_with("MATERIALIZED")
    open_until = (
        func.max(h.end_at).over(partition_by=shapes.c.number, order_by=h.start_at, rows=(None, -1)).label("open_until")
    )
    starts = select(h.start_at, h.series_id, h.resumes, shapes.c.number, open_until).join(
        shapes, shapes.c.id == h.series_id
    )
    start = starts.where(h.workload_id == workload_id).subquery().c
    none_is_open = (
        start.open_until.is_(None)
        | (start.open_until < start.start_at)
        | ((start.open_until == start.start_at) & ~start.resumes)
    )
    previous = func.lag(start.number).over(order_by=(start.start_at, start.number)).label("previous")
    appearance = select(start.start_at, start.series_id, start.number, previous).where(none_is_open).subquery().c
    return (
        select(appearance.start_at, select(s.shape).where(s.id == appearance.series_id).scalar_subquery(), null())
        .where(appearance.previous.is_distinct_from(appearance.number))
        .order_by(appearance.start_at, appearance.number)
    )
