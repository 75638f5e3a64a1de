"""Slack's Web API: one attempt a request, and an exact account of how it failed."""

import contextlib
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from bot.chat.channel import Rejected, RetryAfter, SendError, ServerFault, Unavailable, Unconfirmed
from bot.config import Config
from bot.errors import TactError
from integrations import sessions

Json = dict[str, Any]

# The libraries log whole requests and events, with their tokens and text.
SILENT = logging.Logger("slack")
SILENT.disabled = True

_TIMEOUT = aiohttp.ClientTimeout(total=120, connect=10, sock_read=20)
_BAD_TOKEN = {
    *("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
    *("not_allowed_token_type", "missing_scope", "forbidden_team"),
}
_PASSING = {
    *("service_unavailable", "request_timeout", "team_added_to_org", "org_login_required"),
    *("not_in_channel", "messages_tab_disabled", "message_limit_exceeded", "accesslimited"),
}


class BadToken(Unavailable):
    """Nothing will work until the owner has mended it."""


@dataclass(frozen=True, slots=True)
class Token:
    setting: str
    prefix: str
    source: str

    def read(self, config: Config) -> str:
        secret = getattr(config, self.setting.lower())
        token = secret.get_secret_value().strip() if secret else ""
        if not re.fullmatch(rf"{self.prefix}[\w-]+", token, re.A):
            fault = f"must start with {self.prefix} and hold no spaces" if token else "is not set"
            raise TactError(f"{self.setting} {fault}: {self.source}.")
        return token

    def rejected(self, error: BadToken) -> TactError:
        return TactError(f"Slack rejected {self.setting} ({error}): {self.source}.")


BOT_TOKEN = Token("SLACK_BOT_TOKEN", "xoxb-", "copy it from the Slack app's Install App page")
APP_TOKEN = Token(
    "SLACK_APP_TOKEN",
    "xapp-",
    "generate one with the scope connections:write on the Slack app's Basic Information page",
)


@dataclass(frozen=True, slots=True)
class Identity:
    user: str
    name: str
    team: str
    workspace: str
    scopes: frozenset[str]


class Api:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = URL(url), token
        proxy = proxy_for(self.url)
        self.session = aiohttp.ClientSession(timeout=_TIMEOUT, cookie_jar=aiohttp.DummyCookieJar())
        # By default the SDK repeats a post whose connection dropped, and ignores NO_PROXY.
        self.client = AsyncWebClient(
            token, url, session=self.session, retry_handlers=[], logger=SILENT
        )
        self.client.proxy = proxy

    async def aclose(self) -> None:
        await self.session.close()

    async def identify(self) -> Identity:
        me = await self._request("auth.test")
        scopes = frozenset(re.findall(r"[^,\s]+", me.headers.get("X-OAuth-Scopes", "")))
        return Identity(me["user_id"], me["user"], me["team_id"], me["team"], scopes)

    async def call(self, method: str, **arguments: object) -> Json:
        """The answer, or a `SendError`. Arguments that are "" are left out."""
        given = {name: value for name, value in arguments.items() if value != ""}
        form = "json" if method.startswith("chat.") else "data"
        answer = (await self._request(method, **{form: given})).data
        assert isinstance(answer, dict)
        return answer

    async def _request(self, method: str, **body: Any) -> AsyncSlackResponse:
        try:
            return await self.client.api_call(method, **body)
        except SlackApiError as error:
            raise _refusal(error.response) from None
        except Exception as error:  # its message may hold an address or text
            kind = Unavailable if isinstance(error, sessions.NEVER_LEFT) else Unconfirmed
            raise kind(type(error).__name__) from None


def proxy_for(url: URL) -> str | None:
    if re.fullmatch(r"localhost|127[\d.]+|::1", url.host or ""):
        return None
    with contextlib.suppress(ValueError):
        proxy = sessions.proxy_for(url.with_scheme(url.scheme.replace("ws", "http")))
        if proxy is None or proxy.scheme.startswith("http"):
            return str(proxy) if proxy else None
    raise TactError(
        "Slack cannot be reached through a SOCKS proxy: set HTTPS_PROXY to an http:// one,"
        " or add slack.com to NO_PROXY."
    )


@contextlib.contextmanager
def explained(token: Token) -> Iterator[None]:
    try:
        yield
    except BadToken as error:
        raise token.rejected(error) from None
    except SendError as error:
        raise TactError(
            f"Slack could not be reached ({error}): "
            "check the network, any proxy, and SLACK_API_URL if it is set."
        ) from None


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """Whatever happens to these requests, nothing has been delivered."""
    try:
        yield
    except (Unconfirmed, ServerFault, aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(type(error).__name__) from None


def _refusal(response: AsyncSlackResponse | aiohttp.ClientResponse) -> SendError:
    if isinstance(response, aiohttp.ClientResponse):  # its JSON was broken
        status, code = response.status, ""
    else:
        answer = response.data if isinstance(response.data, dict) else {}
        status, code = response.status_code, re.sub(r"\W.*", "", str(answer.get("error", "")))[:60]
    if status == 429 or code in ("ratelimited", "rate_limited"):
        wait = response.headers.get("Retry-After", "")
        return RetryAfter(int(wait) if wait.isdecimal() else 5)
    if code in _BAD_TOKEN:
        return BadToken(code)
    if code in _PASSING:
        return Unavailable(code)
    if status >= 500 or code in ("internal_error", "fatal_error"):
        return ServerFault(code or f"HTTP {status}")
    if code:
        return Rejected(code)
    return (Unconfirmed if status < 300 else Unavailable)(f"HTTP {status}")
