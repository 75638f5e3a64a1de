"""Reads Telegram's updates, keeping a person's own words apart from those that they pass on."""

import re
from collections import deque
from dataclasses import replace

from telegram import CallbackQuery, Chat, MaybeInaccessibleMessage, Message, Update, User

from bot.channels.text import language_of_app, read_tap, well_formed
from bot.chat.channel import Incoming
from bot.chat.events import Attachment, Said, Tapped
from bot.chat.messages import Address
from bot.commands import COMMANDS

NAME = "telegram"
_ALBUM_ITEMS = 100  # that are remembered; an album has up to ten
_RICH_WORDS = (
    *("label", "summary", "text", "alternative_text", "expression"),
    *("blocks", "items", "cells", "caption", "credit"),
)
_RICH_MEDIA = ("animation", "audio", "map", "photo", "video", "voice_note")


class Reader:
    """Of an album in a group only the captioned item names the bot, and it may come last."""

    def __init__(self) -> None:
        self._asked: deque[str] = deque(maxlen=_ALBUM_ITEMS)
        self._held: deque[tuple[str, Incoming]] = deque(maxlen=_ALBUM_ITEMS)

    def read(self, update: Update, bot_id: str, username: str) -> list[Incoming]:
        """What a person did in a private chat, or said to the bot in a group."""
        if not (arrival := _read(update, bot_id, username)):
            return []
        album = update.message and update.message.media_group_id
        if not (album and arrival.in_group):
            return [arrival] if arrival.is_addressed else []
        album, item = f"{arrival.chat.chat} {album}", replace(arrival, is_addressed=True)
        if arrival.is_addressed:
            self._asked.append(album)
            return [*(held for its, held in self._held if its == album), item]
        if album in self._asked:
            return [item]
        self._held.append((album, item))
        return []


def _read(update: Update, bot_id: str, username: str) -> Incoming | None:
    if update.callback_query:
        return _tap(update.callback_query, bot_id)
    message = update.message
    if not message or not message.from_user or not (said := _said(message)):
        return None
    is_addressed = not is_in_group(update) or _addresses(message, said, bot_id, username)
    if is_in_group(update) and is_addressed:
        said = replace(said, text=_mention(username).sub(r"\1", said.text, 1).strip())
        said = said if said.length or said.attachments else replace(said, text="/help")
    key = f"{bot_id}:{message.chat.id}:{message.message_id}"
    arrival = _incoming(key, message.from_user, message, said)
    return arrival and replace(arrival, is_addressed=is_addressed)


def is_in_group(update: Update) -> bool:
    return update.message is not None and update.message.chat.type != Chat.PRIVATE


def _mention(username: str) -> re.Pattern[str]:
    """Alone or after a command, and not as a part of a mail address or a link."""
    return re.compile(rf"(?:(\A[/／]\w+)|(?<![\w/]))@{re.escape(username)}\b[,:，：]?", re.I | re.A)


def _addresses(message: Message, said: Said, bot_id: str, username: str) -> bool:
    """By name, by a reply to it, or by a command; never by a command that names another bot."""
    if said.command and "@" in (first := said.text.split()[0]):
        return bool(_mention(username).search(first))
    replied_to = message.reply_to_message if said.quote_ref else None
    return bool(
        _mention(username).search(said.text)
        or (replied_to and replied_to.from_user and str(replied_to.from_user.id) == bot_id)
        or (said.command and said.command[0] in COMMANDS)
    )


def _tap(query: CallbackQuery, bot_id: str) -> Incoming | None:
    if not (query.message and (tapped := read_tap(query.data))):
        return None
    return _incoming(f"{bot_id}:tap:{query.id}", query.from_user, query.message, tapped)


