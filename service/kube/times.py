"""Times, which podledger counts and stores as whole seconds since 1970: as precise as Kubernetes' own."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from service.errors import quoted

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATEST = int(datetime(2200, 1, 1, tzinfo=UTC).timestamp())
FIRST_IN_MILLISECONDS = 10**11  # as seconds this is the year 5138; as milliseconds, 1973
MAX_LENGTH = 64
NUMBER = re.compile(r"([0-9]{1,14})(?:\.[0-9]*)?")
DATE_WITHOUT_DASHES = re.compile(r"(19|2[01])[0-9]{6}")
LIKE_A_DATE = re.compile(r"(19|2[01])[0-9]{2}([0-9]{8})?|[0-9]{6,8}(\.[0-9]*)?")  # a year, a minute, a month or a day
OFFSET_THAT_LOST_ITS_PLUS = re.compile(r"(?<=:[0-9]{2})(\.[0-9]+)? (?=[0-9]{2}:?[0-9]{2}$)")


def parse_time(text: str, zone: tzinfo = UTC) -> int:
    """RFC 3339, a date, or epoch seconds or milliseconds. A time with no offset is in `zone`."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{quoted(text)} is too long to be a time")
    if LIKE_A_DATE.fullmatch(text) and not DATE_WITHOUT_DASHES.fullmatch(text):
        raise ValueError(f"{quoted(text)} would be in the 1970s as epoch time: write a date like 2026-12-01")
    if not DATE_WITHOUT_DASHES.fullmatch(text) and (number := NUMBER.fullmatch(text)):
        seconds = int(number[1]) // 1000 if int(number[1]) >= FIRST_IN_MILLISECONDS else int(number[1])
    else:
        try:
            # In a URL, a + that was not escaped arrives as a space.
            parsed = datetime.fromisoformat(OFFSET_THAT_LOST_ITS_PLUS.sub("+", text.upper()))
        except ValueError:
            forms = "2026-12-01T09:30:00Z, 2026-12-01, or epoch seconds or milliseconds"
            raise ValueError(f"{quoted(text)} is not a time: write {forms}") from None
        seconds = (parsed.replace(tzinfo=parsed.tzinfo or zone) - EPOCH) // timedelta(seconds=1)
    if not 0 <= seconds < LATEST:
        raise ValueError(f"{quoted(text)} is not between 1970 and 2200")
    return seconds


@lru_cache(maxsize=1024)
def parse_timestamp(text: str | None) -> int | None:
    """A timestamp in an object, where Go's zero time and the epoch stand for none."""
    if not text or text in ("0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z"):
        return None
    return parse_time(text)


def as_datetime(seconds: int, zone: tzinfo = UTC) -> datetime:
    return datetime.fromtimestamp(seconds, zone)


def optional_datetime(seconds: int | None, zone: tzinfo = UTC) -> datetime | None:
    return None if seconds is None else as_datetime(seconds, zone)


def format_time(seconds: int, zone: tzinfo = UTC) -> str:
    return as_datetime(seconds, zone).isoformat().replace("+00:00", "Z")
