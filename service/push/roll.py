"""The pods of a snapshot that goes in pages, and whether it may be called complete."""

from dataclasses import dataclass, field

from service.errors import InvalidError
from service.parsing.documents import Document
from service.parsing.manifests import is_storable


@dataclass(slots=True)
class Roll:
    """The rules are those of `complete` on /v1/ingest, which sees no more than a page."""

    namespace: str | None  # None for the whole cluster
    allow_empty: bool
    _seen: set[str] = field(default_factory=set)
    _deleted: set[str] = field(default_factory=set)
    _has_pods_in_scope: bool = False
    _doubt: str | None = None

    def see(self, pod: Document) -> None:
        self._has_pods_in_scope |= self.namespace is None or pod.namespace in (None, self.namespace)
        if pod.uid and is_storable(pod.uid):
            (self._deleted if pod.event == "DELETED" else self._seen).add(pod.uid)

    def doubt(self, source: str, reason: str) -> None:
        self._doubt = self._doubt or f"{source} is not a complete snapshot, because {reason}"

    def uids(self) -> list[str]:
        """Raises InvalidError unless it is safe to end every other pod in the scope."""
        if self._doubt:
            raise InvalidError(self._doubt, "--complete")
        if not (self._has_pods_in_scope or self.allow_empty):
            scope = "the cluster" if self.namespace is None else f"namespace {self.namespace}"
            problem = f"a snapshot with no pods would end every pod of {scope}, and a failed kubectl prints one"
            raise InvalidError(f"{problem}: if there really are none, add --allow-empty", "--complete")
        return list(self._seen - self._deleted)
