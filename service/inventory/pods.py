"""Stored pods and manifests, as the API gives them."""

from typing import Any

import msgspec

from service.auth.context import Context
from service.db.filters import Filters
from service.errors import NotFoundError
from service.history.holds import FOREVER, Hold
from service.ingest import templates as stencils
from service.inventory import paging
from service.inventory import pod_queries as items
from service.inventory.pod_queries import StoredItem
from service.kube.times import format_time

MAX_ID = 2**63 - 1


def list_items(
    context: Context, filters: Filters, limit: int, cursor: str | None = None, *, newest_first: bool = False
) -> dict[str, Any]:
    after = paging.position(cursor, int)
    after = None if after is None else min(max(after, 0), MAX_ID)
    with context.database.reading() as connection:
        found, more = items.matching(
            connection, context.grant.narrow(filters), limit, after=after, newest_first=newest_first
        )
    return paging.listing([describe_item(item) for item in found], paging.cursor_at(found[-1].id) if more else None)


def get_item(context: Context, item_id: int) -> dict[str, Any]:
    with context.database.reading(fresh=True) as connection:  # a client follows Location at once
        found, _ = items.matching(connection, context.grant.narrow(Filters()), 1, only_id=min(item_id, MAX_ID))
    if not found:
        raise NotFoundError("no stored pod or manifest has this id")
    return describe_item(found[0])


def describe_item(item: StoredItem) -> dict[str, Any]:
    holes = item.name, item.uid, item.node, item.cutouts
    return {
        "id": item.id,
        "cluster": item.cluster,
        "namespace": item.namespace,
        "name": item.name,
        "uid": item.uid,
        "node": item.node,
        "source": "observed" if item.uid else "declared",
        "workload": {"kind": item.workload_kind, "name": item.workload_name},
        **msgspec.json.decode(item.explanation),
        "metadata": stencils.fill(item.metadata_stencil, *holes),
        "spec": stencils.fill(item.spec_stencil, *holes),
        "holds": _describe_holds(item.holds),
    }


def _describe_holds(holds: list[tuple[Hold, str]]) -> list[dict[str, Any]]:
    described = []
    for hold, shape_text in holds:
        shape = msgspec.json.decode(shape_text)
        end = None if hold.end == FOREVER else format_time(hold.end)
        described.append(
            {
                "start": format_time(hold.start),
                "end": end,
                "pods": hold.pods,
                "requests": shape["requests"],
                "limits": shape["limits"],
            }
        )
    return described
