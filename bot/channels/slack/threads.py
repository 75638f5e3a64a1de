"""What was said in a thread, and how much of it Tact has been given by each person who asks."""

import asyncio
import contextlib
from datetime import timedelta

from bot.channels.slack.api import Api, Json
from bot.channels.slack.directory import Directory
from bot.channels.slack.markup import MENTION, attached_text, tables, with_emoji, words
from bot.chat.channel import NotDownloaded, SendError
from bot.chat.desk import Desk
from bot.chat.events import Attachment, Consented, Said

_KEY = "thread "
_START = "0"
_PAGE, _MAX_PAGES = 200, 10
_MAX_NAMES = 30
_REMEMBER = timedelta(days=30)
_LEFT_OUT = "[The thread goes on, but is too long to read.]"


class Threads:
    def __init__(self, api: Api, desk: Desk, directory: Directory) -> None:
        self._api = api
        self._desk = desk
        self._directory = directory

    async def tidy(self) -> None:
        cutoff = (self._desk.clock.now() - _REMEMBER).timestamp()
        for key, given in (await self._desk.starting_with(_KEY)).items():
            if float(key.split()[2] if given == _START else given) < cutoff:
                await self._desk.remove(key)

    async def unread(
        self, channel: str, thread: str, asker: str, said: Said, is_addressed: bool, deadline: float
    ) -> tuple[Attachment, ...]:
        """The thread up to this message, unless there is nothing new in it for Tact."""
        key = f"{_KEY}{channel} {thread} {asker}"
        noted = await self._desk.get(key)
        if not (noted or is_addressed):
            return ()
        given = _START if not noted or said.command == ("new", "") else noted
        is_read = said.ref == thread
        if not (is_read or said.command):
            with contextlib.suppress(SendError, TimeoutError):
                async with asyncio.timeout_at(deadline):
                    messages, is_cut = await self._between(channel, thread, given, said.ref, 1)
                known = () if given == _START else (asker, self._directory.me)
                is_read = not is_cut and all(each.get("user") in known for each in messages)
        if (reached := max(given, said.ref, key=float) if is_read else given) != noted:
            await self._desk.put(key, reached)
        source = f"{channel} {thread} {asker} {given} {said.ref}"
        return () if is_read or said.command else (Attachment("thread", source, "thread"),)

    async def read(self, source: str, limit: int) -> bytes:
        channel, thread, asker, given, until = source.split()
        try:
            messages, is_cut = await self._between(channel, thread, given, until, _MAX_PAGES)
        except SendError as error:
            raise NotDownloaded(str(error)) from None
        users = [
            user
            for each in reversed(messages)
            for user in (each.get("user"), *MENTION.findall(each.get("text") or ""))
        ]
        await self._directory.look_up([*dict.fromkeys(filter(None, users))][:_MAX_NAMES], 5)
        text = "\n".join([*map(self._row, messages), *([_LEFT_OUT] if is_cut else [])])
        await self._desk.put(f"{_KEY}{channel} {thread} {asker}", until)
        return text.encode()[-limit:].decode(errors="ignore").encode()

    async def _between(
        self, channel: str, thread: str, after: str, before: str, pages: int
    ) -> tuple[list[Json], bool]:
        """The messages, and whether there are more."""
        found, cursor = dict[str, Json](), ""
        span = {"channel": channel, "ts": thread, "oldest": after, "latest": before}
        for _ in range(pages):
            page = await self._api.call("conversations.replies", **span, limit=_PAGE, cursor=cursor)
            found |= {each["ts"]: each for each in page["messages"]}  # the root is always there
            if not (cursor := page.get("response_metadata", {}).get("next_cursor", "")):
                break
        inside = [each for ts, each in found.items() if float(after) < float(ts) < float(before)]
        return inside, bool(cursor)

    def _row(self, message: Json) -> str:
        parts = [with_emoji(message), *tables(message)]
        for each in message.get("attachments") or ():  # where alerts keep their words
            parts += [each.get("title"), attached_text(each)]
        parts += [f"[file: {file.get('name', '')}]" for file in message.get("files") or ()]
        author = message.get("username") or self._directory.name_of(message.get("user", "app"))
        row = words(f"{author}: {' '.join(filter(None, parts))}", self._directory.name_of)
        if Consented.found_in(row):
            return f"{author}: [a sign-in address]"
        return row.replace("\n", "\n  ")  # so that no line can pass for another's message
