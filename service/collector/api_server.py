"""Lists and watches, read as plain JSON. The client's own models are 100 times slower, and its watch mishandles 410."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3
from msgspec import Struct

from service.collector.credentials import Credentials
from service.errors import InvalidError, UnavailableError, quoted
from service.kube.versions import parse_version

CONNECT_SECONDS = 10
READ_SECONDS = 70  # the API server gives up on a list after 60
OVERDUE_SECONDS = 5
GONE = 410

Object = dict[str, Any]


class ClusterError(UnavailableError):
    """The API server cannot be reached, or said no."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Position(Struct, rename={"version": "resourceVersion", "next_page": "continue"}):
    version: str
    next_page: str = ""


class Page(Struct):
    metadata: Position
    items: list[Object] | None


class Event(Struct):
    type: str
    object: Object


class _Version(Struct, rename="camel"):
    git_version: str


class _Status(Struct):
    message: str


class ApiServer:
    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._source = kubeconfig, context
        self._credentials = Credentials(*self._source)
        self._lock = threading.Lock()
        self._reload = False
        self.version: str | None = None

    def read_version(self) -> None:
        with self._get("/version", {}, READ_SECONDS) as response:
            version = msgspec.json.decode(response.read(), type=_Version).git_version
        try:
            parse_version(version)
        except ValueError as error:
            raise ClusterError(str(error)) from None
        self.version = version

    def pages(self, path: str, size: int) -> Iterator[Page]:
        """All of one moment. Raises rather than stop short."""
        yield (page := self._page(path, {"limit": size}, READ_SECONDS))
        while token := page.metadata.next_page:
            yield (page := self._page(path, {"limit": size, "continue": token}, READ_SECONDS))

    def newest_version(self, path: str) -> str:
        """A consistent read, so it fails while the API server is cut off from etcd."""
        return self._page(path, {"limit": 1}, OVERDUE_SECONDS).metadata.version

    def watch(self, path: str, version: str, seconds: int) -> Iterator[Event]:
        """The server ends it after `seconds`, so a longer silence is a dead connection."""
        query = {"watch": "true", "resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        with self._get(path, query, seconds + OVERDUE_SECONDS) as response:
            for line in response:
                event = msgspec.json.decode(line, type=Event)
                if event.type == "ERROR":
                    raise ClusterError(f"the watch ended: {event.object.get('message')}", event.object.get("code"))
                yield event

    def _page(self, path: str, query: dict[str, Any], seconds: float) -> Page:
        with self._get(path, query, seconds) as response:
            return msgspec.json.decode(response.read(), type=Page)

    @contextmanager
    def _get(self, path: str, query: dict[str, Any], seconds: float) -> Iterator[urllib3.BaseHTTPResponse]:
        credentials, headers = self._sign_in()
        headers |= {"Accept": "application/json", "User-Agent": "podledger-collect"}
        if "watch" not in query:
            headers["Accept-Encoding"] = "gzip"
        try:
            response = credentials.pool.request(
                "GET",
                f"{credentials.host}{path}?{urlencode(query)}",
                headers=headers,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=seconds),
                retries=False,
                preload_content=False,
            )
            try:
                if response.status != 200:
                    self._reload |= response.status in (401, 403)
                    reason = _reason(response.read())
                    raise ClusterError(f"the API server answered {response.status}: {reason}", response.status)
                yield response
            finally:
                response.close()  # a reply that was read to its end has already given its connection back
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self._reload = True
            raise ClusterError(f"cannot reach the API server at {credentials.host}: {error}") from None
        except msgspec.DecodeError as error:
            raise ClusterError(f"{credentials.host} does not answer as Kubernetes does: {error}") from None

    def _sign_in(self) -> tuple[Credentials, dict[str, str]]:
        """The client renews tokens that state an expiry. Certificates and token files have to be loaded again."""
        with self._lock:
            try:
                if self._reload:
                    self._credentials, self._reload = Credentials(*self._source), False
                return self._credentials, self._credentials.headers()
            except InvalidError as error:
                raise ClusterError(str(error)) from None


def _reason(reply: bytes) -> str:
    try:
        return msgspec.json.decode(reply, type=_Status).message
    except msgspec.DecodeError:
        return quoted(reply)
