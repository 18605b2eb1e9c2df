"""Price rules as a table."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from service.dashboard.tables import Column, Format, Table, sorted_page
from service.dashboard.units import display_unit, with_currency
from service.kube.resources import in_order

PRICE = Format("{:f}".format, "{:f}".format)

NumberedRule = tuple[int, Mapping[str, Any]]


def price_table(title: str, written: Sequence[Mapping[str, Any]], currency: str | None) -> Table[NumberedRule]:
    """Shows the rules as they were written."""

    def text_column(title: str, field: str, absent: str) -> Column[NumberedRule]:
        return Column(title, lambda rule: _optional_text(rule[1].get(field)), absent=absent)

    def price_column(name: str) -> Column[NumberedRule]:
        title = with_currency(f"per {display_unit(name).hours.removesuffix('s')}", currency)
        return Column(title, lambda rule: _optional_price(rule[1]["prices"].get(name)), PRICE)

    columns: list[Column[NumberedRule]] = [
        Column("rule", lambda rule: rule[0]),
        text_column("cluster", "cluster", "any"),
        text_column("nodes", "node_selector", "any"),
        text_column("from (UTC)", "from", "always"),
        text_column("until before (UTC)", "to", "always"),
        *map(price_column, in_order(name for rule in written for name in rule["prices"])),
    ]
    about = "For each moment and node, the first that matches applies."
    if any(rule.get("node_hour") is not None for rule in written):
        title_of_node = with_currency("per node-hour", currency)
        columns.append(Column(title_of_node, lambda rule: _optional_price(rule[1].get("node_hour")), PRICE))
        about += " With a price per node-hour, the others are scaled to add up to it."
    return sorted_page(
        "prices", Table(title, columns, list(enumerate(written, 1)), about=about, empty="There are none."), "rule"
    )


def _optional_text(value: object) -> str | None:
    return None if value is None else str(value)


def _optional_price(value: object) -> Decimal | None:
    return None if value is None else Decimal(str(value))
