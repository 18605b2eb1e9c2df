"""From a batch's documents to the changes that the store writes. No database, so it can run outside the lock."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from service.calculator.appraisal import Appraiser, Item
from service.errors import InvalidError
from service.history.sizes import MAX_AMOUNT
from service.ingest import templates as stencils
from service.ingest.pod_rows import Known
from service.ingest.records import Declared, Footprint, Observed, footprint_of
from service.ingest.write import Changes
from service.kube.breakdown import Options
from service.kube.cluster_objects import ClusterObject
from service.kube.times import format_time, parse_time
from service.kube.versions import Rules
from service.parsing.documents import Batch, Document
from service.parsing.manifests import Defaults, Manifest

MAX_AHEAD = 5 * 60
MAX_REMEMBERED = 10_000
MAX_REMEMBERED_BYTES = 8_000

# Pods of one template have one breakdown, and most batches bring templates that the worker has met before.
_footprints: dict[tuple[Rules, bytes], Footprint] = {}
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


@dataclass(frozen=True, slots=True)
class Delivery:
    """What the sender says about a batch."""

    cluster: str = "default"
    observed_at: int | None = None
    rules: Rules = Rules()  # noqa: RUF009 (frozen)
    namespace: str | None = None
    name: str | None = None
    nodes: int | None = None
    skip_errors: bool = False
    complete: str | None = None  # "cluster" or "namespace"
    allow_empty: bool = False


def checked_time(time: int | None, now: int) -> int:
    if time is not None and time > now + MAX_AHEAD:
        ahead = f"{format_time(time)} is over 5 minutes ahead of the server's clock, {format_time(now)}"
        raise InvalidError(f"{ahead}: check the sender's clock and time zone", "observed_at")
    return now if time is None else time


class Preparation:
    def __init__(self, batch: Batch, delivery: Delivery, now: int, policies: list[ClusterObject]) -> None:
        self.now, self.time = now, checked_time(delivery.observed_at, now)
        defaults = Defaults(delivery.namespace or "default", delivery.name, delivery.nodes)
        self.appraiser = appraiser = Appraiser(Options(delivery.rules), defaults)
        self.changes = Changes()
        self.declared_documents: list[Document] = []
        self._unchanged: list[Document] = []
        self._texts: dict[str, str] = {}
        for found in policies:
            appraiser.surroundings.add(found)
        self.with_pods, cluster_objects = appraiser.sort(batch.documents)
        for document, found in cluster_objects:
            with appraiser.reading(document):
                self.changes.cluster_objects.append((found, self._time_of(document)))
        for document in batch.documents:
            if document.event == "BOOKMARK":
                with appraiser.reading(document):
                    self.changes.heartbeats.append(self._time_of(document))

    def read(self, known: Mapping[str, Known]) -> None:
        """Decode the pods that are new, or that have changed since they were stored."""
        self._read(self.with_pods, known)

    def reconsider(self, known: Mapping[str, Known]) -> None:
        """Another writer got in between, so what looked unchanged may no longer be."""
        documents, self._unchanged, self.changes.unchanged = self._unchanged, [], []
        self._read(documents, known)

    def _read(self, documents: list[Document], known: Mapping[str, Known]) -> None:
        for document in documents:
            try:
                time = self._time_of(document)
                stored = known.get(document.uid) if document.uid and document.kind == "Pod" else None
                if stored and _tells_nothing_new(document, time, stored):
                    self._unchanged.append(document)
                    self.changes.unchanged.append((stored, time))
                else:
                    self._add(document, time)
            except InvalidError as error:
                self.appraiser.note(document, error)

    def _time_of(self, document: Document) -> int:
        if document.observed_at is None:
            return self.time
        try:
            return checked_time(parse_time(str(document.observed_at)), self.now)
        except ValueError as error:
            raise InvalidError(str(error), "observed_at") from None

    def _add(self, document: Document, time: int) -> None:
        manifest, footprint = self.appraiser.appraise(document, time, self._footprint)
        if footprint is None:
            self.appraiser.skipped[document.kind] += 1
            return
        holding = manifest.replicas.desired if manifest.node or not document.is_observed_pod else 0
        if footprint.largest_amount * holding > MAX_AMOUNT:
            raise InvalidError(
                "reserves or is limited to more than 1Pi of one resource, which history cannot hold", "spec"
            )
        metadata, spec, cutouts = stencils.cut(manifest)
        labels, once = _encode_sorted(manifest.labels).decode(), self._texts.setdefault
        common = (time, manifest.workload, manifest.name, labels, once(metadata, metadata), once(spec, spec), cutouts)
        deleted = document.event == "DELETED"
        if document.uid and manifest.lifecycle:
            sighting = document.uid, document.version, manifest.node, manifest.lifecycle
            self.changes.observed.append(Observed(*common, footprint, deleted, *sighting))
        else:
            self.changes.declared.append(Declared(*common, footprint, deleted, manifest.replicas.desired))
            self.declared_documents.append(document)

    def _footprint(self, manifest: Manifest) -> Footprint | None:
        """None for a template that is not stored."""
        if manifest.owned:
            return None
        if not manifest.document.is_observed_pod:
            return self._calculate(manifest)
        key = self.appraiser.options.rules, hashlib.sha256(msgspec.json.encode(manifest.pod)).digest()
        if (footprint := _footprints.get(key)) is None:
            footprint = self._calculate(manifest)
            if len(_footprints) >= MAX_REMEMBERED:
                _footprints.clear()
            if len(footprint.explanation) <= MAX_REMEMBERED_BYTES:
                _footprints[key] = footprint
        return footprint

    def _calculate(self, manifest: Manifest) -> Footprint:
        item = Item(manifest, self.appraiser.break_down(manifest))
        return footprint_of(item.breakdown, item.explain())


def _tells_nothing_new(document: Document, time: int, stored: Known) -> bool:
    same_version = document.version is not None and document.version == stored.version
    return same_version and document.event != "DELETED" and stored.learns_nothing(time)
