"""Keeps every passage embedded, by the model that suits its owner."""

import asyncio
import logging
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from memory.recall.models import EmbedderError, Models
from memory.store import Database, Row

if TYPE_CHECKING:
    from memory.recall.embedder import Embedder

log = logging.getLogger(__name__)

BATCH = 128
RETRY_AFTER = 1800.0  # seconds, after a model could not be had
# The share of passages in other scripts at which a person gets the multilingual model, and at
# which they lose it. The gap keeps them from being embedded anew at every other message.
_BECOMES_MULTILINGUAL, _STAYS_MULTILINGUAL = 0.1, 0.03
_OWNERS = f"""
    SELECT *, non_latin >= passages * iif(multilingual, {_STAYS_MULTILINGUAL},
        {_BECOMES_MULTILINGUAL}) AS needs_multilingual
    FROM passage_owners WHERE passages"""


class Vectors:
    def __init__(self, db: Database, models: Models) -> None:
        self._db = db
        self._models = models
        self._embedders: dict[str, Embedder] = {}  # by name
        self._loading: dict[str, asyncio.Task[None]] = {}

    def embedder(self, identity: str) -> "Embedder | None":
        return next((each for each in self._embedders.values() if each.identity == identity), None)

    async def step(self) -> bool:
        """A batch for each person whose model is loaded. False if there was nothing to do."""
        worked = False
        for state in await self._db.run(_OWNERS):
            name = self._models.name(state["needs_multilingual"])
            if embedder := self._embedders.get(name):
                worked |= bool(await self._embed_batch(state, embedder, threads=1))
            elif name not in self._loading:
                self._loading[name] = asyncio.create_task(self._load_patiently(name))
        return worked

    async def prepare(self, owner: int, progress: bool) -> int:
        if not (state := await self._db.one(f"{_OWNERS} AND owner = ?", owner)):
            return 0
        embedder = await self._load(self._models.name(state["needs_multilingual"]), progress)
        sql = "SELECT count(*) FROM passages WHERE owner = ? AND id > ?"
        return int((await self._db.run(sql, owner, _done_to(state, embedder)))[0][0])

    async def catch_up(self, owner: int, progress: Callable[[int], object]) -> None:
        while state := await self._db.one(f"{_OWNERS} AND owner = ?", owner):
            embedder = await self._load(self._models.name(state["needs_multilingual"]))
            if not (done := await self._embed_batch(state, embedder, min(os.cpu_count() or 1, 4))):
                return
            progress(done)

    async def stop(self) -> None:
        for task in self._loading.values():
            task.cancel()
        await asyncio.gather(*self._loading.values(), return_exceptions=True)

    async def _load_patiently(self, name: str) -> None:
        while name not in self._embedders:
            try:
                await self._load(name)
            except EmbedderError as error:
                log.warning("%s For now memory is searched by words.", error)
                await asyncio.sleep(RETRY_AFTER)

    async def _load(self, name: str, progress: bool = False) -> "Embedder":
        if name in self._embedders:
            return self._embedders[name]
        folder = await self._models.fetch(name, progress)

        def load() -> "Embedder":
            from memory.recall.embedder import Embedder

            return Embedder(folder)

        try:
            self._embedders[name] = await asyncio.to_thread(load)
        except Exception as error:  # onnxruntime's errors have no common base
            raise EmbedderError(
                f"The embedder cannot be loaded ({type(error).__name__}); delete {folder}."
            ) from error
        return self._embedders[name]

    async def _embed_batch(self, state: Row, embedder: "Embedder", threads: int) -> int:
        owner, start = state["owner"], _done_to(state, embedder)
        if start >= state["newest"]:
            return 0
        rows = await self._db.run(
            "SELECT id, iif(speaker = '', '', speaker || ': ') || text FROM passages"
            " WHERE owner = ? AND id > ? ORDER BY id LIMIT ?",
            *(owner, start, BATCH),
        )

        def embed(part: Sequence[Row]) -> list[tuple[int, bytes]]:
            return [(passage, embedder.embed(text)) for passage, text in part]

        parts = await asyncio.gather(
            *(asyncio.to_thread(embed, rows[n::threads]) for n in range(threads))
        )
        vectors = sorted(pair for part in parts for pair in part)
        async with self._db.transaction(synced=False):
            # Meanwhile something may have been forgotten, or another process have done this.
            if not await self._db.run(
                "UPDATE passage_owners SET edition = iif(model = ?1, edition, random()),"
                " model = ?1, multilingual = ?, embedded_to = ?"
                " WHERE (owner, edition, embedded_to) = (?, ?, ?) RETURNING 1",
                *(
                    embedder.identity,
                    state["needs_multilingual"] and bool(self._models.multilingual),
                ),
                rows[-1][0] if rows else state["newest"],
                *(owner, state["edition"], state["embedded_to"]),
            ):
                return len(rows)
            if not start:
                await self._db.run("DELETE FROM passage_vectors WHERE owner = ?", owner)
            if vectors:
                await self._db.run(
                    f"INSERT INTO passage_vectors VALUES {', '.join(['(?, ?, ?)'] * len(vectors))}",
                    *(value for passage, vector in vectors for value in (passage, owner, vector)),
                )
        return len(rows)


def _done_to(state: Row, embedder: "Embedder") -> int:
    return int(state["embedded_to"]) if state["model"] == embedder.identity else 0
