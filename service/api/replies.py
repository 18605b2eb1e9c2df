"""Makes a reply at the worker's pace and not the client's, so that a slow reader holds no slot and little memory."""

import select
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from socket import socket

from flask import Response, request

from service.api import problems, slots
from service.api.spools import MEMORY_BYTES, Spool

QUIET_SECONDS = 5  # a reply that takes longer to make is begun before it is whole, lest a proxy give up on it
SURE_TO_FIT = 8 * 1024  # in a socket that is writable


def spool_reply(response: Response) -> Response:
    is_small = response.is_sequence and (response.calculate_content_length() or 0) <= MEMORY_BYTES
    if is_small or response.direct_passthrough:  # the second is a file already
        return response
    pieces, client = response.iter_encoded(), request.environ.get("gunicorn.socket")
    spool, deadline = Spool(), time.monotonic() + QUIET_SECONDS
    response.call_on_close(spool.close)  # it may never be read, as for HEAD
    try:
        for piece in pieces:
            spool.append(piece)
            if client and time.monotonic() > deadline:
                slot = slots.keep()
                response.call_on_close(slot.close)
                response.response = _while_making(pieces, spool, client, slot)
                return response
    except Exception as error:  # Flask's error handlers have had their turn
        spool.close()
        return problems.problem_response(error)
    response.response = _rest_of(spool) if spool.size > MEMORY_BYTES else list(_rest_of(spool))
    response.content_length = spool.size
    return response


def _while_making(pieces: Iterator[bytes], spool: Spool, client: socket, slot: ExitStack) -> Iterator[bytes]:
    writable = select.poll()
    writable.register(client, select.POLLOUT)
    with slot:
        for piece in pieces:
            spool.append(piece)
            if writable.poll(0):
                yield spool.read(SURE_TO_FIT)
    yield from _rest_of(spool)


def _rest_of(spool: Spool) -> Iterator[bytes]:
    with closing(spool):
        while piece := spool.read(MEMORY_BYTES):
            yield piece
