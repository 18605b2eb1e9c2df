"""The one error page, for whatever a person in a browser can run into."""

from flask import Response, make_response, redirect, render_template, request, url_for

from service.api import problems
from service.api.access import COOKIE
from service.dashboard.headers import with_page_headers
from service.dashboard.links import same_page
from service.errors import FieldError

TITLES = {403: "This is not allowed", 404: "There is no such page", 413: "That is too large", 503: "Try again shortly"}


def error_page(error: Exception) -> Response:
    status, errors, headers = problems.diagnose(error)
    if status == 401:
        return _to_sign_in()
    if request.url_rule is None and status == 404:
        errors = [FieldError(None, f"nothing is at {request.path}: check the address")]
    elif status == 404:  # without the advice to ask the API
        errors = [FieldError(None, errors[0].message.partition(": GET ")[0])]
    page = render_template("error.html", title=TITLES.get(status, "This cannot be shown"), errors=errors)
    return make_response(page, status, headers)


def problem_or_page(error: Exception) -> Response:
    """Answers outside the pages' routes. A browser gets a page for a mistyped address, or for a download."""
    is_browser = "text/html" in request.accept_mimetypes.values() and "Authorization" not in request.headers
    is_mistyped = request.url_rule is None and not request.path.startswith("/v1/")
    if is_browser and request.method == "GET" and (is_mistyped or request.args.get("format") == "csv"):
        return with_page_headers(error_page(error))
    return problems.problem_response(error)


def _to_sign_in() -> Response:
    """Signing in leads back to the page. Back to a download, the browser would stay on the form."""
    back = None if request.path.startswith("/v1/") else same_page({"csv": None})
    reason = "revoked" if COOKIE in request.cookies else None
    response = make_response(redirect(url_for("session.sign_in", next=back, reason=reason), 303))
    response.delete_cookie(COOKIE)
    return response
