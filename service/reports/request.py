"""What a report is asked for."""

from dataclasses import dataclass, field

from service.db.filters import Filters
from service.reports.dimensions import WORKLOAD, Dimension
from service.reports.prices import Prices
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
    prices: Prices = field(default_factory=dict)
