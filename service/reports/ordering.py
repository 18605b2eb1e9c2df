"""The `sort` parameter of reports."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from service.errors import InvalidError, quoted
from service.kube.resources import name_problem
from service.reports.sums import LABEL

T = TypeVar("T")

NAME_FIELDS = ("cluster", "namespace", "kind", "name", "node")


class Order(NamedTuple):
    resource: str | None
    field: str
    descending: bool

    @property
    def by_name(self) -> bool:
        return self.field in NAME_FIELDS or self.field.startswith(LABEL)

    def name_in(self, names: Mapping[str, Any]) -> str:
        labelled = self.field.startswith(LABEL)
        return (
            names.get("labels", {}).get(self.field.removeprefix(LABEL)) if labelled else names.get(self.field)
        ) or ""


def parse_order(text: str, row_fields: Collection[str], resource_fields: Collection[str]) -> Order:
    field = text.strip().lstrip("+-")
    descending = text.strip().startswith("-")
    if field in (*NAME_FIELDS, *row_fields) or field.startswith(LABEL):
        return Order(None, field, descending)
    resource, _, measure = field.rpartition(".")
    if measure not in resource_fields or name_problem(resource):
        choices = f"{', '.join((*NAME_FIELDS, 'label:KEY', *row_fields))} or RESOURCE.{{{','.join(resource_fields)}}}"
        raise InvalidError(f"{quoted(text)} must be one of {choices}, with - in front for the largest first", "sort")
    return Order(resource, measure, descending)


def ranked(
    rows: Iterable[T], names: Callable[[T], Mapping[str, Any]], value: Callable[[T], Any], order: Order
) -> list[T]:
    """Ties go by name, so that the order is always the same."""

    def identity(row: T) -> list[str]:
        fields = names(row)
        return [value or "" for value in (*map(fields.get, NAME_FIELDS), *fields.get("labels", {}).values())]

    key = (lambda row: order.name_in(names(row))) if order.by_name else value
    return sorted(sorted(rows, key=identity), key=key, reverse=order.descending)
