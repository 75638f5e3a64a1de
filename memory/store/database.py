"""One encrypted connection, shared by coroutines."""

import asyncio
import logging
import sqlite3
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, cast

import aiosqlite

from memory.store.cipher import SqlError, connect, lacks_room
from memory.store.errors import StoreError
from memory.store.migrations import Migrations, migrate

log = logging.getLogger(__name__)

Row = sqlite3.Row
Value = str | int | float | bytes | datetime | None
_Statement = tuple[str, Sequence[Value]]

_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE")
_MOST_IN_A_TRIP = 100


def instant(seconds: float) -> datetime:
    """Read back a datetime, which is stored as seconds since 1970."""
    return datetime.fromtimestamp(seconds, UTC)


@dataclass(slots=True, eq=False)
class _Request:
    statement: _Statement
    outcome: list[Row] | Exception | None = None


class _Connection(aiosqlite.Connection):
    _is_synced: bool | None = None

    async def run_all(self, statements: Sequence[_Statement], synced: bool) -> list[Row]:
        """In one trip to the connection's thread. Returns the rows of the last."""

        def run() -> list[Row]:
            self._set_synced(synced)
            return [self._conn.execute(*statement).fetchall() for statement in statements][-1]

        return cast(list[Row], await self._execute(run))  # type: ignore[no-untyped-call]

    async def run_each(self, requests: Sequence[_Request]) -> None:
        """In one trip, but each on its own, and none that has been run."""

        def run() -> None:
            self._set_synced(True)
            for request in requests:
                try:
                    if request.outcome is None:
                        request.outcome = self._conn.execute(*request.statement).fetchall()
                except Exception as error:
                    request.outcome = error

        await self._execute(run)  # type: ignore[no-untyped-call]

    def _set_synced(self, synced: bool) -> None:
        if synced != self._is_synced:
            self._conn.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            self._is_synced = synced


class Database:
    """A transaction excludes every other coroutine, so it must never span a network call.

    A trip to the connection's thread costs more than most statements. So within a transaction, a
    write that returns nothing goes along with the next statement, and its error shows there.
    Outside one, statements that are next in line together share a trip.
    """

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection
        self._held: list[_Statement] = []
        self._in_line: list[_Request] = []  # since the last transaction joined the line
        self._is_spoiled = False  # a held write has failed, so the transaction must not commit
        self._is_synced = True
        self._lock = asyncio.Lock()
        self._writer: asyncio.Task[object] | None = None
        self._afterwards: list[Callable[[], object]] = []
        self._is_full = False

    @classmethod
    async def open(cls, path: Path, key: str, migrations: Migrations) -> Self:
        def prepared() -> sqlite3.Connection:
            connection = connect(path, key)
            try:
                migrate(connection, migrations)
                connection.executescript("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")
            except Exception:
                connection.close()
                raise
            return connection

        try:
            connection = await asyncio.to_thread(prepared)
        except SqlError as error:
            raise StoreError(str(error)) from error
        return cls(cast(_Connection, await _Connection(lambda: connection, 64)))

    async def close(self) -> None:
        await self._connection.close()

    async def run(self, sql: str, *values: Value) -> list[Row]:
        """Run one statement, within this coroutine's transaction if it has one."""
        bound = [value.timestamp() if isinstance(value, datetime) else value for value in values]
        if self._in_transaction:
            if self._is_spoiled:
                raise StoreError("an earlier error has ended the transaction")
            if (
                sql.startswith(_WRITES)
                and "RETURNING" not in sql
                and len(self._held) < _MOST_IN_A_TRIP
            ):
                self._held.append((sql, bound))
                return []
            return await self._execute(sql, bound)
        return await self._alongside_others(_Request((sql, bound)))

    async def one(self, sql: str, *values: Value) -> Row | None:
        return next(iter(await self.run(sql, *values)), None)

    async def insert(self, table: str, **values: Value) -> int:
        sql = f"{_insertion(table, values)} RETURNING rowid"
        return int((await self.run(sql, *values.values()))[0][0])

    async def add(self, table: str, **values: Value) -> None:
        """Quicker than `insert`, where the row's id is not needed."""
        await self.run(_insertion(table, values), *values.values())

    @asynccontextmanager
    async def transaction(self, synced: bool = True) -> AsyncIterator[None]:
        """All or nothing. Inside another transaction, it simply becomes part of it.

        One that is not `synced` does not wait for the disk. It survives a crash at once, but a
        power cut only after the next synced write, so nothing may leave on its strength alone.
        """
        if self._in_transaction:
            yield
            return
        self._in_line = []
        async with self._lock:
            self._writer, self._is_synced = asyncio.current_task(), synced
            try:
                self._held = [("BEGIN IMMEDIATE", ())]
                changes = self._connection.total_changes
                yield
                await self.run("COMMIT")
                if self._is_full and self._connection.total_changes > changes:
                    self._is_full = False
                    log.warning("The database can be written again")
            except BaseException:
                await self._connection.rollback()
                raise
            finally:
                self._writer, self._held, self._is_spoiled = None, [], False
                while self._afterwards:
                    self._afterwards.pop(0)()

    @asynccontextmanager
    async def savepoint(self) -> AsyncIterator[None]:
        """A transaction that can fail alone, leaving the one around it intact."""
        async with self.transaction():
            await self.run("SAVEPOINT part")
            try:
                yield
                await self.run("RELEASE part")
            except Exception:
                if self._connection.in_transaction:  # a full disk has ended it already
                    self._held, self._is_spoiled = [], False
                    await self.run("ROLLBACK TO part")
                    await self.run("RELEASE part")
                raise

    def afterwards(self, wake: Callable[[], object]) -> None:
        """Call `wake` when the transaction is over, however it ends: a hint to look again."""
        if self._in_transaction:
            self._afterwards.append(wake)
        else:
            wake()

    async def outside_version(self) -> int:
        """A number that changes whenever another process commits."""
        return int((await self.run("PRAGMA data_version"))[0][0])

    async def _alongside_others(self, request: _Request) -> list[Row]:
        (line := self._in_line).append(request)
        try:
            async with self._lock:
                if request.outcome is None:
                    await self._connection.run_each(line[:_MOST_IN_A_TRIP])
        finally:
            line.remove(request)
        if isinstance(request.outcome, Exception):
            self._note_if_full(request.outcome)
            raise request.outcome
        return cast(list[Row], request.outcome)

    async def _execute(self, sql: str, values: Sequence[Value]) -> list[Row]:
        held, self._held = self._held, []
        try:
            return await self._connection.run_all([*held, (sql, values)], self._is_synced)
        except BaseException as error:
            # If SQLite has ended the transaction, what follows would be committed alone.
            has_ended = not self._connection.in_transaction
            self._is_spoiled = self._in_transaction and (bool(held) or has_ended)
            self._note_if_full(error)
            raise

    def _note_if_full(self, error: BaseException) -> None:
        if lacks_room(error) and not self._is_full:
            self._is_full = True
            log.error("The database cannot be written: its disk is full or failing. Make room")

    @property
    def _in_transaction(self) -> bool:
        return self._writer is asyncio.current_task()


def _insertion(table: str, columns: Collection[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
