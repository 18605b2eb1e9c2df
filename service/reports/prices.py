"""Prices, and money as an integer."""

import re
from collections.abc import Mapping
from fractions import Fraction

from service.errors import quoted
from service.history.holds import HOUR
from service.kube.resources import amounts_per_unit, is_bytes, name_problem, split_pairs

Prices = dict[str, Fraction]
"""Per core-hour of cpu, per GiB-hour of what is measured in bytes, and per unit-hour of the rest."""

UnitCosts = Mapping[str, int]
"""What a millicore, a byte or a unit of each resource costs per second, in money."""

GIB = 2**30
MAX_DECIMALS = 24
# Money counts in parts of the currency's unit, so small that any price of a byte-second is a whole number of them.
# Only a share and a price that is scaled to a node's can need rounding, and they keep 16 more digits than prices have.
MONEY_PER_UNIT = GIB * HOUR * 10 ** (MAX_DECIMALS + 16)

PRICE = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12}")


def parse_prices(text: str) -> Prices:
    pairs = split_pairs(text)
    for name, price in pairs.items():
        if problem := name_problem(name):
            raise ValueError(problem)
        if not PRICE.fullmatch(price):
            raise ValueError(f"the price of {name}, {quoted(price)}, must be a plain number such as 0.035")
    return {name: Fraction(price) for name, price in pairs.items()}


def amounts_per_priced_unit(resource: str) -> int:
    """How many millicores, bytes or units a price is for."""
    return GIB if is_bytes(resource) else amounts_per_unit(resource)


def unit_costs(prices: Prices) -> dict[str, int]:
    return {
        name: round(price * MONEY_PER_UNIT / (amounts_per_priced_unit(name) * HOUR)) for name, price in prices.items()
    }


def in_currency(money: int) -> Fraction:
    return Fraction(money, MONEY_PER_UNIT)
