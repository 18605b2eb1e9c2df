"""Lays out the capacity report as a table for people."""

from service.cli.figure_table import (
    FigureColumn,
    ReportJson,
    cost_columns,
    field_column,
    figure_section,
    hours_heading,
    scale_of,
)
from service.kube.resources import COMPUTE, is_extended
from service.rendering.sections import Section


def capacity_section(report: ReportJson) -> Section:
    columns = [field_column("node-hours", "node_hours")]
    for name, figures in report["total"]["resources"].items():
        # Every node lists storage and hugepages, which few pods ask for. A GPU that none asks for is news.
        if name in COMPUTE or figures["request_hours"] or (is_extended(name) and figures["allocatable_hours"]):
            columns += _resource_columns(name, figures["unit"])
    return figure_section("Allocatable", report, [*columns, *cost_columns(report)])


def _resource_columns(resource: str, unit: str) -> list[FigureColumn]:
    def figures(row: ReportJson) -> ReportJson:
        return dict(row["resources"].get(resource, {"allocatable_hours": 0, "request_percent": None}))

    return [
        FigureColumn(hours_heading(resource, unit), lambda row: figures(row)["allocatable_hours"] / scale_of(unit)),
        FigureColumn("% requested", lambda row: figures(row)["request_percent"]),
    ]
