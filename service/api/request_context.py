"""What the views of the API and the dashboard share."""

from flask import current_app, g

from service.api.parameters import Arguments, filters_of, window_of
from service.auth.context import Context
from service.reports.request import ReportRequest


def context() -> Context:
    """The caller of this request, as `access.check_access` found it."""
    current: Context = g.context
    return current


def report_request(arguments: Arguments) -> ReportRequest:
    return ReportRequest(
        window_of(arguments, context().now),
        filters_of(arguments),
        prices=arguments.get("prices", current_app.extensions["settings"].prices),
        **{name: arguments[name] for name in ("group_by", "step", "sort", "limit", "peaks") if name in arguments},
    )
