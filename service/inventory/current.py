"""What each workload is now: its live pods, its newest pod and its latest manifest."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, func, select, true

from service.calculator.explanation import Explanation
from service.db import bulk
from service.db.tables import declarations, documents, holds, items, series, workloads
from service.history.holds import FOREVER
from service.json_codec import from_json
from service.kube.replicas import Replicas

w, h, d = workloads.c, holds.c, declarations.c


class WorkloadState(NamedTuple):
    observed: bool
    live_pods: int
    pod: Explanation | None  # the newest, or else the latest manifest; with the replicas that the workload has now
    labels: dict[str, str]
    declared: Explanation | None  # None if never declared, or retired


def current_state(connection: Connection, workload_ids: Collection[int]) -> dict[int, WorkloadState]:
    if not workload_ids:
        return {}
    shown = select(items.c.explanation_id, items.c.series_id).where(items.c.id == _shown_item()).limit(1).lateral()
    latest = select(d.item_id).where(d.workload_id == w.id).order_by(d.time.desc(), d.retired.desc()).limit(1)
    declared = select(documents.c.body).join(items, items.c.explanation_id == documents.c.id)
    query = (
        select(
            w.id,
            w.first_observed_at.is_not(None),
            select(func.count()).where(h.workload_id == w.id, h.end_at == FOREVER, ~h.declared).scalar_subquery(),
            select(documents.c.body).where(documents.c.id == shown.c.explanation_id).scalar_subquery(),
            select(series.c.labels).where(series.c.id == shown.c.series_id).scalar_subquery(),
            declared.where(items.c.id == latest.correlate(workloads).scalar_subquery()).scalar_subquery(),
        )
        .outerjoin_from(workloads, shown, true())
        .where(bulk.is_any(w.id, workload_ids))
    )
    return {row[0]: _current(*row[1:]) for row in connection.execute(query)}


def _shown_item() -> ColumnElement[int]:
    """The id of the workload's pod that ends last; else of its newest pod; else of its latest manifest."""
    pods = items.alias()
    candidates = (
        select(h.item_id)
        .where(h.workload_id == w.id, ~h.declared, w.first_observed_at > 0)
        .order_by(h.end_at.desc(), h.start_at.desc(), h.item_id.desc()),
        # + 0 keeps the planner from walking every item in order of id.
        select(func.max(pods.c.id + 0)).where(pods.c.workload_id == w.id, pods.c.uid.is_not(None)),
        select(d.item_id).where(d.workload_id == w.id, ~d.retired).order_by(d.time.desc()),
    )
    return func.coalesce(*(each.limit(1).correlate(workloads).scalar_subquery() for each in candidates))


def _current(
    observed: bool, live_pods: int, shown: str | None, labels: dict[str, str] | None, declared: str | None
) -> WorkloadState:
    pod = from_json(shown, Explanation) if shown else None
    if pod and (observed or not declared):
        pod = replace(pod, replicas=Replicas(live_pods, live_pods))
    return WorkloadState(observed, live_pods, pod, labels or {}, from_json(declared, Explanation) if declared else None)
