"""Remembering, finding and forgetting."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from typing import Annotated

from pydantic import Field

from bot.access.routing import Purpose
from bot.chat.events import Revoking
from bot.chat.messages import lines, plain
from bot.chat.wording import Phrase, shorten
from bot.gate import disclosure
from bot.gate.actions import State
from bot.gate.context import Context
from bot.gate.policy import MANY, Asked, Risk
from bot.gate.remembering import for_the_model
from bot.gate.tool import Claim, Effect, Group, Plan, Receipt, Result, ToolError, tool
from bot.tools import cues
from bot.tools.tasks import Day
from memory import Entry, Found, Memory, MemoryKind, MemoryState, forgetting
from memory.items import SENSITIVE_KINDS
from memory.matching import repeating, sentences, share_of, statements
from memory.secrets import holds_secret
from memory.sweeping import may_hold

MAX_FACT = 1000
MAX_HITS = 10

_REMEMBERS = re.compile(
    r"remember|keep in mind|don['’]?t forget|note that|save (this|that)|记住|记得|记下|记一", re.I
)
_FORGETS = re.compile(r"forget|erase|忘[记掉了]|抹掉|清[除空]", re.I)
_SAVES = re.compile(r"procedure|next time|(save|remember) (this|that|how|it)|流程|下次|做法", re.I)
_KINDS = {"private": SENSITIVE_KINDS} | {kind: (kind,) for kind in SENSITIVE_KINDS}
_ABOUT_THEMSELVES = re.compile(r"\b(I|my|me|we|our)\b|我", re.I)
MEMORY = Group(
    "memory",
    "forget, save a procedure",
    cues.MEMORY,
    in_groups=True,
)
_CLAIM = Claim(
    re.compile(r"\bI(['’]ll| will) remember\b|已经?记[住下]|我记[住下]了|我会记住", re.I),
    Phrase(
        "I have not saved that as a fact. To save one: /memory add I prefer tea",
        "我没有把这件事存进记忆。可以这样保存：/memory add 我喜欢喝茶",
    ),
)
_FORGET_CLAIM = Claim(
    re.compile(r"\bI(['’]ve| have) (forgotten|erased)\b|已经?忘[记掉]", re.I),
    Phrase(
        "I have not forgotten anything; /forget can.", "我没有删除任何记忆，可以用 /forget 删除。"
    ),
)

_REMEMBER = Phrase('Remember: "{text}"', "记住：“{text}”")
_REMEMBERED = Phrase('Remembered: "{text}"', "已记住：“{text}”")
_INSTEAD_OF = Phrase('In place of: "{text}"', "取代：“{text}”")
_UNTIL = Phrase("Until {day}", "到 {day} 为止")
_DROPPED = Phrase('No longer remembered: "{text}"', "已删除记忆：“{text}”")
_KNOWN = Phrase("I know that already.", "这件事我已经记着了。")
_TOO_LONG = Phrase(
    "That is too long for one memory; the limit is {limit} characters.",
    "内容太长，一条记忆最多 {limit} 个字符。",
)
_NO_SECRETS = Phrase(
    "I don't keep passwords or codes as memories. A password manager is the place for them.",
    "我不把密码或验证码存进记忆，请交给密码管理器保管。",
)
_NO_SUCH = Phrase("I have no such memory.", "我没有这条记忆。")
_FORGET = Phrase("Forget this for good", "永久忘记")
_ALSO_ERASED = Phrase(
    "My copy of the messages it came from goes too, and what I drew from it. This can't be undone.",
    "我保存的相关消息和由此得出的推测也会一并删除，且无法撤销。",
)
_FORGOTTEN = Phrase("Forgotten.", "已忘记。")
_FORGOTTEN_WITH_REQUEST = Phrase(
    "Forgotten, along with your message. If it asked for anything else, please ask again.",
    "已忘记，你的那条消息也一并删除了。如果其中还有别的事，请再说一次。",
)
_ERASE_ALL = Phrase("Erase all your data", "删除你的全部数据")
_ALL_MEANS = Phrase(
    "Your memories, messages, tasks, built-in calendar, activity and settings, and my access to"
    " Google. Privacy switches stay. This can't be undone; /export gives you a copy first.",
    "包括记忆、消息、任务、内置日历、操作记录、设置，以及我对 Google 的访问权限。"
    "隐私开关保持不变。无法撤销，可先用 /export 导出。",
)
_ERASE_GROUP = Phrase("Erase this group's data", "删除本群的全部数据")
_GROUP_MEANS = Phrase(
    "Its reminders, facts, messages and settings, for every member. This can't be undone.",
    "包括本群的提醒、记忆、消息和设置，对所有成员生效，且无法撤销。",
)
_GROUP_ERASED = Phrase("This group's data is erased.", "本群的全部数据已删除。")
_ALL_ERASED = Phrase("All your data is erased.", "你的全部数据已删除。")

Handle = Annotated[str, Field(pattern=r"^[fs]\d{1,15}$")]


class KeepMemory(Effect):
    memory: Memory

    async def apply(self, ctx: Context) -> Receipt:
        store, owner = ctx.tact.memories, ctx.person.id
        rows = [ctx.words(_REMEMBERED, text=self.memory.text), *await _terms(ctx, self.memory)]
        is_new = await store.twin(owner, self.memory) is None
        kept = await store.keep(owner, replace(self.memory, turn=ctx.turn))
        undo = DropMemory(memory=kept.id) if is_new else None
        return Receipt("\n".join(rows), undo, f"({kept.kind} f{kept.id})")


class DropMemory(Effect):
    """What it replaced holds again."""

    memory: int

    async def apply(self, ctx: Context) -> Receipt:
        store, owner = ctx.tact.memories, ctx.person.id
        (memory,) = await _memories(ctx, [f"f{self.memory}"])
        for old in await store.get(owner, memory.replaces):
            await store.save(owner, replace(old, state=MemoryState.ACTIVE))
        await store.remove(owner, [memory.id])
        await ctx.tact.conversations.unlearn(owner, memory.turn)
        await disclosure.mark(ctx, disclosure.kinds_of(memory))  # the model is told of the receipt
        return Receipt(ctx.words(_DROPPED, text=memory.text))


class Forget(Effect):
    """The turn that asked goes too, since it names what is to be forgotten."""

    memories: tuple[int, ...]
    turns: tuple[int, ...]
    asked_for_more: bool = False

    async def apply(self, ctx: Context) -> Receipt:
        tact, owner = ctx.tact, ctx.person.id
        gone: set[int] = set()
        targets = await forgetting.doomed(tact.memories, owner, self.memories, self.turns)
        telling = forgetting.phrases_of(targets)
        memories = await tact.memories.get(owner, self.memories)
        memories += await tact.memories.from_turns(owner, set(self.turns) - {0})
        for memory in memories:
            gone |= await tact.actions.turns_with(owner, "remember", memory.text)
        gone |= await forgetting.forget(
            tact.conversations, tact.memories, owner, self.memories, self.turns
        )
        gone |= await _call_off(ctx, telling)
        await tact.conversations.erase(owner, {*gone, ctx.turn})
        phrases = {words for each in memories for words in (each.text, each.quote)}
        cards = await tact.notices.blank(owner, gone, phrases)
        for card in cards + await tact.actions.blank(owner, {*gone, ctx.turn}):
            await tact.cards.close(card)
        await tact.cards.close_listings(owner, ("open memory", "edit memory", "forget"))
        await tact.cards.blank(owner, telling)
        await _blank_dead_letters(ctx, telling)
        return Receipt(ctx.words(_FORGOTTEN_WITH_REQUEST if self.asked_for_more else _FORGOTTEN))


class EraseEverything(Effect):
    async def apply(self, ctx: Context) -> Receipt:
        tact, owner = ctx.tact, ctx.person.id
        accounts = await tact.google.accounts(owner) if tact.google else []
        revoking = [Revoking(a.email, await tact.google.remove(a)) for a in accounts if tact.google]
        await tact.memories.remove(
            owner, [memory.id for memory in await tact.memories.everything(owner)]
        )
        await tact.conversations.erase_before(owner, datetime(9000, 1, 1, tzinfo=UTC))
        await tact.people.erase(owner)
        for each in revoking:
            await tact.inbox.add(owner, ctx.chat, each)
        return Receipt(ctx.words(_GROUP_ERASED if ctx.person.is_group else _ALL_ERASED))


@tool(Phrase("Remember", "记住"), MEMORY, Risk.LOW, core=True, claim=_CLAIM)
async def remember(
    ctx: Context,
    fact: Annotated[str, Field(pattern=r"\S")],
    replaces: Annotated[str, Field(description="id of a fact that it makes untrue")] = "",
    until: Day = None,
) -> Plan:
    """Keep a fact or preference that the person has stated, in their own words."""
    fact, asked = fact.strip(), _stated(ctx, fact)
    outdated = re.findall(r"f\d{1,15}", replaces)
    is_told_to = ctx.event is not None or bool(_REMEMBERS.search(ctx.evidence.current))
    end = datetime.combine(until, time(23, 59), ctx.person.tzinfo) if until else None
    memory = Memory(
        fact,
        ctx.now,
        quote=_quote(ctx, fact),
        replaces=tuple(old.id for old in await _memories(ctx, outdated)),
        lasting=is_told_to and not end,
        expires_at=end if end and ctx.now < end < ctx.now + timedelta(days=3650) else None,
    )
    for old in await ctx.tact.memories.get(ctx.person.id, memory.replaces):
        memory = replace(memory, pinned=memory.pinned or old.pinned)
        if ctx.event:  # an edit by hand changes only the words
            memory = replace(memory, kind=old.kind, entity=old.entity, sensitive=old.sensitive)
        await disclosure.mark(ctx, disclosure.kinds_of(old))  # the receipt will quote it
    if ctx.event:  # no model has seen it, but one is told of the receipt
        await disclosure.mark(ctx, disclosure.kinds_in(fact))
    # Their words can vouch for the new fact, but not for which one it should displace.
    return await _plan(ctx, memory, min(asked, Asked.PROBABLY) if outdated else asked)


@tool(Phrase("Search memory", "搜索记忆"), MEMORY, core=True, per_hour=600)
async def search_memory(ctx: Context, query: str = "") -> Result:
    """Search kept facts and past messages. With no query, list the facts."""
    tact, owner = ctx.tact, ctx.person.id
    if query.strip():
        found = await tact.finder.search(owner, query, MAX_HITS + 1, zone=ctx.person.tzinfo)
    else:
        kept = await tact.memories.active(owner, [MemoryKind.FACT, MemoryKind.PROCEDURE], 50)
        found = [Found(memory, 1, memory.is_current(ctx.now)) for memory in kept]
    found = [each for each in found if isinstance(each.item, Memory) or each.item.turn != ctx.turn]
    if wanted := _KINDS.get(query.strip().lower()):
        kept = (await disclosure.stored(ctx, wanted))[:MAX_HITS]
        found = [Found(memory, 1, True) for memory in kept if memory.is_current(ctx.now)] or found
    found = await _disclosed(ctx, found)
    outside = any(isinstance(each.item, Entry) and each.item.outside for each in found)
    return Result(
        "\n".join(for_the_model(ctx, each) for each in found) or "Nothing found.", outside
    )


@tool(Phrase("Save a procedure", "保存做法"), MEMORY, Risk.MEDIUM)
async def save_procedure(
    ctx: Context, name: Annotated[str, Field(pattern=r"\S", max_length=60)], steps: str
) -> Plan:
    """Save how a job that went well was done, for next time or for a routine that names it."""
    saved = await ctx.tact.memories.active(ctx.person.id, [MemoryKind.PROCEDURE])
    name = name.strip()
    same_name = tuple(old.id for old in saved if old.entity.casefold() == name.casefold())
    text, kind = f"{name}: {steps.strip()}", MemoryKind.PROCEDURE
    memory = Memory(text, ctx.now, kind, replaces=same_name, lasting=True, entity=name)
    return await _plan(ctx, memory, ctx.evidence.asked(_SAVES))


@tool(Phrase("Forget", "忘记"), MEMORY, Risk.MEDIUM, claim=_FORGET_CLAIM)
async def forget(
    ctx: Context, ids: Annotated[list[Handle], Field(min_length=1, max_length=50)]
) -> Plan:
    """Erase memories or messages, by ids such as f3 or s7 from search_memory."""
    ids = list(dict.fromkeys(ids))
    memories = await _memories(ctx, [id for id in ids if id[0] == "f"])
    said = await ctx.tact.conversations.get(
        ctx.person.id, [int(id[1:]) for id in ids if id[0] == "s"]
    )
    items: list[Memory | Entry] = [*memories, *said.values()]
    if len(items) < len(ids):
        raise ToolError(ctx.words(_NO_SUCH))
    effect = Forget(
        memories=tuple(memory.id for memory in memories),
        turns=tuple(entry.turn for entry in said.values()),
        asked_for_more=ctx.evidence.has_several_parts,
    )
    targets = await forgetting.doomed(
        ctx.tact.memories, ctx.person.id, effect.memories, effect.turns
    )
    forgetting.read_ahead(ctx.tact.conversations, targets)
    ctx.tact.cards.read_ahead(forgetting.phrases_of(targets))
    return Plan(
        ctx.words(_FORGET),
        lines(*(f'"{shorten(item.text, MAX_FACT)}"' for item in items), ctx.words(_ALSO_ERASED)),
        effect,
        ctx.evidence.asked(_FORGETS),
        Risk.HIGH if len(ids) >= MANY else Risk.MEDIUM,
    )


@tool(_ERASE_ALL, MEMORY, Risk.HIGH, claim=_FORGET_CLAIM, per_hour=5)
async def erase_everything(ctx: Context) -> Plan:
    """Erase all of the person's data."""
    title, means = (_ERASE_GROUP, _GROUP_MEANS) if ctx.person.is_group else (_ERASE_ALL, _ALL_MEANS)
    return Plan(
        ctx.words(title), lines(ctx.words(means)), EraseEverything(), ctx.evidence.asked(_FORGETS)
    )


