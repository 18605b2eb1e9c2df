"""Every error leaves as one RFC 9457 document."""

import logging
from http import HTTPStatus

import msgspec
from flask import Response
from werkzeug.exceptions import HTTPException

from service.kube import faults
from service.kube.faults import Fault, PodledgerError

log = logging.getLogger(__name__)

CONTENT_TYPE = "application/problem+json"
RETRY_SECONDS = 2
STATUSES: dict[type[PodledgerError], int] = {
    faults.UnreadableError: 400,
    faults.UnauthenticatedError: 401,
    faults.ForbiddenError: 403,
    faults.NotFoundError: 404,
    faults.TooLargeError: 413,
    faults.InvalidError: 422,
    faults.UnavailableError: 503,
}
# Python renamed two of these in 3.13.
TITLES = {413: "Content Too Large", 422: "Unprocessable Content"}


def title_of(status: int) -> str:
    return TITLES.get(status) or HTTPStatus(status).phrase


def diagnose(error: Exception) -> tuple[int, list[Fault], dict[str, str]]:
    """The status, the faults and the headers."""
    if isinstance(error, PodledgerError):
        status = STATUSES[type(error)]
        headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": str(RETRY_SECONDS)}}
        return status, error.faults, headers.get(status, {})
    if isinstance(error, HTTPException) and error.code:
        by_parameter = getattr(error, "data", {}).get("messages", {}).get("query", {})  # from webargs
        found = [Fault(name, message) for name, messages in by_parameter.items() for message in messages]
        allow = {name: value for name, value in error.get_headers() if name == "Allow"}
        return error.code, found or [Fault(None, error.description or error.name)], allow
    log.error("unexpected error", exc_info=error)
    return 500, [Fault(None, "this is a fault in podledger; its log has the cause under this reply's X-Request-Id")], {}


def problem_response(error: Exception) -> Response:
    status, found, headers = diagnose(error)
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    body = {
        "type": "about:blank",
        "title": title_of(status),
        "status": status,
        "detail": f"{found[0]}{more}",
        "errors": found,
    }
    return Response(msgspec.json.encode(body), status, headers, content_type=CONTENT_TYPE)
