"""Showback: what a reservation costs."""

import re
from fractions import Fraction

from service.errors import quoted
from service.kube.resources import amounts_per_unit, is_bytes, name_problem, split_pairs

Prices = dict[str, Fraction]
"""Per core-hour of cpu, per GiB-hour of what is measured in bytes, and per unit-hour of the rest."""

PRICE = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,12})?|\.[0-9]{1,12}")


def parse_prices(text: str) -> Prices:
    pairs = split_pairs(text)
    for name, price in pairs.items():
        if problem := name_problem(name):
            raise ValueError(problem)
        if not PRICE.fullmatch(price):
            raise ValueError(f"the price of {name}, {quoted(price)}, must be a plain number such as 0.035")
    return {name: Fraction(price) for name, price in pairs.items()}


def cost_of(resource: str, amount_seconds: int | Fraction, prices: Prices) -> Fraction:
    amounts_priced = 2**30 if is_bytes(resource) else amounts_per_unit(resource)
    return prices[resource] * amount_seconds / (amounts_priced * 3600)
