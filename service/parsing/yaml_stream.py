"""YAML of any length, one document or list item at a time, as JSON."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw
from yaml import events

from service.errors import UnreadableError
from service.parsing.long_lists import ITEMS, ITEMS_TWICE, LongList
from service.parsing.yaml_reader import YamlReader, put


class _AsFile(NamedTuple):
    chunks: Iterator[str]

    def read(self, _: int = -1, /) -> str:
        return next(self.chunks, "")  # PyYAML keeps what exceeds the size that it asked for


class YamlStream:
    def __init__(self, chunks: Iterator[str], whole: int) -> None:
        """A list of up to `whole` bytes is given as one value."""
        self._reader, self._whole = YamlReader(_AsFile(chunks)), whole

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
                if (size := size + len(item)) > self._whole:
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
    """What has an anchor must be kept for its aliases."""
    return type(event) is kind and not event.anchor


def _json(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))
