"""What a page is made of, beside tables and charts. templates/parts.html has a macro for each."""

from collections.abc import Sequence
from typing import NamedTuple

from service.calculator.explanation import Explanation
from service.errors import FieldError, WarningMessage


class Tile(NamedTuple):
    """A headline figure. Those of all panels stand together at the top."""

    title: str
    value: str
    unit: str
    detail: str = ""


class Warnings(NamedTuple):
    """A panel's warnings. Those of all panels stand together above the tiles."""

    warnings: Sequence[WarningMessage]


class Link(NamedTuple):
    text: str
    url: str
    is_current: bool = False


class Heading(NamedTuple):
    """Begins a part of the page, and has the warnings that are only about that part."""

    id: str
    title: str
    about: str = ""
    links: Sequence[Link] = ()
    warnings: Sequence[WarningMessage] = ()


class Notice(NamedTuple):
    title: str
    text: str
    command: str = ""


class Failure(NamedTuple):
    """The errors of a panel that could not be made, in its place."""

    title: str
    errors: Sequence[FieldError]
    status: int


class BreakdownCard(NamedTuple):
    title: str
    about: str
    pod: Explanation
