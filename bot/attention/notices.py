"""Notices: each is sent, held for the digest or kept silent, and stays on record."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from bot.attention import hours
from bot.attention.policy import Reason, Situation, Standing, Tier, decide
from bot.chat.links import defuse
from bot.chat.messages import Address, Button, File, Message, Run, Text, plain
from bot.chat.outbox import Outbox
from bot.chat.people import Person
from bot.chat.wording import Phrase
from bot.clock import Clock
from memory import Conversations, Entry, Role
from memory.matching import holds_phrase, repeating
from memory.store import Database, Value, instant
from memory.sweeping import may_hold
from memory.words import tokens

KEEP = timedelta(days=60)
ANSWERED_WITHIN = timedelta(hours=1)  # a message this soon after a notice counts as its answer

_LESS, _STOP = Phrase("Less often", "少提醒些"), Phrase("Stop", "停止")
_WHY = Phrase("Why?", "为什么？")
# A notice that could not be delivered before quiet hours began is as good as held.
_HELD = (
    "(state = 'digest' OR state = 'now' AND EXISTS (SELECT 1 FROM outbox"
    " WHERE subject = 'notice ' || notices.id AND not_after <= ?))"
)
_ITS_CARDS = "owner = ? AND open AND message ->> '$.buttons[0].action' = 'notice'"


@dataclass(frozen=True, slots=True)
class Notice:
    """A stored format."""

    body: Text
    key: str = ""  # a second notice with this key is a duplicate
    offers: tuple[Button, ...] = ()  # with these, it asks something
    outside: bool = False  # holds other people's words
    links: tuple[str, ...] = ()  # that the person gave; any other is made inert
    standing: Standing = field(default_factory=Standing)
    turn: int = 0  # that posted it


@dataclass(frozen=True, slots=True)
class Kept:
    id: int
    task: int
    at: datetime
    reason: Reason
    notice: Notice

    @property
    def body(self) -> Text:
        return defuse(self.notice.body, self.notice.links.__contains__)

    def wrap(self, button: Button) -> Button:
        """So that a tap counts as an answer, and leaves the message as it is."""
        return Button(button.label, "notice", json.dumps([self.id, button.action, button.value]))


_NOTICE, _TEXT = TypeAdapter(Notice), TypeAdapter(Text)


def is_muted(person: Person, text: str) -> bool:
    return any(holds_phrase(text, phrase) for phrase in person.settings.muted)


def _without(body: Text, part: Text) -> Text:
    for start in reversed(range(len(body)) if part else ()):
        if body[start : start + len(part)] == part:
            body = (*body[:start], Run("…"), *body[start + len(part) :])
    return body


class Notices:
    def __init__(
        self, db: Database, clock: Clock, outbox: Outbox, conversations: Conversations
    ) -> None:
        self._db = db
        self._clock = clock
        self._outbox = outbox
        self._conversations = conversations

    async def post(
        self,
        person: Person,
        chat: Address,
        turn: int,
        notice: Notice,
        task: int = 0,
        file: File | None = None,
    ) -> None:
        """Within a transaction."""
        if notice.key and await self._where(person.id, "key = ?", notice.key):
            return
        now = self._clock.now()
        tier, reason = decide(notice.standing, await self._situation(person, chat, notice, task))
        number = await self._db.insert(
            "notices",
            owner=person.id,
            task=task,
            chat=str(chat),
            channel=chat.channel,
            at=now,
            key=notice.key,
            state=tier,
            reason=reason,
            asks=bool(notice.offers) and tier is Tier.NOW,
            notice=_NOTICE.dump_json(replace(notice, turn=turn), exclude_defaults=True).decode(),
        )
        if tier is not Tier.NOW:
            return
        kept, buttons = Kept(number, task, now, reason, notice), list(notice.offers)
        if task and not notice.standing.closing:
            buttons += [Button(person.hears(_LESS), "less often", str(task))]
            buttons += [Button(person.hears(_STOP), "stop task", str(task))]
        buttons.append(Button(person.hears(_WHY), "why", str(number)))
        await self._outbox.send(
            person,
            chat,
            Message(kept.body, tuple(map(kept.wrap, buttons)), file=file),
            subject=f"notice {number}",
            not_after=None
            if reason is Reason.URGENT
            else hours.next_quiet(person, chat.channel, now),
        )
        about = f" about task t{task}" if task else ""
        text = f"The app sent this notice{about}: {plain(notice.body)}"
        entry = Entry(turn, Role.NOTE, text, now, notice.outside)
        await self._conversations.add(person.id, chat.place, entry)

    async def admit(self, person: Person, subject: str, chat: Address) -> bool:
        """Whether what another channel could not carry may go here. If so, it counts here."""
        if hours.quiet_until(person, chat.channel, self._clock.now()):
            return False
        kind, _, number = subject.partition(" ")
        if kind == "notice" and (kept := await self.get(person.id, int(number))):
            day = await self._situation(person, chat, kept.notice, kept.task)
            if kept.reason is Reason.BUDGETED and day.spent >= day.budget:
                return False
            sql = "UPDATE notices SET chat = ?, channel = ? WHERE id = ?"
            await self._db.run(sql, str(chat), chat.channel, kept.id)
        return True

    async def get(self, owner: int, notice: int) -> Kept | None:
        return next(iter(await self._where(owner, "id = ?", notice)), None)

    async def held(self, owner: int) -> list[Kept]:
        return await self._where(owner, _HELD, self._clock.now())

    async def unsent(self, owner: int, task: int) -> list[Kept]:
        return await self._where(
            owner,
            "task = ? AND (state = 'digest' OR state = 'now'"
            " AND EXISTS (SELECT 1 FROM outbox WHERE subject = 'notice ' || notices.id))",
            task,
        )

    async def silent(self, owner: int, since: datetime) -> list[Kept]:
        return await self._where(owner, "state = 'silent' AND at >= ?", since)

    async def release(self, notices: Sequence[Kept], state: str = "digested") -> None:
        for kept in notices:
            await self._outbox.withdraw(f"notice {kept.id}")
            await self._db.run("UPDATE notices SET state = ? WHERE id = ?", state, kept.id)

    async def outdate(self, owner: int, task: int, still_true: Collection[str] = ()) -> None:
        """What a task has yet to say, and is no longer so, falls silent until it is so again."""
        for kept in await self.unsent(owner, task):
            if kept.notice.key not in still_true:
                await self.release([kept], Tier.SILENT)
                await self._db.run("UPDATE notices SET key = '' WHERE id = ?", kept.id)

    async def silence_muted(self, person: Person) -> None:
        """They may have muted something since it was held."""
        for kept in await self.held(person.id):
            if not kept.notice.standing.chosen and is_muted(person, plain(kept.notice.body)):
                await self.release([kept], Tier.SILENT)

    async def forget(self, owner: int, keys_starting: str) -> None:
        """Their cause is gone: they are held no more, and a later one is no duplicate."""
        await self._db.run(
            "UPDATE notices SET key = '', state = iif(state = 'digest', 'silent', state)"
            " WHERE owner = ? AND instr(key, ?) = 1",
            owner,
            keys_starting,
        )

    async def blank(
        self, owner: int, turns: Collection[int], phrases: Collection[str]
    ) -> list[str]:
        """Erase the words of those that come from these turns or repeat one of these phrases.

        The rows stay, for the budget and against duplicates. Returns their cards.
        """
        is_repeat = repeating([each for each in phrases if len(tokens(each)) > 1])
        rows = await self._db.run(
            "SELECT id, coalesce(notice ->> 'turn', 0), (SELECT group_concat(value ->> 'text', '')"
            " FROM json_each(notice, '$.body')) FROM notices WHERE owner = ? AND state != 'erased'",
            owner,
        )
        ids = [id for id, turn, text in rows if turn in turns or (text and is_repeat(text))]
        if not ids:
            return []
        erased = await self._where(owner, "id IN (SELECT value FROM json_each(?))", json.dumps(ids))
        for kept in erased:
            await self._outbox.withdraw(f"notice {kept.id}")
            await self._db.run(
                "UPDATE notices SET state = iif(state = 'now', state, 'erased'), asks = 0,"
                " notice = json_object('body', json_array()) WHERE id = ?",
                kept.id,
            )
        await self._blank_copies(owner, erased)
        rows = await self._db.run(
            f"SELECT id FROM cards WHERE {_ITS_CARDS}"
            " AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(message, value))",
            owner,
            json.dumps([f'"value":"[{id},' for id in ids]),
        )
        return [row["id"] for row in rows]

    async def _blank_copies(self, owner: int, erased: Sequence[Kept]) -> None:
        """A digest repeats them: in the conversation, on its card, and while it waits to go."""
        texts = {plain(body) for kept in erased for body in (kept.body, kept.notice.body)} - {""}
        await self._conversations.erase_notes(owner, min(kept.at for kept in erased), texts)
        openings = [" ".join(run.text for run in kept.body)[:100] for kept in erased if kept.body]
        for start in range(0, len(openings), 100):  # SQLite limits the depth of an expression
            sql, *patterns = may_hold("message", openings[start : start + 100])
            await self._db.run(
                "UPDATE cards SET message = json_set(message, '$.body', json_array())"
                f" WHERE {_ITS_CARDS} AND ({sql})",
                owner,
                *patterns,
            )
        for number, packed in await self._db.run(
            "SELECT id, letter -> '$.message.body' FROM outbox WHERE owner = ?"
            " AND (subject LIKE 'digest %' OR state = 'dead')",
            owner,
        ):
            body = _TEXT.validate_json(packed)
            for kept in erased:
                body = _without(body, kept.body)
            sql = "UPDATE outbox SET letter = json_set(letter, '$.message.body', json(?))"
            await self._db.run(f"{sql} WHERE id = ?", _TEXT.dump_json(body).decode(), number)

    async def mark_answered(self, owner: int, notice: int) -> None:
        await self._db.run(
            "UPDATE notices SET answered = 1 WHERE owner = ? AND id = ?", owner, notice
        )

    async def is_ignored(self, owner: int, task: int) -> bool:
        """Whether the task's last two questions both went unanswered."""
        rows = await self._db.run(
            "SELECT * FROM notices WHERE owner = ? AND task = ? AND asks ORDER BY id DESC LIMIT 2",
            owner,
            task,
        )
        for row in rows:
            at = instant(row["at"])
            spoke = await self._conversations.has_spoken(
                owner, row["chat"], at, at + ANSWERED_WITHIN
            )
            if row["answered"] or spoke:
                return False
        return len(rows) == 2

    async def tidy(self) -> None:
        cutoff = self._clock.now() - KEEP
        await self._db.run("DELETE FROM notices WHERE at < ? AND state != 'digest'", cutoff)

    async def _situation(
        self, person: Person, chat: Address, notice: Notice, task: int
    ) -> Situation:
        now = self._clock.now()
        today = await self._db.run(
            "SELECT * FROM notices WHERE owner = ? AND at >= ? AND state = 'now'",
            person.id,
            hours.midnight(person, now),
        )
        here = [row["reason"] for row in today if row["channel"] == chat.channel]
        return Situation(
            quiet=hours.quiet_until(person, chat.channel, now) is not None,
            budget=hours.budget(person, chat.channel),
            spent=here.count(Reason.BUDGETED),
            urgent_spent=sum(row["reason"] == Reason.URGENT for row in today),
            task_has_spoken=bool(task) and any(row["task"] == task for row in today),
            muted=is_muted(person, plain(notice.body)),
            paused=person.paused,
        )

    async def _where(self, owner: int, condition: str, *values: Value) -> list[Kept]:
        sql = f"SELECT * FROM notices WHERE owner = ? AND {condition} ORDER BY id"
        return [
            Kept(
                row["id"],
                row["task"],
                instant(row["at"]),
                Reason(row["reason"]),
                _NOTICE.validate_json(row["notice"]),
            )
            for row in await self._db.run(sql, owner, *values)
        ]
