"""Where the trees of `history.peaks` are kept."""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from functools import partial

import msgspec
from sqlalchemy import Connection

from service.db.bulk import Given, look_up, remove, run
from service.errors import InvalidError
from service.history import peaks
from service.history.peaks import Delta, Node, Place

_decode = msgspec.msgpack.Decoder(Node).decode
_encode = msgspec.msgpack.encode


class Scope(IntEnum):
    CLUSTER = 0
    NAMESPACE = 1
    WORKLOAD = 2


def track_of(scope: Scope, owner_id: int, declared_only: bool = False) -> int:
    """Each scope has two tracks. Past `as_of` observed pods stop counting, and the declared one takes over."""
    return owner_id * 8 + scope * 2 + declared_only


def owner_of(track: int) -> tuple[Scope, int, bool]:
    return Scope(track % 8 // 2), track // 8, bool(track % 2)


def tracks_of(cluster_id: int, namespace_id: int, workload_id: int, declared: bool) -> list[int]:
    """Every track that a hold counts in."""
    full = [
        track_of(Scope.CLUSTER, cluster_id),
        track_of(Scope.NAMESPACE, namespace_id),
        track_of(Scope.WORKLOAD, workload_id),
    ]
    return full + [track + 1 for track in full] if declared else full


def load(connection: Connection, depth: int, places: Collection[Place]) -> dict[Place, Node]:
    keys = Given("depth int2, track int8, start_at int8", [(depth, *place) for place in places])
    rows = look_up(connection, "peaks", "track, start_at, node", keys)
    return {(track, start): _decode(node) for track, start, node in rows}


def add(connection: Connection, cluster_id: int, deltas: Mapping[int, list[Delta]]) -> None:
    changed = peaks.apply(deltas, partial(load, connection))
    try:
        kept = [(track, depth, start, _encode(node)) for depth, (track, start), node in changed if node.offsets]
    except OverflowError:
        raise InvalidError("the cluster's total of some resource would pass 8Ei, which is the limit") from None
    run(
        connection,
        """INSERT INTO peaks (cluster_id, track, depth, start_at, node) SELECT %(cluster_id)s, given.* FROM {given}
           ON CONFLICT (track, depth, start_at) DO UPDATE SET node = excluded.node""",
        Given("track int8, depth int2, start_at int8, node bytea", kept),
        cluster_id=cluster_id,
    )
    emptied = [(track, depth, start) for depth, (track, start), node in changed if not node.offsets]
    remove(connection, "peaks", Given("track int8, depth int2, start_at int8", emptied))


def bucket_peaks(
    connection: Connection, edges: Mapping[int, Sequence[int]], only: str | None
) -> dict[int, dict[str, list[int]]]:
    return peaks.bucket_peaks(edges, partial(load, connection), only)
