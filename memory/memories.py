"""The store of facts, episodes and procedures: keeping, changing one's mind, and fading."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from memory.items import STRONGEST, WEAK, Memory, MemoryKind, MemoryState, is_vital, sensitivity
from memory.matching import gist, share_of
from memory.recall import Passage, Recall
from memory.store import Database, Value
from memory.words import tokens

MAX_CORE = 200  # candidates for the profile
MAX_OUTDATED = 100
MAX_USES = 2000  # that wait for the person's say on an action

_FADED_AT_ONCE = 50  # everyone else waits meanwhile
_MEMORY = TypeAdapter(Memory)


class Memories:
    def __init__(self, db: Database, recall: Recall, now: Callable[[], datetime]) -> None:
        self._db = db
        self._recall = recall
        self._now = now

    async def keep(self, owner: int, new: Memory) -> Memory:
        """A repeat strengthens what is there. What it `replaces` becomes history.

        Stated beats inferred: a guess replaces nothing, and does not return once it is overruled.
        """
        new = replace(
            new,
            sensitive=new.sensitive or sensitivity(new.text),
            lasting=new.lasting or (new.kind is MemoryKind.FACT and is_vital(new.text)),
            replaces=() if new.is_inferred else new.replaces,
        )
        async with self._db.transaction():
            twin = await self.twin(owner, new)
            outdated = [id for id in new.replaces if not twin or id != twin.id]
            await self._set_state(owner, outdated, MemoryState.SUPERSEDED)
            return await self.save(owner, _merged(twin, new, self._now()) if twin else new)

    async def learn(self, owner: int, new: Memory) -> None:
        """Keep what was drawn from a message, unless that turn has yielded it already."""
        for old in await self.from_turns(owner, [new.turn]):
            if old.kind is new.kind and _retells(old, new):
                if old.is_current(self._now()):
                    replaces = tuple({*old.replaces, *new.replaces} - {old.id})
                    await self._set_state(owner, replaces, MemoryState.SUPERSEDED)
                    await self.save(owner, replace(_joined(old, new), replaces=replaces))
                return
        await self.keep(owner, new)

    async def twin(self, owner: int, new: Memory) -> Memory | None:
        """The memory that says the same already. Episodes can happen twice, so they have none."""
        if new.kind is MemoryKind.EPISODE or not (words := gist(new.text)):
            return None
        for old in await self._where(owner, "gist = ? ORDER BY id DESC", words):
            counts = old.is_current(self._now()) or new.is_inferred
            is_reworded = old.id in new.replaces and old.text != new.text
            if counts and not is_reworded and old.kind is new.kind:
                return old
        return None

    async def save(self, owner: int, memory: Memory) -> Memory:
        """Its text never changes: a new wording is a new memory that replaces it."""
        async with self._db.transaction():
            rows = await self._db.run(
                "REPLACE INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                memory.id or None,
                owner,
                memory.kind,
                memory.state,
                memory.turn,
                memory.is_core,
                memory.at,
                gist(memory.text),
                _MEMORY.dump_json(memory, exclude={"id"}, exclude_defaults=True).decode(),
            )
            if not memory.id:
                await self._recall.add(owner, Passage(False, rows[0][0], memory.text, memory.at))
        return replace(memory, id=rows[0][0])

    async def remove(self, owner: int, ids: Collection[int]) -> None:
        async with self._db.transaction():
            sql = "DELETE FROM memories WHERE +owner = ? AND id IN (SELECT value FROM json_each(?))"
            await self._db.run(sql, owner, json.dumps(list(ids)))
            await self._recall.remove(owner, False, ids)

    async def get(self, owner: int, ids: Collection[int]) -> list[Memory]:
        """In the order given."""
        if not ids:
            return []
        sql, listed = "id IN (SELECT value FROM json_each(?))", json.dumps(list(ids))
        found = {each.id: each for each in await self._where(owner, sql, listed, by_id=True)}
        return [found[id] for id in ids if id in found]

    async def search(self, owner: int, query: str, limit: int) -> list[Memory]:
        """In any state."""
        hits = await self._recall.search(owner, query, limit, messages=False)
        return await self.get(owner, [hit.passage.item for hit in hits])

    async def active(
        self, owner: int, kinds: Collection[MemoryKind], limit: int = -1, skip: int = 0
    ) -> list[Memory]:
        """The newest first."""
        return await self._where(
            owner,
            "state = 'active' AND kind IN (SELECT value FROM json_each(?))"
            " ORDER BY id DESC LIMIT ? OFFSET ?",
            json.dumps(list(kinds)),
            limit,
            skip,
        )

    async def core(self, owner: int) -> list[Memory]:
        """For the profile: pinned first, then health, then the strongest and newest."""
        found = await self._where(
            owner,
            "is_core AND state = 'active' ORDER BY memory ->> 'pinned' DESC,"
            " memory ->> 'sensitive' IS 'health' DESC, coalesce(memory ->> 'strength', 1) DESC,"
            " id DESC LIMIT ?",
            MAX_CORE,
        )
        return [memory for memory in found if memory.is_current(self._now())]

    async def from_turns(self, owner: int, turns: Collection[int]) -> list[Memory]:
        sql = "turn IN (SELECT value FROM json_each(?))"
        return await self._where(owner, sql, json.dumps(list(turns))) if turns else []

    async def outdated_turns(self, owner: int, turns: Collection[int]) -> set[int]:
        """Those that said, or said again, something that is no longer so."""
        found = await self.from_turns(owner, turns)
        if turns:
            found += await self._where(
                owner,
                "memory ->> 'repeats' IS NOT NULL AND EXISTS (SELECT 1 FROM"
                " json_each(memory, '$.repeats') WHERE value IN (SELECT value FROM json_each(?)))",
                json.dumps(list(turns)),
            )
        past = (memory for memory in found if not memory.is_current(self._now()))
        return {turn for memory in past for turn in (memory.turn, *memory.repeats)}

    async def outdated(self, owner: int) -> list[Memory]:
        """The newest of those that are no longer so."""
        found = await self._where(
            owner,
            "kind = 'fact' AND (state IN ('superseded', 'expired') OR memory ->> 'expires_at'"
            " IS NOT NULL) ORDER BY id DESC LIMIT ?",
            MAX_OUTDATED,
        )
        return [memory for memory in found if not memory.is_current(self._now())]

    async def citing(
        self, owner: int, field: Literal["evidence", "replaces"], ids: Collection[int]
    ) -> list[Memory]:
        return await self._where(
            owner,
            f"instr(memory, '{field}') AND EXISTS (SELECT 1 FROM json_each(memory, '$.{field}')"
            " WHERE value IN (SELECT value FROM json_each(?)))",
            json.dumps(list(ids)),
        )

    async def everything(self, owner: int) -> list[Memory]:
        return await self._where(owner, "true ORDER BY id")

    async def note_use(self, owner: int, turn: int, ids: Sequence[int]) -> None:
        sql = "INSERT OR IGNORE INTO memory_uses SELECT ?, ?, value FROM json_each(?)"
        await self._db.run(sql, owner, turn, json.dumps(ids))

    async def judge_use(self, owner: int, turn: int, was_right: bool) -> None:
        """What was recalled for a turn gains if the person confirmed its action, and else loses."""
        sql = "DELETE FROM memory_uses WHERE owner = ? AND turn = ? RETURNING memory"
        now = self._now()
        for memory in await self.get(
            owner, [row[0] for row in await self._db.run(sql, owner, turn)]
        ):
            if was_right:
                await self.save(owner, _strengthened(memory, now))
            elif not memory.lasting:
                await self.save(owner, replace(memory, strength=memory.strength * 0.7))

    async def fade(self, owner: int) -> None:
        """Expire what has passed, and archive what has grown weak."""
        now = self._now()
        sql = "SELECT id FROM memories WHERE owner = ? AND state = 'active'"
        ids = [row[0] for row in await self._db.run(sql, owner)]
        for start in range(0, len(ids), _FADED_AT_ONCE):
            async with self._db.transaction():
                some = await self.get(owner, ids[start : start + _FADED_AT_ONCE])
                active = [memory for memory in some if memory.state is MemoryState.ACTIVE]
                fading = (memory for memory in active if not (memory.pinned or memory.expires_at))
                weak = [memory.id for memory in fading if memory.strength_at(now) < WEAK]
                over = [memory.id for memory in active if not memory.is_current(now)]
                await self._set_state(owner, weak, MemoryState.ARCHIVED)
                await self._set_state(owner, over, MemoryState.EXPIRED)
        await self._db.run(
            "DELETE FROM memory_uses WHERE owner = ?1 AND turn < (SELECT turn FROM memory_uses"
            " WHERE owner = ?1 ORDER BY turn DESC LIMIT 1 OFFSET ?2)",
            owner,
            MAX_USES,
        )

    async def _set_state(self, owner: int, ids: Collection[int], state: MemoryState) -> None:
        if not ids:
            return
        await self._db.run(
            "UPDATE memories SET state = ?1, memory = json_set(memory, '$.state', ?1)"
            " WHERE +owner = ?2 AND id IN (SELECT value FROM json_each(?3))",
            *(state, owner, json.dumps(list(ids))),
        )

    async def _where(
        self, owner: int, condition: str, *values: Value, by_id: bool = False
    ) -> list[Memory]:
        table = "memories NOT INDEXED" if by_id else "memories"  # else it reads all of the owner's
        sql = f"SELECT id, memory FROM {table} WHERE owner = ? AND {condition}"
        rows = await self._db.run(sql, owner, *values)
        return [replace(_MEMORY.validate_json(packed), id=id) for id, packed in rows]


def _strengthened(memory: Memory, now: datetime) -> Memory:
    strength = min(memory.strength_at(now) + 1, STRONGEST)
    state = MemoryState.ACTIVE if memory.state is MemoryState.ARCHIVED else memory.state
    return replace(memory, strength=strength, used_at=now, state=state)


def _merged(old: Memory, new: Memory, now: datetime) -> Memory:
    if new.is_inferred and not (old.is_inferred and old.is_current(now)):
        return old
    old = _strengthened(old, now)
    if new.is_inferred:
        return replace(old, evidence=tuple(dict.fromkeys((*old.evidence, *new.evidence))))
    return replace(
        _joined(old, new), evidence=(), repeats=tuple({*old.repeats, new.turn} - {old.turn})
    )


def _joined(old: Memory, new: Memory) -> Memory:
    return replace(
        old,
        quote=old.quote or new.quote,
        lasting=old.lasting or new.lasting,
        expires_at=new.expires_at or old.expires_at,
        sensitive=old.sensitive or new.sensitive,
    )


def _retells(old: Memory, new: Memory) -> bool:
    """Whether two readings of one message say the same. "Likes tea" and "Likes jam" do not."""
    ours, theirs = (
        {word for word in tokens(f"{old.quote} {new.quote}") if share_of(word, each.text)}
        for each in (old, new)
    )
    smaller, larger = sorted((ours, theirs), key=len)
    return bool(smaller) and smaller <= larger and len(larger) <= 2 * len(smaller)
