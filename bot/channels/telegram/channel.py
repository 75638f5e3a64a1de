"""The Telegram channel: its connections, and what it sends."""

import contextlib
import re
import zlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from telegram import Bot, LinkPreviewOptions, Message, ReplyParameters
from telegram.constants import ChatAction

from bot.channels.pacing import Tally
from bot.channels.telegram import incoming
from bot.channels.telegram.connections import Connections, Failure, Moved
from bot.channels.telegram.outgoing import keyboard, with_entities, without_mentions
from bot.channels.telegram.polling import BAD_TOKEN, Poller
from bot.channels.text import well_formed
from bot.chat.channel import Abilities, NotDownloaded, Piece, Receive, Sent, TooLarge, Unconfirmed
from bot.chat.events import Attachment
from bot.chat.messages import Address, Text
from bot.chat.splitting import split
from bot.chat.wording import Phrase
from bot.clock import Clock
from bot.errors import TactError

T = TypeVar("T")

_MAX_PHOTO = 10_000_000
_GROUP_RATES = {timedelta(minutes=1): 20}
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class Telegram:
    name = incoming.NAME
    abilities = Abilities(max_length=4096, max_styles=100, buttons=True, edits=True)

    def __init__(
        self,
        token: str,
        api_url: str,
        clock: Clock,
        menu: Mapping[str, Phrase],
        on_contact: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        if not re.fullmatch(r"\d+:[\w-]+", token := token.strip(), re.ASCII):
            raise TactError(
                "TELEGRAM_BOT_TOKEN is not valid: one from @BotFather looks like 123456:ABC-def."
            )
        self._clock = clock
        self._connections = Connections(api_url)
        self._bot = Bot(
            token,
            base_url=f"{api_url.rstrip('/')}/bot",
            request=self._connections,
            get_updates_request=self._connections,
        )
        self._poller = Poller(self._bot, self._connections, clock, menu, on_contact)
        self._files = f"{api_url.rstrip('/')}/file/bot{token}"
        self._has_drafts = True
        self._groups: dict[str, Tally] = defaultdict(lambda: Tally(_GROUP_RATES, clock))

    async def username(self) -> str:
        with _explained():
            return (await self._bot.get_me()).username or ""

    async def webhook(self) -> str:
        with _explained():
            return (await self._bot.get_webhook_info()).url

    async def close(self) -> None:
        await self._connections.shutdown()

    async def listen(self, receive: Receive) -> None:
        await self._poller.listen(receive)

    async def send(self, to: Address, piece: Piece) -> Sent:
        if to.is_group:
            piece = replace(piece, body=without_mentions(piece.body))
        with _as_send_error():
            if piece.replaces and (edited := await self._edit(to, piece)):
                return edited
            if to.is_group:
                self._groups[to.chat].need_room()
            try:
                message = await _in_topic(to, partial(self._post, to.chat, piece.afresh))
            except Moved as moved:
                message = await self._post(moved.chat, replace(piece.afresh, reply_to=""))
            if to.is_group:
                self._groups[to.chat].times.append(self._clock.now())
            return Sent(str(message.message_id), message.date)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        if attachment.size > limit:
            raise TooLarge
        try:
            form = {"file_id": attachment.source}
            file = await self._connections.call(f"{self._bot.base_url}/getFile", form, 60)
        except Failure as failure:
            raise (TooLarge if failure.mentions("too big") else NotDownloaded)(failure) from None
        return await self._connections.http.download(
            f"{self._files}/{file.get('file_path')}", limit
        )

    async def _post(self, chat: str, piece: Piece, **common: Any) -> Message:
        text, entities = with_entities(piece.body)
        common["reply_markup"] = keyboard(piece.keys)
        if piece.reply_to.isdecimal():
            reply = ReplyParameters(int(piece.reply_to), allow_sending_without_reply=True)
            common["reply_parameters"] = reply
        if (file := piece.file) and file.name.endswith(".png") and len(file.content) < _MAX_PHOTO:
            return await self._bot.send_photo(
                chat,
                file.content,
                text or None,
                caption_entities=entities or None,
                filename=well_formed(file.name),
                **common,
            )
        if file:
            return await self._bot.send_document(
                chat,
                file.content,
                filename=well_formed(file.name),
                caption=text or None,
                caption_entities=entities or None,
                **common,
            )
        return await self._bot.send_message(
            chat, text, entities=entities or None, link_preview_options=_NO_PREVIEW, **common
        )

    async def _edit(self, to: Address, piece: Piece) -> Sent | None:
        """None if that message can no longer be edited."""
        text, entities = with_entities(piece.body)
        try:
            message = await self._bot.edit_message_text(
                text,
                to.chat,
                int(piece.replaces),
                entities=entities or None,
                reply_markup=keyboard(piece.keys),  # without one, the old buttons go
                link_preview_options=_NO_PREVIEW,
            )
        except Failure as failure:
            if failure.code != 400:
                raise
            if not failure.mentions("not modified"):
                return None
            message = True
        edited_at = message.edit_date if isinstance(message, Message) else None
        return Sent(piece.replaces, edited_at or self._clock.now())

    async def show_progress(self, to: Address, draft: Text) -> None:
        with _as_send_error():
            pieces = split(draft, self.abilities.max_length, self.abilities.max_styles)
            can_draft = pieces and self._has_drafts and not to.is_group
            if not (can_draft and await self._draft(to, pieces[-1])):
                await _in_topic(to, partial(self._bot.send_chat_action, to.chat, ChatAction.TYPING))

    async def _draft(self, to: Address, body: Text) -> bool:
        """False if this server or chat takes no drafts."""
        text, entities = with_entities(body)
        draft_id = zlib.crc32(str(to).encode()) >> 1 or 1
        send = partial(
            self._bot.send_message_draft, int(to.chat), draft_id, text, entities=entities or None
        )
        try:
            return await _in_topic(to, send)
        except Failure as failure:
            if failure.code not in (400, 404):
                raise
            self._has_drafts = failure.code != 404
            return False


async def _in_topic(to: Address, send: Callable[..., Awaitable[T]]) -> T:
    """Send to the topic, or to the chat itself if the topic is gone."""
    if to.thread:
        try:
            return await send(message_thread_id=int(to.thread))
        except Failure as failure:
            if failure.code != 400 or not failure.mentions("thread not found", "topic"):
                raise
    return await send(message_thread_id=None)


@contextlib.contextmanager
def _as_send_error() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise failure.error from None
    except (AttributeError, KeyError, TypeError) as error:  # a result of an unexpected shape
        raise Unconfirmed(type(error).__name__) from None


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        if failure.code in (401, 404):
            raise TactError(BAD_TOKEN) from None
        raise TactError(
            f"Telegram could not be reached ({failure}): "
            "check the network, any proxy, and TELEGRAM_API_URL if it is set."
        ) from None
