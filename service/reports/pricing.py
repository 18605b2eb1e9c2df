"""The prices of one report: the same for all of its pods, or by rate."""

from collections.abc import Collection
from typing import NamedTuple

from service.history.buckets import PerBucket
from service.history.sizes import measure
from service.reports.money import UnitCosts
from service.reports.rates import COST


class Pricing(NamedTuple):
    currency: str | None
    has_prices: bool
    resources: Collection[str]  # that have a price, in some rule that bears on the report
    flat: UnitCosts | None  # if they apply to every pod. Otherwise rates have put the costs among the figures
    is_stored: bool = False
    by_node_labels: bool = False
    by_node_size: bool = False
    moved: bool = False  # whether a change of price in pruned time was moved to midnight

    def costs(self, figures: PerBucket) -> PerBucket:
        """Gives the money of each priced resource in each bucket. One that is left out costs nothing."""
        if self.flat is None:
            return {name: figures[key] for name in self.resources if (key := measure(name, COST)) in figures}
        requests = ((name, figures.get(measure(name, "request"))) for name in self.flat)
        return {name: [self.flat[name] * each for each in seconds] for name, seconds in requests if seconds}
