"""Going through a table that is too large to read while a person waits."""

import asyncio
import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from memory.store import Database, Row, Value

MAX_SWEEPS = 32  # kept until they are asked for; one that is dropped only costs time
_SLICE = 1000  # rows read at once, which others wait for
_HEAD_START = 0.05  # seconds, for the question that the reading is not to hold up

Condition = tuple[str, ...]  # SQL, and then its values


def may_hold(column: str, phrases: Collection[str]) -> Condition:
    """True wherever a phrase stands, in any case and spacing, and in some places more."""
    tests, patterns = ["false"], []
    for phrase in sorted(phrases):
        words = re.findall(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+", phrase)
        if all(c.isascii() or c.lower() == c.upper() for c in phrase):
            tests.append(f"{column} LIKE ?")
            patterns.append("%".join(["", *words, ""]))
        else:  # LIKE is the quicker, but knows the capitals of ASCII only
            cased = ("".join(f"[{c}{c.lower()}{c.upper()}]" for c in word) for word in words)
            tests.append(f"{column} GLOB ?")
            patterns.append("*".join(["", *cased, ""]))
    return " OR ".join(tests), *patterns


async def in_slices(db: Database, table: str, change: str, *values: Value) -> None:
    """Run a change that ends in a condition, letting others in between."""
    ends = f"SELECT (SELECT min(rowid) FROM {table} WHERE rowid >= ?), max(rowid) FROM {table}"
    start, last = (await db.run(ends, -(2**63)))[0]
    while start is not None and start <= last:
        await db.run(f"{change} AND rowid BETWEEN ? AND ?", *values, start, start + _SLICE - 1)
        start, _ = (await db.run(ends, start + _SLICE))[0]


@dataclass(slots=True)
class _Sweep:
    found: list[int] = field(default_factory=list)
    read_to: int = 0
    last_id: object = None  # of that row; while it stands, no lower rowid is given out again


class Sweeper:
    """For a table whose rows never gain words. Reading ahead changes only how long `rows` takes."""

    def __init__(self, db: Database, table: str) -> None:
        self._db = db
        self._table = table
        self._sweeps: dict[Condition, _Sweep] = {}
        self._running: set[asyncio.Task[None]] = set()

    def read_ahead(self, condition: Condition) -> None:
        """In the background, and everyone's rows, since linking accounts changes their owner."""
        if condition not in self._sweeps:
            if len(self._sweeps) >= MAX_SWEEPS:
                del self._sweeps[next(iter(self._sweeps))]
            sweep = self._sweeps[condition] = _Sweep()
            self._running.add(task := asyncio.create_task(self._read(condition, sweep)))
            task.add_done_callback(self._running.discard)

    async def caught_up(self) -> None:
        await asyncio.gather(*self._running)

    async def rows(self, owner: int, columns: str, condition: Condition) -> list[Row]:
        """Within a transaction: those that were found ahead, and any among the rest."""
        sweep = self._sweeps.pop(condition, _Sweep())
        read_to, last_id, found = sweep.read_to, sweep.last_id, json.dumps(sweep.found)
        last = await self._db.one(f"SELECT id FROM {self._table} WHERE rowid = ?", read_to)
        if not last or last[0] != last_id:
            read_to, found = 0, "[]"
        sql, *values = condition
        select = f"SELECT {columns} FROM {self._table} NOT INDEXED WHERE owner = ? AND ({sql})"
        return await self._db.run(
            f"{select} AND rowid IN (SELECT value FROM json_each(?))"
            f" UNION ALL {select} AND rowid > ?",
            owner,
            *values,
            found,
            owner,
            *values,
            read_to,
        )

    async def _read(self, condition: Condition, sweep: _Sweep) -> None:
        sql, *values = condition
        query = (
            "SELECT max(rowid), id, json_group_array(rowid) FILTER (WHERE holds) FROM"
            f" (SELECT rowid AS rowid, id, ({sql}) AS holds FROM {self._table}"
            f" WHERE rowid > ? ORDER BY rowid LIMIT {_SLICE})"
        )
        await asyncio.sleep(_HEAD_START)
        with suppress(Exception):  # as when Tact stops; `rows` reads on, and reports any fault
            while self._sweeps.get(condition) is sweep:
                ((last, id, found),) = await self._db.run(query, *values, sweep.read_to)
                if last is None:
                    return
                sweep.found += json.loads(found)
                sweep.read_to, sweep.last_id = last, id
