"""Listings, and their cursors."""

import base64
from typing import Generic, TypeVar

import msgspec

from service.errors import InvalidError, WarningMessage

T = TypeVar("T")

DEFAULT_LIMIT = 100
MAX_LIMIT = 10_000


class Listing(msgspec.Struct, Generic[T]):
    items: list[T]
    next: str | None = None  # the cursor of the next page
    warnings: list[WarningMessage] = []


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


def page_of(everything: list[T], limit: int, cursor: str | None) -> Listing[T]:
    """One page of a listing that is short enough to be worked out whole."""
    first = max(position(cursor, int) or 0, 0)
    following = cursor_at(first + limit) if first + limit < len(everything) else None
    return Listing(everything[first : first + limit], following)
