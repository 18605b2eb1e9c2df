"""Prices by resource."""

import re
from fractions import Fraction

from service.errors import quoted
from service.kube.resources import amounts_per_unit, is_bytes, name_problem, split_pairs

Prices = dict[str, Fraction]
"""Per core-hour of cpu, per GiB-hour of what is measured in bytes, and per unit-hour of the rest."""

GIB = 2**30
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
