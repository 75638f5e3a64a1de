"""One model on one server, reached through the `openai` SDK."""

import asyncio
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace

import httpx2
import openai
from pydantic import BaseModel, ValidationError

from integrations.addresses import is_local
from integrations.models.chat import ChatExchange
from integrations.models.draft import Draft, Json
from integrations.models.errors import KeyRejected, ModelError, Unreachable
from integrations.models.failures import failure
from integrations.models.listing import NATIVE_PATHS, listed, window_in_force
from integrations.models.providers import (
    Quirk,
    cloud_provider,
    demanded_quirk,
    known_quirks,
)
from integrations.models.responses import ResponsesExchange
from integrations.models.transport import Transport
from integrations.models.types import Endpoint, ModelMessage, Replay, Reply, ToolSpec
from integrations.sending import OnSend

# In seconds. Silence is the wait for the first event of a stream, or between two.
CLOUD_SILENCE = 120.0
LOCAL_SILENCE = 600.0
REPLY_TIMEOUT = 1800.0
LISTING_TIMEOUT = 15.0
PROBE_TIMEOUT = 3.0
MAX_RETRY_AFTER = 10.0

_READ_IN_THREAD = 10_000  # characters of a reply; combing a longer one could stall the loop


@dataclass(frozen=True, slots=True)
class _Watch:
    on_send: OnSend | None = None
    on_answer: Callable[[], None] | None = None  # the server has accepted the request


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


class _Transcription(BaseModel):
    text: str


