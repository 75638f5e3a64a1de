"""Connections through a SOCKS5 proxy, which also looks up the server's name."""

from typing import Any

import aiohttp
import aiohttp_socks as socks
from aiohttp.connector import Connection
from yarl import URL

_REFUSALS = (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError)


class Connector(socks.ProxyConnector):
    def __init__(self, proxy: URL, **options: Any) -> None:
        options |= {"username": proxy.user, "password": proxy.password, "rdns": True}
        super().__init__(proxy.host or "", proxy.port or 1080, **options)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        """Fails as aiohttp's own connector does."""
        try:
            return await super().connect(req, *args, **options)
        except (*_REFUSALS, OSError, EOFError) as error:
            raise aiohttp.ClientProxyConnectionError(req.connection_key, OSError()) from error
