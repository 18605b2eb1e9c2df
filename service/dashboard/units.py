"""Figures as people read them."""

from fractions import Fraction
from typing import NamedTuple

from service.history.holds import HOUR
from service.kube.quantity import Quantity
from service.kube.resources import CPU, MEMORY, amounts_per_unit, is_bytes

GIB = 2**30


class DisplayUnit(NamedTuple):
    title: str
    level: str
    hours: str
    scale: int  # bytes in a GiB; 1 for the rest


def display_unit(resource: str) -> DisplayUnit:
    if resource == CPU:
        return DisplayUnit("CPU", "cores", "core-hours", 1)
    if is_bytes(resource):
        return DisplayUnit("Memory" if resource == MEMORY else resource, "GiB", "GiB-hours", GIB)
    if resource.endswith("/gpu"):
        return DisplayUnit(f"GPU ({resource.partition('/')[0]})", "GPUs", "GPU-hours", 1)
    return DisplayUnit(resource, "units", "unit-hours", 1)


def figure(value: float | None, signed: bool = False) -> str:
    """About three significant digits, and never so few that something small reads as nothing."""
    if value is None:
        return "-"
    size = abs(value)
    digits = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3 if size >= 0.001 else 6
    text = f"{value:{'+' if signed and value else ''},.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def in_units(resource: str, quantity: Quantity) -> float:
    """The quantity in cores, GiB or devices."""
    return quantity.as_number() / display_unit(resource).scale


def level(resource: str, amount: int | Fraction, seconds: int = 1) -> float:
    """A report's amount in cores, GiB or devices. With `seconds`, the average of a sum over that time."""
    return float(amount / (seconds * amounts_per_unit(resource) * display_unit(resource).scale))


def hours(resource: str, amount_seconds: int | Fraction) -> float:
    """A report's sum in core-hours, GiB-hours or device-hours."""
    return level(resource, amount_seconds, HOUR)


def readable(resource: str, quantity: Quantity) -> str:
    """The quantity as Kubernetes prints it, but bytes in MiB or GiB, since a sum of them may print as ten digits."""
    if not is_bytes(resource):
        return str(quantity)
    gibibytes = in_units(resource, quantity)
    return f"{figure(gibibytes)} GiB" if abs(gibibytes) >= 1 else f"{figure(gibibytes * 1024)} MiB"


def ago(seconds: int) -> str:
    count, unit = next(
        (seconds // s, u) for s, u in ((86400, "day"), (3600, "hour"), (60, "minute")) if seconds >= 2 * s or s == 60
    )
    return f"{count} {unit}s ago"
