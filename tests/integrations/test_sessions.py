"""The chat apps and the model, reached over TLS through each kind of proxy."""

import asyncio
import base64
import json
from contextlib import aclosing

import pytest
import yarl

from bot.channels.http import Client
from bot.chat.channel import Unavailable
from integrations.models.types import ModelMessage
from integrations.sessions import proxy_for
from tests.fakes.wire import answer

URL = "https://shop.example"
CHUNK = {"choices": [{"delta": {"content": "hello"}, "finish_reason": "stop"}]}
STREAM = answer(f"data: {json.dumps(CHUNK)}\n\ndata: [DONE]\n\n".encode())


@pytest.fixture(params=["http", "https", "socks5", "socks5h"])
async def proxy(request, start, tls, monkeypatch):
    server = await start(tls if request.param == "https" else None)
    server.tls, server.is_socks = tls, request.param.startswith("socks")
    login = "me:p%40ss" if server.is_socks else "me:p%40ss密"
    monkeypatch.setenv("ALL_PROXY", f"{request.param}://{login}@127.0.0.1:{server.port}")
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
    assert told.count(b"p@ss" if proxy.is_socks else base64.b64encode("me:p@ss密".encode())) == 2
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


@pytest.mark.parametrize(
    ("entry", "exempt", "other"),
    [
        ("localhost, * ", "https://shop.example", None),
        ("https://Shop.example/", "https://api.shop.example", "https://workshop.example"),
        ("*.shop.example", "https://api.shop.example", "https://other.example"),
        ("http://10.0.0.5:8081", "http://10.0.0.5:8081", "http://10.0.0.5:8082"),
        ("a.example,10.0.0.1/8", "http://10.0.0.5", "http://11.0.0.5"),
        ("::1", "http://[::1]:8081", "http://[::2]"),
    ],
)
def test_no_proxy_as_people_write_it(monkeypatch, entry, exempt, other):
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", entry)
    assert proxy_for(yarl.URL(exempt)) is None
    assert other is None or proxy_for(yarl.URL(other))


async def test_a_request_stopped_before_it_is_on_record_never_leaves(connect):
    heard, recording = asyncio.Future(), asyncio.Event()

    async def serve(reader, writer):
        heard.set_result(await reader.read())
        writer.close()

    async def on_send():
        recording.set()
        await asyncio.Event().wait()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server, asyncio.timeout(5):
        client = connect(base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        with client.reporting(on_send, None):
            asking = asyncio.create_task(client.reply([ModelMessage("user", "hi")]))
        await recording.wait()
        asking.cancel()
        assert await heard == b""
