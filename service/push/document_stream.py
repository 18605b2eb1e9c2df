"""Finds the same documents in a text as the service would, without holding the text."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import yaml
from msgspec import Raw

from service.errors import TooLargeError, UnreadableError
from service.parsing import limits
from service.parsing.body import STARTS_LIKE_JSON, split_values
from service.parsing.documents import Document, ParsedBody, stated_kind
from service.parsing.streaming import JsonStream, LongList, YamlStream
from service.parsing.yaml_reader import describe_error
from service.push.spooled_list import SpooledList


class DocumentStream:
    def __init__(self, chunks: Iterator[str], max_whole: int = limits.OBJECT_BYTES) -> None:
        """Reads a text or a list of up to `max_whole` characters in one piece, with the service's own reader."""
        self._chunks, self._max_whole, self._parsed = chunks, max_whole, ParsedBody()
        self.is_blank = False

    @property
    def incomplete(self) -> str | None:
        """Says why the text cannot be a complete snapshot, if it cannot. Known once all of it is read."""
        return "it is blank" if self.is_blank else self._parsed.incomplete

    def __iter__(self) -> Iterator[Document]:
        try:
            for value in self._values():
                yield from self._items(value) if isinstance(value, LongList) else self._parsed.take(value)
        except yaml.YAMLError as error:
            raise UnreadableError(f"is not valid YAML: {describe_error(error)}") from None
        except RecursionError:
            raise TooLargeError("nests hundreds of levels deep, which no Kubernetes object does") from None

    def _values(self) -> Iterator[Raw | LongList]:
        head = ""
        for chunk in self._chunks:
            if len(head := head + chunk) > self._max_whole:
                syntax = JsonStream if STARTS_LIKE_JSON.match(head.encode()) else YamlStream
                return syntax(chain([head], self._chunks), self._max_whole).values()
        self.is_blank = not head.strip()
        return iter(() if self.is_blank else split_values(head.encode()))

    def _items(self, long_list: LongList) -> Iterator[Document]:
        kind = self._kind_so_far(long_list)
        with closing(SpooledList[bytes]()) as waiting:
            for item in long_list.items:
                # An item with no kind has its list's, which sorted keys put after the items.
                if waiting or not (kind or stated_kind(item)):
                    waiting.add(bytes(item))
                else:
                    yield from self._parsed.take(item, kind)
            kind = self._kind_so_far(long_list)
            for text in waiting:
                yield from self._parsed.take(Raw(text), kind)
        self._parsed.take(long_list.without_items())  # notes a missing kind or a continue token

    def _kind_so_far(self, long_list: LongList) -> str | None:
        kind = stated_kind(long_list.without_items())
        if kind and not kind.endswith("List"):
            raise UnreadableError("holds a long list whose kind does not end in List: is it cut short?")
        return kind
