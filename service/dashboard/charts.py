"""The data of a chart over time. static/charts.js draws it."""

from collections.abc import Iterable
from typing import Any

from service.dashboard.units import figure, unit_of
from service.history.holds import DAY
from service.kube.resources import COMPUTE
from service.kube.times import parse_time
from service.reports.windows import Window

Row = dict[str, Any]


def chart_step(window: Window) -> str:
    """A chart has room for more buckets than a table."""
    return "hour" if window.end - window.start <= 8 * DAY else window.suitable_step()


def shown_resources(total: Row) -> list[str]:
    """cpu, memory, and devices such as GPUs."""
    return [name for name in total["resources"] if name in COMPUTE or "/" in name]


def resource_charts(report: Row, marks: Iterable[tuple[str, str]] = (), *, limits: bool = False) -> list[Row]:
    charts = []
    figures = {"Average": "request_avg", "Peak": "request_peak", **({"Limit": "limit_avg"} if limits else {})}
    for name in shown_resources(report["total"]):
        unit = unit_of(name)
        values = [row["resources"].get(name, {}) for row in report["rows"]]
        series = {label: [value.get(field, 0) for value in values] for label, field in figures.items()}
        average = report["total"]["resources"][name]["request_avg"] / unit.scale
        charts.append(_chart(report, f"{unit.title} reserved", unit.level, series, unit.scale, marks, average))
    return charts


def pod_chart(report: Row, marks: Iterable[tuple[str, str]]) -> Row:
    def average(row: Row) -> float:
        return float(row["pod_hours"] * 3600 / (parse_time(row["end"]) - parse_time(row["time"])))

    series = {"Average": [average(row) for row in report["rows"]], "Peak": [row["pods_peak"] for row in report["rows"]]}
    return _chart(report, "Pods", "", series, 1, marks, average(report["total"]))


def _chart(
    report: Row,
    title: str,
    unit: str,
    series: dict[str, list[Any]],
    scale: int,
    marks: Iterable[tuple[str, str]],
    average: float,
) -> Row:
    """Each value holds for its whole bucket, so the last is given again at the window's end."""
    times = [*(parse_time(row["time"]) for row in report["rows"]), parse_time(report["to"])]
    return {
        "title": title,
        "unit": unit,
        "summary": f"{title}: {figure(average)} {unit} on average",
        "times": times,
        "series": [
            {"label": label, "values": [(value or 0) / scale for value in (*values, values[-1])]}
            for label, values in series.items()
            if label == "Average" or any(values)
        ],
        "marks": [{"time": parse_time(time), "label": label} for time, label in marks],
    }
