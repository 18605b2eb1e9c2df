"""What the streaming readers give for a list that is too long to hold."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

ITEMS = "items"
ITEMS_TWICE = "a list has `items` twice: put each list in a document of its own"


class LongList(NamedTuple):
    """`items` must be read to its end before the next value is asked for."""

    fields: dict[str, Any]  # those that follow the items are here only once the items have been read
    items: Iterator[Raw]

    def emptied(self) -> Raw:
        return Raw(msgspec.json.encode(self.fields | {ITEMS: []}))
