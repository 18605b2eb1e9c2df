"""Counting each workload once, when a body has several links of its chain of owners."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from service.calculator.calculator import CalculatedManifest
from service.errors import InvalidError
from service.kube.owners import Workload
from service.parsing.documents import Document
from service.parsing.manifests import Manifest, decode_metadata

LONGEST_CHAIN = 10

Evidence = Literal["pods", "manifest", "owned templates"]
AS_IT_RUNS: Sequence[Evidence] = ("pods", "manifest", "owned templates")
AS_APPLIED: Sequence[Evidence] = ("manifest", "owned templates", "pods")


def assign_to_owners(manifests: Sequence[Manifest], documents: Iterable[Document], default_namespace: str) -> None:
    """Sets each one's workload to that of its topmost owner that has a manifest in the body."""
    workloads = {manifest.own: manifest.workload for manifest in manifests if not manifest.document.is_observed_pod}
    owners = _owners(documents, default_namespace)
    owners |= {made: manifest.own for manifest in manifests for made in manifest.runs_as if made != manifest.workload}
    for manifest in manifests:
        for link in (manifest.workload, manifest.own) if manifest.own in owners else (manifest.workload,):
            chain = [link]
            while chain[-1] in owners and len(chain) < LONGEST_CHAIN:
                chain.append(owners[chain[-1]])
            manifest.workload = next(
                (workloads[each] for each in reversed(chain) if each in workloads), manifest.workload
            )


def each_workload_once(found: Iterable[CalculatedManifest], order: Sequence[Evidence]) -> list[CalculatedManifest]:
    """Keeps, of each workload, the first kind of evidence that the body has."""
    by_workload: dict[Workload, dict[Evidence, dict[object, list[CalculatedManifest]]]] = defaultdict(dict)
    for each in found:
        manifest, document = each.manifest, each.manifest.document
        objects = by_workload[manifest.workload].setdefault(_evidence(manifest), {})
        parts = objects.setdefault(_identity(document), [])
        if parts and parts[0].manifest.document is not document:  # a watch shows it many times, and the last stands
            parts.clear()
        parts.append(each)
    best = (kinds[min(kinds, key=order.index)] for kinds in by_workload.values())
    return [
        each
        for objects in best
        for parts in objects.values()
        for each in parts
        if each.manifest.document.event != "DELETED"
    ]


def is_live(manifest: Manifest) -> bool:
    return not (manifest.lifecycle and manifest.lifecycle.finished)


def _evidence(manifest: Manifest) -> Evidence:
    if manifest.document.is_observed_pod:
        return "pods"
    return "manifest" if manifest.own == manifest.workload else "owned templates"


def _identity(document: Document) -> object:
    if document.is_observed_pod:
        return document.uid
    return document.extension, document.kind, document.name or id(document)


def _owners(documents: Iterable[Document], default_namespace: str) -> dict[Workload, Workload]:
    owners = {}
    for document in documents:
        with suppress(InvalidError):  # in an object that is not read otherwise
            if document.name and (owner := decode_metadata(document.metadata).controller):
                namespace = document.namespace or default_namespace
                owners[Workload(namespace, document.kind, document.name)] = Workload(
                    namespace, owner.kind or "", owner.name or ""
                )
    return owners
