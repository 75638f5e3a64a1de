"""HTTP for Telegram and WeChat: one attempt a request, and what each failure means for a send."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx
from yarl import URL

from bot.chat.channel import (
    NotDownloaded,
    Rejected,
    RetryAfter,
    SendError,
    ServerFault,
    Unavailable,
    Unconfirmed,
    read_at_most,
)
from bot.errors import TactError
from integrations.sessions import NEVER_LEFT, open_session, patience, proxy_for

FILE_SECONDS = 120


class Silence(Unconfirmed):
    """No answer in time, which for a long poll means no news."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Client:
    """Its errors tell only the type of the cause, whose message may hold a token."""

    def __init__(self, url: str, connections: int = 0) -> None:
        self._connections = connections
        self._tls = _tls_for(url)
        self._sessions: dict[tuple[str, str | None], aiohttp.ClientSession] = {}
        try:
            proxy_for(URL(url))
        except ValueError:
            raise TactError(
                "A proxy variable (HTTPS_PROXY, HTTP_PROXY or ALL_PROXY) cannot be used: "
                "a proxy's address starts with http://, https:// or socks5://, "
                "and a SOCKS login holds only ASCII."
            ) from None

    async def request(self, method: str, url: str | URL, seconds: float, **parts: Any) -> Response:
        """Raises a `SendError` if there is no answer."""
        # Silence counts only from the end of the request, which a stalled upload never reaches.
        timeout = patience(seconds, total=seconds + 5 * FILE_SECONDS)
        try:
            async with self._session(URL(url)).request(
                method, url, timeout=timeout, allow_redirects=False, **parts
            ) as response:
                return Response(response.status, response.headers, await response.read())
        except aiohttp.SocketTimeoutError:
            raise Silence("no answer in time") from None
        except Exception as error:  # TLS and proxy libraries raise their own, too
            kind = Unavailable if isinstance(error, NEVER_LEFT) else Unconfirmed
            raise kind(type(error).__name__) from None

    async def download(self, url: str | URL, limit: int) -> bytes:
        try:
            async with self._session(URL(url)).get(
                url, timeout=patience(30, FILE_SECONDS), allow_redirects=False
            ) as response:
                if response.status != 200:
                    raise NotDownloaded(f"status {response.status}")
                return await read_at_most(response.content.iter_any(), limit)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise NotDownloaded(type(error).__name__) from None

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self, url: URL) -> aiohttp.ClientSession:
        """One for each host, as each may have its own proxy."""
        if (host := (url.scheme, url.host)) not in self._sessions:
            self._sessions[host] = open_session(proxy_for(url), self._tls, self._connections)
        return self._sessions[host]


def for_status(status: int, description: str = "") -> SendError:
    reason = f"{status} {description}".strip()
    if status == 429:
        return RetryAfter(5)
    if status >= 500:
        return ServerFault(reason)
    if status in (400, 413):
        return Rejected(reason)
    return Unconfirmed(reason) if status < 300 else Unavailable(reason)


def _tls_for(url: str) -> ssl.SSLContext | None:
    """It brings its own certificates, as Python on macOS may have none."""
    try:
        return None if url.lower().startswith("http://") else httpx.create_ssl_context()
    except OSError:
        raise TactError("SSL_CERT_FILE does not name a readable file of certificates.") from None
