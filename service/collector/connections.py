"""Opens connections to the API server, with the TLS checks and the proxies of kubectl."""

import ssl
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote

import urllib3
from kubernetes.client.rest import should_bypass_proxies

MAX_CONNECTIONS = 16  # each kind has a watch of its own


def new_pool_manager(configuration: Any) -> urllib3.PoolManager:
    """Takes a loaded `kubernetes.client.Configuration`. Raises ValueError for a proxy that cannot be used."""
    tls = _tls_context(configuration)
    options: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode, "maxsize": MAX_CONNECTIONS}
    if configuration.tls_server_name:
        options["server_hostname"] = configuration.tls_server_name
    if not configuration.proxy or should_bypass_proxies(configuration.host, configuration.no_proxy or ""):
        return urllib3.PoolManager(**options)
    return _new_proxy_manager(configuration.proxy, tls, options)


def _tls_context(configuration: Any) -> ssl.SSLContext:
    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # Go verifies the chain and the host, but needs no key identifiers, which the CAs of older EKS and GKE clusters
    # lack, and trusts any certificate that it is given as a root. Python's defaults depend on its version.
    tls.verify_flags = tls.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    tls.hostname_checks_common_name = False
    if not configuration.verify_ssl:  # insecure-skip-tls-verify
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    return tls


def _new_proxy_manager(url: str, tls: ssl.SSLContext, options: dict[str, Any]) -> urllib3.PoolManager:
    try:
        proxy = urllib3.util.parse_url(url if "://" in url else f"http://{url}")
    except ValueError:  # its message quotes the password
        raise ValueError("the proxy's address is not a URL") from None
    address, credentials = proxy._replace(auth=None), unquote(proxy.auth or "")
    if proxy.scheme in ("http", "https"):
        headers = urllib3.make_headers(proxy_basic_auth=credentials or None)
        return urllib3.ProxyManager(address.url, proxy_headers=headers, proxy_ssl_context=tls, **options)
    if proxy.scheme not in ("socks5", "socks5h", "socks4", "socks4a"):
        raise ValueError(f"the proxy {address.url} must be http, https or socks5")
    if find_spec("socks") is None:
        raise ValueError(f"the {proxy.scheme} proxy {address.url} needs PySocks: run `pip install PySocks`")
    from urllib3.contrib.socks import SOCKSProxyManager

    if proxy.scheme == "socks5":  # kubectl lets the proxy resolve the host, which may be known only behind it
        address = address._replace(scheme="socks5h")
    user, _, password = credentials.partition(":")
    return SOCKSProxyManager(address.url, user or None, password or None, **options)
