"""The audit record: one row for every call that reached the gate, whatever came of it."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter

from bot.chat.messages import Address, Text
from bot.gate.clashes import Booking
from bot.gate.policy import Risk
from memory.store import Database, Value, instant
from memory.sweeping import in_slices

KEEP = timedelta(days=365)
KEEP_UNDO = timedelta(days=30)


class State(StrEnum):
    READ = "read"
    INVALID = "invalid"  # bad arguments, or the tool found nothing to do
    REFUSED = "refused"
    ASKED = "asked"  # the tool needs an answer from the person, and will be called again
    WAITING = "waiting"
    EDITING = "editing"
    CANCELLED = "cancelled"
    REPLACED = "replaced"
    CLEARED = "cleared"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    UNKNOWN = "unknown"
    UNDONE = "undone"


_NEXT = {
    State.WAITING: {State.WAITING, State.EDITING, State.CANCELLED, State.REPLACED, State.CLEARED},
    State.EDITING: {State.EDITING, State.WAITING, State.CANCELLED, State.REPLACED},
    State.CLEARED: {State.RUNNING, State.DONE, State.FAILED, State.WAITING},
    State.RUNNING: {State.DONE, State.FAILED, State.UNKNOWN, State.WAITING},
    State.DONE: {State.DONE, State.UNDONE},
}


@dataclass(frozen=True, slots=True)
class Record:
    """The part of an action that no query needs."""

    arguments: str = ""
    title: str = ""
    details: Text = ()
    about: str = ""
    verb: str = ""  # on the button, in place of Confirm
    number: int = 0  # its place in its batch
    risk: Risk = Risk.LOW
    deletes: bool = False
    allowable: bool = False  # by "always allow"
    exposed: bool = False
    effect: str = ""  # packed
    undo: str = ""  # packed
    undoes: int = 0  # another action
    result: str = ""
    handle: str = ""
    expires_at: datetime | None = None  # set once it has needed a tap
    code: str = ""  # of the second step, once that has been reached
    wrong_codes: int = 0
    work_remains: bool = False
    edited: bool = False
    unasked: bool = False
    reaches_others: bool = False
    booking: Booking | None = None
    reviewed: bool = False
    remark: str = ""  # the reviewer's, on this step
    lacks: str = ""  # the reviewer's, on what the whole plan leaves out
    after_failure: bool = False  # approved once, and held back because an earlier step failed
    stopped: bool = False  # by the person, so its turn does not go on
    planned: bool = False  # shown as a step of a plan
    later: tuple[str, ...] = ()  # the model's outline of the steps that need this one's result


@dataclass(frozen=True, slots=True)
class Action:
    owner: int
    chat: Address
    turn: int
    tool: str
    at: datetime
    state: State
    record: Record
    call: str = ""  # the model's call; empty if code made it from the person's own words
    card: str = ""
    batch: int = 0  # the first of the actions that wait or run together
    id: int = 0

    def has_expired(self, now: datetime) -> bool:
        return self.record.expires_at is not None and now >= self.record.expires_at

    def becomes(self, state: State, **changes: Any) -> "Action":
        if state not in _NEXT.get(self.state, ()):
            raise ValueError(f"an action cannot go from {self.state} to {state}")
        if state not in _NEXT or state is State.DONE:
            # The arguments still say what it was.
            changes |= {"effect": "", "details": (), "booking": None, "remark": "", "lacks": ""}
        return replace(self, state=state, record=replace(self.record, **changes))


_NO_EFFECTS = "'' AS effect, '' AS undo"  # which may hold whole notes
_RECORD = TypeAdapter(Record)


class Actions:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def save(self, action: Action) -> Action:
        record = action.record
        rows = await self._db.run(
            "REPLACE INTO actions (id, call, batch, owner, chat, turn, tool, at, state, card,"
            " record, effect, undo) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            action.id or None,
            action.call or None,
            action.batch,
            action.owner,
            str(action.chat),
            action.turn,
            action.tool,
            action.at,
            action.state,
            action.card,
            _RECORD.dump_json(record, exclude={"effect", "undo"}, exclude_defaults=True).decode(),
            record.effect,
            record.undo,
        )
        return replace(action, id=rows[0]["id"])

    async def save_batch(self, actions: Sequence[Action]) -> list[Action]:
        """Actions that belong to no batch yet become one."""
        if not actions[0].batch:
            first = await self.save(actions[0])
            actions = [
                replace(action, batch=first.id, record=replace(action.record, number=number))
                for number, action in enumerate([first, *actions[1:]], 1)
            ]
        return [await self.save(action) for action in actions]

    async def get(self, owner: int, action: int) -> Action:
        return (await self._where(owner, "id = ?", action))[0]

    async def for_call(self, owner: int, call: str) -> list[Action]:
        return await self._where(owner, "call = ? ORDER BY id", call)

    async def in_batch(self, owner: int, batch: int) -> list[Action]:
        return await self._where(owner, "batch = ? ORDER BY record ->> 'number', id", batch)

    async def in_turn(self, owner: int, turn: int) -> list[Action]:
        return await self._where(owner, "turn = ? ORDER BY id", turn)

    async def unsettled(self, owner: int) -> list[Action]:
        return await self._where(owner, "state IN ('waiting', 'editing')")

    async def under_way(self, owner: int) -> list[Action]:
        return await self._where(owner, "state IN ('cleared', 'running')")

    async def newest(self, owner: int, limit: int) -> list[Action]:
        order = "true ORDER BY at DESC, id DESC LIMIT ?"
        return await self._where(owner, order, limit, effects=_NO_EFFECTS)

    async def proposed(self, owner: int, since: datetime) -> list[Action]:
        """The model's changes on which the person has had their say."""
        return await self._where(
            owner,
            "at >= ? AND call IS NOT NULL AND state IN ('done', 'undone', 'cancelled', 'replaced')",
            since,
            effects=_NO_EFFECTS,
        )

    async def last_change(self, owner: int, since: datetime) -> Action | None:
        found = await self._where(
            owner,
            "at >= ? AND state = 'done' AND record ->> 'undoes' IS NULL"
            " ORDER BY at DESC, id DESC LIMIT 1",
            since,
        )
        return next(iter(found), None)

    async def count_calls(self, owner: int, tool: str, since: datetime) -> int:
        rows = await self._db.run(
            "SELECT count(DISTINCT call) FROM actions WHERE owner = ? AND at > ? AND tool = ?"
            " AND state != 'refused'",
            owner,
            since,
            tool,
        )
        return int(rows[0][0])

    async def blank(self, owner: int, turns: Collection[int]) -> list[str]:
        """Keep that something was done in these turns, but not what. Returns their cards."""
        rows = await self._db.run(
            "UPDATE actions SET record = '{}', undo = '' WHERE owner = ?"
            " AND state NOT IN ('waiting', 'editing', 'cleared', 'running')"
            " AND turn IN (SELECT value FROM json_each(?)) RETURNING card",
            owner,
            json.dumps(list(turns)),
        )
        return [row["card"] for row in rows if row["card"]]

    async def turns_with(self, owner: int, tool: str, text: str) -> set[int]:
        """In which that tool was given this text, whatever came of it."""
        rows = await self._db.run(
            "SELECT turn FROM actions WHERE owner = ? AND tool = ?"
            " AND instr(lower(record ->> 'arguments'), lower(?))",
            owner,
            tool,
            json.dumps(text, ensure_ascii=False),
        )
        return {row["turn"] for row in rows}

    async def tidy(self, now: datetime) -> None:
        await in_slices(self._db, "actions", "DELETE FROM actions WHERE at < ?", now - KEEP)
        sql = "UPDATE actions SET undo = '' WHERE at < ? AND undo != ''"
        await in_slices(self._db, "actions", sql, now - KEEP_UNDO)

    async def _where(
        self, owner: int, condition: str, *values: Value, effects: str = "effect, undo"
    ) -> list[Action]:
        sql = (
            f"SELECT id, call, batch, owner, chat, turn, tool, at, state, card, record, {effects}"
            f" FROM actions WHERE owner = ? AND {condition}"
        )
        return [
            Action(
                row["owner"],
                Address.parse(row["chat"]),
                row["turn"],
                row["tool"],
                instant(row["at"]),
                State(row["state"]),
                replace(
                    _RECORD.validate_json(row["record"]), effect=row["effect"], undo=row["undo"]
                ),
                row["call"] or "",
                row["card"],
                row["batch"],
                row["id"],
            )
            for row in await self._db.run(sql, owner, *values)
        ]
