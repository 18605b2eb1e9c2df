"""Which of the sources' documents are sent, and in what order."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from service.errors import FieldError, PodledgerError, UnreadableError
from service.parsing.cluster_objects import REMEMBERED_KINDS
from service.parsing.documents import Document
from service.parsing.manifests import has_pods
from service.push.document_stream import DocumentStream
from service.push.pages import Entry, entry_of
from service.push.roll import Roll
from service.push.sources import Source
from service.push.spool import Spool
from service.push.staleness import Staleness


@dataclass(slots=True)
class Selection:
    sources: list[Source]
    roll: Roll | None
    staleness: Staleness | None
    left_out: Counter[str] = field(default_factory=Counter)

    def entries(self) -> Iterator[Entry]:
        """Manifests come last, so that every LimitRange and RuntimeClass is known when they are read."""
        with closing(Spool[Entry]()) as manifests:
            for source in self.sources:
                for document in self._documents(source):
                    if has_pods(document):
                        self._note(document)
                        if document.is_observed_pod:
                            yield entry_of(document, source.name)
                        else:
                            manifests.add(entry_of(document, source.name))
                    elif document.event == "BOOKMARK" or document.kind in REMEMBERED_KINDS:
                        yield entry_of(document, source.name)
                    else:  # the service would skip it, and a Secret should not travel for that
                        self.left_out[document.kind[:100]] += 1
            yield from manifests

    def _note(self, document: Document) -> None:
        if self.roll and document.is_observed_pod:
            self.roll.see(document)
        if self.staleness:
            self.staleness.see(document)

    def _documents(self, source: Source) -> Iterator[Document]:
        stream = DocumentStream(source.chunks())
        try:
            yield from stream
        except PodledgerError as error:
            raise UnreadableError([FieldError(source.name, str(field_error)) for field_error in error.errors]) from None
        if stream.is_blank and len(self.sources) == 1:  # among others, it is an empty template
            raise UnreadableError("is blank", source.name)
        if self.roll and stream.incomplete:
            self.roll.doubt(source.name, stream.incomplete)
