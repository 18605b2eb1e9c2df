"""Connections to an HTTP server, through the proxy that the environment names."""

import ssl
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from service.errors import InvalidError

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")


class Proxy(NamedTuple):
    url: str
    credentials: str | None  # user:password, kept out of the URL because errors quote that


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def bearer_header(token: str | None, flag: str) -> dict[str, str]:
    """Gives none without a token. Refuses, by its flag, one that a header cannot carry."""
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidError("is not a token", flag)
    return {"Authorization": f"Bearer {token}"} if token else {}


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


def new_pool_manager(url: str, ca_file: str | None = None) -> urllib3.PoolManager:
    # Python's own context trusts the system's CAs, or SSL_CERT_FILE.
    tls = ssl.create_default_context(cafile=ca_file) if urlsplit(url).scheme == "https" else None
    if (proxy := proxy_for(url)) is None:
        return urllib3.PoolManager(ssl_context=tls)
    headers = urllib3.make_headers(proxy_basic_auth=proxy.credentials, proxy_basic_auth_encoding="utf-8")
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers, ssl_context=tls)


def root_cause(error: BaseException) -> BaseException:
    """Unwraps urllib3's errors down to the system's, such as "Connection refused", which says it best."""
    inner = next((argument for argument in error.args if isinstance(argument, Exception)), error.__cause__)
    return root_cause(inner) if inner and isinstance(error, urllib3.exceptions.HTTPError) else error
