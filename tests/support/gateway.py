"""A proxy on loopback that can refuse requests, as an ingress or an overloaded server does."""

import gzip
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def gateway(target, refuse, tls=None):
    """Gives its URL. `refuse(path, body)` sees each request, and gives a status, or None to pass it on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = refuse(self.path, body and gzip.decompress(body)), b"refused by the gateway"
            if status is None:
                headers = {key: self.headers[key] for key in ("Authorization", "Content-Encoding") if self.headers[key]}
                request = urllib.request.Request(target + self.path, body or None, headers)
                try:
                    response = urllib.request.urlopen(request, timeout=60, context=tls)
                except urllib.error.HTTPError as error:
                    response = error
                with response:
                    status, reply = response.status, response.read()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
