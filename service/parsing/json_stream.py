"""JSON of any length, one value or list item at a time."""

import json
import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from service.errors import TooLargeError, UnreadableError
from service.parsing import limits
from service.parsing.documents import NOT_AN_OBJECT
from service.parsing.long_lists import ITEMS, ITEMS_TWICE, LongList

LONGEST_VALUE = 4 * limits.OBJECT_BYTES  # leaves room for indentation
LONGEST_TOKEN = 16  # but for strings. This near the end of what is read, more text may change the verdict
NOT_SPACE = re.compile(r"[^ \t\r\n]")

# Only where a value ends is wanted, so what is decoded is dropped at once.
_scan = json.JSONDecoder(object_hook=len, parse_int=len).raw_decode


class JsonStream:
    def __init__(self, chunks: Iterator[str], whole: int) -> None:
        """A list of up to `whole` characters is given as one value."""
        self._chunks, self._whole = chunks, whole
        self._text, self._at, self._lines_dropped, self._ended = "", 0, 0, False

    def values(self) -> Iterator[Raw | LongList]:
        while self._peek():
            yield self._value_within(self._whole) or self._long_value()

    def _long_value(self) -> Raw | LongList:
        if not self._skip("{"):
            raise UnreadableError(f"the value at line {self._line(self._at)} {NOT_AN_OBJECT}")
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
                raise self._invalid("Expecting a key", self._at)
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

    def _value_within(self, most: int) -> Raw | None:
        """The next value, without its white space. None if it has not ended after `most` characters."""
        self._peek()
        while (end := self._end_of_value()) is None:
            if (unread := len(self._text) - self._at) > most:
                return None
            self._read_more(min(unread, most - unread))  # doubling keeps the repeated scans linear
        try:
            value = Raw(msgspec.json.format(self._text[self._at : end].encode(), indent=-1))
        except msgspec.DecodeError as error:  # NaN, for one
            raise self._invalid(str(error), self._at) from None
        self._at = end
        return value

    def _end_of_value(self) -> int | None:
        certain = len(self._text) - LONGEST_TOKEN
        try:
            end = _scan(self._text, self._at)[1]
        except json.JSONDecodeError as error:
            if self._ended or (error.pos < certain and not error.msg.startswith("Unterminated string")):
                raise self._invalid(error.msg.removesuffix(" at").removesuffix(" starting"), error.pos) from None
            return None
        return end if self._ended or end < certain else None

    def _peek(self) -> str:
        """Moves past white space. Empty at the end."""
        while not (found := NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if self._ended:
                return ""
            self._read_more(0)
        self._at = found.start()
        return found[0]

    def _skip(self, mark: str) -> bool:
        if is_next := self._peek() == mark:
            self._at += 1
        return is_next

    def _require(self, mark: str) -> None:
        if not self._skip(mark):
            raise self._invalid(f"Expecting {mark!r}", self._at)

    def _read_more(self, more_than: int) -> None:
        parts = [self._text[self._at :]]
        while more_than >= 0 and not self._ended:
            parts.append(chunk := next(self._chunks, ""))
            more_than -= len(chunk)
            self._ended = not chunk
        self._lines_dropped += self._text.count("\n", 0, self._at)
        self._text, self._at = "".join(parts), 0

    def _line(self, position: int) -> int:
        return self._lines_dropped + self._text.count("\n", 0, position) + 1

    def _invalid(self, problem: str, position: int) -> UnreadableError:
        return UnreadableError(f"is not valid JSON, or it is cut short: line {self._line(position)}: {problem}")

    def _too_large(self) -> TooLargeError:
        return TooLargeError(f"the object at line {self._line(self._at)} is over {LONGEST_VALUE // limits.MIB} MiB")
