"""The guard and the limits, against a stub resolver and servers on loopback."""

import gzip
import socket

import pytest

from integrations.web.client import MAX_BYTES, WebClient
from integrations.web.errors import Blocked, Refused, TooBig, Unreachable
from tests.fakes.wire import answer


@pytest.fixture
async def site(start):
    return await start()


@pytest.fixture
async def proxy(start, monkeypatch):
    server = await start()
    monkeypatch.setenv("ALL_PROXY", f"127.0.0.1:{server.port}")
    return server


@pytest.fixture
def no_connections(monkeypatch):
    """Even a broken guard connects to nothing."""

    def refuse(*_, **__):
        raise AssertionError("a connection was attempted")

    monkeypatch.setattr("httpx2.AsyncHTTPTransport", refuse)


def web(allowed=("shop.example",), addresses=("127.0.0.1",), lookups=None):
    async def resolve(host, port):
        if lookups is not None:
            lookups.append(host)
        if not addresses:
            raise socket.gaierror
        return list(addresses)

    return WebClient(allowed, resolve)


PRIVATE = """127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
    255.255.255.255 198.18.0.1 192.0.0.100 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:10.0.0.1
    ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1"""
BAD_URLS = """http://127.1 http://2130706433 http://0x7f.1 http://0177.0.0.1 http://127.0.0.1.
    http://127。0。0。1 http://[::ffff:7f00:1] http://%31%32%37.0.0.1 http://[fe80::1%25lo] http://
    http://localhost http://LOCALHOST. http://a.localhost http://router http://nas.local http://[
    file:///notes ftp://shop.example shop.example http://me:pw@shop.example http://a..example
    http://shop.example:99999 http://shop.example:-1"""


@pytest.mark.parametrize("address", PRIVATE.split())
async def test_private_addresses_are_refused_before_connecting(address, no_connections):
    with pytest.raises(Blocked):
        await web((), ["93.184.216.34", address]).page("http://shop.example")
    with pytest.raises(Blocked):
        await web(()).page(f"http://[{address}]" if ":" in address else f"http://{address}")


@pytest.mark.parametrize("url", BAD_URLS.split())
async def test_odd_urls_are_refused_even_when_a_proxy_does_the_lookup(url, proxy, no_connections):
    with pytest.raises(Blocked):
        await web(addresses=()).page(url)


@pytest.mark.parametrize("entry", [" Shop.Example. ", "127.0.0.1", "127.0.0.1/8"])
async def test_a_listed_host_is_looked_up_once_and_addressed_by_name(site, entry):
    lookups = []
    page = await web([entry], lookups=lookups).page(f" {site.url}\n")
    assert (page.url, page.text, lookups) == (site.url, "hello", ["shop.example"])
    assert f"Host: shop.example:{site.port}\r\n" in site.requests[0]


def test_a_malformed_entry_is_named():
    with pytest.raises(ValueError, match="http://nas"):
        WebClient(["http://nas"])


async def test_the_certificate_must_match_the_name(start, tls):
    site, client = await start(tls), web(["127.0.0.1"])
    assert (await client.page(f"https://shop.example:{site.port}")).text == "hello"
    with pytest.raises(Unreachable):
        await client.page(f"https://other.example:{site.port}")


async def test_redirects_are_checked_counted_and_carry_no_cookie(site):
    hop = answer(status=302, location="/next", set_cookie="id=1")
    site.answers = [hop] * 5
    assert (await web().page(site.url)).url == f"{site.url}next"
    assert "id=1" not in "".join(site.requests)
    site.answers = [hop] * 6
    with pytest.raises(Unreachable, match="redirected"):
        await web().page(site.url)
    for target in (f"http://other.example:{site.port}/", "file:///notes", "http://["):
        site.answers, site.requests = [answer(status=301, location=target)], []
        with pytest.raises(Blocked):
            await web().page(site.url)
        assert len(site.requests) == 1


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (answer(status=404), Refused),
        (answer(status=429), Unreachable),
        (answer(status=503), Unreachable),
        (b"nonsense\r\n\r\n", Unreachable),
        (answer(content_encoding="gzip"), Unreachable),
        (answer(gzip.compress(b"half a page" * 99)[:-12], content_encoding="gzip"), Unreachable),
        (answer(b"a" * (MAX_BYTES + 1)), TooBig),
        (answer(gzip.compress(b"a" * 10**6) * 1000, content_encoding="gzip"), TooBig),
        (answer(gzip.compress(gzip.compress(b"")), content_encoding="gzip, gzip"), TooBig),
    ],
    ids=["404", "429", "503", "not http", "not gzip", "cut short", "large", "bomb", "layers"],
)
async def test_failures(site, reply, error):
    site.answers = [reply]
    with pytest.raises(error):
        await web().page(site.url)


async def test_silence_and_unknown_names_are_unreachable(site, monkeypatch):
    with pytest.raises(Unreachable, match="not found"):
        await web(addresses=()).page(site.url)
    monkeypatch.setattr("integrations.web.client.MAX_SECONDS", 0.1)
    site.answers = [None]
    with pytest.raises(Unreachable, match="seconds"):
        await web().page(site.url)


@pytest.mark.parametrize("addresses", [(), ["198.18.0.7"]])
async def test_a_proxy_gets_the_name_when_local_dns_is_no_help(proxy, tls, addresses):
    proxy.tls = tls
    for scheme in ("http", "https"):
        assert (await web((), addresses).page(f"{scheme}://shop.example/a")).text == "hello"
    assert [request.split()[1] for request in proxy.requests] == [
        "http://shop.example/a",
        "shop.example:443",
    ]


async def test_a_proxy_is_not_asked_for_private_or_exempt_hosts(proxy, site, monkeypatch):
    with pytest.raises(Blocked):
        await web(()).page(site.url)
    monkeypatch.setenv("NO_PROXY", "shop.example")
    assert (await web().page(site.url)).text == "hello"
    assert not proxy.requests


async def test_a_socks_proxy_gets_the_name(start, monkeypatch):
    proxy = await start()
    proxy.is_socks = True
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.port}")
    assert (await web((), ()).page("http://shop.example")).text == "hello"
    assert b"shop.example" in proxy.greetings[-1]