TOOLS = [remember, search_memory, save_procedure, forget, erase_everything]


async def _call_off(ctx: Context, phrases: Collection[str]) -> set[int]:
    """Cancel the cards that only ask to remember or forget these words. Returns their turns."""
    waiting, is_repeat = await ctx.tact.actions.unsettled(ctx.person.id), repeating(phrases)
    moot = [
        action
        for action in waiting
        if action.tool in ("remember", "forget")
        and is_repeat(plain(lines(action.record.title, action.record.details)))
    ]
    needed = {action.batch for action in waiting if action not in moot}
    moot = [action for action in moot if action.batch not in needed]
    for action in moot:
        await ctx.tact.actions.save(action.becomes(State.CANCELLED))
    return {action.turn for action in moot}


async def _blank_dead_letters(ctx: Context, phrases: Collection[str]) -> None:
    """What could not be handled or delivered is never tried again; only its error is read."""
    for table, column, empty in (
        ("inbox", "what", "NULL"),
        ("outbox", "letter", "json_set(letter, '$.message', json_object('body', json_array()))"),
    ):
        sql, *patterns = may_hold(column, phrases)
        await ctx.tact.db.run(
            f"UPDATE {table} SET {column} = {empty} WHERE owner = ? AND state = 'dead' AND ({sql})",
            ctx.person.id,
            *patterns,
        )


