"""Observed pods: their rows, and how sightings change them."""

import re
import uuid
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from service.db import holds
from service.db.bulk import Given, copy, look_up, remove, run
from service.history.facts import NO_VERSION, PodFacts, Sighting
from service.history.holds import FOREVER, Hold
from service.ingest.records import Observed
from service.ingest.row_ids import Filing

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")

_decode = msgspec.msgpack.Decoder(PodFacts).decode
_encode = msgspec.msgpack.encode

COLUMNS = """id int8, uid bytea, name text, workload_id int4, series_id int4, node_id int4, metadata_id int8,
    spec_id int8, explanation_id int8, cutouts text, stamped_at int8, gone_at int8, last_seen int8, facts bytea"""
_SELECTED = ", ".join(f"items.{column.split()[0]}" for column in COLUMNS.split(","))


def pack_uid(uid: str) -> bytes:
    """Every real uid is a UUID, and as 16 bytes it saves a fifteenth of all storage. Other text is always longer."""
    return bytes.fromhex(uid.replace("-", "")) if UUID.fullmatch(uid) else uid.encode().ljust(17, b"\0")


def unpack_uid(packed: bytes) -> str:
    return str(uuid.UUID(bytes=packed)) if len(packed) == 16 else packed.rstrip(b"\0").decode()


def decode_facts(packed: bytes, last_seen: int) -> PodFacts:
    facts = _decode(packed)
    facts.last_seen = last_seen  # roll calls are folded into the column alone
    return facts


class Known(NamedTuple):
    """Enough of a stored pod to tell whether a sighting needs decoding."""

    id: int
    version: int | None
    settled_at: int
    gone_at: int | None
    stamped_at: int

    def learns_nothing(self, time: int) -> bool:
        """From being seen at this time in the version that is stored."""
        return time >= self.settled_at and self.gone_at in (None, FOREVER)


class StoredPod(Struct, gc=False):
    id: int
    uid: str
    name: str = ""
    workload_id: int = 0
    series_id: int = 0
    node_id: int | None = None
    metadata_id: int = 0
    spec_id: int = 0
    explanation_id: int = 0
    cutouts: str = ""
    stamped_at: int = 0
    gone_at: int | None = None
    facts: PodFacts = msgspec.field(default_factory=lambda: PodFacts([]))

    def see(self, entry: Observed, filing: Filing, node_id: int | None) -> None:
        version = NO_VERSION if entry.version is None else entry.version
        sighting = Sighting(entry.time, version, filing.starting_series, filing.steady_series)
        if self.facts.add(sighting, entry.lifecycle, entry.deleted):
            self.name, self.cutouts, self.node_id = entry.name, entry.cutouts, node_id or self.node_id
            self.workload_id, self.metadata_id, self.spec_id, self.explanation_id, _, self.series_id = filing
        self.node_id = self.node_id or node_id
        self.stamped_at = max(self.stamped_at, entry.lifecycle.newest)

    def holds(self) -> list[Hold]:
        return self.facts.holds(self.id, self.node_id, self.gone_at)

    def row(self) -> tuple[object, ...]:
        return (
            self.id,
            pack_uid(self.uid),
            *msgspec.structs.astuple(self)[2:-1],
            self.facts.last_seen,
            _encode(self.facts),
        )


def known(connection: Connection, cluster_id: int, uids: Collection[str]) -> dict[str, Known]:
    packed = {pack_uid(uid): uid for uid in uids}
    keys = Given("cluster_id int4, uid bytea", [(cluster_id, uid) for uid in sorted(packed)])
    rows = look_up(connection, "items", f"uid, {', '.join(Known._fields)}", keys)
    return {packed[row[0]]: Known(*row[1:]) for row in rows}


class OpenedPods:
    """The pods that one transaction changes. Only those that really did change are written."""

    def __init__(self, connection: Connection, cluster_id: int) -> None:
        self._connection, self._cluster_id = connection, cluster_id
        self._rows: dict[int, tuple[object, ...]] = {}
        self._holds: dict[int, list[Hold]] = {}
        self.by_uid: dict[str, StoredPod] = {}

    def load(self, ids: Iterable[int]) -> list[StoredPod]:
        given = Given("id int8", [(id_,) for id_ in ids])
        pods = []
        for id_, uid, *fields, last_seen, facts in look_up(self._connection, "items", _SELECTED, given):
            pod = StoredPod(id_, unpack_uid(uid), *fields)
            pod.facts = decode_facts(facts, last_seen)
            self._rows[pod.id], self._holds[pod.id] = pod.row(), pod.holds()
            self.by_uid[pod.uid] = pod
            pods.append(pod)
        return pods

    def create(self, uids: Sequence[str]) -> None:
        statement = "SELECT nextval('items_id_seq') FROM generate_series(1, %(count)s)"
        for uid, (id_,) in zip(uids, run(self._connection, statement, count=len(uids)) if uids else (), strict=True):
            self.by_uid[uid] = StoredPod(id_, uid)

    def save(self) -> list[StoredPod]:
        """Gives the pods that changed."""
        changed = [(pod, row) for pod in self.by_uid.values() if (row := pod.row()) != self._rows.get(pod.id)]
        if not changed:
            return []
        rewritten = [(pod.id,) for pod, _ in changed if pod.id in self._rows]
        remove(self._connection, "items", Given("id int8", rewritten))
        rows = (
            (*row, self._cluster_id, None if (v := pod.facts.latest.version) == NO_VERSION else v, pod.facts.settled_at)
            for pod, row in changed
        )
        copy(self._connection, "items", f"{COLUMNS}, cluster_id int4, version int8, settled_at int8", rows)
        old = [hold for pod, _ in changed for hold in self._holds.get(pod.id, ())]
        holds.replace(self._connection, self._cluster_id, old, [hold for pod, _ in changed for hold in pod.holds()])
        return [pod for pod, _ in changed]


def namespaces_of(connection: Connection, ids: Iterable[int]) -> set[str]:
    statement = (
        "SELECT DISTINCT w.namespace FROM {given} JOIN items i USING (id) JOIN workloads w ON w.id = i.workload_id"
    )
    return {namespace for (namespace,) in run(connection, statement, Given("id int8", [(id_,) for id_ in ids]))}
