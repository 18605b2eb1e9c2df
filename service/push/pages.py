"""Documents packed into request bodies, and the way back from a place in a body to a place in a file."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from service.errors import FieldError
from service.parsing.decoding import NULL
from service.parsing.documents import Document
from service.parsing.limits import MIB

PAGE_BYTES = 8 * MIB


class Origin(NamedTuple):
    source: str
    document: int
    lacks_uid: bool  # a Pod with a status, yet no uid that can be read

    def locate(self, field_error: FieldError) -> FieldError:
        return FieldError(self.source, str(msgspec.structs.replace(field_error, document=self.document)))


class Entry(NamedTuple):
    text: bytes
    origin: Origin


class Page(NamedTuple):
    body: bytes
    origins: list[Origin]

    def locate(self, field_error: FieldError) -> FieldError:
        return field_error if field_error.document is None else self.origins[field_error.document].locate(field_error)


def entry_of(document: Document, source: str) -> Entry:
    """Puts back what the document's list and watch event said about it."""
    value: Any = document.raw
    if document.event == "BOOKMARK":
        value = None
    elif document.spec is not document.raw:  # a bare pod spec is known by having no kind
        value = {"kind": f"{document.kind}List", "items": [value]}
    if document.event:
        value = {"type": document.event, "observed_at": document.observed_at, "object": value}
    lacks_uid = document.kind == "Pod" and not document.uid and document.status != NULL
    return Entry(msgspec.json.encode(value), Origin(source, document.index, lacks_uid))


def in_pages(entries: Iterable[Entry], most: int, most_bytes: int = PAGE_BYTES) -> Iterator[Page]:
    """At least one page, so that the service has its say on the parameters even when there is nothing to store."""
    pending: list[Entry] = []
    size = 0
    for entry in entries:
        if pending and (len(pending) == most or size + len(entry.text) > most_bytes):
            yield _page(pending)
            pending, size = [], 0
        pending.append(entry)
        size += len(entry.text)
    yield _page(pending)


def _page(entries: list[Entry]) -> Page:
    body = b'{"kind":"List","items":[%b]}' % b",".join(entry.text for entry in entries)
    return Page(body, [entry.origin for entry in entries])
