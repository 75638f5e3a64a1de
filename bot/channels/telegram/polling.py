"""Long polling that confirms an update only once it has been stored."""

import contextlib
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from telegram import Bot, Update

from bot.channels.errands import Errands, cancel
from bot.channels.pacing import Outage
from bot.channels.telegram import incoming
from bot.channels.telegram.connections import Connections, Failure
from bot.chat.channel import Incoming, Receive
from bot.chat.wording import Phrase
from bot.clock import Clock
from bot.errors import TactError

log = logging.getLogger(__name__)

_POLL_SECONDS = 30
_CONFLICTS = 3  # a restart can cause one; this many within the window mean a rival
_CONFLICT_WINDOW = timedelta(minutes=3)
_UPDATES = json.dumps(["message", "callback_query"])
BAD_TOKEN = (
    "Telegram rejected the bot token: copy it again from @BotFather into TELEGRAM_BOT_TOKEN."
)
_RIVAL = (
    "Another program is receiving this Telegram bot's messages: "
    "stop it, or give Tact a bot of its own."
)


class Poller:
    def __init__(
        self,
        bot: Bot,
        connection: Connections,
        clock: Clock,
        menu: Mapping[str, Phrase],
        on_contact: Callable[[], Awaitable[None]] | None,
    ) -> None:
        self._has_polled = False
        self._on_contact = on_contact
        self._username = ""  # needed only in groups
        self._bot = bot
        self._bot_id = bot.token.partition(":")[0]
        self._connection = connection
        self._clock = clock
        self._menu = menu
        self._reader = incoming.Reader()
        self._errands = Errands()
        self._conflicts: list[datetime] = []

    async def listen(self, receive: Receive) -> None:
        # An offset is sent once. Kept longer, it could swallow the lower ids that Telegram may
        # choose after a quiet week; without one, the worst is a repeat, which has the same key.
        offset, outage = None, Outage("Telegram", self._clock)
        wait = 0  # a first poll returns at once, so that contact is soon noted
        try:
            while True:
                try:
                    offset = await self._pass_on(await self._poll(offset, wait), receive)
                    if self._on_contact:
                        await self._on_contact()
                except Exception as error:
                    offset, wait = None, 0
                    if not (isinstance(error, Failure) and await self._mend(error)):
                        await outage.pause(error.error if isinstance(error, Failure) else error)
                else:
                    if wait:  # a long poll has worked as well as a short one
                        outage.end()
                    wait = _POLL_SECONDS
        finally:
            await cancel(*self._errands)

    async def _poll(self, offset: int | None, wait: int) -> list[Any]:
        """Updates as they came: the library would refuse a whole batch for one bad update."""
        form = {"timeout": str(wait), "allowed_updates": _UPDATES}
        if offset is not None:
            form["offset"] = str(offset)
        updates = await self._connection.call(f"{self._bot.base_url}/getUpdates", form, wait + 10)
        if not self._has_polled:
            self._errands.start(self._set_menu())
        self._has_polled = True
        return list(updates)

    async def _pass_on(self, updates: list[Any], receive: Receive) -> int | None:
        """Have the updates stored, and return the offset that confirms them."""
        ids, arrivals, taps = list[int](), list[Incoming](), list[str]()
        for raw in updates:
            try:
                ids.append(int(raw["update_id"]))
                update = Update.de_json(raw)
                if update.callback_query:
                    taps.append(update.callback_query.id)
                if incoming.is_in_group(update) and not self._username:
                    self._username = (await self._bot.get_me()).username or ""
                arrivals += self._reader.read(update, self._bot_id, self._username)
            except Failure:
                raise
            except Exception as error:
                log.warning("Skipped an unreadable Telegram update (%s)", type(error).__name__)
        if arrivals:
            await receive(arrivals)
        for tap in taps:
            self._errands.start(self._answer(tap))
        return max(ids) + 1 if updates else None

    async def _mend(self, failure: Failure) -> bool:
        """True if its cause has been removed. Raises for what only the owner can mend."""
        if failure.code in (401, 404):
            raise TactError(BAD_TOKEN) from None
        if failure.code != 409:
            return False
        if has_webhook := failure.mentions("webhook"):
            try:
                await self._bot.delete_webhook(drop_pending_updates=False)
            except Failure:
                return False
            log.warning("Removed the bot's webhook, which kept its messages from Tact")
        now = self._clock.now()
        self._conflicts = [*(at for at in self._conflicts if now - at < _CONFLICT_WINDOW), now]
        if len(self._conflicts) >= _CONFLICTS:
            raise TactError(_RIVAL) from None
        return has_webhook

    async def _set_menu(self) -> None:
        try:
            english = [(name, phrase.en) for name, phrase in self._menu.items()]
            await self._bot.set_my_commands(english)
            chinese = [(name, phrase.zh) for name, phrase in self._menu.items()]
            await self._bot.set_my_commands(chinese, language_code="zh")
        except Failure as failure:
            log.warning("Could not set Telegram's command menu (%s)", failure)

    async def _answer(self, tap: str) -> None:
        with contextlib.suppress(Failure):  # this only stops the button's spinner
            await self._bot.answer_callback_query(tap)
