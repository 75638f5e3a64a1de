"""One person's line to their own bot: what arrives on it, and how much may still be sent."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from datetime import datetime, timedelta
from typing import Any

from bot.channels.http import Silence
from bot.channels.pacing import Outage
from bot.channels.wechat.api import POLL_GRACE, POLL_HELD, Answer, Api, Login, Stale
from bot.channels.wechat.incoming import FROM_PERSON, NAME, Arrival, read
from bot.channels.wechat.logins import State, logins, save_state
from bot.chat.accounts import called
from bot.chat.allowance import Allowance, Spent
from bot.chat.channel import Receive, SendError, Sent, ServerFault, Unconfirmed
from bot.chat.desk import Desk
from bot.chat.messages import Address
from bot.chat.wording import Phrase

log = logging.getLogger(__name__)

ALLOWANCE = Allowance(sends=10, lasts=timedelta(hours=24))

_RECENT = 200  # messages whose text is at hand for a quote, in memory only
_REMEMBERED = 50  # ids, to tell a repeat from a message that renews the allowance
_STALE_PAUSE = 3600
_SHORTEST_POLL = 0.5  # seconds; an empty answer that comes sooner must not make a busy loop
_TICKET_LASTS = timedelta(hours=12)
_TYPING_LASTS = timedelta(seconds=3)
_RENEW = Phrase(
    "The WeChat login of {who} has expired, so I cannot hear or answer there. To renew it, run"
    " this where Tact is installed and scan the code with that account: tact wechat login{option}",
    "{who} 的微信登录已过期，我在那里无法收发消息。请在运行 Tact 的机器上执行下面的命令，"
    "并用该账号扫码：tact wechat login{option}",
)


class _Updates(Answer):
    msgs: tuple[Any, ...] = ()  # as they came, so that one bad message does not spoil the batch
    get_updates_buf: str = ""
    longpolling_timeout_ms: int = 0


class _Accepted(Answer):
    message_id: str = ""


class _Ticket(Answer):
    typing_ticket: str = ""


class Line:
    def __init__(self, api: Api, desk: Desk, login: Login, state: State) -> None:
        self.login = login
        self._api = api
        self._desk = desk
        self._state = state
        self._receiving = asyncio.Lock()
        self._poll_held: float = POLL_HELD
        self._recent: dict[str, tuple[str, bool]] = {}
        self._ticket: tuple[str, datetime] | None = None
        self._typing_since: datetime | None = None

    async def sends_left(self) -> int:
        # A held card must not go out before the words that freed it have been read as an answer.
        async with self._receiving:
            state, now = self._state, self._desk.clock.now()
            if self._is_stale or not state.heard_at or now - state.heard_at >= ALLOWANCE.lasts:
                return 0
            return max(ALLOWANCE.sends - state.used, 0)

    async def send(self, item: dict[str, Any], text: str) -> Sent:
        message = {
            "from_user_id": "",
            "to_user_id": self.login.user,
            "client_id": f"tact-{secrets.token_hex(12)}",
            "message_type": 2,
            "message_state": 2,
            "item_list": [item],
            "context_token": self._state.context,
        }
        async with self.minding_refusals(cost=1):
            answer = await self._api.call(self.login, "sendmessage", _Accepted, msg=message)
        self._remember(answer.message_id, text, is_theirs=False)
        at = self._desk.clock.now()
        if answer.date:  # which is exact only to the second
            at = min(max(at, answer.date), answer.date + timedelta(seconds=1))
        return Sent(answer.message_id, at)

    @contextlib.asynccontextmanager
    async def minding_refusals(self, cost: int = 0) -> AsyncIterator[None]:
        """Keeps `sends_left` true across a request, which takes `cost` if it may have arrived."""
        state, heard, taken = self._state, self._state.heard[-1:], 0
        try:
            yield
            taken = cost
        except Stale:
            await self._expire()
            raise
        except (Spent, Unconfirmed, ServerFault) as error:
            taken = ALLOWANCE.sends if isinstance(error, Spent) else cost
            raise
        finally:
            if taken and state.heard[-1:] == heard:  # otherwise they have written meanwhile
                state.used += taken
                await self._save()

    async def show_typing(self) -> None:
        now = self._desk.clock.now()
        if self._is_stale or (self._typing_since and now - self._typing_since < _TYPING_LASTS):
            return
        self._typing_since = now
        if not self._ticket or now - self._ticket[1] > _TICKET_LASTS:
            self._ticket = await self.ticket(), now
        await self._set_typing(1)

    async def stop_typing(self) -> None:
        if self._typing_since:
            self._typing_since = None
            with contextlib.suppress(SendError):
                await self._set_typing(2)

    async def ticket(self) -> str:
        """For the typing mark. Asking for one tests the login, and takes nobody's messages."""
        about = {"ilink_user_id": self.login.user, "context_token": self._state.context}
        return (await self._api.call(self.login, "getconfig", _Ticket, 10, **about)).typing_ticket

    async def listen(self, receive: Receive, on_renewal: Callable[[Address], None]) -> None:
        with contextlib.suppress(SendError):
            await self._api.call(self.login, "msg/notifystart", Answer, 5)
            await self._desk.note_contact()
        outage = Outage("WeChat", self._desk.clock)
        while True:
            try:
                try:
                    if await self._poll(receive):
                        on_renewal(Address(NAME, self.login.user))
                    outage.end()
                except Stale:
                    await self._expire()
                    await self._desk.clock.sleep(_STALE_PAUSE)
            except Exception as error:
                await outage.pause(error)

    async def sign_off(self) -> None:
        if not self._is_stale:
            with contextlib.suppress(SendError, TimeoutError):
                async with asyncio.timeout(1):
                    await self._api.call(self.login, "msg/notifystop", Answer)

    async def _poll(self, receive: Receive) -> bool:
        """True if more may be sent than before."""
        state, loop = self._state, asyncio.get_running_loop()
        began, seconds = loop.time(), self._poll_held + POLL_GRACE
        try:
            updates = await self._api.call(
                self.login, "getupdates", _Updates, seconds, get_updates_buf=state.cursor
            )
        except Silence:
            return False
        self._poll_held = max(updates.longpolling_timeout_ms / 1000, 0) or self._poll_held
        was_stale, state.stale = self._is_stale, ""
        if arrivals := self._theirs(updates.msgs):
            async with self._receiving:
                for arrival in arrivals:
                    self._renew(arrival)
                await self._save()  # first, so that the answer can be sent even after a crash
                await receive([read(arrival, self._recent) for arrival in arrivals])
        if was_stale or updates.get_updates_buf not in ("", state.cursor):
            state.cursor = updates.get_updates_buf or state.cursor
            await self._save()
        elif not updates.msgs:
            await asyncio.sleep(began + _SHORTEST_POLL - loop.time())
        await self._desk.note_contact()
        return was_stale or bool(arrivals)

    def _theirs(self, messages: tuple[Any, ...]) -> list[Arrival]:
        """A bot speaks only for the account that logged it in."""
        arrivals = []
        for raw in messages:
            try:
                arrival = Arrival.model_validate(raw)
                is_direct = arrival.message_type == FROM_PERSON and not arrival.group_id
                if is_direct and arrival.from_user_id == self.login.user and arrival.at:
                    arrivals.append(arrival)
            except (ValueError, OverflowError):
                log.warning("Skipped an unreadable WeChat message")
        return arrivals

    def _renew(self, arrival: Arrival) -> None:
        state = self._state
        self._remember(arrival.id, arrival.text, is_theirs=True)
        if arrival.id not in state.heard:
            state.heard = [*state.heard[1 - _REMEMBERED :], arrival.id]
            state.heard_at, state.used = max(arrival.at, state.heard_at or arrival.at), 0
            state.context = arrival.context_token or state.context

    def _remember(self, message: str, text: str, is_theirs: bool) -> None:
        if message and text:
            self._recent[message] = text, is_theirs
        if len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]

    async def _set_typing(self, status: int) -> None:
        if self._ticket and (ticket := self._ticket[0]):
            about = {"ilink_user_id": self.login.user, "typing_ticket": ticket}
            await self._api.call(self.login, "sendtyping", Answer, 3, status=status, **about)

    async def _expire(self) -> None:
        if self._is_stale:
            return
        people, login = self._desk.people, self.login
        if login != (await logins(self._desk)).get(login.user):
            self._state.stale = login.token  # it has just been renewed, and a new line takes over
            return
        account = await people.account(f"{NAME}:{login.user}")
        if account and await people.may_hear(account.person, account.chat):
            is_owner = account.person == (await people.owner()).id
            who, option = called(account.id, account.name), "" if is_owner else " --invite"
            log.error("A WeChat login has expired; to renew it, run: tact wechat login")
            key = f"expired {login.bot} {self._desk.clock.now():%F %T}"
            await self._desk.alert_owner(key, _RENEW.filled(who=who, option=option))
        self._state.stale = login.token
        await self._save()

    @property
    def _is_stale(self) -> bool:
        return self._state.stale == self.login.token

    async def _save(self) -> None:
        await save_state(self._desk, self.login, self._state)
