"""Money as an integer."""

from collections.abc import Mapping
from fractions import Fraction

from service.calculator.prices import GIB, Prices, amounts_per_priced_unit
from service.history.holds import HOUR

UnitCosts = Mapping[str, int]
"""What a millicore, a byte or a unit of each resource costs per second, in money."""

MAX_DECIMALS = 24
# Money counts in parts of the currency's unit, so small that any price of a byte-second is a whole number of them.
# Only a share and a price that is scaled to a node's can need rounding, and they keep 16 more digits than prices have.
MONEY_PER_UNIT = GIB * HOUR * 10 ** (MAX_DECIMALS + 16)


def unit_costs(prices: Prices) -> dict[str, int]:
    return {
        name: round(price * MONEY_PER_UNIT / (amounts_per_priced_unit(name) * HOUR)) for name, price in prices.items()
    }


def in_currency(money: int) -> Fraction:
    return Fraction(money, MONEY_PER_UNIT)
