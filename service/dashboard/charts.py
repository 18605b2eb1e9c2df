"""The headline figures and the charts of a report. static/charts.js draws the charts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from service.dashboard.tables import money, percentage
from service.dashboard.units import display_unit, figure, hours, level
from service.history.holds import DAY
from service.kube.resources import COMPUTE, CPU
from service.reports.results import Report, ReportRow, ResourceSums
from service.reports.windows import Window

UNUSED = ResourceSums()


class Tile(NamedTuple):
    title: str
    value: str
    unit: str


class Mark(TypedDict):
    time: int
    label: str


class Line(TypedDict):
    label: str
    values: list[float | None]


class Chart(TypedDict):
    title: str
    unit: str
    summary: str
    times: list[int]
    series: list[Line]
    marks: Sequence[Mark]


def chart_step(window: Window) -> str:
    """The step for a chart, which has room for more buckets than a table."""
    return "hour" if window.end - window.start <= 8 * DAY else window.suitable_step()


def shown_resources(total: ReportRow) -> list[str]:
    """Picks the resources that get a chart: cpu, memory, and devices such as GPUs."""
    return [name for name in total.resources if name in COMPUTE or "/" in name]


def tiles(total: ReportRow) -> list[Tile]:
    found = [
        Tile(display_unit(name).title, figure(hours(name, total.resources[name].request)), display_unit(name).hours)
        for name in shown_resources(total)
    ]
    cpu = total.resources[CPU]
    found.append(Tile("Sidecars", percentage(cpu.sidecar, cpu.request).text, "of reserved CPU"))
    found.append(Tile("Needed only to start", figure(hours(CPU, cpu.releasable)), "core-hours"))
    return found if total.cost is None else [*found, Tile("Cost", money(total.cost).text, "at your prices")]


def resource_charts(report: Report, marks: Sequence[Mark] = (), *, limits: bool = False) -> list[Chart]:
    charts, rows = [], list(report.rows)
    for name in shown_resources(report.total):
        buckets = [(row.resources.get(name, UNUSED), row.seconds) for row in rows]
        lines: dict[str, Sequence[float | None]] = {
            "Average": [level(name, sums.request, seconds) for sums, seconds in buckets],
            "Peak": [None if sums.request_peak is None else level(name, sums.request_peak) for sums, _ in buckets],
            "Limit": [level(name, sums.limit, seconds) for sums, seconds in buckets if limits],
        }
        unit, average = display_unit(name), level(name, report.total.resources[name].request, report.total.seconds)
        charts.append(_chart(report, f"{unit.title} reserved", unit.level, lines, marks, average))
    return charts


def pod_chart(report: Report, marks: Sequence[Mark]) -> Chart:
    lines: dict[str, Sequence[float | None]] = {
        "Average": [row.pod_seconds / row.seconds for row in report.rows],
        "Peak": [row.pods_peak for row in report.rows],
    }
    return _chart(report, "Pods", "", lines, marks, report.total.pod_seconds / report.total.seconds)


def _chart(
    report: Report,
    title: str,
    unit: str,
    lines: Mapping[str, Sequence[float | None]],
    marks: Sequence[Mark],
    average: float,
) -> Chart:
    return {
        "title": title,
        "unit": unit,
        "summary": f"{title}: {figure(average)} {unit} on average",
        # Each value holds for its whole bucket, so the last is given again at the window's end.
        "times": list(report.rows.edges),
        "series": [
            {"label": label, "values": [*values, values[-1]]}
            for label, values in lines.items()
            if label == "Average" or any(values)
        ],
        "marks": marks,
    }
