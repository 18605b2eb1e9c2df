"""Figures as people read them."""

from typing import NamedTuple

from service.kube.quantity import parse_quantity
from service.kube.resources import CPU, MEMORY, is_bytes

GIB = 2**30


class Unit(NamedTuple):
    title: str
    level: str
    hours: str
    scale: int


def unit_of(resource: str) -> Unit:
    if resource == CPU:
        return Unit("CPU", "cores", "core-hours", 1)
    if is_bytes(resource):
        return Unit("Memory" if resource == MEMORY else resource, "GiB", "GiB-hours", GIB)
    if resource.endswith("/gpu"):
        return Unit(f"GPU ({resource.partition('/')[0]})", "GPUs", "GPU-hours", 1)
    return Unit(resource, "units", "unit-hours", 1)


def figure(value: float | None, signed: bool = False) -> str:
    """About three significant digits, and never so few that something small reads as nothing."""
    if value is None:
        return "-"
    size = abs(value)
    digits = 0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3 if size >= 0.001 else 6
    text = f"{value:{'+' if signed and value else ''},.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def amount(resource: str, quantity: str) -> float:
    return parse_quantity(quantity, bounded=False).as_number() / unit_of(resource).scale


def readable(resource: str, quantity: str) -> str:
    """cpu stays as Kubernetes prints it. Bytes go to MiB or GiB, since a sum of them may print as ten digits."""
    if not is_bytes(resource):
        return quantity
    gibibytes = amount(resource, quantity)
    return f"{figure(gibibytes)} GiB" if abs(gibibytes) >= 1 else f"{figure(gibibytes * 1024)} MiB"


def ago(seconds: int) -> str:
    count, unit = next(
        (seconds // s, u) for s, u in ((86400, "day"), (3600, "hour"), (60, "minute")) if seconds >= 2 * s or s == 60
    )
    return f"{count} {unit}s ago"
