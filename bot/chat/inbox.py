"""The durable queue of all that happens to Tact. An event stays open until it is dealt with."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import assert_never

from bot.chat.events import (
    Cleared,
    Consented,
    DigestAsked,
    Due,
    Errand,
    Event,
    ExportAsked,
    FollowUp,
    Happening,
    Revoking,
    Said,
    Tapped,
    Trouble,
    pack,
    unpack,
)
from bot.chat.lanes import Lanes
from bot.chat.messages import Address
from bot.clock import Clock
from memory.store import Database, Row, instant

MAX_ATTEMPTS = 3
MAX_BATCH = 20  # messages answered together
REMEMBER_KEYS = timedelta(days=7)  # longer than any platform redelivers
KEEP_DEAD_LETTERS = timedelta(days=30)

_URGENT_COMMANDS = ("stop", "pause", "resume")


@dataclass(frozen=True, slots=True)
class Queued:
    event: Event
    lane: str
    at: datetime


def talk_lane(person: int, chat: Address) -> str:
    return f"talk {person} {chat}"


def turn_of(event: Event) -> int:
    return event.what.turn if isinstance(event.what, FollowUp) else event.id


def aside_lane(event: Event) -> str:
    """Where a long turn goes on, out of its chat's way."""
    return f"{talk_lane(event.person, event.chat)} {turn_of(event)}"


def lane_of(person: int, chat: Address, what: Happening) -> str:
    """Events in one lane are handled in order; lanes run side by side."""
    match what:
        case Said(command=(name, _)) if name in _URGENT_COMMANDS:
            return f"urgent {person}"
        case Said() | FollowUp() | Errand() | DigestAsked() | ExportAsked() | Tapped(said=Said()):
            return talk_lane(person, chat)
        case Tapped() | Trouble():
            return f"urgent {person}"
        case Cleared():
            return f"batch {what.batch}"
        case Consented() | Revoking():
            return f"google {person}"
        case Due():
            return f"task {what.task}"
        case _:
            assert_never(what)


class Inbox:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self.lanes = Lanes(clock)

    async def add(self, person: int, chat: Address, what: Happening, key: str = "") -> None:
        """Queue an event, unless one with this key has been seen."""
        lane = lane_of(person, chat, what)
        await self._db.run(
            "INSERT INTO inbox (key, owner, chat, lane, at, what) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (key) DO NOTHING",
            key or None,
            person,
            str(chat),
            lane,
            self._clock.now(),
            pack(what),
        )
        self._db.afterwards(lambda: self.lanes.wake(lane))

    async def note_seen(self, person: int, chat: Address, key: str) -> None:
        """Keep the key of a message that was dealt with at the door."""
        await self._db.insert(
            "inbox",
            key=key,
            owner=person,
            chat=str(chat),
            lane="",
            at=self._clock.now(),
            state="done",
        )

    async def has_seen(self, key: str) -> bool:
        return bool(await self._db.one("SELECT 1 FROM inbox WHERE key = ?", key))

    async def waiting(self, lane: str, limit: int = MAX_BATCH) -> list[Event]:
        rows = await self._db.run(
            "SELECT id, owner, chat, what, started FROM inbox WHERE lane = ? AND state = 'open'"
            " ORDER BY id LIMIT ?",
            lane,
            limit,
        )
        return list(map(_event, rows))

    async def in_chat(self, person: int, chat: Address) -> list[Queued]:
        """All that is open in the lane of that chat, and in those of its long turns."""
        rows = await self._db.run(
            "SELECT id, owner, chat, what, started, lane, at FROM inbox"
            " WHERE lane BETWEEN ?1 AND ?1 || ' ~' AND state = 'open' ORDER BY lane, id",
            talk_lane(person, chat),
        )
        return [Queued(_event(row), row["lane"], instant(row["at"])) for row in rows]

    async def move(self, event: Event, lane: str) -> None:
        await self._db.run("UPDATE inbox SET lane = ? WHERE id = ?", lane, event.id)

    async def has_heard_from(self, chat: Address) -> bool:
        """Whether that asker has addressed Tact in that thread within the past week."""
        sql = "SELECT 1 FROM inbox WHERE chat = ? AND chat LIKE '%/%/%/%'"
        return bool(chat.thread and await self._db.one(sql, str(chat)))

    async def wake_all(self) -> None:
        for row in await self._db.run("SELECT DISTINCT lane FROM inbox WHERE state = 'open'"):
            self.lanes.wake(row["lane"])

    async def start(self, event: Event) -> None:
        await self._db.run("UPDATE inbox SET started = 1 WHERE id = ?", event.id)

    async def rewrite(self, event: Event, what: Happening) -> None:
        sql = "UPDATE inbox SET what = ? WHERE id = ? AND state = 'open'"
        await self._db.run(sql, pack(what), event.id)

    async def finish(self, events: Sequence[Event]) -> None:
        """Only the key is kept, to recognise a second delivery."""
        if events:
            await self._db.run(
                "UPDATE inbox SET state = 'done', what = NULL"
                " WHERE id IN (SELECT value FROM json_each(?))",
                json.dumps([event.id for event in events]),
            )

    @asynccontextmanager
    async def finishing(self, event: Event, synced: bool = True) -> AsyncIterator[None]:
        """What happens inside commits with the event's end, and so happens once."""
        async with self._db.transaction(synced):
            yield
            await self.finish([event])

    async def fail(self, event: Event, error: str) -> bool:
        """Count a failure. True if the event is now set aside as a dead letter."""
        row = await self._db.one(
            "UPDATE inbox SET failures = failures + 1, error = ?,"
            " state = iif(failures + 1 >= ?, 'dead', 'open')"
            " WHERE id = ? AND state = 'open' RETURNING state",
            error,
            MAX_ATTEMPTS,
            event.id,
        )
        return row is not None and row["state"] == "dead"

    async def dead_letters(self) -> list[str]:
        rows = await self._db.run("SELECT error FROM inbox WHERE state = 'dead' ORDER BY id")
        return [row["error"] for row in rows]

    async def tidy(self) -> None:
        await self._db.run(
            "DELETE FROM inbox WHERE state = 'done' AND at < ? OR state = 'dead' AND at < ?",
            self._clock.now() - REMEMBER_KEYS,
            self._clock.now() - KEEP_DEAD_LETTERS,
        )


def _event(row: Row) -> Event:
    number, owner, chat, what, started = row[:5]
    return Event(number, owner, Address.parse(chat), unpack(what), bool(started))
