"""Routes for reports."""

from flask import Response
from marshmallow import Schema, fields

from service.api import parameters
from service.api.parameters import Arguments, query_of
from service.api.schemas import choice, many, mapping, moment, number, one, text, whole
from service.api.views import Reply, Routes, context, csv_response, json_response
from service.api.workloads import WORKLOAD
from service.inventory.workloads import WorkloadPath
from service.reports import changes
from service.reports import usage as reports

routes = Routes("reports", "What was reserved over time")


class ResourceFigures(Schema):
    unit = choice("cores", "bytes", "count")
    request_hours = number("The unit times hours.")
    request_avg = number("Over the row's span.")
    request_peak = number("Exact, or null.", allow_none=True)
    limit_hours = number()
    limit_avg = number()
    limit_peak = number(allow_none=True)
    sidecar_hours = number("The part of the requests that native sidecars make.")
    phased_hours = number("At the startup size until startup ends, and at the steady size after it.")
    releasable_hours = number("What that saves against holding the startup size for life.")
    cost = number("Only when this resource has a price.", required=False)


class GroupNames(Schema):
    """Those that `group_by` asks for."""

    cluster = text(required=False)
    namespace = text(required=False)
    kind = text(required=False)
    name = text(required=False)
    node = text("Null for declared pods.", required=False, allow_none=True)
    labels = mapping(fields.String(allow_none=True), required=False)


class Row(GroupNames):
    time = moment()
    end = moment()
    pod_hours = number()
    pods_peak = whole(allow_none=True)
    resources = mapping(one(ResourceFigures))
    cost = number("Only when there are prices.", required=False)


class Span(Schema):
    start = moment(data_key="from", attribute="from")
    to = moment()


class Coverage(Span):
    as_of = moment("Observed pods count up to here. Of several clusters, the oldest.", allow_none=True)
    groups = whole("How many there are before `limit`.", required=False)


class Report(Coverage):
    step = text(allow_none=True)
    total = one(Row)
    rows = many(Row, "Group by group, and within a group in order of time.")


class ChangeParts(Schema):
    """The last four add up to `change`."""

    before = number()
    after = number()
    change = number()
    more_pod_hours = number("From more or fewer pod-hours, at the old average size.")
    bigger_pods = number("From larger or smaller pods.")
    new = number("From workloads with no hours before.")
    gone = number("From workloads with no hours now.")


class ResourceChange(ChangeParts):
    unit = choice("cores", "bytes", "count")


class ChangeRow(GroupNames):
    pod_hours = one(ChangeParts)
    resources = mapping(one(ResourceChange), "In request-hours.")
    cost = one(ChangeParts, "Only when there are prices.", required=False)


class ChangesReport(Coverage):
    previous = one(Span)
    total = one(ChangeRow)
    rows = many(ChangeRow)


@routes.add("GET /reports", parameters.ReportParameters, Report)
def fleet_report(arguments: Arguments) -> Response:
    """Hours, averages and peaks per group"""
    caller = context(arguments)
    return _reply(arguments, "report", reports.fleet_report(caller, query_of(arguments, caller.now)))


@routes.add("GET /reports/changes", parameters.Grouped, ChangesReport)
def changes_report(arguments: Arguments) -> Response:
    """This window against the one before, per group

    `sort` takes a resource and one of the parts, or `magnitude` for the change whether up or down.
    The default is `-cpu.magnitude`.
    """
    caller = context(arguments)
    return _reply(arguments, "changes", changes.changes_report(caller, query_of(arguments, caller.now)))


@routes.add(f"GET {WORKLOAD}/report", parameters.WorkloadReportParameters, Report)
def workload_report(arguments: Arguments, **path: str) -> Response:
    """One workload's hours, averages and peaks per bucket"""
    caller = context(arguments)
    return _reply(
        arguments, "report", reports.workload_report(caller, WorkloadPath(**path), query_of(arguments, caller.now))
    )


def _reply(arguments: Arguments, name: str, report: Reply) -> Response:
    return (
        csv_response(name, report["rows"], report["total"])
        if arguments.get("format") == "csv"
        else json_response(report)
    )
