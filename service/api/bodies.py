"""Reads request bodies: one large one at a time per worker, so that the limits on one bound the worker's memory."""

from threading import Lock

from flask import g, request
from gunicorn.http.errors import ParseException

from service.errors import UnavailableError, UnreadableError
from service.parsing import body, limits
from service.parsing.documents import ParsedBody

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


def read_body() -> bytes:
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


def read_objects() -> ParsedBody:
    return ParsedBody().read(read_body())


def _wait_for_turn() -> None:
    if "has_turn" not in g:
        if not _large_body.acquire(timeout=WAIT_SECONDS):
            raise UnavailableError("the service is busy with other large bodies: send the same request again shortly")
        g.has_turn = True


def end_turn(_: BaseException | None) -> None:
    if g.pop("has_turn", False):
        _large_body.release()
