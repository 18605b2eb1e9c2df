"""Reading sizes by id."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, TableValuedAlias, Text, cast, column, func, select
from sqlalchemy.dialects.postgresql import JSONB

from service.db import bulk
from service.db.tables import sizes
from service.history.sizes import Size
from service.history.timelines import Levels, levels_of

MAX_CACHED = 20_000

_decode = msgspec.json.Decoder(Size).decode


class StoredSize(NamedTuple):
    amounts: Size
    levels: Levels


def by_id(connection: Connection, cluster_ids: Collection[int], ids: Collection[int]) -> dict[int, StoredSize]:
    """Fetches sizes of these clusters. Connections cache them, since a size never changes and no id is reused."""
    cache: dict[int, StoredSize] = connection.info.setdefault("sizes by id", {})
    found = {id_: cache[id_] for id_ in ids if id_ in cache}
    if missing := [id_ for id_ in ids if id_ not in found]:
        wanted = bulk.is_any(sizes.c.id, missing), sizes.c.cluster_id.in_(cluster_ids)
        for id_, text in connection.execute(select(sizes.c.id, cast(sizes.c.amounts, Text)).where(*wanted)):
            if len(cache) >= MAX_CACHED:
                cache.clear()
            amounts = _decode(text)
            found[id_] = cache[id_] = StoredSize(amounts, levels_of(amounts))
    return found


def resources_of(amounts: ColumnElement[Any]) -> TableValuedAlias:
    """Gives a row for each resource of a size: its name as `key`, and its Amounts as a JSON array in `value`."""
    return func.jsonb_each(amounts).table_valued("key", column("value", JSONB))
