"""What recall found, read back as memories and messages, with what is no longer so told apart."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from memory.conversation import Conversations, Entry
from memory.items import Memory, MemoryState
from memory.matching import statements
from memory.memories import Memories
from memory.recall import RELEVANT, Hit, Recall

_DIRECT = (1 + RELEVANT) / 2  # the relevance of a question that is about the very thing
_WELL_FOUNDED = 5  # episodes behind a guess, before it is offered unasked
_SETTLED = timedelta(days=14)  # and the time that they must span


@dataclass(frozen=True, slots=True)
class Found:
    item: Memory | Entry
    relevance: float
    is_current: bool  # a message is not, if a fact that came from it has been superseded or passed
    speaker: str = ""


class Finder:
    def __init__(
        self,
        recall: Recall,
        conversations: Conversations,
        memories: Memories,
        now: Callable[[], datetime],
    ) -> None:
        self._recall = recall
        self._conversations = conversations
        self._memories = memories
        self._now = now

    async def search(
        self,
        owner: int,
        query: str,
        limit: int,
        outside: bool = True,
        least: float = 0,
        zone: tzinfo = UTC,
    ) -> list[Found]:
        """On purpose: history, the archive and guesses too."""
        hits = await self._recall.search(owner, query, limit, outside, least=least, zone=zone)
        return await self._read(owner, hits)

    async def _read(self, owner: int, hits: Sequence[Hit]) -> list[Found]:
        entries = await self._conversations.get(
            owner, [h.passage.item for h in hits if h.passage.is_message]
        )
        kept = await self._memories.get(
            owner, [h.passage.item for h in hits if not h.passage.is_message]
        )
        memories, now = {memory.id: memory for memory in kept}, self._now()
        turns = {entry.turn for entry in entries.values()}
        outdated = await self._memories.outdated_turns(owner, turns)
        found = []
        for hit in hits:
            passage = hit.passage
            if passage.is_message and (entry := entries.get(passage.item)):
                found.append(
                    Found(entry, hit.relevance, entry.turn not in outdated, passage.speaker)
                )
            elif not passage.is_message and (memory := memories.get(passage.item)):
                found.append(Found(memory, hit.relevance, memory.is_current(now)))
        return found

    async def bearing_on(
        self, owner: int, request: str, limit: int, zone: tzinfo = UTC, but: Collection[int] = ()
    ) -> list[Found]:
        """Unasked: what is relevant, still so, and nobody else's words; `but` those entries."""
        hits = await self._recall.search(
            owner, request, limit, False, least=RELEVANT, zone=zone, but=but
        )
        found = await self._read(owner, hits)
        return [each for each in found if each.is_current and await self._counts(owner, each)]

    async def _counts(self, owner: int, found: Found) -> bool:
        memory = found.item
        if isinstance(memory, Entry):
            return memory.is_own_words and bool(statements(memory.text))
        if memory.is_inferred:
            times = [episode.at for episode in await self._memories.get(owner, memory.evidence)]
            if len(times) < _WELL_FOUNDED or max(times) - min(times) < _SETTLED:
                return False
        return memory.state is MemoryState.ACTIVE or found.relevance >= _DIRECT
