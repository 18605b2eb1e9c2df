"""Listings, and their cursors."""

import base64
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from service.errors import InvalidError

T = TypeVar("T")

DEFAULT_LIMIT = 100
MAX_LIMIT = 10_000


def position(cursor: str | None, type_: type[T]) -> T | None:
    """Where the page before ended."""
    if cursor is None:
        return None
    try:
        packed = base64.urlsafe_b64decode(cursor + "==")
        if b"\\u0000" not in packed:
            return msgspec.json.decode(packed, type=type_)
    except ValueError:
        pass
    raise InvalidError("is not a cursor of this listing: give the `next` of the page before", "cursor")


def cursor_at(last: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(last)).decode().rstrip("=")


def page_of(everything: Sequence[T], limit: int, cursor: str | None) -> tuple[Sequence[T], str | None]:
    """For listings that are short enough to be worked out whole."""
    first = max(position(cursor, int) or 0, 0)
    return everything[first : first + limit], cursor_at(first + limit) if first + limit < len(everything) else None


def listing(items: list[dict[str, Any]], cursor: str | None) -> dict[str, Any]:
    return {"items": items, "next": cursor}
