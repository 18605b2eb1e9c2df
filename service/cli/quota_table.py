"""Lays out the quota report as a table for people."""

from service.cli.figure_table import ABSENT, ReportJson, title_of, warnings_of
from service.rendering.sections import Section

TEXT_HEADINGS = ("cluster", "namespace", "quota", "resource", "peak at")
FIGURE_HEADINGS = ("hard", "used", "peak", "peak %", "suggested")
REMARKS = {"at_limit": "at limit", "removed": "removed"}
BINARY_SUFFIXES = {"Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}


def quota_section(report: ReportJson) -> Section:
    rows, title = report["rows"], title_of("Quotas", report)
    if not rows:
        return Section(title, notes=["Nothing matches in this window.", *warnings_of(report)])
    remarks = [", ".join(text for field, text in REMARKS.items() if row[field]) for row in rows]
    table = [
        [*TEXT_HEADINGS, *FIGURE_HEADINGS, "note" if any(remarks) else ""],
        *([*_cells(row), remark] for row, remark in zip(rows, remarks, strict=True)),
    ]
    notes = [f"Method: {report['method']}.", *warnings_of(report)]
    if len(rows) < report["groups"]:
        notes.append(f"{len(rows):,} of {report['groups']:,} limits are shown.")
    return Section(title, table, notes, len(TEXT_HEADINGS))


def _cells(row: ReportJson) -> list[str]:
    return [
        *(row[field] for field in ("cluster", "namespace", "name", "resource", "peak_at")),
        *(_amount(row[field], row["unit"]) for field in ("hard", "used", "used_peak")),
        ABSENT if row["peak_percent"] is None else f"{row['peak_percent']:,.2f}",
        row["suggested_quantity"],
    ]


def _amount(value: float, unit: str) -> str:
    """Writes cores to the millicore, and bytes with the largest suffix that they fill."""
    suffixes = BINARY_SUFFIXES.items() if unit == "bytes" else ()
    suffix, scale = next(((suffix, scale) for suffix, scale in suffixes if value >= scale), ("", 1))
    return f"{value / scale:,.3f}".rstrip("0").removesuffix(".") + suffix