async def _disclosed(ctx: Context, found: list[Found]) -> list[Found]:
    """Without what the model that will read it may not see."""
    kinds = await disclosure.kinds_found(ctx, [each.item for each in found])
    if not any(kinds) or ctx.tact.models is None:
        return found
    privacy = await ctx.tact.ledger.privacy(ctx.speaker.id)
    reader = next(iter(ctx.tact.models.permitted(privacy, Purpose.TURN)), None)
    is_cloud = reader is not None and not reader.is_local
    if (
        reader
        and is_cloud
        and not ctx.routine
        and (unasked := privacy.unasked & set().union(*kinds))
    ):
        raise await disclosure.question(ctx, unasked, reader.host)
    withheld = privacy.withheld if is_cloud else frozenset()
    shown = [(each, its) for each, its in zip(found, kinds, strict=True) if not its & withheld]
    await disclosure.mark(ctx, {kind for _, its in shown for kind in its})
    return [each for each, _ in shown]


async def _plan(ctx: Context, memory: Memory, asked: Asked) -> Plan:
    if len(memory.text) > MAX_FACT:
        raise ToolError(ctx.words(_TOO_LONG, limit=MAX_FACT))
    if holds_secret(memory.text) or holds_secret(memory.quote):
        return Plan(ctx.words(_NO_SECRETS), risk=Risk.FORBIDDEN)
    twin = await ctx.tact.memories.twin(ctx.person.id, memory)
    if twin and twin.lasting >= memory.lasting and not (twin.is_inferred or memory.replaces):
        raise ToolError(ctx.words(_KNOWN))
    title, details = ctx.words(_REMEMBER, text=memory.text), lines(*await _terms(ctx, memory))
    return Plan(title, details, KeepMemory(memory=memory), asked)


