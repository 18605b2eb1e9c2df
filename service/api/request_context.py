"""What the views of the API and the dashboard share."""

from flask import current_app, g
from werkzeug.datastructures import MultiDict

from service.api.parameters import Arguments, ReportParameters, filters_of, window_of
from service.auth.context import Context
from service.billing.statements import Statement
from service.errors import ForbiddenError
from service.ingest.options import IngestOptions
from service.kube.versions import Rules
from service.reports.request import ReportRequest

SAME_NAME = ("group_by", "step", "sort", "limit", "peaks", "prices", "idle", "share")


def context() -> Context:
    """The caller of this request, as `access.check_access` found it."""
    current: Context = g.context
    return current


def ingest_options(arguments: Arguments) -> IngestOptions:
    same_name = ("cluster", "observed_at", "namespace", "name", "nodes", "complete", "allow_empty", "scope")
    return IngestOptions(
        rules=arguments.get("kubernetes", Rules()),
        skip_errors=arguments.get("on_error") == "skip",
        imported=arguments.get("source") == "imported",
        redact_commands=current_app.extensions["settings"].redact_commands,
        **{name: arguments[name] for name in same_name if name in arguments},
    )


def require_agreed_shares(arguments: Arguments) -> None:
    """A team that could choose what to share, or at what prices, could work out what the other teams reserve."""
    agreed = current_app.extensions["settings"].shared_namespaces
    if agreed is None or context().grant.namespaces is None or not arguments.keys() & {"idle", "share"}:
        return
    if "prices" in arguments or set(arguments.get("share", agreed)) != agreed:
        raise ForbiddenError(f"this token may share only share={','.join(sorted(agreed))}, at the service's own prices")


def report_request(arguments: Arguments) -> ReportRequest:
    require_agreed_shares(arguments)
    return _unchecked_report_request(arguments)


def statement_request(statement: Statement) -> ReportRequest:
    return _unchecked_report_request(ReportParameters().load(MultiDict(statement.parameters)))


def _unchecked_report_request(arguments: Arguments) -> ReportRequest:
    return ReportRequest(
        window_of(arguments, context().now),
        filters_of(arguments),
        server_prices=current_app.extensions["settings"].prices,
        **{name: arguments[name] for name in SAME_NAME if name in arguments},
    )
