"""Lists and watches the API server, in plain JSON.

The models of the `kubernetes` package are slow to build, and its watch mishandles 410.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3
from msgspec import Struct

from service.client.retry import FailedAttempt, retry_after_seconds, with_retries
from service.collector.credentials import KubeCredentials
from service.errors import InvalidError, UnavailableError, quoted
from service.kube.versions import parse_version

CONNECT_SECONDS = 10
READ_SECONDS = 70  # the API server gives up on a list after 60
OVERDUE_SECONDS = 5
THROTTLED_SECONDS = 300  # by default, about as long as a continue token lasts
UNAUTHORIZED, FORBIDDEN, NOT_FOUND, GONE, TOO_MANY_REQUESTS = 401, 403, 404, 410, 429
GATEWAY_STATUSES = (502, 504)
JSON = "application/json"

T = TypeVar("T")
KubeObject = dict[str, Any]

log = logging.getLogger(__name__)


class ApiServerError(UnavailableError):
    """The API server cannot be reached, or said no."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class WatchCutError(ApiServerError):
    """A watch was ended by something other than the API server's own word."""


def is_denial(error: BaseException) -> bool:
    """Tells whether RBAC forbids the request, or the cluster does not serve the kind."""
    return isinstance(error, ApiServerError) and error.status in (FORBIDDEN, NOT_FOUND)


def is_throttling(error: BaseException) -> bool:
    return isinstance(error, ApiServerError) and error.status == TOO_MANY_REQUESTS


def waiting_out_throttling(call: Callable[[], T]) -> T:
    """Repeats `call` while the API server answers 429, and no sooner than its Retry-After."""

    def announce(failed: FailedAttempt) -> None:
        fields = {"reason": str(failed.error), "retry_in": round(failed.pause, 1)}
        log.warning("the API server is busy, so waiting", extra={"fields": fields})

    return with_retries(call, retry_if=is_throttling, seconds=THROTTLED_SECONDS, on_retry=announce)


class Collection(NamedTuple):
    """What to list or watch."""

    path: str
    metadata_only: bool = False
    only_name: str | None = None

    @property
    def selector(self) -> dict[str, str]:
        return {"fieldSelector": f"metadata.name={self.only_name}"} if self.only_name else {}

    def accept(self, partial_kind: str = "PartialObjectMetadata") -> str:
        return f"{JSON};as={partial_kind};g=meta.k8s.io;v=v1,{JSON}" if self.metadata_only else JSON


class ListMeta(Struct, rename={"resource_version": "resourceVersion", "next_page": "continue"}):
    resource_version: str
    next_page: str = ""


class ListPage(Struct):
    metadata: ListMeta
    items: list[KubeObject] | None


class WatchEvent(Struct):
    type: str
    object: KubeObject


class _VersionInfo(Struct, rename="camel"):
    git_version: str


class _ErrorStatus(Struct):
    message: str


class ApiServer:
    """Reads one cluster. The watchers' threads share it."""

    def __init__(self, kubeconfig: str | None, context: str | None) -> None:
        self._source = kubeconfig, context
        self._credentials = KubeCredentials(*self._source)
        self._lock = threading.Lock()
        self._reload = False
        self.version: str | None = None
        if self._credentials.is_anonymous:  # which is right behind `kubectl proxy`
            fields = {"server": self._credentials.host}
            log.warning("the kubeconfig's context has no credentials, so asking anonymously", extra={"fields": fields})

    def read_version(self) -> None:
        with self._get("/version", {}, READ_SECONDS) as response:
            version = msgspec.json.decode(response.read(), type=_VersionInfo).git_version
        try:
            parse_version(version)
        except ValueError as error:
            raise ApiServerError(str(error)) from None
        self.version = version

    def reload_credentials(self) -> None:
        """Makes the next request read the kubeconfig again."""
        self._reload = True

    def pages(self, collection: Collection, size: int) -> Iterator[ListPage]:
        """Yields the pages of one consistent list. Raises rather than stop short.

        A 429 on the first page is left to the caller, who must date the list anew.
        """
        yield (page := self._page(collection, {"limit": size}, READ_SECONDS))
        while token := page.metadata.next_page:
            read_next = partial(self._page, collection, {"limit": size, "continue": token}, READ_SECONDS)
            yield (page := waiting_out_throttling(read_next))

    def get(self, collection: Collection) -> KubeObject:
        """Reads the one object that the collection names."""
        with self._get(f"{collection.path}/{collection.only_name}", {}, READ_SECONDS, collection.accept()) as response:
            return msgspec.json.decode(response.read(), type=KubeObject)

    def newest_resource_version(self, collection: Collection) -> str:
        """Reads the current resourceVersion from etcd, so it fails while the API server is cut off from that."""
        return self._page(collection, {"limit": 1}, OVERDUE_SECONDS).metadata.resource_version

    def watch(self, collection: Collection, resource_version: str, seconds: int) -> Iterator[WatchEvent]:
        """Yields events until the server ends the watch after `seconds`. A longer silence is a dead connection."""
        query = {
            "watch": "true",
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
            **collection.selector,
        }
        try:
            with self._get(collection.path, query, seconds + OVERDUE_SECONDS, collection.accept()) as response:
                for line in response:
                    event = msgspec.json.decode(line, type=WatchEvent)
                    if event.type == "ERROR":
                        break
                    yield event
                else:
                    return
        except ApiServerError as error:
            if error.status is None or error.status in GATEWAY_STATUSES:
                raise WatchCutError(str(error), error.status) from None
            raise
        # The API server's own word, so whatever its code, no proxy cut the watch.
        raise ApiServerError(f"the watch ended: {event.object.get('message')}", event.object.get("code", 500))

    def _page(self, collection: Collection, query: dict[str, Any], seconds: float) -> ListPage:
        accept = collection.accept("PartialObjectMetadataList")
        with self._get(collection.path, query | collection.selector, seconds, accept) as response:
            return msgspec.json.decode(response.read(), type=ListPage)

    @contextmanager
    def _get(
        self, path: str, query: dict[str, Any], seconds: float, accept: str = JSON
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        credentials, headers = self._current_credentials()
        headers |= {"Accept": accept, "User-Agent": "podledger-collect"}
        if "watch" in query:
            headers["Connection"] = "close"  # a proxy may limit a connection's age, so the next watch gets a new one
        else:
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
                    self._reload |= response.status == UNAUTHORIZED
                    message = f"the API server answered {response.status}: {_reason(response.read())}"
                    raise ApiServerError(message, response.status, retry_after_seconds(response.headers))
                yield response
            finally:
                response.close()  # a reply that was read to its end has already given its connection back
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self._reload = True
            raise ApiServerError(f"cannot reach the API server at {credentials.host}: {error}") from None
        except msgspec.DecodeError as error:
            raise ApiServerError(f"{credentials.host} does not answer as Kubernetes does: {error}") from None

    def _current_credentials(self) -> tuple[KubeCredentials, urllib3.HTTPHeaderDict]:
        """Gives credentials and their headers. A failure reloads them, since only expiring tokens renew themselves."""
        with self._lock:
            try:
                if self._reload:
                    self._credentials, self._reload = KubeCredentials(*self._source), False
                return self._credentials, self._credentials.headers()
            except InvalidError as error:
                raise ApiServerError(str(error)) from None


def _reason(reply: bytes) -> str:
    try:
        return msgspec.json.decode(reply, type=_ErrorStatus).message
    except msgspec.DecodeError:
        return quoted(reply)
