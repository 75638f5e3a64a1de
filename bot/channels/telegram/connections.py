"""HTTP for the Bot API: one attempt a request, and an exact account of how it failed."""

import json
import logging
import re
from io import BytesIO
from typing import Any

import aiohttp
from telegram.error import TelegramError
from telegram.request import BaseRequest, RequestData

from bot.channels import http
from bot.chat.channel import Rejected, RetryAfter, SendError

_ANSWER_SECONDS = 20
_CONNECTIONS = 64
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_PAST_PLAIN_WORDS = re.compile(r"[^A-Za-z_ :',].*", re.S)  # may be a token or quoted text

# The library logs what is sent, and the URL, which holds the token.
logging.getLogger("telegram.Bot").addFilter(lambda record: False)


class Failure(TelegramError):
    """Carries a `SendError` out through the library, with the Bot API's own code if it gave one."""

    def __init__(self, error: SendError, code: int = 0) -> None:
        super().__init__(str(error))
        self.error = error
        self.code = code

    def mentions(self, *phrases: str) -> bool:
        return any(phrase in self.message.lower() for phrase in phrases)


class Moved(Failure):
    """The group has become a supergroup, which has another id."""

    def __init__(self, chat: int) -> None:
        super().__init__(Rejected("the group has moved"), 400)
        self.chat = str(chat)


class Connections(BaseRequest):
    def __init__(self, api_url: str) -> None:
        self.http = http.Client(api_url, _CONNECTIONS)

    @property
    def read_timeout(self) -> float:
        return _ANSWER_SECONDS

    async def initialize(self) -> None:
        """Connections open when they are needed."""

    async def shutdown(self) -> None:
        await self.http.aclose()

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **__: Any
    ) -> tuple[int, bytes]:
        request = request_data or RequestData()
        if request.contains_files:
            result = await self.call(url, _with_files(request), http.FILE_SECONDS)
        else:
            result = await self.call(url, request.json_parameters, _ANSWER_SECONDS)
        return 200, json.dumps({"result": result}).encode()

    async def call(self, url: str, form: dict[str, str] | aiohttp.FormData, seconds: float) -> Any:
        """The result of a method, or a `Failure`."""
        try:
            return _result(await self.http.request("POST", url, seconds, data=form))
        except SendError as error:
            raise Failure(error) from None


def _with_files(request: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, kind) in request.multipart_data.items():
        stream = BytesIO(content) if isinstance(content, bytes) else content  # sent in parts
        form.add_field(field, stream, filename=_CONTROLS.sub(" ", name), content_type=kind)
    return form


def _result(response: http.Response) -> Any:
    try:
        answer = json.loads(response.body.decode(errors="replace"))
    except ValueError:
        answer = None
    match answer:
        case {"ok": True, "result": result}:
            return result
        case {"parameters": {"retry_after": int(seconds) | float(seconds)}}:
            raise Failure(RetryAfter(seconds), 429)
        case {"parameters": {"migrate_to_chat_id": int(chat)}}:
            raise Moved(chat)
        case {"error_code": int(code), "description": str(description)}:
            plain_words = _PAST_PLAIN_WORDS.sub("", description)[:120]
            raise Failure(http.for_status(code, plain_words), code)
    raise Failure(http.for_status(response.status, "not an answer of the Bot API"))