class _Sdk(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Without those that the SDK takes from OPENAI_* variables, whatever the server."""
        kind = "application/json"
        return {"Accept": kind, "Content-Type": kind, "User-Agent": self.user_agent}


class ModelClient:
    """Importing this module and constructing a client are slow: do both in a thread."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._url = endpoint.base_url.strip().rstrip("/")
        key = endpoint.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise KeyRejected("the key holds a character that no key has; paste it again")
        self._sdk = _connect(self._url, key)
        self._quirks = known_quirks(self._url, endpoint.model)
        self._silence = LOCAL_SILENCE if is_local(self._url) else CLOUD_SILENCE
        # Signed or encrypted reasoning is good only for the model and account that made it.
        self._identity = hashlib.sha256(f"{self._url} {endpoint.model} {key}".encode()).hexdigest()

    async def reply(
        self,
        messages: Sequence[ModelMessage],
        tools: Sequence[ToolSpec] = (),
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """Streams one reply. `on_text` is given all the text that is fit to show so far."""
        with _translated_errors():
            while True:
                quirks = self._quirks
                try:
                    async with asyncio.timeout(REPLY_TIMEOUT):
                        return await self._exchange(messages, tools, on_text, quirks)
                except (openai.BadRequestError, openai.UnprocessableEntityError) as refusal:
                    demanded = demanded_quirk(str(refusal.body))
                    if demanded in quirks:  # also true of NONE
                        raise
                    self._quirks |= demanded

    @contextmanager
    def reporting(
        self, on_send: OnSend | None, on_answer: Callable[[], None] | None
    ) -> Iterator[None]:
        """Of each request made meanwhile by this task, the SDK's own retries included."""
        token = _watch.set(_Watch(on_send, on_answer))
        try:
            yield
        finally:
            _watch.reset(token)

    async def transcribe(self, audio: bytes, name: str) -> str:
        """Servers tell the format by the ending of `name`, as in "voice.ogg"."""
        with _translated_errors():
            async with asyncio.timeout(self._silence):
                answer = await self._sdk.post(
                    "/audio/transcriptions",
                    body={"model": self._endpoint.model, "response_format": "json"},
                    files=[("file", (name, audio))],
                    options={"headers": {"Content-Type": "multipart/form-data"}},
                    cast_to=object,
                )
            return _Transcription.model_validate(answer).text.strip()

    async def models(self) -> list[str]:
        with _translated_errors():
            async with asyncio.timeout(LISTING_TIMEOUT):
                answer = await self._sdk.get("/models", cast_to=object)
            return [model.name for model in listed(answer)]

    async def window(self) -> int | None:
        """The context size in force, in tokens. It can grow once a local server loads the model."""
        provider = cloud_provider(self._url)
        root = self._url.removesuffix("/v1")
        urls = ["/models", *(root + path for path in NATIVE_PATHS if not provider)]
        answers = await asyncio.gather(*map(self._probe, urls))
        told = window_in_force(self._endpoint.model, *answers)
        return told or (provider.window if provider else None)

    async def close(self) -> None:
        await self._sdk.close()

    async def _probe(self, url: str) -> object:
        with suppress(ModelError), _translated_errors():
            async with asyncio.timeout(PROBE_TIMEOUT):
                return await self._sdk.get(url, cast_to=object, options={"max_retries": 0})
        return None

    async def _exchange(
        self,
        messages: Sequence[ModelMessage],
        tools: Sequence[ToolSpec],
        on_text: Callable[[str], None] | None,
        quirks: Quirk,
    ) -> Reply:
        api = self._endpoint.api or ("responses" if Quirk.RESPONSES in quirks else "chat")
        provider = f"{api}:{self._identity[:16]}"
        draft = Draft(tools, on_text, thinking=Quirk.OPENS_THINKING in quirks)
        exchange = ChatExchange(draft) if api == "chat" else ResponsesExchange(draft)
        history = [
            replace(m, replay=None) if m.replay and m.replay.provider != provider else m
            for m in messages
            if m.role != "assistant" or m.text.strip() or m.calls
        ]
        await self._stream(exchange, exchange.request(history, tools, quirks), draft)
        long = draft.size > _READ_IN_THREAD
        reply = await asyncio.to_thread(draft.finish) if long else draft.finish()
        if draft.began_thinking:
            self._quirks |= Quirk.OPENS_THINKING
        draft.show(reply)
        data = exchange.replay(reply)
        return replace(reply, replay=Replay(provider, data)) if data else reply

    async def _stream(
        self, exchange: ChatExchange | ResponsesExchange, body: Json, draft: Draft
    ) -> None:
        body |= {"model": self._endpoint.model, "stream": True}
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        now = asyncio.get_running_loop().time
        # Not a read timeout, which keep-alive comments would put off for ever.
        async with asyncio.timeout(self._silence) as silence:
            # The typed `create()` costs more than all the rest of a turn.
            stream = await self._sdk.post(
                exchange.path,
                content=content.encode(errors="replace"),
                cast_to=object,
                stream=True,
                stream_cls=openai.AsyncStream[object],
            )
            async with stream:
                async for event in stream:
                    silence.reschedule(now() + self._silence)
                    exchange.take(event)
                    if draft.overfull:
                        draft.cut_off = True
                        return
        if draft.ended:
            return
        if draft.size or "event-stream" in stream.response.headers.get("content-type", ""):
            raise Unreachable("the reply broke off before its end")
        raise ModelError("the answer is not a model's stream; check the base URL")


def _connect(url: str, key: str) -> _Sdk:
    try:
        address = httpx2.URL(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise ModelError("the base URL must start with http:// or https:// and name a host")
        http = openai.DefaultAsyncHttpxClient(
            transport=Transport(url, _sending),
            trust_env=False,
            follow_redirects=False,
            event_hooks={"response": [_refuse_long_waits, _answering]},
        )
    except (httpx2.InvalidURL, ValueError):
        raise ModelError("the base URL, or the proxy in the environment, is not usable") from None
    # The SDK insists on a key; servers that need none ignore it.
    return _Sdk(
        base_url=url, api_key=key or "none", admin_api_key="", timeout=None, http_client=http
    )


async def _sending() -> None:
    if (watch := _watch.get()) and watch.on_send:
        await watch.on_send()


async def _answering(response: httpx2.Response) -> None:
    if (watch := _watch.get()) and watch.on_answer and response.is_success:
        watch.on_answer()


async def _refuse_long_waits(response: httpx2.Response) -> None:
    """The SDK would sit out a Retry-After of two minutes, while a person waits."""
    wait = response.headers.get("retry-after", "0")
    if not wait.replace(".", "", 1).isdecimal() or float(wait) > MAX_RETRY_AFTER:
        response.headers["x-should-retry"] = "false"


@contextmanager
def _translated_errors() -> Iterator[None]:
    """Drops the cause too, because a traceback would print the server's words."""
    try:
        yield
    except openai.APIStatusError as error:
        raise failure(error.status_code, str(error.body)) from None
    except (TimeoutError, openai.APITimeoutError):
        raise Unreachable("the server did not answer in time") from None
    except (openai.APIConnectionError, httpx2.RequestError, OSError):
        raise Unreachable("the connection to the server failed") from None
    except openai.APIError as error:
        raise failure(None, str(error.body)) from None
    except (ValidationError, json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise ModelError("the server's answer is not in the OpenAI format") from None