async def _terms(ctx: Context, memory: Memory) -> list[str]:
    replaced = await ctx.tact.memories.get(ctx.person.id, memory.replaces)
    rows = [ctx.words(_INSTEAD_OF, text=shorten(old.text, 200)) for old in replaced]
    if memory.expires_at:
        rows.append(ctx.words(_UNTIL, day=ctx.person.day(memory.expires_at, ctx.now)))
    return rows


async def _memories(ctx: Context, handles: list[str]) -> list[Memory]:
    found = await ctx.tact.memories.get(ctx.person.id, [int(handle[1:]) for handle in handles])
    if len(found) < len(handles):
        raise ToolError(ctx.words(_NO_SUCH))
    return found


def _quote(ctx: Context, fact: str) -> str:
    """The sentence of theirs that best supports it; of equals, the latest."""
    best = max(sentences(ctx.evidence.recent)[::-1], key=lambda each: share_of(fact, each)).strip()
    return fact if ctx.event else shorten(best, 300) if share_of(fact, best) else ""


def _stated(ctx: Context, fact: str) -> Asked:
    """Only what the person has said themselves becomes a fact without a tap."""
    evidence = ctx.evidence
    if evidence.share_of(fact) < 0.5:
        return Asked.NO
    volunteered = (
        Asked.PROBABLY if _ABOUT_THEMSELVES.search(statements(evidence.current)) else Asked.NO
    )
    asked = evidence.asked(_REMEMBERS, fact) or volunteered
    return min(asked, Asked.PROBABLY) if re.search("[?？]", evidence.current) else asked
