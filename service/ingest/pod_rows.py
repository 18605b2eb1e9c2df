"""The rows of observed pods, and how sightings change them."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, func, select

from service.db import bulk, holds
from service.db.packing import pack_facts, pack_uid, unpack_facts, unpack_uid
from service.db.tables import items
from service.history.facts import NO_VERSION, PodFacts, Sighting
from service.history.holds import Hold
from service.ingest.records import ObservedPod
from service.ingest.row_ids import RowIds


class PodRow(Struct, gc=False):
    """The fields are columns of `items`."""

    id: int
    uid: str
    name: str = ""
    workload_id: int = 0
    series_id: int = 0
    node_id: int | None = None
    metadata_id: int = 0
    spec_id: int = 0
    explanation_id: int = 0
    per_pod_values: str = ""
    stamped_at: int = 0
    gone_at: int | None = None
    facts: PodFacts = msgspec.field(default_factory=lambda: PodFacts([]))

    def add_sighting(self, pod: ObservedPod, ids: RowIds, node_id: int | None) -> None:
        version = NO_VERSION if pod.version is None else pod.version
        sighting = Sighting(pod.time, version, ids.starting_series, ids.steady_series)
        if self.facts.add(sighting, pod.lifecycle, pod.deleted):
            self.name, self.per_pod_values, self.node_id = pod.name, pod.per_pod_values, node_id or self.node_id
            self.workload_id, self.series_id = ids.workload, ids.steady_series
            self.metadata_id, self.spec_id, self.explanation_id = ids.metadata, ids.spec, ids.explanation
        self.node_id = self.node_id or node_id
        self.stamped_at = max(self.stamped_at, pod.lifecycle.newest)

    def holds(self) -> list[Hold]:
        return self.facts.holds(self.id, self.node_id, self.gone_at)

    def values(self) -> tuple[object, ...]:
        """One for each of COLUMNS."""
        _, _, *plain, _ = msgspec.structs.astuple(self)
        return self.id, pack_uid(self.uid), *plain, pack_facts(self.facts), self.facts.last_seen


COLUMNS = (*items.c[PodRow.__struct_fields__], items.c.last_seen)


class PodRows:
    """The pods that one transaction touches. Only those that really did change are written."""

    def __init__(self, connection: Connection, cluster_id: int) -> None:
        self._connection, self._cluster_id = connection, cluster_id
        self._loaded_values: dict[int, tuple[object, ...]] = {}
        self._loaded_holds: dict[int, list[Hold]] = {}
        self.by_uid: dict[str, PodRow] = {}

    def load(self, ids: Iterable[int]) -> list[PodRow]:
        pods = []
        rows = bulk.look_up(self._connection, [items.c.id], [(id_,) for id_ in ids], COLUMNS)
        for id_, uid, *plain, facts, last_seen in rows:
            pod = PodRow(id_, unpack_uid(uid), *plain)
            pod.facts = unpack_facts(facts, last_seen)
            self._loaded_values[pod.id], self._loaded_holds[pod.id] = pod.values(), pod.holds()
            self.by_uid[pod.uid] = pod
            pods.append(pod)
        return pods

    def create(self, uids: Sequence[str]) -> None:
        if uids:
            ids = select(func.nextval("items_id_seq")).select_from(func.generate_series(1, len(uids)))
            self.by_uid |= {
                uid: PodRow(id_, uid) for uid, id_ in zip(uids, self._connection.scalars(ids).all(), strict=True)
            }

    def save(self) -> list[PodRow]:
        """Writes the pods that changed and replaces their holds. Gives those pods."""
        changed = [
            (pod, row) for pod in self.by_uid.values() if (row := pod.values()) != self._loaded_values.get(pod.id)
        ]
        if not changed:
            return []
        rewritten = [(pod.id,) for pod, _ in changed if pod.id in self._loaded_values]
        bulk.delete_by_key(self._connection, [items.c.id], rewritten)
        rows = (
            (*row, self._cluster_id, None if (v := pod.facts.latest.version) == NO_VERSION else v, pod.facts.settled_at)
            for pod, row in changed
        )
        bulk.copy(self._connection, (*COLUMNS, items.c.cluster_id, items.c.version, items.c.settled_at), rows)
        old = [hold for pod, _ in changed for hold in self._loaded_holds.get(pod.id, ())]
        holds.replace(self._connection, self._cluster_id, old, [hold for pod, _ in changed for hold in pod.holds()])
        return [pod for pod, _ in changed]
