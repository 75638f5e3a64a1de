"""Messages that can be answered.

A card that changes is closed and followed by a new one, so a tap can only ever mean a button that
the person saw: a second tap on Confirm is never taken for the Undo that replaced it.
"""

import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from bot.chat.channel import Sent
from bot.chat.messages import Address, Message
from bot.clock import Clock
from memory.matching import holds_phrase
from memory.store import Database, Value, instant
from memory.sweeping import Sweeper, in_slices, may_hold

LIFETIME = timedelta(days=90)

_MESSAGE = TypeAdapter(Message)


@dataclass(frozen=True, slots=True)
class Card:
    id: str  # random, so that a button from before a restore cannot hit a later card
    number: int  # what a person types to name it
    chat: Address
    message: Message
    shown_at: datetime | None = None


class Cards:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self.sweeper = Sweeper(db, "cards")

    async def add(self, owner: int, chat: Address, message: Message) -> Card:
        card = secrets.token_urlsafe(9)
        rows = await self._db.run(
            "INSERT INTO cards (id, owner, chat, at, code, message, number) VALUES (?1, ?2, ?3, ?4,"
            " ?5, ?6, (SELECT coalesce(max(number), 0) + 1 FROM cards WHERE owner = ?2))"
            " RETURNING number",
            card,
            owner,
            str(chat),
            self._clock.now(),
            (message.question and message.question.code) or None,
            _MESSAGE.dump_json(message, exclude={"file"}, exclude_defaults=True).decode(),
        )
        return Card(card, rows[0]["number"], chat, message)

    async def get(self, owner: int, card: str) -> Card | None:
        return await self._open(owner, "id = ?", card)

    async def latest(self, owner: int, chat: Address) -> Card | None:
        """The card that is Tact's latest message in this chat, if that message is a card."""
        return await self._open(owner, "latest AND chat = ?", str(chat), index="cards_latest")

    async def numbered(self, owner: int, chat: Address, number: int) -> Card | None:
        return await self._open(owner, "number = ? AND +chat = ?", number, str(chat))

    async def with_code(self, owner: int, code: str) -> Card | None:
        return await self._open(owner, "code = ?", code)

    async def quoted(self, owner: int, chat: Address, ref: str) -> Card | None:
        return await self._open(owner, "chat = ? AND ref = ?", str(chat), ref)

    async def newest_with(self, owner: int, action: str) -> Card | None:
        return await self._open(
            owner, "message ->> '$.buttons[0].action' = ? ORDER BY number DESC", action
        )

    async def close(self, card: str) -> None:
        await self._db.run(
            "UPDATE cards SET open = 0, code = NULL, message = NULL WHERE id = ?", card
        )

    async def close_listings(self, owner: int, actions: Collection[str]) -> None:
        """Those whose first button has one of these actions."""
        await self._db.run(
            "UPDATE cards SET open = 0, code = NULL, message = NULL WHERE owner = ? AND open"
            " AND message ->> '$.buttons[0].action' IN (SELECT value FROM json_each(?))",
            owner,
            json.dumps(list(actions)),
        )

    def read_ahead(self, phrases: Collection[str]) -> None:
        """So that `blank` will have only newer cards to read."""
        if phrases:
            self.sweeper.read_ahead(may_hold("message", phrases))

    async def blank(self, owner: int, phrases: Collection[str]) -> None:
        """A card works on without the copy of its text. It closes if a button holds a phrase."""
        columns, likely = (
            "id, json_set(message, '$.body', json_array())",
            may_hold("message", phrases),
        )
        for card, rest in await self.sweeper.rows(owner, columns, likely) if phrases else ():
            if any(holds_phrase(re.sub(r"\\+n?", " ", rest), phrase) for phrase in phrases):
                await self.close(card)
            else:
                await self._db.run("UPDATE cards SET message = ? WHERE id = ?", rest, card)

    async def make_latest(self, chat: Address, card: str) -> None:
        await self._db.run(
            "UPDATE cards SET latest = 0 WHERE latest AND chat BETWEEN ?1 AND ?1 || '/~'"
            " AND (chat = ?1 OR instr(chat, ?1 || '/') = 1)",  # whoever has asked there
            chat.place,
        )
        if card:
            await self._db.run("UPDATE cards SET latest = 1 WHERE id = ?", card)

    async def shown(self, card: str, sent: Sent) -> None:
        sql = "UPDATE cards SET ref = ?, shown_at = ? WHERE id = ?"
        await self._db.run(sql, sent.ref, sent.at, card)

    async def ref(self, card: str, chat: Address) -> str:
        """The platform's id of the message that shows a card in this chat."""
        row = await self._db.one("SELECT ref FROM cards WHERE id = ? AND chat = ?", card, str(chat))
        return (row["ref"] or "") if row else ""

    async def tidy(self) -> None:
        cutoff = self._clock.now() - LIFETIME
        await in_slices(self._db, "cards", "DELETE FROM cards WHERE at < ?", cutoff)

    async def _open(self, owner: int, where: str, *values: Value, index: str = "") -> Card | None:
        row = await self._db.one(
            f"SELECT * FROM cards {index and f'INDEXED BY {index}'}"
            f" WHERE owner = ? AND open AND {where} LIMIT 1",
            owner,
            *values,
        )
        if row is None:
            return None
        shown_at = None if row["shown_at"] is None else instant(row["shown_at"])
        message = _MESSAGE.validate_json(row["message"])
        return Card(row["id"], row["number"], Address.parse(row["chat"]), message, shown_at)
