"""What requests cost in a month."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from service.calculator.prices import Prices, amounts_per_priced_unit
from service.calculator.totals import Pods
from service.errors import WarningMessage
from service.kube.resources import scheduled_amount

HOURS_A_MONTH = 730


class Tariff(NamedTuple):
    prices: Prices
    caveat: WarningMessage | None = None


class Tariffs(NamedTuple):
    currency: str | None
    for_nodes: Callable[[Mapping[str, str]], Tariff]  # given a pod's nodeSelector

    @classmethod
    def flat(cls, prices: Prices) -> "Tariffs | None":
        return cls(None, lambda _: Tariff(prices)) if prices else None


class MonthlyCost(Struct):
    """Of the requests at rest, for 730 hours. A Job's pods count as if they always ran."""

    amount: float
    currency: Annotated[str | None, Meta(description="That of the stored prices, if they were used.")]


class CostChange(Struct):
    """Of the requests at rest, for 730 hours. A Job's pods count as if they always ran."""

    before: float
    after: float
    change: float
    currency: Annotated[str | None, Meta(description="That of the stored prices, if they were used.")]


def monthly_cost(several: Iterable[Pods], prices: Prices) -> Fraction:
    costs = (
        prices[name] * scheduled_amount(name, quantity) * each.replicas.desired / amounts_per_priced_unit(name)
        for each in several
        for name, quantity in each.pod.requests.items()
        if name in prices
    )
    return HOURS_A_MONTH * sum(costs, Fraction())
