"""Exact resource quantities, read and printed as apimachinery's `resource.Quantity` does."""

import re
from functools import lru_cache
from typing import Final, Literal

from service.errors import quoted

Format = Literal["decimal", "binary", "exponent"]

NANO = 10**9
MILLI = 10**6  # in nanos
MAX_LENGTH = 64
MAX_EXPONENT = 24
BINARY_CAP = (2**63 - 1) * NANO

DECIMAL_SUFFIXES = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
GRAMMAR = re.compile(r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([-+]?[0-9]+)|([KMGTPE]i)|([numkMGTPE]?))")


class Quantity:
    """A whole number of 10^-9 units, and the format that it prints in. Equality and order ignore the format."""

    # Not a dataclass or a Struct, which msgspec would write as an object. See `service.json_codec`.
    __slots__ = ("format", "nanos")

    def __init__(self, nanos: int, format_: Format = "decimal") -> None:
        self.nanos: Final = nanos
        self.format: Final = format_

    def __repr__(self) -> str:
        return f"Quantity({self})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.nanos == other.nanos

    def __hash__(self) -> int:
        return hash(self.nanos)

    def __lt__(self, other: "Quantity") -> bool:
        return self.nanos < other.nanos

    def __gt__(self, other: "Quantity") -> bool:
        return self.nanos > other.nanos

    def __bool__(self) -> bool:
        return self.nanos != 0

    def __add__(self, other: "Quantity") -> "Quantity":
        return Quantity(self.nanos + other.nanos, self.format if self else other.format)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self + other * -1

    def __mul__(self, factor: int) -> "Quantity":
        return Quantity(self.nanos * factor, self.format)

    @property
    def value(self) -> int:
        """Whole units, rounded up."""
        return -(-self.nanos // NANO)

    @property
    def milli_value(self) -> int:
        """Thousandths, rounded up."""
        return -(-self.nanos // MILLI)

    def as_number(self) -> int | float:
        """For replies only."""
        return self.nanos / NANO if self.nanos % NANO else self.nanos // NANO

    def as_stored(self) -> "Quantity":
        """What the API server keeps: rounded up to 0.001, in the format that its printed text has."""
        return parse_quantity(_print(self.milli_value * MILLI, self.format), bounded=False)

    def __str__(self) -> str:
        return _print(self.nanos, self.format)


ZERO = Quantity(0)
ONE = Quantity(NANO)


@lru_cache(maxsize=4096)
def _print(nanos: int, format_: Format) -> str:
    if not nanos:
        return "0"
    if format_ == "binary" and nanos % NANO == 0 and abs(nanos) >= 1024 * NANO:
        number, power = _factor_out(nanos // NANO, 1024, len(BINARY_SUFFIXES) - 1)
        return f"{number}{BINARY_SUFFIXES[power]}"
    if format_ == "exponent":
        number, power = _factor_out(nanos, 1000, MAX_LENGTH)
        return str(number) if power == 3 else f"{number}e{3 * power - 9}"
    number, power = _factor_out(nanos, 1000, len(DECIMAL_SUFFIXES) - 1)
    return f"{number}{DECIMAL_SUFFIXES[power]}"


def _factor_out(number: int, base: int, most: int) -> tuple[int, int]:
    power = 0
    while power < most and number % base == 0:
        number //= base
        power += 1
    return number, power


def read_quantity(value: object) -> Quantity:
    """A quantity from a decoded JSON value, in which fractions are still their literal text."""
    if value is None:
        return ZERO
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be a quantity such as 500m, 2 or 1Gi")
    text = str(value).strip(" ")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"{quoted(text)} is longer than the {MAX_LENGTH} characters that a quantity may have")
    return parse_quantity(text)


@lru_cache(maxsize=4096)
def parse_quantity(text: str, *, bounded: bool = True) -> Quantity:
    """Raises ValueError, with the likely fix, for what the API server would not parse."""
    match = GRAMMAR.fullmatch(text)
    if not text or not match or (text.lstrip("+-.") in ("Pi", "Ei")):
        raise ValueError(f"{quoted(text)} is not a quantity: {_likely_fix(text)}")
    sign, whole, fraction, exponent, binary, decimal = match.groups(default="")
    digits = int(whole + fraction or "0")
    format_: Format
    if binary:
        format_, power = "binary", 9
        digits *= 1024 ** BINARY_SUFFIXES.index(binary)
    elif exponent:
        # Past these bounds the outcome is the same: too large, or rounded up to 1n.
        format_, power = "exponent", 9 + max(-3 * MAX_LENGTH, min(int(exponent), 3 * MAX_LENGTH))
    else:
        format_, power = "decimal", 3 * DECIMAL_SUFFIXES.index(decimal)
    power -= len(fraction)
    nanos = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    if binary:
        nanos = min(nanos, BINARY_CAP)
        format_ = "decimal" if 0 < nanos < NANO else "binary"
    if bounded and nanos > 10**MAX_EXPONENT * NANO:
        raise ValueError(f"{quoted(text)} is above 1e{MAX_EXPONENT}, the largest quantity that is accepted")
    return Quantity(-nanos if sign == "-" else nanos, format_)


@lru_cache(maxsize=4096)
def parse_printed(text: str) -> Quantity:
    """The inverse of `str`. Only the binary format leaves thousands without a suffix, as in 132072000."""
    quantity = parse_quantity(text, bounded=False)
    return quantity if str(quantity) == text else Quantity(quantity.nanos, "binary")


def _likely_fix(text: str) -> str:
    if match := re.fullmatch(r"([0-9.]+)\s*([kmgtpe])(i?)(b?)", text, re.IGNORECASE | re.ASCII):
        number, letter, binary, byte = match.groups()
        if binary:
            return f"did you mean {number}{letter.upper()}i?"
        if letter == "m" and not byte:
            return f"did you mean {number}m?"
        return f"did you mean {number}{letter.upper().replace('K', 'k')} or {number}{letter.upper()}i?"
    if re.fullmatch(r"[0-9]+,[0-9]{1,2}[A-Za-z]*", text):
        return f"did you mean {text.replace(',', '.')}?"
    if match := re.fullmatch(r"([0-9.]+)\s*(v?cpus?|cores?|b|bytes?)", text, re.IGNORECASE | re.ASCII):
        return f"did you mean {match[1]}?"
    return "write a number with an optional suffix, such as 500m, 2, 512Mi or 1G"
