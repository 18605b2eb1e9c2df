"""Lays out a report of requests as a table for people."""

from collections.abc import Callable, Iterator

from service.cli.figure_table import (
    ABSENT,
    FigureColumn,
    ReportJson,
    cost_columns,
    field_column,
    figure_section,
    hours_heading,
    scale_of,
)
from service.rendering.sections import Section

PEAK_HEADINGS = {"cpu": "peak cores", "memory": "peak GiB"}
NO_CONTAINER = f"The container {ABSENT} is what init peaks, overhead and pod-level values add."


def report_section(report: ReportJson) -> Section:
    explanations = [NO_CONTAINER] * any(row.get("container", "") is None for row in report["rows"])
    return figure_section("Requests", report, [*_columns(report["total"]), *cost_columns(report)], explanations)


def _columns(total: ReportJson) -> Iterator[FigureColumn]:
    yield field_column("pod-hours", "pod_hours")
    yield field_column("container-hours", "container_hours")
    yield field_column("peak pods", "pods_peak", 0)
    for name, figures in total["resources"].items():
        if name in PEAK_HEADINGS or figures["request_hours"]:
            unit = figures["unit"]
            peak = PEAK_HEADINGS.get(name, f"peak {name}{' GiB' * (unit == 'bytes')}")
            yield FigureColumn(hours_heading(name, unit), _figure_of(name, "request_hours", scale_of(unit)))
            yield FigureColumn(peak, _figure_of(name, "request_peak", scale_of(unit)), 0 if unit == "count" else 2)
        if figures.get("usage_hours") is not None:
            used = f"{hours_heading(name, figures['unit'])} used"
            yield FigureColumn(used, _measured(name, "usage_hours", 1 / scale_of(figures["unit"])))
            yield FigureColumn(f"{name} efficiency (%)", _measured(name, "efficiency", 100), 0)


def _figure_of(resource: str, figure: str, scale: int) -> Callable[[ReportJson], float | None]:
    def value(row: ReportJson) -> float | None:
        unused = None if figure.endswith("_peak") and row["pods_peak"] is None else 0
        amount = row["resources"][resource][figure] if resource in row["resources"] else unused
        return None if amount is None else amount / scale

    return value


def _measured(resource: str, figure: str, factor: float) -> Callable[[ReportJson], float | None]:
    def value(row: ReportJson) -> float | None:
        amount = row["resources"].get(resource, {}).get(figure)
        return None if amount is None else amount * factor

    return value
