"""The ids of rows that many others refer to. Each is created when first met, under the cluster's lock."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import Connection, Table

from service.db import bulk
from service.db.bulk import Columns, Row

MAX_CACHED = 50_000
CACHE = "ids of shared rows"


@contextmanager
def forgetting_on_error(connection: Connection) -> Iterator[None]:
    """Surrounds a transaction that may create rows and then find them."""
    info = connection.info
    try:
        yield
    except BaseException:
        info.pop(CACHE, None)
        raise


def digest(text: bytes) -> bytes:
    return hashlib.sha256(text).digest()[:16]


def by_name(connection: Connection, table: Table, cluster_id: int, names: Collection[str]) -> dict[str, int]:
    """Gives the ids of these `nodes` or `namespaces`."""
    ids = cached_ids(connection, cluster_id, [table.c.name], (), {(name,): () for name in names})
    return {name: id_ for (name,), id_ in ids.items()}


def cached_ids(
    connection: Connection, cluster_id: int, key: Columns, others: Columns, rows: Mapping[Row, Row]
) -> dict[Row, int]:
    """Gives the id for each key. `rows` has the values of the other columns, for the rows that must be created.

    Each connection caches the ids that it has found. These rows go only with their cluster or their workload, whose id
    is in the cache's key and is never used again. The cache is emptied at a rollback, which may undo some of them.
    """
    cache: dict[Row, int] = connection.info.setdefault(CACHE, {}).setdefault(key[0].table.name, {})
    if len(cache) > MAX_CACHED:
        cache.clear()
    found = {each: id_ for each in rows if (id_ := cache.get((cluster_id, each)))}
    for each, id_ in find(connection, cluster_id, key, [each for each in rows if each not in found]).items():
        found[each] = cache[cluster_id, each] = id_
    return found | create(connection, cluster_id, key, others, {k: row for k, row in rows.items() if k not in found})


def find(connection: Connection, cluster_id: int, key: Columns, keys: Collection[Row]) -> dict[Row, int]:
    rows = bulk.look_up(connection, cluster_id, key, keys, (key[0].table.c.id, *key))
    return {row[1:]: row[0] for row in rows}


def create(
    connection: Connection, cluster_id: int, key: Columns, others: Columns, rows: Mapping[Row, Row]
) -> dict[Row, int]:
    table = key[0].table
    ids = dict(zip(rows, bulk.new_ids(connection, table, len(rows)), strict=True))
    values = [(ids[each], cluster_id, *each, *row) for each, row in rows.items()]
    bulk.copy(connection, (table.c.id, table.c.cluster_id, *key, *others), values)
    return ids
