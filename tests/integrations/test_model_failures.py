"""Every failure becomes one of our errors, soon, and gives nothing away."""

import asyncio
import socket
import traceback

import pytest

from integrations.models import client as limits
from integrations.models.errors import (
    ContextOverflow,
    KeyRejected,
    ModelError,
    OverQuota,
    UnknownModel,
    Unreachable,
)
from integrations.models.types import ModelMessage
from tests.fakes.model import FakeModel, chunk, fail, hang, raw, say
from tests.integrations.samples import HI


async def test_a_wrong_key_is_not_repeated(connect):
    client = connect(api_key="sk-" + "mistyped")
    with pytest.raises(KeyRejected) as caught:
        await client.reply(HI)
    assert "mistyped" not in "".join(traceback.format_exception(caught.value))
    with pytest.raises(KeyRejected):
        await client.models()


async def test_an_unknown_model(connect):
    with pytest.raises(UnknownModel):
        await connect(model="other").reply(HI)


@pytest.mark.parametrize(
    ("step", "error", "tries"),
    [
        (fail(500, "PROMPT"), Unreachable, 3),
        (fail(429, "PROMPT"), OverQuota, 3),
        (fail(429, headers={"Retry-After": "60"}), OverQuota, 1),
        (fail(402, "Insufficient Balance"), OverQuota, 1),
        (fail(400, body=[{"error": {"message": "API key not valid."}}]), KeyRejected, 1),
        (fail(400, "Model Not Exist"), UnknownModel, 1),
        (fail(400, "Bad value: PROMPT"), ModelError, 1),
        (fail(400, "stream_options"), ModelError, 2),
        (fail(307, headers={"Location": "/v1/responses"}), ModelError, 1),
        (raw({"error": {"message": "PROMPT"}}), Unreachable, 1),
        (raw(b"data: PROMPT\n\n"), ModelError, 1),
        (raw(b'data: ["PROMPT"]\n\n'), ModelError, 1),
    ],
)
async def test_failures(model, client, step, error, tries):
    model.default = step
    with pytest.raises(ModelError) as caught:
        await client.reply(HI)
    assert (caught.type, len(model.requests)) == (error, tries)
    assert "PROMPT" not in "".join(traceback.format_exception(caught.value))


async def test_a_passing_fault_is_retried(model, client):
    model.script(fail(503), fail(429), say("Hello"))
    assert (await client.reply(HI)).text == "Hello"


@pytest.mark.parametrize("done", [True, False])
async def test_a_stream_that_ends_early_is_no_answer(model, client, done):
    piece = chunk(content="Half") | {"type": "response.output_text.delta", "delta": "Half"}
    model.script(raw(piece, done=done))
    with pytest.raises(Unreachable):
        await client.reply(HI)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("api", "event", "error"),
    [
        ("chat", chunk("insufficient_system_resource"), Unreachable),
        ("responses", {"type": "error", "code": "context_length_exceeded"}, ContextOverflow),
        (
            "responses",
            {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}},
            OverQuota,
        ),
    ],
)
async def test_failures_inside_a_stream(model, connect, api, event, error):
    model.script(raw(event))
    with pytest.raises(error):
        await connect(api=api).reply(HI)


async def test_a_prompt_beyond_the_window(model, client):
    model.window = 4096
    with pytest.raises(ContextOverflow) as caught:
        await client.reply([ModelMessage("user", "word " * 4000)])
    assert caught.value.window == 4096


@pytest.mark.parametrize(
    ("words", "window"),
    [
        ("Your input exceeds the context window of this model.", None),
        ("request (9000 tokens) exceeds the available context size (8192 tokens)", 8192),
        ("The prompt (length 9000) is longer than the maximum model length of 8192.", 8192),
        ("This endpoint's maximum context length is 8192 tokens. You requested 9000.", 8192),
        ("The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 8192),
        ("Range of input length should be [1, 8192]", 8192),
        ("prompt is too long: 9000 tokens > 8192 maximum", 8192),
        ("The model is loaded with context length of only 8192 tokens", 8192),
    ],
)
async def test_wordings_of_overflow(model, connect, words, window):
    model.script(fail(400, words))
    with pytest.raises(ContextOverflow) as caught:
        await connect().reply(HI)
    assert caught.value.window == window


async def test_silence_ends_the_wait(model, connect, monkeypatch):
    monkeypatch.setattr(limits, "LOCAL_SILENCE", 0.05)
    model.script(hang())
    with pytest.raises(Unreachable, match="in time"):
        await connect().reply(HI)


async def test_cancelling_hangs_up(model, client):
    async def until(hanging):
        async with asyncio.timeout(5):
            while model.hanging != hanging:  # noqa: ASYNC110
                await asyncio.sleep(0.002)

    model.script(hang(), hang(), say("Back"))
    abandoned = asyncio.create_task(client.reply(HI))
    await until(hanging=1)
    abandoned.cancel()
    await until(hanging=0)
    model.release()
    assert (await client.reply(HI)).text == "Back"


async def test_a_server_that_is_down(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = connect(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        assert await client.window() is None
        with pytest.raises(Unreachable):
            await client.reply(HI)


async def test_mistyped_settings_are_named(model, connect):
    for url in ("localhost:11434", "", "http://[oops", "http://127.0.0.1:port"):
        with pytest.raises(ModelError, match="base URL"):
            connect(base_url=url)
    with pytest.raises(ModelError, match="base URL"):
        await connect(base_url=model.url.removesuffix("/v1")).reply(HI)
    with pytest.raises(KeyRejected):
        connect(api_key="sk-…")
    assert (await connect(base_url=f" {model.url}/ ", api_key=f"{model.key}\n").reply(HI)).text


async def test_nothing_leaks_in_from_the_environment(model, connect, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nAuthorization: Bearer ambient")
    model.key = ""
    await connect().reply(HI)
    assert "ambient" not in str(model.requests[0].headers)


async def test_only_a_remote_server_is_reached_through_the_proxy(model, connect, monkeypatch):
    async with FakeModel() as proxy:
        proxy.default = say("By proxy")
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        assert (await connect().reply(HI)).text == "OK"
        monkeypatch.setattr("integrations.models.transport.is_local", lambda url: False)
        assert (await connect().reply(HI)).text == "By proxy"
