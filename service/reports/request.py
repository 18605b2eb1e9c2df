"""What a report is asked for."""

from dataclasses import dataclass, field
from typing import Literal

from service.calculator.prices import Prices
from service.db.filters import Filters
from service.reports.dimensions import CONTAINER, WORKLOAD, Dimension
from service.reports.windows import Window


@dataclass(frozen=True, slots=True)
class ReportRequest:
    window: Window
    filters: Filters = field(default_factory=Filters)
    group_by: tuple[Dimension, ...] = (WORKLOAD,)
    step: str | None = None
    sort: str | None = None
    limit: int | None = None
    peaks: bool = True
    prices: Prices = field(default_factory=dict)  # in place of the stored rules
    server_prices: Prices = field(default_factory=dict)  # for when there are neither
    idle: Literal["separate", "share"] | None = None
    share: tuple[str, ...] = ()  # the namespaces whose cost the others bear

    @property
    def is_shared(self) -> bool:
        """Whether a pod's cost depends on the rest of its cluster."""
        return bool(self.idle or self.share)

    @property
    def is_by_container(self) -> bool:
        return CONTAINER in self.group_by or self.filters.containers is not None
