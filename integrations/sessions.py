"""HTTP for what every turn calls, on aiohttp: a request costs a third of what it does on httpx."""

import ssl
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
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
    proxies = urllib.request.getproxies()
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or any(_exempts(entry, url) for entry in proxies.get("no", "").split(",")):
        return None
    proxy = URL(named if "://" in named else f"http://{named}")
    if proxy.scheme not in ("http", "https", "socks5", "socks5h") or not proxy.host:
        raise ValueError("not a proxy's address")
    if proxy.scheme.startswith("socks") and not f"{proxy.user}{proxy.password}".isascii():
        raise ValueError("the library for SOCKS takes only an ASCII login")
    return proxy


def _exempts(entry: str, url: URL) -> bool:
    """An entry of NO_PROXY, which people also write as a URL or a network."""
    entry = entry.strip().rpartition("://")[2]
    with suppress(ValueError):
        return ip_address(url.host or "") in ip_network(entry.strip("[]"), strict=False)
    name, host = entry.partition("/")[0], f"{url.host_subcomponent}:{url.port}"
    bypasses = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    return name == "*" or bool(bypasses(host, {"no": name.lstrip("*")}))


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
        if proxy and proxy.user:  # aiohttp writes a login in Latin-1; people mean UTF-8
            user, password = (
                x.encode().decode("latin-1") for x in (proxy.user, proxy.password or "")
            )
            proxy = proxy.with_user(user).with_password(password)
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
