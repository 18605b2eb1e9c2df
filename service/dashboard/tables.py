"""A table that the page can sort, and download as CSV."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from service.dashboard.units import figure


class Cell(NamedTuple):
    text: str
    value: float | None = None  # what it sorts by, and what the CSV holds
    link: str | None = None
    note: str | None = None
    share: float | None = None  # of the widest bar in its column, in percent


class Table(NamedTuple):
    id: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    about: str = ""
    empty: str = "Nothing in this window."
    whole_csv: str | None = None  # where every row is, when the page has only some

    def is_numeric(self, column: int) -> bool:
        return any(row[column].value is not None for row in self.rows)


def number(value: float | None, *, signed: bool = False, largest: float = 0) -> Cell:
    return Cell(figure(value, signed), value, share=100 * (value or 0) / largest if largest else None)


def money(value: int | Fraction, *, signed: bool = False) -> Cell:
    return Cell(f"{float(value):{'+' if signed else ''},.2f}", float(value))


def percentage(part: float, whole: float) -> Cell:
    return Cell(f"{100 * part / whole:.0f}%", 100 * part / whole) if whole else Cell("-")
