"""Requests to a running podledger."""

import gzip
import http.client
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec

from service.errors import FieldError, InvalidError, PodledgerError, UnavailableError, quoted

DEFAULT_URL = "http://127.0.0.1:8080"
TIMEOUT_SECONDS = 180
WORTH_RETRYING = (408, 429, 500, 502, 503, 504)


class RefusedError(PodledgerError):
    """The service answered no, and would again."""

    def __init__(self, status: int, errors: list[FieldError]) -> None:
        super().__init__(errors)
        self.status = status


class AwayError(UnavailableError):
    """The request may or may not have been carried out. With the same `observed_at` it is safe to send again."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _Problem(msgspec.Struct):
    errors: list[FieldError]


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token elsewhere, and turn a POST into a GET."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Connection:
    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            address = urlsplit(url)
            valid = (
                address.scheme in ("http", "https") and address.hostname and address.port != 0 and not address.username
            )
        except ValueError:
            valid = False
        if not valid:
            raise InvalidError(f"must look like {DEFAULT_URL}", "--url")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise InvalidError("is not a token", "--token")
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        is_local = address.hostname in ("127.0.0.1", "localhost", "::1")
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))

    def request(self, path: str, query: Mapping[str, Any], body: bytes | None = None) -> bytes:
        """One attempt: a GET, or with a body a POST. Parameters that are None are left out."""
        parameters = urlencode({name: value for name, value in query.items() if value is not None})
        headers = self._headers | (
            {} if body is None else {"Content-Encoding": "gzip", "Content-Type": "application/json"}
        )
        request = urllib.request.Request(f"{self.url}{path}?{parameters}", body and gzip.compress(body, 1), headers)
        try:
            try:
                with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                    return bytes(response.read())
            except urllib.error.HTTPError as error:
                with error:
                    raise self._failure(error.code, error.headers.get("Retry-After", ""), error.read()) from None
        except (OSError, http.client.HTTPException) as error:
            raise AwayError(f"cannot reach podledger at {self.url}: {getattr(error, 'reason', error)}") from None

    def json(self, path: str, query: Mapping[str, Any], body: bytes | None = None) -> Any:
        reply = self.request(path, query, body)
        try:
            return msgspec.json.decode(reply)
        except msgspec.DecodeError:
            raise RefusedError(
                200, [FieldError(None, f"{self.url} is not podledger: it answered {quoted(reply)}")]
            ) from None

    def _failure(self, status: int, retry_after: str, reply: bytes) -> PodledgerError:
        try:
            errors = msgspec.json.decode(reply, type=_Problem).errors
        except msgspec.DecodeError:
            errors = []
        errors = errors or [FieldError(None, f"{self.url} answered with HTTP {status}: {quoted(reply)}")]
        if status in WORTH_RETRYING:
            return AwayError(str(errors[0]), int(retry_after) if retry_after.isdecimal() else 0)
        return RefusedError(status, errors)
