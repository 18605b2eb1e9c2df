"""Sends requests to a running podledger, and decodes its replies."""

import gzip
import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass

import msgspec
import urllib3
from msgspec import Struct

from service.client.retry import retry_after_seconds
from service.errors import FieldError, InvalidError, PodledgerError, UnavailableError, WarningMessage, quoted

T = TypeVar("T")
QueryString = Mapping[str, str | int | None]  # a parameter that is None is left out

DEFAULT_URL = "http://127.0.0.1:8080"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
TIMEOUT_SECONDS = 180
TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)


class RefusedError(PodledgerError):
    """The service answered no, and would again."""

    def __init__(self, status: int, errors: list[FieldError]) -> None:
        super().__init__(errors)
        self.status = status


class NoReceiptError(RefusedError):
    """The reply is JSON but not a receipt, so the request may or may not have been carried out."""


class ServiceUnavailableError(UnavailableError):
    """The request may or may not have been carried out. With the same `observed_at` it is safe to send again."""

    def __init__(self, message: str, retry_after: float = 0, status: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.status = status  # None if there was no reply


class IngestReply(Struct, frozen=True):
    """The reply of POST /v1/ingest. Fields that a later service adds are ignored."""

    pods: int
    new: int
    changed: int
    unchanged: int
    declared: int
    remembered: int
    skipped: dict[str, int]
    errors: list[FieldError]
    warnings: list[WarningMessage]


class SnapshotReply(Struct, frozen=True):
    """The reply of POST /v1/snapshots. Fields that a later service adds are ignored."""

    observed_at: str
    pods: int
    presumed_gone: int


class _ErrorReply(Struct):
    errors: list[FieldError]


class ServiceClient:
    """Makes one attempt at each request. The caller decides whether to repeat it, with `with_retries`."""

    def __init__(self, url: str, token: str | None = None) -> None:
        if not _is_service_url(url := url.strip()):
            raise InvalidError(f"must look like {DEFAULT_URL}", "--url")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidError("is not a token", "--token")
        self.url = url.rstrip("/")
        self._headers = {"Connection": "close"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def ingest(self, query: QueryString, body: bytes) -> IngestReply:
        return self._post("/v1/ingest", query, body, IngestReply)

    def complete_snapshot(self, query: QueryString, body: bytes) -> SnapshotReply:
        """Ends the pods, and the other objects, that the lists in the body miss."""
        return self._post("/v1/snapshots", query, body, SnapshotReply)

    def get_csv(self, path: str, query: QueryString) -> tuple[bytes, list[str]]:
        """Gives the file, and the warnings that came with it."""
        response = self._request("GET", path, {**query, "format": "csv"})
        return response.data, response.headers.getlist("Podledger-Warning")

    def get_json(self, path: str, query: QueryString) -> Any:
        return self._decode(self._request("GET", path, query).data)

    def _post(self, path: str, query: QueryString, body: bytes, receipt_type: type[T]) -> T:
        reply = self._decode(self._request("POST", path, query, body).data)
        try:
            return msgspec.convert(reply, receipt_type)
        except msgspec.ValidationError:
            raise NoReceiptError(200, [FieldError(None, f"{self.url} is not podledger: it gave no receipt")]) from None

    def _decode(self, reply: bytes) -> Any:
        try:
            return msgspec.json.decode(reply)
        except msgspec.DecodeError:
            message = f"{self.url} is not podledger: it answered {quoted(reply)}"
            raise RefusedError(200, [FieldError(None, message)]) from None

    def _request(
        self, method: str, path: str, query: QueryString, body: bytes | None = None
    ) -> urllib3.BaseHTTPResponse:
        parameters = urlencode({name: value for name, value in query.items() if value is not None})
        body_headers = {} if body is None else {"Content-Encoding": "gzip", "Content-Type": "application/json"}
        try:
            manager = _new_pool_manager(self.url)
            # No connection is kept: an idle one may be closed by the server, or silently dropped by a NAT.
            with closing(manager.connection_from_url(self.url)):
                response = manager.request(
                    method,
                    f"{self.url}{path}?{parameters}",
                    body=body and gzip.compress(body, 1),
                    headers=self._headers | body_headers,
                    timeout=TIMEOUT_SECONDS,
                    retries=False,
                    redirect=False,  # it would carry the token elsewhere, or turn a POST into a GET
                )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ServiceUnavailableError(f"cannot reach podledger at {self.url}: {_root_cause(error)}") from None
        if not 200 <= response.status < 300:
            raise self._error_of(response)
        return response

    def _error_of(self, response: urllib3.BaseHTTPResponse) -> PodledgerError:
        try:
            errors = msgspec.json.decode(response.data, type=_ErrorReply).errors
        except msgspec.DecodeError:
            errors = []
        status = response.status
        errors = errors or [FieldError(None, f"{self.url} answered with HTTP {status}: {quoted(response.data)}")]
        if status in TEMPORARY_STATUSES:
            return ServiceUnavailableError(str(errors[0]), retry_after_seconds(response.headers), status)
        return RefusedError(status, errors)


class Proxy(NamedTuple):
    url: str
    credentials: str | None  # user:password, kept out of the URL because errors quote that


def proxy_for(url: str) -> Proxy | None:
    """Finds the proxy that HTTP_PROXY, HTTPS_PROXY and NO_PROXY give a URL. Loopback never gets one."""
    target = urlsplit(url)
    setting = getproxies().get(target.scheme)
    if not setting or target.hostname in LOOPBACK_HOSTS or proxy_bypass(target.netloc):
        return None
    scheme, _, address = setting.rpartition("://")
    credentials, _, host = address.rpartition("@")
    if not scheme or target.scheme == "https":  # as in urllib, a tunnel is opened in plain HTTP
        scheme = "http"
    return Proxy(f"{scheme}://{host}", unquote(credentials) or None)


def _new_pool_manager(url: str) -> urllib3.PoolManager:
    # Python's own context trusts the system's CAs, or SSL_CERT_FILE.
    tls = ssl.create_default_context() if urlsplit(url).scheme == "https" else None
    if (proxy := proxy_for(url)) is None:
        return urllib3.PoolManager(ssl_context=tls)
    headers = urllib3.make_headers(proxy_basic_auth=proxy.credentials, proxy_basic_auth_encoding="utf-8")
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers, ssl_context=tls)


def _is_service_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not parts.username
    except ValueError:
        return False


def _root_cause(error: BaseException) -> BaseException:
    """Unwraps urllib3's errors down to the system's, such as "Connection refused", which says it best."""
    inner = next((argument for argument in error.args if isinstance(argument, Exception)), error.__cause__)
    return _root_cause(inner) if inner and isinstance(error, urllib3.exceptions.HTTPError) else error
