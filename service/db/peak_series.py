"""Stores the trees of `history.peaks`: one for each peak series."""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from functools import partial

import msgspec
from sqlalchemy import Connection

from service.db import bulk
from service.db.tables import peaks
from service.errors import InvalidError
from service.history import peaks as trees
from service.history.peaks import Delta, NodeKey, TreeNode

KEY = tuple(peaks.primary_key)

_decode = msgspec.msgpack.Decoder(TreeNode).decode
_encode = msgspec.msgpack.encode


class PeakScope(IntEnum):
    CLUSTER = 0
    NAMESPACE = 1
    WORKLOAD = 2


def id_of(scope: PeakScope, owner_id: int, declared_only: bool = False) -> int:
    """One of an owner's two peak series: of all holds, or of the declared ones, which alone go on past `as_of`."""
    return owner_id * 8 + scope * 2 + declared_only


def owner_of(peak_series: int) -> tuple[PeakScope, int, bool]:
    """The inverse of `id_of`."""
    return PeakScope(peak_series % 8 // 2), peak_series // 8, bool(peak_series % 2)


def ids_counting(cluster_id: int, namespace_id: int, workload_id: int, declared: bool) -> list[int]:
    """Every peak series that a hold counts in."""
    owners = (PeakScope.CLUSTER, cluster_id), (PeakScope.NAMESPACE, namespace_id), (PeakScope.WORKLOAD, workload_id)
    return [id_of(*owner, declared_only) for declared_only in {False, declared} for owner in owners]


def load(connection: Connection, depth: int, keys: Collection[NodeKey]) -> dict[NodeKey, TreeNode]:
    wanted = peaks.c.peak_series, peaks.c.start_at, peaks.c.node
    rows = bulk.look_up(connection, KEY, [(id_, depth, start) for id_, start in keys], wanted)
    return {(id_, start): _decode(node) for id_, start, node in rows}


def add(connection: Connection, cluster_id: int, deltas: Mapping[int, list[Delta]]) -> None:
    changed = trees.apply(deltas, partial(load, connection))
    try:
        kept = [(id_, depth, start, cluster_id, _encode(node)) for depth, (id_, start), node in changed if node.offsets]
    except OverflowError:
        raise InvalidError("the cluster's total of some resource would pass 8Ei, which is the limit") from None
    if kept:
        insert = bulk.insert_rows((*KEY, peaks.c.cluster_id, peaks.c.node), kept)
        connection.execute(insert.on_conflict_do_update(index_elements=KEY, set_={"node": insert.excluded.node}))
    emptied = [(id_, depth, start) for depth, (id_, start), node in changed if not node.offsets]
    bulk.delete_by_key(connection, KEY, emptied)


def bucket_peaks(
    connection: Connection, edges: Mapping[int, Sequence[int]], only: str | None
) -> dict[int, dict[str, list[int]]]:
    return trees.bucket_peaks(edges, partial(load, connection), only)
