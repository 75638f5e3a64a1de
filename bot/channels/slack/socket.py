"""Keeps a Socket Mode connection, and has Bolt route what comes through it.

The SDK's own socket client is not used: it retries a spent address for ever, and only logs a
revoked token.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable

from aiohttp import ClientError, ClientWebSocketResponse, ClientWSTimeout, WSMsgType
from slack_bolt.app.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from yarl import URL

from bot.channels.errands import Errands, cancel
from bot.channels.pacing import Outage
from bot.channels.slack.api import APP_TOKEN, Api, BadToken, Json, proxy_for
from bot.chat.desk import Desk
from bot.errors import TactError

log = logging.getLogger(__name__)

_HEARTBEAT = 20
_OVERLAP = 15  # seconds; Slack closes a connection about ten after its warning
_CLOSING = ClientWSTimeout(ws_close=1)
_SWITCHED_OFF = "Socket Mode is off for the Slack app: turn it on under Settings > Socket Mode."


class Socket:
    def __init__(self, api: Api, desk: Desk, app: AsyncApp) -> None:
        self._api = api
        self._desk = desk
        self._app = app
        self.outage = Outage("Slack", desk.clock)
        self._errands = Errands()

    async def listen(self) -> None:
        try:
            while True:
                try:
                    await self._connect()
                except BadToken as error:
                    raise APP_TOKEN.rejected(error) from None
                except TactError:
                    raise
                except Exception as error:
                    await self.outage.pause(error)
        finally:
            await cancel(*self._errands)

    async def _connect(self) -> None:
        """Returns when Slack asks for a fresh connection, as it does every few hours."""
        url = URL((await self._api.call("apps.connections.open"))["url"])
        endings = asyncio.Queue[Exception | None]()
        self._errands.start(self._hold(url, endings.put_nowait))
        if error := await endings.get():
            raise error

    async def _hold(self, url: URL, end: Callable[[Exception | None], None]) -> None:
        """It is read on while the next one opens, since a tap that is missed never comes again."""
        options: Json = {"heartbeat": _HEARTBEAT, "autoping": False, "timeout": _CLOSING}
        try:
            async with (
                self._api.session.ws_connect(url, proxy=proxy_for(url), **options) as socket,
                asyncio.timeout(None) as life,
            ):
                async for reason in self._read(socket):
                    if reason == "link_disabled":
                        raise TactError(_SWITCHED_OFF)
                    if reason not in ("warning", "refresh_requested"):
                        break
                    life.reschedule(asyncio.get_running_loop().time() + _OVERLAP)
                    end(None)
            raise ConnectionResetError
        except Exception as error:
            end(error)

    async def _read(self, socket: ClientWebSocketResponse) -> AsyncIterator[str]:
        """Takes in the events, and yields each reason that Slack gives for disconnecting."""
        async for frame in socket:
            if frame.type is WSMsgType.ERROR:
                return
            await self._desk.note_contact()
            if frame.type is WSMsgType.PING:
                await socket.pong(frame.data)
            is_json = frame.type is WSMsgType.TEXT and frame.data.startswith("{")
            news: Json = frame.json() if is_json else {}
            match news:
                case {"envelope_id": _}:
                    self._errands.start(self._handle(socket, news))
                case {"type": "hello"}:
                    self.outage.end()
                case {"type": "disconnect"}:
                    yield news.get("reason", "")

    async def _handle(self, socket: ClientWebSocketResponse, envelope: Json) -> None:
        """What is not acknowledged, Slack sends again."""
        ack: Json = {"envelope_id": envelope["envelope_id"]}
        try:
            request = AsyncBoltRequest(mode="socket_mode", body=envelope["payload"])
        except Exception as error:
            log.warning("Skipped an unreadable Slack event (%s)", type(error).__name__)
        else:
            response = await self._app.async_dispatch(request)
            if response.status >= 500:
                return
            if response.status == 200 and response.body:
                ack["payload"] = {"text": response.body}
        with contextlib.suppress(ClientError, ConnectionError):
            await socket.send_json(ack)
