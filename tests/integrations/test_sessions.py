"""The chat apps and the model, reached over TLS through each kind of proxy."""

import base64
import json
from contextlib import aclosing

import pytest

from bot.channels.http import Client
from bot.chat.channel import Unavailable
from integrations.models.types import ModelMessage
from tests.fakes.wire import answer

URL = "https://shop.example"
CHUNK = {"choices": [{"delta": {"content": "hello"}, "finish_reason": "stop"}]}
STREAM = answer(f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode())


@pytest.fixture(params=["http", "https", "socks5", "socks5h"])
async def proxy(request, start, tls, monkeypatch):
    server = await start(tls if request.param == "https" else None)
    server.tls, server.is_socks = tls, request.param.startswith("socks")
    monkeypatch.setenv("ALL_PROXY", f"{request.param}://me:p%40ss@127.0.0.1:{server.port}")
    return server


async def post():
    async with aclosing(Client(URL)) as client:
        return await client.request("POST", URL, 5)


async def test_the_proxy_is_given_its_login_and_the_name(proxy, connect):
    proxy.answers = [answer(), STREAM]
    assert (await post()).body == b"hello"
    assert (await connect(base_url=URL).reply([ModelMessage("user", "hi")])).text == "hello"
    told = (
        b"".join(proxy.greetings) + "".join(proxy.requests if not proxy.is_socks else []).encode()
    )
    assert told.count(b"p@ss" if proxy.is_socks else base64.b64encode(b"me:p@ss")) == 2
    assert b"shop.example" in told


async def test_an_untrusted_server_is_sent_nothing(proxy, connect, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Unavailable):
        await post()
    client, sends = connect(base_url=URL), []

    async def on_send():
        sends.append(1)

    with client.reporting(on_send, None):
        assert await client.window() is None
    assert not sends
    assert all(request.startswith("CONNECT") for request in proxy.requests)
