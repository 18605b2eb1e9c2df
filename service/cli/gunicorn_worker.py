"""gunicorn's threaded worker, which by itself waits for a slow client without end, with a limit on that."""

import errno
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import TConn, ThreadWorker

T = TypeVar("T")

SILENCE_SECONDS = 30
MIN_BYTES_PER_SECOND = 10 * 1024
MAX_RECV_BYTES = 256 * 1024
MAX_UNSENT_BYTES = 128 * 1024


class ClientSocket(socket.socket):
    """Drops a client that falls SILENCE_SECONDS behind MIN_BYTES_PER_SECOND. Only the time spent waiting counts."""

    seconds_left: float

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        received = self._in_time(super().recv, min(size, MAX_RECV_BYTES), flags)
        self._credit(len(received))
        return received

    def sendall(self, data: Any, flags: int = 0, /) -> None:
        rest = memoryview(data)
        while rest:
            sent = self._in_time(self.send, rest, flags)
            self._credit(sent)
            rest = rest[sent:]

    def _credit(self, size: int) -> None:
        self.seconds_left = min(self.seconds_left + size / MIN_BYTES_PER_SECOND, SILENCE_SECONDS)

    def _in_time(self, transfer: Callable[..., T], *arguments: object) -> T:
        gunicorns_timeout, started = self.gettimeout(), time.monotonic()
        if gunicorns_timeout is not None:  # it is about to give up by itself
            return transfer(*arguments)
        self.settimeout(max(self.seconds_left, 0.001))  # even a late client is sent its refusal
        try:
            return transfer(*arguments)
        except TimeoutError:
            raise OSError(errno.ECONNRESET, "the client is too slow") from None  # gunicorn logs others as bugs
        finally:
            self.seconds_left -= time.monotonic() - started
            self.settimeout(None)


class Worker(ThreadWorker):  # type: ignore[misc]
    def handle(self, connection: TConn) -> object:
        """Serves one request in a thread. Gives False once the connection is closed."""
        if not isinstance(connection.sock, ClientSocket):
            connection.sock = ClientSocket(fileno=connection.sock.detach())
            # Or the kernel would queue megabytes, and a client that reads them steadily would seem silent.
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, MAX_UNSENT_BYTES)
        connection.sock.seconds_left = SILENCE_SECONDS
        if keep_alive := super().handle(connection):
            return keep_alive
        close_graceful(connection.sock)  # gunicorn would wait 2 s for the client in the loop that accepts all others
        return False

    def finish_request(self, connection: TConn, handled: Future[object]) -> None:
        if connection.sock.fileno() == -1:
            self.nr_conns -= 1
        else:
            super().finish_request(connection, handled)
