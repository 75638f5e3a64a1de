"""HTTP for what every turn calls, on aiohttp: a request costs a third of what it does on httpx."""

import ssl
import urllib.request
from collections.abc import Sequence
from typing import Any

import aiohttp
from yarl import URL

CONNECT_SECONDS = 10
# After any other failure, the server may have had the request.
NEVER_LEFT = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
    aiohttp.NonHttpUrlClientError,
)

# Routers forget an idle connection without a word, and a send on it would have an unknown fate.
_KEEP_ALIVE_SECONDS = 15
_MAX_HEADER = 65_536


def proxy_for(url: URL) -> URL | None:
    """The one that the environment names. Raises `ValueError` if it cannot be used."""
    proxies, host = urllib.request.getproxies(), f"{url.host}:{url.port}"
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or urllib.request.proxy_bypass_environment(host, proxies):  # type: ignore[attr-defined]
        return None
    proxy = URL(named if "://" in named else f"http://{named}")
    if proxy.scheme not in ("http", "https", "socks5", "socks5h") or not proxy.host:
        raise ValueError("not a proxy's address")
    return proxy


def open_session(
    proxy: URL | None,
    tls: ssl.SSLContext | None,
    connections: int,
    traces: Sequence[aiohttp.TraceConfig] = (),
) -> aiohttp.ClientSession:
    """It keeps no cookies, and repeats no POST."""
    options: dict[str, Any] = {"limit": connections, "keepalive_timeout": _KEEP_ALIVE_SECONDS}
    options["ssl"] = tls or True
    if proxy and proxy.scheme.startswith("socks"):
        from integrations import socks

        connector: aiohttp.TCPConnector = socks.Connector(proxy, **options)
        proxy = None
    else:
        connector = aiohttp.TCPConnector(**options)
    return aiohttp.ClientSession(
        connector=connector,
        proxy=proxy,
        timeout=patience(None),
        cookie_jar=aiohttp.DummyCookieJar(),
        trace_configs=list(traces),
        max_field_size=_MAX_HEADER,
    )


def patience(silence: float | None, total: float | None = None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(
        total, connect=CONNECT_SECONDS, sock_connect=CONNECT_SECONDS, sock_read=silence
    )
