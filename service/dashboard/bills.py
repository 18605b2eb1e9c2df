"""The lines of a bill or a statement, in cents that add up."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple

from service.billing.finance import billed_cents
from service.billing.rows import BY_NAME
from service.dashboard.blocks import Tile
from service.dashboard.groups import group_link, group_title, hours_columns, name_column, name_fields
from service.dashboard.headlines import cost_tile
from service.dashboard.periods import window_columns
from service.dashboard.tables import MONEY, SIGNED_MONEY, Column, Table, sorted_page, summed_column
from service.dashboard.units import shown_resources, with_currency
from service.reports.dimensions import GroupNames, fields_of
from service.reports.ordering import ranked
from service.reports.request import ReportRequest
from service.reports.results import ReportRow, ResourceSums

PAGE_SIZE = 50
UNASSIGNED = "(unassigned)"


class BillLine(NamedTuple):
    names: GroupNames  # none for the cost that is in no group
    resources: Mapping[str, ResourceSums]
    own: Fraction
    idle: Fraction
    shared: Fraction

    @property
    def total(self) -> Fraction:
        return self.own + self.idle + self.shared


class Bill:
    def __init__(
        self, request: ReportRequest, rows: Iterable[ReportRow], total: ReportRow, currency: str | None
    ) -> None:
        self.request, self.currency = request, currency
        in_order = ranked(rows, lambda row: row.names, lambda _: 0, BY_NAME)  # which decides who gets a last cent
        *amounts, rest = ([Fraction(cents, 100) for cents in each] for each in billed_cents(in_order, total))
        self.lines = [BillLine(row.names, row.resources, *own) for row, own in zip(in_order, amounts, strict=True)]
        if any(rest):
            self.lines.append(BillLine({}, {}, *rest))
        is_shown = {"total": True, "own": request.is_shared, "idle": request.idle, "shared": request.share}
        self.shown_amounts = [name for name in is_shown if is_shown[name] and total.cost is not None]

    def tiles(self) -> Iterator[Tile]:
        for name in self.shown_amounts:
            yield cost_tile(f"{name.capitalize()} cost", sum(map(attrgetter(name), self.lines)), self.currency)

    def table(self, table_id: str, title: str, values: Mapping[str, str], *, signed: bool = False) -> Table[BillLine]:
        """`values` are the parameters that its links pass on."""
        dimensions, money = self.request.group_by, SIGNED_MONEY if signed else MONEY
        names = replace(
            name_column(dimensions, lambda names: group_link(values, names) if names else None),
            value=lambda line: group_title(line.names) or UNASSIGNED,
            in_csv=lambda line: dict.fromkeys(fields_of(dimensions), UNASSIGNED) | name_fields(line.names),
        )
        columns: list[Column[Any]] = [names]
        for name in self.shown_amounts:
            columns.append(summed_column(with_currency(f"{name} cost", self.currency), attrgetter(name), money, name))
        columns += hours_columns(shown_resources(name for line in self.lines for name in line.resources))
        table = Table(title, columns, self.lines, csv_columns=window_columns(self.request.window))
        return sorted_page(table_id, table, f"-{columns[1].sort_key}", PAGE_SIZE)
