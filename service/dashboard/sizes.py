"""Columns for the requests and limits of pods."""

from collections.abc import Iterable
from fractions import Fraction

from service.dashboard.tables import SIZE, Column
from service.dashboard.units import display_unit, in_units, shown_resources
from service.kube.node import percent
from service.kube.pod import SIDES, HasResources, Side, side_of
from service.kube.quantity import ZERO
from service.kube.resources import COMPUTE, ResourceList


def size_column(title: str, resource: str, side: Side, *, adds_up: bool = False) -> Column[HasResources]:
    def size(row: HasResources) -> Fraction | None:
        quantity = side_of(row, side).get(resource, ZERO)
        return in_units(resource, quantity) if quantity or side == "requests" else None

    return Column(title, size, SIZE, adds_up)


def request_columns(rows: Iterable[HasResources], suffix: str = "") -> list[Column[HasResources]]:
    resources = shown_resources(name for row in rows for name in row.requests)
    return [size_column(display_unit(name).level + suffix, name, "requests") for name in resources]


def request_and_limit_columns(rows: Iterable[HasResources], *, adds_up: bool) -> list[Column[HasResources]]:
    """A device's limit is its request, so it has one column."""
    sides: list[tuple[str, Side]] = [(name, side) for name in COMPUTE for side in SIDES]
    sides += [(name, "requests") for name in shown_resources(n for row in rows for n in row.requests)[len(COMPUTE) :]]
    return [
        size_column(
            f"{display_unit(name).level} {'requested' if side == 'requests' else 'limit'}", name, side, adds_up=adds_up
        )
        for name, side in sides
    ]


def resource_title(resource: str) -> str:
    """Heads a row that is about one resource, with its unit."""
    unit = display_unit(resource)
    return unit.level if unit.level.startswith(unit.title) else f"{unit.title} ({unit.level})"


def requested_percent(held: ResourceList, allocatable: ResourceList, resource: str) -> int | None:
    """Gives it as kubectl does, or None if none is known to be allocatable."""
    return percent(resource, held.get(resource, ZERO), allocatable) if allocatable.get(resource) else None
