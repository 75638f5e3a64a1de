"""HTTP for the iLink bot API: one attempt a request, and an exact account of how it failed."""

import base64
import json
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict
from yarl import URL

from bot.channels import http
from bot.chat.allowance import Spent
from bot.chat.channel import Rejected, Unconfirmed

POLL_HELD = 35  # seconds, unless the server names another time
POLL_GRACE = 10

_VERSION = (2, 4, 9)  # of Tencent's own client, whose protocol this follows
_BASE_INFO = {"channel_version": ".".join(map(str, _VERSION)), "bot_agent": "Tact/0.1"}
_HEADERS = {"iLink-App-Id": "bot", "iLink-App-ClientVersion": str(int.from_bytes(_VERSION))}


class Stale(Spent):
    """The login has expired."""


@dataclass(frozen=True, slots=True)
class Login:
    """A stored format."""

    user: str
    bot: str
    token: str = field(repr=False)
    url: str


class Wire(BaseModel):
    """Ids arrive as 64-bit numbers or as text, and are kept as text."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Answer(Wire):
    ret: int = 0
    errcode: int = 0
    date: datetime | None = None  # from the header, by the server's clock


A = TypeVar("A", bound=Answer)


class Api:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.http = http.Client(url)

    async def call(
        self, login: Login, method: str, shape: type[A], seconds: float = 20, **body: Any
    ) -> A:
        url = f"{login.url.rstrip('/')}/ilink/bot/{method}"
        return await self.ask(url, shape, body | {"base_info": _BASE_INFO}, login.token, seconds)

    async def ask(
        self,
        url: str,
        shape: type[A],
        body: dict[str, Any] | None = None,
        token: str = "",
        seconds: float = POLL_HELD + POLL_GRACE,
    ) -> A:
        """A POST, or without a body a GET. Raises a `SendError`."""
        headers = dict(_HEADERS)
        if body is not None:
            headers["AuthorizationType"] = "ilink_bot_token"
            headers["X-WECHAT-UIN"] = base64.b64encode(b"%d" % secrets.randbits(32)).decode()
        if token:
            headers["Authorization"] = f"Bearer {token}"
        method, address = "GET" if body is None else "POST", URL(url, encoded=True)
        response = await self.http.request(method, address, seconds, json=body, headers=headers)
        return _read(response, shape)

    async def aclose(self) -> None:
        await self.http.aclose()


def _read(response: http.Response, shape: type[A]) -> A:
    if response.status >= 300:
        raise http.for_status(response.status)
    try:
        answer = shape.model_validate(json.loads(response.body, object_hook=_without_nulls))
    except ValueError:
        raise Unconfirmed("not an answer of the iLink API") from None
    codes = {answer.ret, answer.errcode} - {0}
    if -14 in codes:
        raise Stale("the login has expired")
    if codes:
        raise Spent("WeChat refused it") if -2 in codes else Rejected(f"error {codes.pop()}")
    date = response.headers.get("date", "")
    return answer.model_copy(update={"date": parsedate_to_datetime(date)}) if date else answer


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
