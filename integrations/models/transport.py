"""Carries the SDK's requests over aiohttp.

The SDK has such a transport itself, but it knows no SOCKS proxy and does not tell when a request
leaves.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import aiohttp
import httpx2
from yarl import URL

from integrations.addresses import is_local
from integrations.sending import OnSend
from integrations.sessions import open_session, proxy_for

_CONNECTIONS = 1000


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, url: str, on_send: OnSend) -> None:
        """`on_send` is awaited after connecting, before each request's first byte."""

        async def leaving(*_: object) -> None:
            await on_send()

        # A local model's prompts must not go out to a proxy.
        self._proxy = None if is_local(url) else proxy_for(URL(url))
        is_plain = URL(url).scheme == "http"
        self._tls = None if is_plain else httpx2.create_ssl_context(trust_env=not is_local(url))
        self._trace = aiohttp.TraceConfig()
        self._trace.on_request_headers_sent.append(leaving)  # which is awaited before they are
        self._session: aiohttp.ClientSession | None = None  # made on the event loop

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._session is None:
            self._session = open_session(self._proxy, self._tls, _CONNECTIONS, [self._trace])
        with _as_the_sdk_expects():
            response = await self._session.request(
                request.method,
                URL(str(request.url), encoded=True).with_user(None),  # httpx has made it a header
                headers=request.headers.multi_items(),
                data=await request.aread() or None,
                allow_redirects=False,
                auto_decompress=False,
            )
        return httpx2.Response(
            response.status, headers=response.raw_headers, stream=_Body(response)
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_the_sdk_expects():
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        self._response.release()  # if it is unfinished this hangs up, and so the model stops


@contextmanager
def _as_the_sdk_expects() -> Iterator[None]:
    try:
        yield
    except aiohttp.ServerTimeoutError:
        raise httpx2.ConnectTimeout("no connection in time") from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
        raise httpx2.NetworkError(type(error).__name__) from None
