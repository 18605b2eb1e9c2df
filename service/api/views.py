"""What the views share: the caller's context, the body, and the ways to reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import urlencode

import flask_smorest
import msgspec
from flask import Response, g, request
from flask.json.provider import JSONProvider
from gunicorn.http.errors import ParseException
from marshmallow import RAISE, Schema

from service.api.csv_export import to_csv
from service.api.parameters import Arguments
from service.auth.context import Context
from service.errors import UnavailableError, UnreadableError
from service.parsing import body, limits
from service.parsing.documents import Batch

View = TypeVar("View", bound=Callable[..., Any])
Reply = dict[str, Any]

OTHER_FORMATS = {"csv": "text/csv", "markdown": "text/markdown", "table": "text/plain"}
SMALL_BODY = 256 * 1024
WAIT_SECONDS = 60
_large_body = Lock()

OBJECTS = {
    "description": "Whatever kubectl reads or prints, plain or with `Content-Encoding: gzip`.",
    "required": True,
    "content": {
        media_type: {
            "schema": {"type": "object"},
            "example": {
                "kind": "Pod",
                "metadata": {"name": "web"},
                "spec": {"containers": [{"name": "app", "resources": {"limits": {"cpu": "500m", "memory": "1Gi"}}}]},
            },
        }
        for media_type in ("application/json", "application/yaml")
    },
}


class MsgspecProvider(JSONProvider):
    def dumps(self, obj: Any, **kwargs: Any) -> str:
        return msgspec.json.encode(obj).decode()

    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        return msgspec.json.decode(s)


class Routes:
    """A flask-smorest blueprint whose routes each state their scope, parameters, body and reply in one place."""

    def __init__(self, name: str, description: str) -> None:
        self.blueprint = flask_smorest.Blueprint(name, __name__, url_prefix="/v1", description=description)

    def add(
        self,
        route: str,
        parameters: type[Schema],
        reply: type[Schema] | None,
        *,
        scope: str = "read",
        status: int = 200,
        body: Mapping[str, Any] | None = None,
    ) -> Callable[[View], View]:
        method, rule = route.split()
        errors = [401, 403, 422, 503, *([404] if "<" in rule else []), *([400, 413] if body else [])]
        formats = getattr(getattr(parameters().fields.get("format"), "validate", None), "choices", ())
        other_types = {OTHER_FORMATS[name]: {"schema": {"type": "string"}} for name in formats if name != "json"}
        responses: dict[Any, Any] = {error: f"Problem{error}" for error in sorted(errors)}
        if other_types:
            responses[status] = {"content": other_types}

        def register(view: View) -> View:
            blueprint = self.blueprint
            documentation = {"operationId": view.__name__, "responses": responses, "x-scope": scope}
            wrapped = blueprint.response(status, reply)(view)
            wrapped = blueprint.arguments(parameters, location="query", unknown=RAISE)(wrapped)
            wrapped = blueprint.doc(**documentation, **({"requestBody": body} if body else {}))(wrapped)
            wrapped.scope = scope
            blueprint.route(rule, methods=[method])(wrapped)
            return view

        return register


def context(arguments: Arguments | None = None) -> Context:
    current: Context = g.context
    return replace(current, prices=arguments["prices"]) if arguments and "prices" in arguments else current


def read_body() -> bytes:
    """One large body at a time per worker, so that the limits on one bound the worker's memory."""
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "x-gzip", "identity"):
        raise UnreadableError("the only Content-Encoding that is understood is gzip")
    length = request.content_length
    body.check_size(length or 0)
    if length is None or length > SMALL_BODY:
        _wait_for_turn()
    try:
        raw = request.stream.read(limits.BODY_BYTES + 1)  # a chunked body does not tell its length
    except (OSError, ParseException):
        g.body_read = True
        raise UnreadableError("the body is cut short, stalled, or in malformed chunks") from None
    body.check_size(len(raw))
    g.body_read = True
    if len(raw) < (length or 0):
        raise UnreadableError(f"the body is cut short: {len(raw)} of {length} bytes arrived")
    if encoding == "identity":
        return raw
    if len(start := body.gunzip(raw, SMALL_BODY)) < SMALL_BODY:
        return start
    _wait_for_turn()
    return body.gunzip(raw)


def read_objects() -> Batch:
    return Batch().read(read_body())


def _wait_for_turn() -> None:
    if "has_turn" not in g:
        if not _large_body.acquire(timeout=WAIT_SECONDS):
            raise UnavailableError("the service is busy with other large bodies: send the same request again shortly")
        g.has_turn = True


def end_turn(_: BaseException | None) -> None:
    if g.pop("has_turn", False):
        _large_body.release()


def json_response(reply: Reply) -> Response:
    """For reports, where marshmallow would take longer than the query. The tests hold them to their schemas."""
    return Response(msgspec.json.encode(reply), content_type="application/json")


def no_content() -> Response:
    response = Response(status=204)
    del response.headers["Content-Type"]
    return response


def csv_response(name: str, rows: Sequence[Reply], template: Mapping[str, Any]) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(to_csv(rows, template), headers=headers, mimetype="text/csv")


def as_asked(arguments: Arguments, name: str, listing: Reply, columns: Sequence[str]) -> Reply | Response:
    """A listing as it is, or these fields of its items as CSV, with the next page in a Link header."""
    if arguments.get("format") != "csv":
        return listing
    rows = [{column: item.get(column) for column in columns} for item in listing["items"]]
    response = csv_response(name, rows, dict.fromkeys(columns))
    if listing.get("next"):
        response.headers["Link"] = f'<?{urlencode(request.args.to_dict() | {"cursor": listing["next"]})}>; rel="next"'
    return response
