"""What waits to be sent."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

DELETION = b'{"type":"DELETED"'


@dataclass(frozen=True, slots=True)
class Events:
    """Watch events of one moment, as compressed JSON Lines."""

    time: int
    packed: bytes
    unpacked_size: int

    @classmethod
    def of(cls, event_type: str, items: Iterable[dict[str, Any]], time: int) -> "Events":
        text = b"\n".join(msgspec.json.encode({"type": event_type, "object": i, "observed_at": time}) for i in items)
        return cls(time, zlib.compress(text, 1), len(text))

    def lines(self) -> list[bytes]:
        return zlib.decompress(self.packed).splitlines()


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Follows the pages of a list that was read to its end."""

    time: int
    uids: list[str]
    # Asked when it is sent, or it would make the service forget a LimitRange that went ahead of it in the queue.
    policies: Callable[[], dict[str, list[str]]]


Parcel = Events | Snapshot
