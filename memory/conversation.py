"""Working memory: what was said and done in each chat, turn by turn."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from memory.matching import repeats, share_of
from memory.recall import Passage, Recall
from memory.secrets import holds_secret
from memory.store import Database, Row, Value, instant
from memory.sweeping import Condition, Sweeper, may_hold

MAX_ENTRIES = 2000  # loaded for one turn; far more than fits a prompt
_COLUMNS = "turn, role, text, at, outside, detail, id, length"
_WORDS = "coalesce(whole, text) || char(10) || detail"  # which holds the arguments of calls


class Role(StrEnum):
    PERSON = "person"
    ASSISTANT = "assistant"
    TOOL = "tool"
    NOTE = "note"  # written by code: a reminder that went out, a tap and what came of it


@dataclass(frozen=True, slots=True)
class Entry:
    turn: int
    role: Role
    text: str
    at: datetime
    outside: bool = False  # someone else's words, or written after reading them
    detail: str = ""  # whatever else the caller needs to replay it
    id: int = 0
    length: int = 0  # of the whole, of which `text` may be an excerpt

    @property
    def is_own_words(self) -> bool:
        return self.role is Role.PERSON and not self.outside

    @property
    def is_clean_message(self) -> bool:
        """Whether it may be recalled, summarised or learned from."""
        is_message = self.role in (Role.PERSON, Role.ASSISTANT) and bool(self.text)
        return is_message and not self.outside and not holds_secret(self.text)


@dataclass(frozen=True, slots=True)
class Bookmarks:
    first_turn: int = 0  # of what the model still sees
    learned_to: int = 0  # the last entry that has been looked at for memories
    summarised_to: int = 0  # the summary covers the turns before this one
    summary: str = ""


class Conversations:
    def __init__(self, db: Database, recall: Recall) -> None:
        self._db = db
        self._recall = recall
        self.sweeper = Sweeper(db, "entries")

    async def add(
        self, owner: int, chat: str, entry: Entry, excerpt: str | None = None, index: bool = True
    ) -> Entry:
        """Store an entry. With an `excerpt`, that stands for it and `read` gives the rest."""
        text = entry.text if excerpt is None else excerpt
        async with self._db.transaction():
            number = await self._db.insert(
                "entries",
                owner=owner,
                chat=chat,
                turn=entry.turn,
                role=entry.role,
                at=entry.at,
                outside=entry.outside,
                length=len(entry.text),
                text=text,
                detail=entry.detail,
                whole=None if text == entry.text else entry.text,
            )
            if index and entry.is_clean_message:
                await self._recall.add(owner, Passage(True, number, entry.text, entry.at, chat))
        return replace(entry, id=number, text=text, length=len(entry.text))

    async def bookmarks(self, owner: int, chat: str) -> Bookmarks:
        row = await self._db.one(
            "SELECT * FROM conversations WHERE owner = ? AND chat = ?", owner, chat
        )
        return Bookmarks(*row[2:]) if row else Bookmarks()

    async def mark(self, owner: int, chat: str, **bookmarks: Value) -> None:
        names, marks = ", ".join(bookmarks), ", ".join(f"?{n + 3}" for n in range(len(bookmarks)))
        await self._db.run(
            f"INSERT INTO conversations (owner, chat, {names}) VALUES (?1, ?2, {marks})"
            f" ON CONFLICT DO UPDATE SET ({names}) = ({marks})",
            owner,
            chat,
            *bookmarks.values(),
        )

    async def start_afresh(self, owner: int, chat: str, turn: int) -> None:
        """Earlier turns leave the conversation, summary and all. They can still be searched."""
        await self.mark(owner, chat, first_turn=turn, summarised_to=turn, summary="")

    async def since(self, owner: int, chat: str, first_turn: int) -> list[Entry]:
        """The newest turns from that one on, each of them whole."""
        entries = await self._where(
            owner,
            "chat = ? AND turn >= ? ORDER BY turn DESC, id DESC LIMIT ?",
            chat,
            first_turn,
            MAX_ENTRIES,
        )
        if len(entries) == MAX_ENTRIES:
            entries = [entry for entry in entries if entry.turn != entries[-1].turn]
        return entries[::-1]

    async def turn(self, owner: int, chat: str, turn: int) -> list[Entry]:
        return await self._where(owner, "chat = ? AND turn = ? ORDER BY id", chat, turn)

    async def in_turn(self, owner: int, turn: int) -> list[Entry]:
        """In whichever chat it was."""
        return await self._where(owner, "turn = ? ORDER BY id", turn)

    async def between(self, owner: int, chat: str, first_turn: int, end: int) -> list[Entry]:
        sql = "chat = ? AND turn >= ? AND turn < ? ORDER BY turn, id"
        return await self._where(owner, sql, chat, first_turn, end)

    async def after(self, owner: int, chat: str, entry: int) -> list[Entry]:
        """The next of the person's own messages."""
        sql = "chat = ? AND role = 'person' AND learnable AND id > ? ORDER BY id LIMIT ?"
        return await self._where(owner, sql, chat, entry, MAX_ENTRIES, by_id=True)

    async def get(self, owner: int, ids: Collection[int]) -> dict[int, Entry]:
        sql = "id IN (SELECT value FROM json_each(?))"
        found = await self._where(owner, sql, json.dumps(list(ids)), by_id=True) if ids else []
        return {entry.id: entry for entry in found}

    async def has_spoken(self, owner: int, chat: str, since: datetime, until: datetime) -> bool:
        sql = "+chat = ? AND role = 'person' AND at > ? AND at <= ? LIMIT 1"
        return bool(await self._where(owner, sql, chat, since, until))

    async def read(self, owner: int, entry: int) -> Entry | None:
        """An entry with its whole text."""
        row = await self._db.one(
            f"SELECT {_COLUMNS}, whole FROM entries WHERE owner = ? AND id = ?", owner, entry
        )
        return replace(_entry(row), text=row["whole"] or row["text"]) if row else None

    def read_ahead(self, phrases: Collection[str], handles: Collection[str]) -> None:
        """So that `turns_with` will have only newer entries to read."""
        self.sweeper.read_ahead(_likely(phrases, handles))

    async def turns_with(
        self, owner: int, phrases: Collection[str], handles: Collection[str]
    ) -> set[int]:
        """Those that repeat a phrase, or in which a tool showed a memory, such as "fact f3"."""
        rows = await self.sweeper.rows(owner, f"turn, {_WORDS}", _likely(phrases, handles))
        return {
            turn
            for turn, text in rows
            if any(shown in handles for shown in re.findall(r"\b\w+ f\d+", text))
            or any(repeats(text, phrase) for phrase in phrases)
        }

    async def erase(self, owner: int, turns: Collection[int]) -> None:
        """A summary may tell of any of them, so those of their chats go too."""
        sql = "turn IN (SELECT value FROM json_each(?))"
        async with self._db.transaction():
            for chat in await self._delete(owner, sql, json.dumps(list(turns))):
                await self.mark(owner, chat, summary="")

    async def erase_notes(self, owner: int, since: datetime, texts: Collection[str]) -> None:
        """Those in which a line ends with one of these texts."""
        sql = (
            "at >= ? AND role = 'note' AND EXISTS (SELECT 1 FROM json_each(?)"
            " WHERE instr(text || char(10), ' ' || value || char(10)))"
        )
        await self._delete(owner, sql, since, json.dumps(list(texts)))

    async def erase_summaries(self, owner: int, phrases: Collection[str]) -> None:
        """Those with all the words of a phrase. They outlive the turns that they tell of."""
        sql = "SELECT chat, summary FROM conversations WHERE owner = ? AND summary != ''"
        for chat, summary in await self._db.run(sql, owner):
            if any(share_of(phrase, summary) == 1 for phrase in phrases):
                await self.mark(owner, chat, summary="")

    async def unlearn(self, owner: int, turn: int) -> None:
        """Keep a turn from being learned from or recalled, though it stays in its conversation."""
        sql = "UPDATE entries SET learnable = 0 WHERE owner = ? AND turn = ? RETURNING id"
        await self._recall.remove(
            owner, True, [row[0] for row in await self._db.run(sql, owner, turn)]
        )

    async def erase_before(self, owner: int, cutoff: datetime) -> None:
        """Whole turns that began before then."""
        sql = "turn IN (SELECT turn FROM entries WHERE owner = ?1 AND at < ? LIMIT 500)"
        while await self._delete(owner, sql, cutoff):
            pass

    async def _delete(self, owner: int, condition: str, *values: Value) -> set[str]:
        async with self._db.transaction():
            sql = f"DELETE FROM entries WHERE owner = ? AND {condition} RETURNING id, chat"
            rows = await self._db.run(sql, owner, *values)
            await self._recall.remove(owner, True, [row["id"] for row in rows])
        return {row["chat"] for row in rows}

    async def _where(
        self, owner: int, condition: str, *values: Value, by_id: bool = False
    ) -> list[Entry]:
        table = "entries NOT INDEXED" if by_id else "entries"  # else it reads all of the owner's
        sql = f"SELECT {_COLUMNS} FROM {table} WHERE owner = ? AND {condition}"
        return list(map(_entry, await self._db.run(sql, owner, *values)))


def _likely(phrases: Collection[str], handles: Collection[str]) -> Condition:
    """Where `repeats` is worth asking."""
    sql, *patterns = may_hold(_WORDS, phrases)
    shows = (
        "role = 'tool' AND EXISTS"
        " (SELECT 1 FROM json_each(?) WHERE instr(coalesce(whole, text), value))"
    )
    return f"{sql} OR {shows}", *patterns, json.dumps(sorted(handles))


def _entry(row: Row) -> Entry:
    turn, role, text, at, outside, detail, number, length = row[:8]
    return Entry(turn, Role(role), text, instant(at), bool(outside), detail, number, length)
