"""From documents to breakdowns: the one path that calculating and storing share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from service.errors import FieldError, InvalidError, TooLargeError, WarningMessage
from service.kube.breakdown import Breakdown, Options, break_down
from service.kube.cluster_objects import ClusterObject
from service.parsing import limits
from service.parsing.cluster_objects import REMEMBERED_KINDS, Surroundings, read_cluster_object
from service.parsing.documents import Document
from service.parsing.manifests import Defaults, Manifest, has_pods, read_manifest

T = TypeVar("T")


class Item(NamedTuple):
    manifest: Manifest
    breakdown: Breakdown

    def explain(self) -> dict[str, Any]:
        """All but the names, which is the part that pods of one template share."""
        described = self.breakdown.describe()
        described["warnings"] += map(describe_notice, self.manifest.warnings)
        return {"kind": self.manifest.document.kind, **described, "replicas": self.manifest.replicas._asdict()}


def describe_notice(warning: WarningMessage) -> dict[str, str]:
    return {"code": warning.code, "message": warning.message}


@dataclass(slots=True)
class Appraiser:
    """Reads one body. Errors are gathered instead of raised, so that the caller hears of all of them at once."""

    options: Options
    defaults: Defaults
    surroundings: Surroundings = field(default_factory=Surroundings)
    errors: list[FieldError] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    _work: int = 0

    def sort(self, documents: Iterable[Document]) -> tuple[list[Document], list[tuple[Document, ClusterObject]]]:
        """The documents with pods, and the cluster's objects, which apply wherever they stand in the body."""
        with_pods, cluster_objects = [], []
        for document in documents:
            if has_pods(document):
                with_pods.append(document)
            elif document.event != "BOOKMARK":
                self.skipped[document.kind[:100]] += 1
                if document.kind in REMEMBERED_KINDS:
                    with self.reading(document):
                        found = read_cluster_object(document, self.defaults.namespace)
                        self.surroundings.add(found)
                        cluster_objects.append((document, found))
        return with_pods, cluster_objects

    @contextmanager
    def reading(self, document: Document) -> Iterator[None]:
        try:
            yield
        except InvalidError as error:
            self.note(document, error)

    def note(self, document: Document, error: InvalidError) -> None:
        self.errors += document.locate(error.errors)
        if len(self.errors) > limits.FIELD_ERRORS:
            message = f"reading stopped here, after more than {limits.FIELD_ERRORS:,} errors"
            raise InvalidError(
                [*self.errors[: limits.FIELD_ERRORS], FieldError(None, message, document.index)]
            ) from None

    def appraise(self, document: Document, seen_at: int, evaluate: Callable[[Manifest], T]) -> tuple[Manifest, T]:
        """Raises InvalidError with the errors of the reading and of `evaluate` together."""
        errors: list[FieldError] = []
        try:
            manifest = read_manifest(document, self.defaults, seen_at, errors)
            result = evaluate(manifest)
        except InvalidError as error:
            errors += error.errors
        if errors:
            raise InvalidError(errors)
        return manifest, result

    def break_down(self, manifest: Manifest) -> Breakdown:
        admitted = manifest.document.is_observed_pod
        policies = None if admitted else self.surroundings.policies(manifest.workload.namespace)
        breakdown = break_down(manifest.pod, self.options, policies)
        self._work += len(breakdown.containers) * (1 + len(breakdown.requests.reserved) // 8)
        if self._work > limits.CONTAINERS:
            raise TooLargeError(f"the body has more than {limits.CONTAINERS:,} different containers: send it in parts")
        return breakdown

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidError(sorted(self.errors, key=lambda field_error: field_error.document or 0))
