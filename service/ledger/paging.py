"""Listings, and their cursors."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from service.kube.faults import InvalidError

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


def next_cursor(found: Sequence[T], limit: int, position_of: Callable[[T], object]) -> str | None:
    """`found` was fetched with room for one more than `limit`."""
    if len(found) <= limit:
        return None
    return base64.urlsafe_b64encode(msgspec.json.encode(position_of(found[limit - 1]))).decode().rstrip("=")


def page_of(everything: Sequence[T], limit: int, cursor: str | None) -> tuple[Sequence[T], str | None]:
    """For listings that are short enough to be worked out whole."""
    first = max(position(cursor, int) or 0, 0)
    return everything[first : first + limit], next_cursor(everything[first:], limit, lambda _: first + limit)


def listing(items: list[dict[str, Any]], cursor: str | None) -> dict[str, Any]:
    return {"items": items, "next": cursor}
