"""Reads JSON or YAML of any length, and gives one value or list item at a time, as JSON."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw
from yaml import events

from service.errors import TooLargeError, UnreadableError
from service.parsing import limits
from service.parsing.documents import NOT_AN_OBJECT
from service.parsing.yaml_reader import YamlReader, put

ITEMS = "items"
ITEMS_TWICE = "a list has `items` twice: put each list in a document of its own"
LONGEST_VALUE = 4 * limits.OBJECT_BYTES  # leaves room for indentation
LONGEST_TOKEN = 16  # but for strings. This near the end of what is read, more text may change the verdict
NOT_SPACE = re.compile(r"[^ \t\r\n]")

# Only where a value ends is wanted, so what is decoded is dropped at once.
_scan = json.JSONDecoder(object_hook=len, parse_int=len).raw_decode


class LongList(NamedTuple):
    """A list that is too long to hold. Read `items` to its end before asking for the next value."""

    fields: dict[str, Any]  # those that follow the items are here only once the items have been read
    items: Iterator[Raw]

    def without_items(self) -> Raw:
        return Raw(msgspec.json.encode(self.fields | {ITEMS: []}))


# Not ijson: it cannot give an item's own bytes, so 1e3 would come back as 1E+3.
class JsonStream:
    """Splits JSON into values. A list of up to `max_whole` characters is one value, and a longer one a LongList."""

    def __init__(self, chunks: Iterator[str], max_whole: int) -> None:
        self._chunks, self._max_whole = chunks, max_whole
        self._text, self._position, self._lines_dropped, self._ended = "", 0, 0, False

    def values(self) -> Iterator[Raw | LongList]:
        while self._peek():
            yield self._value_within(self._max_whole) or self._long_value()

    def _long_value(self) -> Raw | LongList:
        if not self._skip("{"):
            raise UnreadableError(f"the value at line {self._line(self._position)} {NOT_AN_OBJECT}")
        fields: dict[str, Raw] = {}
        keys = self._keys()
        if self._read_up_to_items(keys, fields):
            return LongList(fields, self._items(keys, fields))
        return Raw(msgspec.json.encode(fields))

    def _read_up_to_items(self, keys: Iterator[str], fields: dict[str, Raw]) -> bool:
        size = 0
        for key in keys:
            if key == ITEMS and self._skip("["):
                return True
            fields[key] = self._value()
            if (size := size + len(key) + len(fields[key])) > LONGEST_VALUE:
                raise self._too_large()
        return False

    def _items(self, keys: Iterator[str], fields: dict[str, Raw]) -> Iterator[Raw]:
        for _ in self._elements("]"):
            yield self._value()
        if self._read_up_to_items(keys, fields):
            raise UnreadableError(ITEMS_TWICE)

    def _keys(self) -> Iterator[str]:
        for _ in self._elements("}"):
            if self._peek() != '"':
                raise self._invalid("Expecting a key", self._position)
            key = msgspec.json.decode(self._value(), type=str)
            self._require(":")
            yield key

    def _elements(self, closer: str) -> Iterator[None]:
        """Stops in front of each element, for the caller to read it."""
        if not self._skip(closer):
            yield
            while not self._skip(closer):
                self._require(",")
                yield

    def _value(self) -> Raw:
        if (value := self._value_within(LONGEST_VALUE)) is None:
            raise self._too_large()
        return value

    def _value_within(self, max_length: int) -> Raw | None:
        """Reads the next value, without its white space. None if it has not ended after `max_length` characters."""
        self._peek()
        while (end := self._end_of_value()) is None:
            if (unread := len(self._text) - self._position) > max_length:
                return None
            self._read_more(min(unread, max_length - unread))  # doubling keeps the repeated scans linear
        try:
            value = Raw(msgspec.json.format(self._text[self._position : end].encode(), indent=-1))
        except msgspec.DecodeError as error:  # NaN, for one
            raise self._invalid(str(error), self._position) from None
        self._position = end
        return value

    def _end_of_value(self) -> int | None:
        certain = len(self._text) - LONGEST_TOKEN
        try:
            end = _scan(self._text, self._position)[1]
        except json.JSONDecodeError as error:
            if self._ended or (error.pos < certain and not error.msg.startswith("Unterminated string")):
                raise self._invalid(error.msg.removesuffix(" at").removesuffix(" starting"), error.pos) from None
            return None
        return end if self._ended or end < certain else None

    def _peek(self) -> str:
        """Moves past white space. Empty at the end."""
        while not (found := NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if self._ended:
                return ""
            self._read_more(0)
        self._position = found.start()
        return found[0]

    def _skip(self, mark: str) -> bool:
        if is_next := self._peek() == mark:
            self._position += 1
        return is_next

    def _require(self, mark: str) -> None:
        if not self._skip(mark):
            raise self._invalid(f"Expecting {mark!r}", self._position)

    def _read_more(self, more_than: int) -> None:
        parts = [self._text[self._position :]]
        while more_than >= 0 and not self._ended:
            parts.append(chunk := next(self._chunks, ""))
            more_than -= len(chunk)
            self._ended = not chunk
        self._lines_dropped += self._text.count("\n", 0, self._position)
        self._text, self._position = "".join(parts), 0

    def _line(self, position: int) -> int:
        return self._lines_dropped + self._text.count("\n", 0, position) + 1

    def _invalid(self, problem: str, position: int) -> UnreadableError:
        return UnreadableError(f"is not valid JSON, or it is cut short: line {self._line(position)}: {problem}")

    def _too_large(self) -> TooLargeError:
        return TooLargeError(
            f"the object at line {self._line(self._position)} is over {LONGEST_VALUE // limits.MIB} MiB"
        )


class _ChunksAsFile(NamedTuple):
    chunks: Iterator[str]

    def read(self, _: int = -1, /) -> str:
        return next(self.chunks, "")  # PyYAML keeps what exceeds the size that it asked for


class YamlStream:
    """Splits YAML into documents. A list of up to `max_whole` bytes is one value, and a longer one a LongList."""

    def __init__(self, chunks: Iterator[str], max_whole: int) -> None:
        self._reader, self._max_whole = YamlReader(_ChunksAsFile(chunks)), max_whole

    def values(self) -> Iterator[Raw | LongList]:
        for event in self._reader.first_events():
            self._reader.reset_counts()
            yield self._mapping() if _may_stream(event, events.MappingStartEvent) else _json(self._reader.build(event))

    def _mapping(self) -> Raw | LongList:
        fields: dict[str, Any] = {}
        while self._read_up_to_items(fields):
            items, first, size = self._items(), [], 0
            for item in items:
                first.append(item)
                if (size := size + len(item)) > self._max_whole:
                    return LongList(fields, chain(first, items, self._after_items(fields)))
            fields[ITEMS] = first
        return _json(fields)

    def _read_up_to_items(self, fields: dict[str, Any]) -> bool:
        reader = self._reader
        while type(key_event := reader.next_event()) is not events.MappingEndEvent:
            key, event = reader.build(key_event, 1), reader.next_event()
            if key == ITEMS and _may_stream(event, events.SequenceStartEvent):
                return True
            put(fields, key_event, key, reader.build(event, 1))
        return False

    def _items(self) -> Iterator[Raw]:
        while type(event := self._reader.next_event()) is not events.SequenceEndEvent:
            yield _json(self._reader.build(event, 2))
            self._reader.reset_counts()

    def _after_items(self, fields: dict[str, Any]) -> Iterator[Raw]:
        if self._read_up_to_items(fields):
            raise UnreadableError(ITEMS_TWICE)
        yield from ()


def _may_stream(event: Any, kind: type[events.NodeEvent]) -> bool:
    """Tells whether an event opens a `kind` with no anchor. What has one must be kept for its aliases."""
    return type(event) is kind and not event.anchor


def _json(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))
