"""Erasing for good: an item, the messages that it came from, and what was derived from it."""

from collections.abc import Collection
from dataclasses import replace

from memory.conversation import Conversations
from memory.items import Memory, MemoryKind
from memory.matching import share_of
from memory.memories import Memories
from memory.words import tokens

_DISTINCTIVE = 3  # words; anything shorter also stands in messages that have nothing to do with it


async def doomed(
    memories: Memories, owner: int, ids: Collection[int], turns: Collection[int]
) -> list[Memory]:
    """Those memories, those of these turns, and the episodes behind any that is a guess."""
    targets = await memories.get(owner, ids)
    targets += await memories.from_turns(owner, set(turns) - {0})
    # A guess would only be made again from the same episodes.
    return targets + await memories.get(owner, [id for each in targets for id in each.evidence])


def phrases_of(targets: Collection[Memory]) -> set[str]:
    """By which a repeat of them is known."""
    return {
        words
        for memory in targets
        for words in (memory.text, memory.quote)
        if memory.kind is not MemoryKind.EPISODE and len(tokens(words)) >= _DISTINCTIVE
    }


def read_ahead(conversations: Conversations, targets: Collection[Memory]) -> None:
    """While the person decides, so that `forget` is quick."""
    if targets:
        conversations.read_ahead(phrases_of(targets), _handles(targets))


async def forget(
    conversations: Conversations,
    memories: Memories,
    owner: int,
    ids: Collection[int],
    turns: Collection[int] = (),
) -> set[int]:
    """Within a transaction. Erases those memories and turns, and returns every turn that went."""
    targets = await doomed(memories, owner, ids, turns)
    phrases, handles, erased = phrases_of(targets), _handles(targets), {m.id for m in targets}
    # The turn that replaced it has a receipt that quotes it.
    sources = targets + await memories.citing(owner, "replaces", erased)
    gone = {*turns, *(turn for memory in sources for turn in (memory.turn, *memory.repeats))}
    gone |= await conversations.turns_with(owner, phrases, handles) if targets else set()
    gone.discard(0)
    # Another fact from the same message stays, but an episode or a quote can retell all of it.
    for other in await memories.from_turns(owner, gone):
        if other.kind is MemoryKind.EPISODE:
            erased.add(other.id)
        elif any(share_of(memory.text, other.quote) for memory in targets):
            await memories.save(owner, replace(other, quote=""))
    erased |= {memory.id for memory in await memories.citing(owner, "evidence", erased)}
    await memories.remove(owner, erased)
    await conversations.erase(owner, gone)
    await conversations.erase_summaries(owner, phrases)
    return gone


def _handles(targets: Collection[Memory]) -> set[str]:
    return {f"{memory.kind} f{memory.id}" for memory in targets}
