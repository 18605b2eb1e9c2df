"""Routes for reports."""

from flask import Response

from service.api import parameters
from service.api.csv_export import csv_response
from service.api.parameters import Arguments, wants_csv
from service.api.report_replies import ChangesReportReply, ReportReply, changes_reply, report_reply
from service.api.request_context import context, report_request
from service.api.routing import Routes
from service.api.workloads import WORKLOAD
from service.db.workloads import WorkloadPath
from service.reports import changes, reservations

routes = Routes("reports", "What was reserved over time")


@routes.add("GET /reports", parameters.ReportParameters)
def fleet_report(arguments: Arguments) -> ReportReply | Response:
    """Hours, averages and peaks per group"""
    reply = report_reply(reservations.fleet_report(context(), report_request(arguments)))
    return csv_response("report", reply["rows"], reply["total"]) if wants_csv(arguments) else reply


@routes.add("GET /reports/changes", parameters.GroupParameters)
def changes_report(arguments: Arguments) -> ChangesReportReply | Response:
    """This window against the one before, per group

    `sort` takes a resource and one of the parts, or `magnitude` for the change whether up or down.
    The default is `-cpu.magnitude`.
    """
    reply = changes_reply(changes.changes_report(context(), report_request(arguments)))
    return csv_response("changes", reply["rows"], reply["total"]) if wants_csv(arguments) else reply


@routes.add(f"GET {WORKLOAD}/report", parameters.WorkloadReportParameters)
def workload_report(arguments: Arguments, **path: str) -> ReportReply | Response:
    """One workload's hours, averages and peaks per bucket"""
    reply = report_reply(reservations.workload_report(context(), WorkloadPath(**path), report_request(arguments)))
    return csv_response("report", reply["rows"], reply["total"]) if wants_csv(arguments) else reply
