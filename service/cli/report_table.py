"""Lays out a report as a table for people."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from service.rendering.sections import Section

ReportJson = Mapping[str, Any]

NAME_ORDER = ("cluster", "namespace", "kind", "name", "node")  # whatever the order of --group-by; others follow
HEADINGS = {"cpu": ("core-hours", "peak cores"), "memory": ("GiB-hours", "peak GiB")}
GIB = 2**30
ABSENT = "-"


class FigureColumn(NamedTuple):
    heading: str
    value: Callable[[ReportJson], float | None]
    decimals: int = 2


def report_section(report: ReportJson) -> Section:
    rows, total = report["rows"], report["total"]
    as_of = f", as of {report['as_of']}" if report["as_of"] else ""
    title = f"Requests from {report['from']} to {report['to']}{as_of}"
    notes = [f"Warning: {warning['message']} [{warning['code']}]" for warning in report.get("warnings", ())]
    if not rows:
        return Section(title, notes=["Nothing matches in this window.", *notes])
    # Pruned rows begin at midnight in UTC, so their date in another zone would name the wrong day or month.
    by_date = report["step"] != "hour" and not any(each["code"] == "pruned" for each in report.get("warnings", ()))
    names = [dict(_names(row, total, report["step"], by_date=by_date)) for row in rows]
    columns = [column for column in _columns(total) if any(column.value(row) is not None for row in (total, *rows))]
    table = [
        [*names[0], *(column.heading for column in columns)],
        *([*named.values(), *_figures(row, columns)] for named, row in zip(names, rows, strict=True)),
        ["TOTAL", *[""] * (len(names[0]) - 1), *_figures(total, columns)],
    ]
    shown = sum(row["time"] == rows[0]["time"] for row in rows)
    if shown < report["groups"]:
        notes.append(f"{shown:,} of {report['groups']:,} groups are shown. The total covers all.")
    return Section(title, table, notes, len(names[0]))


def _names(row: ReportJson, total: ReportJson, step: str | None, *, by_date: bool) -> Iterator[tuple[str, str]]:
    """Yields headings and cells. The total has every figure and no name, so any other field of a row is a name."""
    for field in dict.fromkeys([*NAME_ORDER, *row]):
        if field in row and field not in total and field != "labels":
            yield "workload" if field == "name" else field, str(row[field] or ABSENT)
    yield from ((f"label:{key}", ABSENT if value is None else value) for key, value in row.get("labels", {}).items())
    if step:
        yield step, row["time"].partition("T")[0] if by_date else row["time"]


def _columns(total: ReportJson) -> Iterator[FigureColumn]:
    yield FigureColumn("pod-hours", lambda row: row["pod_hours"])
    yield FigureColumn("peak pods", lambda row: row["pods_peak"], 0)
    for name, figures in total["resources"].items():
        if name in HEADINGS or figures["request_hours"]:
            scale, unit = (GIB, " GiB") if figures["unit"] == "bytes" else (1, "")
            hours, peak = HEADINGS.get(name, (f"{name}{unit}-hours", f"peak {name}{unit}"))
            yield FigureColumn(hours, _figure_of(name, "request_hours", scale))
            yield FigureColumn(peak, _figure_of(name, "request_peak", scale), 0 if figures["unit"] == "count" else 2)
    yield FigureColumn("cost", lambda row: row.get("cost"))


def _figure_of(resource: str, figure: str, scale: int) -> Callable[[ReportJson], float | None]:
    def value(row: ReportJson) -> float | None:
        unused = None if figure.endswith("_peak") and row["pods_peak"] is None else 0
        amount = row["resources"][resource][figure] if resource in row["resources"] else unused
        return None if amount is None else amount / scale

    return value


def _figures(row: ReportJson, columns: list[FigureColumn]) -> Iterator[str]:
    for column in columns:
        if (value := column.value(row)) is None:
            yield ABSENT
        else:  # a 5-second Job must not look like nothing
            yield "<0.01" if 0 < value < 0.005 else f"{value:,.{column.decimals}f}"