def _incoming(
    key: str, sender: User, where: MaybeInaccessibleMessage, what: Said | Tapped
) -> Incoming | None:
    if sender.is_bot or where.chat.type == Chat.CHANNEL:
        return None
    thread = isinstance(where, Message) and where.is_topic_message and where.message_thread_id
    return Incoming(
        key,
        str(sender.id),
        Address(NAME, str(where.chat.id), str(thread or "")),
        what,
        language_of_app(sender.language_code),
        in_group=where.chat.type != Chat.PRIVATE,
        name=well_formed(sender.full_name),
    )


def _said(message: Message) -> Said | None:
    words = _words(message)
    quoted = message.reply_to_message
    if quoted and quoted.forum_topic_created:  # every message in a topic replies to its opening
        quoted = None
    attachments = _attachments(message)
    if not words and not attachments:
        return None
    # A channel or an anonymous admin writes under the name of a stand-in bot.
    is_bots = quoted and quoted.from_user and quoted.from_user.is_bot and not quoted.sender_chat
    if quoted and not attachments and not is_bots:
        # "What does this say?", in reply to a photo or a file
        attachments = tuple(
            replace(each, is_passed_on=True) for each in _attachments(quoted) if each.source
        )
    whole_quote = _words(quoted) if quoted else ""
    return Said(
        text="" if _is_passed_on(message) else words,
        at=message.date,
        ref=str(message.message_id),
        forwarded=words if _is_passed_on(message) else "",
        quote=well_formed(message.quote.text) if message.quote else whole_quote,
        quote_ref=str(quoted.message_id) if quoted else "",
        quote_is_own=bool(
            quoted and quoted.from_user == message.from_user and not _is_passed_on(quoted)
        ),
        attachments=attachments,
        is_in_album=bool(message.media_group_id),
    )


def _attachments(message: Message) -> tuple[Attachment, ...]:
    if rich := message.api_kwargs.get("rich_message"):
        return (Attachment("other"),) if _has_rich_media(rich) or not _words(message) else ()
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width)
        found = Attachment("image", largest.file_id, "photo.jpg", largest.file_size or 0)
    elif voice := message.voice:
        found = Attachment("voice", voice.file_id, "voice.ogg", voice.file_size or 0)
    elif (file := message.document or message.audio) and not message.animation:
        found = Attachment(
            "file", file.file_id, well_formed(file.file_name or ""), file.file_size or 0
        )
        if message.audio:  # a recording from anywhere, not their own voice
            return (replace(found, kind="voice", is_passed_on=True),)
    else:
        return (Attachment("other"),) if message.effective_attachment or message.checklist else ()
    return (replace(found, is_passed_on=_is_passed_on(message)),)


def _is_passed_on(message: Message) -> bool:
    return bool(message.forward_origin or message.via_bot)


def _words(message: Message) -> str:
    """The text or caption, with each hidden link written out after its label."""
    if rich := message.api_kwargs.get("rich_message"):
        return well_formed(_rich_words(rich)).strip()
    units = bytearray(well_formed(message.text or message.caption or ""), "utf-16-le")
    entities = message.entities or message.caption_entities
    links = [(2 * (each.offset + each.length), each.url) for each in entities if each.url]
    for end, url in sorted(links, reverse=True):
        units[end:end] = f" ({url})".encode("utf-16-le", "replace")
    return units.decode("utf-16-le", "replace")


def _rich_words(node: object, key: str = "") -> str:
    """The words of a rich message, which is newer than the library."""
    if isinstance(node, list):
        joint = {"blocks": "\n", "items": "\n", "cells": "\n", "row": " | "}.get(key, "")
        return joint.join(_rich_words(each, "row" if key == "cells" else "") for each in node)
    if isinstance(node, dict):
        parts = [_rich_words(node[name], name) for name in _RICH_WORDS if name in node]
        return " ".join([*parts, f"({node['url']})"] if "url" in node else parts)
    return node if isinstance(node, str) else ""


def _has_rich_media(node: object) -> bool:
    if isinstance(node, dict):
        return node.get("type") in _RICH_MEDIA or _has_rich_media(list(node.values()))
    return isinstance(node, list) and any(map(_has_rich_media, node))
