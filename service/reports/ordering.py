"""The `sort` parameter of reports."""

from collections.abc import Callable, Collection, Iterable
from fractions import Fraction
from typing import NamedTuple, TypeVar

from service.errors import InvalidError, quoted
from service.kube.resources import name_problem
from service.reports.dimensions import NAME_FIELDS, GroupNames, flat_names, in_sorting_order, parse_label

T = TypeVar("T")


class Order(NamedTuple):
    resource: str | None
    field: str
    descending: bool

    @property
    def by_name(self) -> bool:
        return self.field in NAME_FIELDS or parse_label(self.field) is not None


def parse_order(text: str, row_fields: Collection[str], resource_fields: Collection[str]) -> Order:
    field = text.strip().lstrip("+-")
    descending = text.strip().startswith("-")
    if field in (*NAME_FIELDS, *row_fields) or parse_label(field):
        return Order(None, field, descending)
    resource, _, measure = field.rpartition(".")
    if measure not in resource_fields or name_problem(resource):
        choices = f"{', '.join((*NAME_FIELDS, 'label:KEY', *row_fields))} or RESOURCE.{{{','.join(resource_fields)}}}"
        raise InvalidError(f"{quoted(text)} must be one of {choices}, with - in front for the largest first", "sort")
    return Order(resource, measure, descending)


def ranked(
    rows: Iterable[T], names: Callable[[T], GroupNames], value: Callable[[T], int | Fraction], order: Order
) -> list[T]:
    """Sorts the rows by `value`, or by a name. Ties go by all names, so that the order is always the same."""

    def identity(row: T) -> list[str]:
        fields = dict(flat_names(names(row)))
        return [fields[name] or "" for name in in_sorting_order(tuple(fields))]

    by_identity = sorted(rows, key=identity)
    if order.by_name:
        return sorted(
            by_identity, key=lambda row: dict(flat_names(names(row))).get(order.field) or "", reverse=order.descending
        )
    return sorted(by_identity, key=value, reverse=order.descending)
