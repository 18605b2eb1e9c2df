"""What the tables of all reports share: a title, warnings, and rows of names and figures above a total."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from service.rendering.sections import Section

ReportJson = Mapping[str, Any]

NAME_ORDER = ("cluster", "namespace", "kind", "name", "node")  # whatever the order of --group-by; others follow
COSTS = ("cost", "idle_cost", "shared_cost", "total_cost")
GIB = 2**30
ABSENT = "-"


class FigureColumn(NamedTuple):
    heading: str
    value: Callable[[ReportJson], float | None]
    decimals: int = 2


def title_of(subject: str, report: ReportJson) -> str:
    as_of = f", as of {report['as_of']}" if report["as_of"] else ""
    return f"{subject} from {report['from']} to {report['to']}{as_of}"


def warnings_of(report: ReportJson) -> list[str]:
    return [f"Warning: {warning['message']} [{warning['code']}]" for warning in report.get("warnings", ())]


def field_column(heading: str, field: str, decimals: int = 2) -> FigureColumn:
    return FigureColumn(heading, lambda row: row.get(field), decimals)


def cost_columns(report: ReportJson) -> list[FigureColumn]:
    currency = f" ({report['currency']})" if report.get("currency") else ""
    return [field_column(field.replace("_", " ") + currency, field) for field in COSTS]


def hours_heading(resource: str, unit: str) -> str:
    usual = {"cpu": "core-hours", "memory": "GiB-hours"}
    return usual.get(resource, f"{resource}{' GiB' * (unit == 'bytes')}-hours")


def scale_of(unit: str) -> int:
    return GIB if unit == "bytes" else 1


def figure_section(
    subject: str, report: ReportJson, columns: Iterable[FigureColumn], explanations: Iterable[str] = ()
) -> Section:
    """Lays out a row for each group and bucket, and the total. A column that has no figure is left out."""
    rows, total = report["rows"], report["total"]
    title, notes = title_of(subject, report), [*explanations, *warnings_of(report)]
    if not rows and not total.get("total_cost"):  # nodes with no pods still cost
        return Section(title, notes=["Nothing matches in this window.", *warnings_of(report)])
    # Pruned rows begin at midnight in UTC, so their date in another zone would name the wrong day or month.
    by_date = report["step"] != "hour" and not any(each["code"] == "pruned" for each in report.get("warnings", ()))
    names = [dict(_names(row, total, report["step"], by_date=by_date)) for row in rows]
    headings = list(names[0]) if names else [""]
    filled = [column for column in columns if any(column.value(row) is not None for row in (total, *rows))]
    table = [
        [*headings, *(column.heading for column in filled)],
        *([*named.values(), *_figures(row, filled)] for named, row in zip(names, rows, strict=True)),
        ["TOTAL", *[""] * (len(headings) - 1), *_figures(total, filled)],
    ]
    shown = sum(row["time"] == rows[0]["time"] for row in rows)
    if shown < report["groups"]:
        notes.append(f"{shown:,} of {report['groups']:,} groups are shown. The total covers all.")
    return Section(title, table, notes, len(headings))


def _names(row: ReportJson, total: ReportJson, step: str | None, *, by_date: bool) -> Iterator[tuple[str, str]]:
    """Yields headings and cells. The total has every figure and no name, so any other field of a row is a name."""
    fields = [field for field in dict.fromkeys([*NAME_ORDER, *row]) if field in row and field not in total]
    label_fields = [field for field in fields if isinstance(row[field], Mapping)]
    for field in fields:
        if field not in label_fields:
            yield "workload" if field == "name" else field, str(row[field] or ABSENT)
    for field in label_fields:
        for key, value in row[field].items():
            yield f"{field.removesuffix('s')}:{key}", ABSENT if value is None else value
    if step:
        yield step, row["time"].partition("T")[0] if by_date else row["time"]


def _figures(row: ReportJson, columns: list[FigureColumn]) -> Iterator[str]:
    for column in columns:
        if (value := column.value(row)) is None:
            yield ABSENT
        elif 0 < abs(value) < 0.005:  # a 5-second Job must not look like nothing
            yield "<0.01" if value > 0 else ">-0.01"
        else:
            yield f"{value:,.{column.decimals}f}"
