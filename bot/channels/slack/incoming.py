"""Reads Slack's events, keeping a person's own words apart from those that they pass on."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from slack_bolt.app.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_bolt.context.ack.async_ack import AsyncAck
from slack_sdk.web.async_client import AsyncWebClient

from bot.channels.slack.api import SILENT, Json
from bot.channels.slack.directory import Directory, Profile
from bot.channels.slack.files import attachment
from bot.channels.slack.markup import MENTION, as_command, attached_text, tables, with_emoji, words
from bot.channels.slack.threads import Threads
from bot.channels.text import read_tap
from bot.chat.channel import Incoming, Receive, Unavailable
from bot.chat.events import Said
from bot.chat.messages import Address
from bot.chat.wording import Phrase
from bot.clock import Clock
from bot.commands import COMMANDS

log = logging.getLogger(__name__)

NAME = "slack"
PATIENCE = 1.5  # seconds for look-ups, of the three in which Slack wants its acknowledgement

_MAX_MENTIONS = 10  # that are looked up
_ANY = re.compile("")
_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")
_ELSEWHERE = Phrase("I'll answer in our direct chat.", "我会在私聊里回复你。")


class Intake:
    """Bolt's listeners. Each returns, and so acknowledges, only once `receive` has stored."""

    def __init__(
        self,
        receive: Receive,
        clock: Clock,
        directory: Directory,
        threads: Threads,
        allowed: tuple[str, ...],
        on_message: Callable[[Address], None],
    ) -> None:
        self._receive = receive
        self._clock = clock
        self._directory = directory
        self._threads = threads
        self._allowed = allowed
        self._on_message = on_message
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._latest: dict[str, str] = {}  # the key of each sender's last stored message

    def app(self, client: AsyncWebClient) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            me, team = self._directory.me, self._directory.team
            return AuthorizeResult(enterprise_id=None, team_id=team, bot_user_id=me)

        async def failed(error: Exception) -> None:
            log.warning("A Slack event was not taken in (%s)", type(error).__name__)

        app = AsyncApp(
            name="tact",
            client=client,
            authorize=authorize,
            logger=SILENT,
            process_before_response=True,
            attaching_conversation_kwargs_enabled=False,
        )
        app.event(re.compile(r"(message|app_mention)\Z"))(self._message)
        app.command(_ANY)(self._command)
        app.block_action(_ANY)(self._tap)
        app.error(failed)
        return app

    async def _message(self, event: Json) -> None:
        sender, channel, ts = event.get("user"), event["channel"], event["ts"]
        is_written = event.get("subtype") in _WRITTEN and not {"bot_id", "edited"} & event.keys()
        if not (sender and is_written):
            return
        thread, in_group = event.get("thread_ts", ""), not channel.startswith("D")
        mentioned = MENTION.findall(event.get("text") or "")
        is_addressed = not in_group or self._directory.me in mentioned
        if not is_addressed and (mentioned or not thread):
            return
        if not in_group:
            self._directory.direct_chats[sender] = channel
        chat = Address(NAME, channel, thread or ts) if in_group else Address(NAME, sender, thread)
        others = [user for user in mentioned if user != self._directory.me][:_MAX_MENTIONS]
        async with self._turn_of(sender, *others) as deadline:
            key = f"{channel}:{ts}"  # a mention comes as two events, with different ids
            if self._latest.get(sender) == key:
                return
            said = self._said(event)
            word = said.text.lower()
            said = replace(said, text=as_command(said.text))
            if chat.thread:
                place = (channel, chat.thread, sender)
                unread = await self._threads.unread(*place, said, is_addressed, deadline)
                said = replace(said, attachments=(*unread, *said.attachments))
            if not (said.length or said.attachments):
                if not mentioned:
                    return
                said = replace(said, text="/help")
            if is_addressed:
                self._on_message(chat)
            incoming = Incoming(key, sender, chat, said, None, in_group, is_addressed)
            await self._store(replace(incoming, bare_word=word if word in COMMANDS else ""))
            self._latest[sender] = key

    async def _command(self, command: Json, ack: AsyncAck) -> None:
        sender, markup, channel = command["user_id"], command.get("text", ""), command["channel_id"]
        async with self._turn_of(sender, *MENTION.findall(markup)[:_MAX_MENTIONS]):
            said = Said(as_command(f"/tact {self._words(markup)}"), self._clock.now())
            await self._store(Incoming(command["trigger_id"], sender, Address(NAME, sender), said))
        is_here = channel[0] == "D" and self._directory.direct_chats.get(sender, channel) == channel
        language = self._directory.profiles.get(sender, Profile()).language
        await ack("" if is_here else _ELSEWHERE(language or "en"))

    async def _tap(self, body: Json, action: Json, ack: AsyncAck) -> None:
        if tapped := read_tap(action.get("value")):  # a link's button has no value
            sender, channel = body["user"]["id"], body["channel"]["id"]
            in_group, thread = not channel.startswith("D"), body["message"].get("thread_ts", "")
            chat = Address(NAME, channel if in_group else sender, thread)
            key = f"{sender}:tap:{action['action_ts']}"
            async with self._turn_of(sender):
                await self._store(Incoming(key, sender, chat, tapped, in_group=in_group))
        await ack()

    @asynccontextmanager
    async def _turn_of(self, sender: str, *mentioned: str) -> AsyncIterator[float]:
        """Keeps a sender's events in order. Gives the time by which look-ups must end."""
        loop = asyncio.get_running_loop()
        deadline = loop.time() + PATIENCE
        async with self._queues.setdefault(sender, asyncio.Lock()):
            await self._directory.look_up([sender, *mentioned], deadline - loop.time())
            yield deadline

    async def _store(self, incoming: Incoming) -> None:
        profile = self._directory.profiles.get(incoming.sender)
        if profile:
            known = {name: getattr(profile, name) for name in Profile.__slots__}
            incoming = replace(incoming, **known)
        elif "slack:*" in self._allowed and f"slack:{incoming.sender}" not in self._allowed:
            raise Unavailable("membership unknown")  # better sent again than taken for a stranger
        await self._receive([incoming])

    def _said(self, event: Json) -> Said:
        sender, me = event["user"], self._directory.me
        markup = re.sub(rf"<@{me}(?:\|[^<>]*)?>[,:，：]? ?", "", with_emoji(event))
        shared = [
            each
            for each in event.get("attachments") or ()
            if each.get("is_share") or each.get("is_msg_unfurl")
        ]
        passed_on = [
            ": ".join(filter(None, (each.get("author_name"), attached_text(each))))
            for each in shared
        ]
        files = [(file, file.get("user", sender) != sender) for file in event.get("files") or ()]
        files += [(file, True) for each in shared for file in each.get("files") or ()]
        return Said(
            self._words(markup),
            datetime.fromtimestamp(float(event["ts"]), UTC),
            event["ts"],
            forwarded=self._words("\n\n".join([*passed_on, *tables(event)])),
            attachments=tuple(attachment(*each) for each in files),
        )

    def _words(self, markup: str) -> str:
        return words(markup, self._directory.name_of)
