"""Reads request bodies: one large one at a time per worker, so that the limits on one bound the worker's memory."""

from collections.abc import Iterator
from threading import BoundedSemaphore

from flask import g, request
from gunicorn.http.errors import ParseException
from werkzeug.wsgi import get_input_stream

from service.api import slots
from service.api.spools import MEMORY_BYTES, Spool
from service.errors import TooLargeError, UnreadableError
from service.parsing import body
from service.parsing.documents import ParsedBody

METHODS_WITH_BODY = ("POST", "PUT")
SMALL_BODY = MEMORY_BYTES
_large_body = BoundedSemaphore()


def receive() -> None:
    """Spools the body of a request that has been let in, without a slot, so that no view waits for a client."""
    if request.method not in METHODS_WITH_BODY or request.url_rule is None:
        return
    _check_size(request.content_length or 0)
    slots.release()
    g.body = Spool()
    for piece in _arriving():
        g.body.append(piece)
    request.environ["wsgi.input"] = g.body  # for forms
    slots.take()


def read_body() -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("gzip", "x-gzip", "identity"):
        raise UnreadableError("the only Content-Encoding that is understood is gzip")
    spool: Spool = g.body
    if spool.size > SMALL_BODY:
        _wait_for_turn()
    raw = spool.read()
    spool.close()
    if encoding == "identity":
        return raw
    if len(start := body.gunzip(raw, SMALL_BODY)) < SMALL_BODY:
        return start
    _wait_for_turn()
    return body.gunzip(raw)


def read_objects() -> ParsedBody:
    return ParsedBody().read(read_body())


def release(_: BaseException | None) -> None:
    if g.pop("has_turn", False):
        _large_body.release()
    if "body" in g:
        g.pop("body").close()


def _arriving() -> Iterator[bytes]:
    stream, size = get_input_stream(request.environ), 0
    try:
        while piece := stream.read(SMALL_BODY):
            _check_size(size := size + len(piece))  # a chunked body does not tell its length
            yield piece
    except (OSError, ParseException):
        g.body_read = True
        raise UnreadableError("the body is cut short, stalled, or in malformed chunks") from None
    g.body_read = True
    if size < (request.content_length or 0):
        raise UnreadableError(f"the body is cut short: {size} of {request.content_length} bytes arrived")


def _check_size(size: int) -> None:
    if "context" not in g and size > SMALL_BODY:  # a caller that is not known gets no room on disk
        raise TooLargeError("the body is too large for this page")
    body.check_size(size)


def _wait_for_turn() -> None:
    if "has_turn" not in g:
        slots.release()  # or a queue of large bodies would hold up every other request
        slots.wait_for(_large_body, "other large bodies")
        g.has_turn = True
        slots.take()
