"""Proxies on loopback that refuse requests or cut watches, as an ingress or an overloaded server does."""

import gzip
import socket
import struct
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue

PASSED_ON = ("Authorization", "Accept", "Content-Encoding")


@contextmanager
def gateway(target, refuse, tls=None, *, retry_after=None, own_tls=None, needed_headers=None):
    """Gives its URL. `refuse(path, body)` sees each request, and gives a status, or None to pass it on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            content = gzip.decompress(body) if body and self.headers["Content-Encoding"] else body
            is_let_in = all(self.headers[name] == value for name, value in (needed_headers or {}).items())
            status, reply = refuse(self.path, content) if is_let_in else 401, b"refused by the gateway"
            if status is None:
                headers = {key: self.headers[key] for key in PASSED_ON if self.headers[key]}
                request = urllib.request.Request(target + self.path, body or None, headers)
                try:
                    response = urllib.request.urlopen(request, timeout=60, context=tls)
                except urllib.error.HTTPError as error:
                    response = error
                with response:
                    status, reply = response.status, response.read()
            self.send_response(status)
            if status == 429 and retry_after:
                self.send_header("Retry-After", str(retry_after))
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with _serving(Handler, own_tls) as url:
        yield url


@contextmanager
def watch_cutter(target, tls, seconds, *, reset=False, hollow=False):
    """Gives its URL. It streams replies, and closes or resets a watch after `seconds`.

    With `hollow` it answers watches itself, with nothing behind them. Lists still get through.
    """

    def fetch(request, lines):
        with suppress(OSError), urllib.request.urlopen(request, timeout=10, context=tls) as response:
            for line in response:
                lines.put(line)
            lines.put(b"")

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            is_watch, lines = "watch=true" in self.path, Queue()
            deadline = time.monotonic() + (seconds if is_watch else 10)
            if not (hollow and is_watch):
                request = urllib.request.Request(
                    target + self.path, None, {"Authorization": self.headers["Authorization"]}
                )
                threading.Thread(target=fetch, args=[request, lines], daemon=True).start()
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            with suppress(OSError):  # the collector may have stopped
                self.relay(lines, deadline)

        def relay(self, lines, deadline):
            try:
                while line := lines.get(timeout=max(0, deadline - time.monotonic())):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            except Empty:
                if reset:
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    self.rfile.close()
                    self.connection.close()
                    return
            self.wfile.write(b"0\r\n\r\n")

        def log_message(self, *_):
            pass

    with _serving(Handler) as url:
        yield url


@contextmanager
def _serving(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
