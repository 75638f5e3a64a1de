"""Adding to the index, and searching it."""

import asyncio
import json
import logging
import os
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, TypeVar

from memory import words
from memory.recall import dates
from memory.recall.models import Models
from memory.recall.passages import Hit, Passage
from memory.recall.vectors import Vectors
from memory.store import Database, Row, instant

if TYPE_CHECKING:
    from memory.recall.index import Index

log = logging.getLogger(__name__)
T = TypeVar("T")

MAX_QUERY = 2000  # characters that are read
IDLE = timedelta(minutes=30)  # after which a person's index may leave memory
SMALL, MAX_SMALL = 1024, 32  # an index of so few passages is built in a moment, so few are kept
GIVES_WAY = 30  # looks in a row
LOOK_EVERY = 1.0
_INDEXED = "id, item, at, length, is_message, outside, asks, tells_time, speaker, thread, nonce"
_PAGE = 1024  # rows read at once, which others wait for


class Recall:
    def __init__(
        self, db: Database, now: Callable[[], datetime], models: Models | None = None
    ) -> None:
        """Without `models`, it searches by words and dates alone."""
        self._db = db
        self._now = now
        self._vectors = Vectors(db, models) if models else None
        self._indexes: dict[int, tuple[Index, datetime]] = {}
        self._outdated: set[int] = set()  # owners whose index is to be built before they ask
        self._embed_for: dict[int, Callable[[str], bytes]] = {}  # at each one's last search
        # The only one that works on indexes.
        self._thread = ThreadPoolExecutor(1, "recall", _let_other_threads_go_first)

    async def add(self, owner: int, passage: Passage) -> None:
        """Within a transaction. Its words are found at once; `run` embeds it later."""
        text = passage.text
        await self._db.add(
            "passages",
            owner=owner,
            is_message=passage.is_message,
            item=passage.item,
            text=text,
            at=passage.at,
            thread=passage.thread,
            speaker=passage.speaker,
            outside=passage.outside,
            source_id=passage.source_id,
            length=len(words.tokens(text)),
            asks=text.rstrip().endswith(("?", "？")),
            tells_time=dates.tells_time(text),
            non_latin=words.is_non_latin(text),
        )
        terms = " ".join(_owned(owner, t) for t in words.index_terms(f"{passage.speaker} {text}"))
        sql = "INSERT INTO passage_words (rowid, words) VALUES (last_insert_rowid(), ?)"
        await self._db.run(sql, terms)

    async def remove(self, owner: int, is_message: bool, items: Collection[int]) -> None:
        """Within a transaction. Leaves no trace in any index."""
        removed = await self._db.run(
            "DELETE FROM passages WHERE owner = ? AND is_message = ?"
            " AND item IN (SELECT value FROM json_each(?)) RETURNING 1",
            *(owner, is_message, json.dumps(list(items))),
        )
        if removed and owner in self._indexes:
            del self._indexes[owner]
            self._outdated.add(owner)

    async def move(self, owner: int, to: int) -> None:
        """Within a transaction: make one owner's passages another's. They are embedded anew."""
        rows = await self._db.run(
            "DELETE FROM passages WHERE owner = ?"
            " RETURNING id, is_message, item, text, at, thread, speaker, outside, source_id",
            owner,
        )
        for _, is_message, item, text, at, thread, speaker, outside, source in sorted(
            map(tuple, rows)
        ):
            moved = Passage(is_message, item, text, instant(at), thread, speaker, outside, source)
            await self.add(to, moved)
        await self._db.run("DELETE FROM passage_owners WHERE owner = ?", owner)
        self._indexes.pop(owner, None)

    async def search(
        self,
        owner: int,
        query: str,
        limit: int,
        outside: bool = True,
        messages: bool = True,
        least: float = 0,
        zone: tzinfo = UTC,
        but: Collection[int] = (),
    ) -> list[Hit]:
        """Best first. With `outside` false, other people's words are left out; with `messages`
        false, all but memories; any less relevant than `least`; and the messages in `but`. Dates
        are read in `zone`."""
        query, now = query[:MAX_QUERY], self._now()
        keywords = words.stems(words.query_terms(query))
        terms = list(dict.fromkeys(keywords + words.index_terms(query)[: words.MAX_QUERY_TERMS]))
        if not terms or not (found := await self._index(owner)):
            return []
        index, state = found
        # Terms hold only letters and digits, so quoting leaves no way to write FTS syntax.
        postings = await self._db.run(
            "SELECT (SELECT coalesce(group_concat(rowid), '') FROM passage_words"
            " WHERE passage_words MATCH term.value) FROM json_each(?) AS term ORDER BY key",
            json.dumps([f'"{_owned(owner, term)}"' for term in terms]),
        )
        embedder = self._vectors and self._vectors.embedder(state["model"])
        if not state["multilingual"] and words.is_non_latin(query):
            embedder = None  # to an English model, all that it cannot read looks alike
        elif embedder:
            self._embed_for[owner] = embedder.embed

        def ranked() -> dict[int, float]:
            from memory.recall.ranking import Question, rank

            question = Question(
                query,
                {term: row[0] for term, row in zip(terms, postings, strict=True)},
                keywords,
                dates.spans(query, now.astimezone(zone)),
                now.timestamp(),
                embedder.embed if embedder else None,
                bool(state["multilingual"]),
            )
            return rank(index, question, limit, outside, messages, least, but)

        relevance = await self._compute(ranked)
        if not relevance:
            return []
        rows = await self._db.run(
            "SELECT is_message, item, text, at, thread, speaker, outside, source_id, passages.id"
            " FROM json_each(?) AS hit CROSS JOIN passages ON passages.id = hit.value"
            " WHERE owner = ? AND (? OR NOT outside) AND (? OR NOT is_message) ORDER BY hit.key",
            *(json.dumps(list(relevance)), owner, outside, messages),
        )
        return [Hit(_passage(row), relevance[row["id"]]) for row in rows]

    async def prepare(self, owner: int, progress: bool = False) -> int:
        """Load the person's embedder, or raise `EmbedderError`. Returns how much waits for it."""
        return await self._vectors.prepare(owner, progress) if self._vectors else 0

    async def catch_up(self, owner: int, progress: Callable[[int], object] = lambda _: 0) -> None:
        """Embed all that waits, now and on several cores, or raise `EmbedderError`."""
        if self._vectors:
            await self._vectors.catch_up(owner, progress)

    def expect(self, owner: int, query: str) -> None:
        """A search is about to come, so its query can be embedded meanwhile."""
        if embed := self._embed_for.get(owner):
            self._thread.submit(embed, query)

    async def run(self, is_busy: Callable[[], bool] = lambda: False) -> None:
        """Background work, for as long as the application lives. It gives way, for a while."""
        try:
            while True:
                for _ in range(GIVES_WAY):
                    self._drop_idle()
                    if not is_busy():
                        break
                    await asyncio.sleep(LOOK_EVERY)
                try:
                    while self._outdated:
                        await self._index(self._outdated.pop())
                    if not (self._vectors and await self._vectors.step()):
                        await asyncio.sleep(LOOK_EVERY)
                except Exception as error:
                    log.error("Memory cannot be embedded: %s", type(error).__name__)
                    await asyncio.sleep(60 * LOOK_EVERY)
        finally:
            if self._vectors:
                await self._vectors.stop()

    def _drop_idle(self) -> None:
        cutoff, small = self._now() - IDLE, 0
        newest_first = sorted(self._indexes.items(), key=lambda kept: kept[1][1], reverse=True)
        for owner, (index, used_at) in newest_first:
            small += (is_small := len(index) <= SMALL)
            if used_at <= cutoff or (is_small and small > MAX_SMALL):
                del self._indexes[owner]

    async def _compute(self, work: Callable[..., T], *arguments: object) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _index(self, owner: int) -> "tuple[Index, Row] | None":
        """Brought level with the database as this task sees it, whoever has written to it."""
        index = self._indexes.get(owner, (None,))[0]
        newest, nonce = index.newest if index is not None else (0, 0)
        state = await self._db.one(
            "SELECT *, coalesce((SELECT nonce FROM passages WHERE id = ?), 0) AS nonce"
            " FROM passage_owners WHERE owner = ? AND passages",
            *(newest, owner),
        )
        if not state:
            self._indexes.pop(owner, None)
            return None
        if index is None or (index.edition, nonce) != (state["edition"], state["nonce"]):
            index = await self._compute(_new_index, state["edition"])
            self._drop_idle()
        self._indexes[owner] = index, self._now()

        # Tied to the edition, so that a removal between two reads cannot put them out of step.
        page = (
            "WHERE owner = ?1 AND (SELECT edition FROM passage_owners WHERE owner = ?1) = ?2"
            f" AND rowid > ?3 AND rowid <= ?4 ORDER BY rowid LIMIT {_PAGE}"
        )
        while index.newest[0] < state["newest"] and (
            rows := await self._db.run(
                f"SELECT {_INDEXED} FROM passages {page}",
                owner,
                index.edition,
                index.newest[0],
                state["newest"],
            )
        ):
            await self._compute(index.extend, rows)
        has_embedder = self._vectors and self._vectors.embedder(state["model"])
        while (
            has_embedder
            and index.embedded_to < state["embedded_to"]
            and (
                rows := await self._db.run(
                    f"SELECT passage, vector FROM passage_vectors {page}",
                    *(owner, index.edition, index.embedded_to, index.newest[0]),
                )
            )
        ):
            await self._compute(index.extend_vectors, rows)
        return index, state


def _let_other_threads_go_first() -> None:
    """Or the database's thread, woken on this one's core, waits until a query is embedded."""
    if sys.platform == "linux":  # elsewhere this would slow the whole process
        with suppress(OSError):
            os.nice(10)


def _new_index(edition: int) -> "Index":
    from memory.recall.index import Index

    return Index(edition)


def _owned(owner: int, term: str) -> str:
    return f"{owner:x}x{term}".replace("-", "n")


def _passage(row: Row) -> Passage:
    is_message, item, text, at, thread, speaker, outside, source_id, _ = row
    return Passage(
        bool(is_message), item, text, instant(at), thread, speaker, bool(outside), source_id
    )
