"""/start, /help, and the answer to a command that does not exist."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from bot.chat.events import Said
from bot.chat.messages import Button, Meaning, Message, bold, lines
from bot.chat.wording import Phrase
from bot.gate.consulting import introduction
from bot.gate.context import Context, Tap, TapHandler

_GREETING = Phrase(
    "Hello, I'm Tact. I keep your reminders and remember what you tell me, and I ask before"
    " anything risky.\nTry: remind me in 20 min to stretch\n/help lists the rest.",
    "你好，我是 Tact。我帮你记提醒、记事情，有风险的操作会先问你。\n"
    "试试：20分钟后提醒我活动一下\n发送 /help 查看更多。",
)
_OWN_WORDS = Phrase(
    "Ask in your own words: reminders, calendar, mail, the web, things to watch or do regularly.",
    "直接告诉我就行：提醒、日程、邮件、上网查询、盯着某件事、定期做某件事。",
)
_IN_A_GROUP = Phrase(
    "Here I keep this group's reminders and facts. For your own, write to me directly.",
    "在这里我只管本群的提醒和记忆。你自己的事，请私聊我。",
)
_EVERY_DAY = ("remind", "tasks", "digest", "memory", "undo", "settings")
_SECTIONS = {
    Phrase("Control:", "控制："): ("stop", "pause", "resume", "new", "activity"),
    Phrase("Data:", "数据："): ("forget", "export", "privacy", "usage"),
    Phrase("Accounts:", "账号："): ("connect", "disconnect", "link", "invite", "people"),
}
_EXPLAINS = Phrase("/help all explains each.", "/help all 可查看每条命令的说明。")
_NO_SUCH_COMMAND = Phrase(
    "There is no /{name}. /help lists the commands.",
    "没有 /{name} 这个命令。/help 可查看全部命令。",
)
_DID_YOU_MEAN = Phrase(
    "There is no /{name}. Do you mean /{meant}?", "没有 /{name} 这个命令。你是指 /{meant} 吗？"
)
_YES = Phrase("Yes", "是")
# What other bots call them. Those that could mean something else here are only offered.
_MAYBE = {"clear": "new", "reset": "new", "cancel": "stop"}
_KNOWN_AS = {
    **dict.fromkeys(("reminders", "list", "todos"), "tasks"),
    **dict.fromkeys(("today", "agenda", "calendar"), "digest"),
    **dict.fromkeys(("commands", "menu"), "help"),
    "config": "settings",
    "search": "memory",
    "remember": "memory add",
    "reminder": "remind",
    "timer": "remind",
    "todo": "tasks add",
    "done": "tasks done",
    **{name: f"settings {name}" for name in ("timezone", "language", "quiet", "mute")},
}


async def start(ctx: Context, _: str) -> None:
    await ctx.send(Message(lines(ctx.words(_GREETING), await introduction(ctx))))


async def explain(ctx: Context, menu: Mapping[str, Phrase], asked: str) -> None:
    """The everyday commands explained and the rest named; or one, or all, explained."""
    rows = {name: f"/{name}  {ctx.words(about)}" for name, about in menu.items()}
    if asked:
        await ctx.send(rows.get(asked.lower().lstrip("/")) or "\n".join(rows.values()))
        return
    sections = (
        lines(bold(ctx.words(title)))
        + lines("".join(f" /{name}" for name in names if name in menu))
        for title, names in _SECTIONS.items()
        if not menu.keys().isdisjoint(names)
    )
    opening = _IN_A_GROUP if ctx.person.is_group else _OWN_WORDS if ctx.tact.models else None
    body = lines(
        f"{ctx.words(opening)}\n" if opening else "",
        "\n".join(rows[name] for name in _EVERY_DAY if name in rows) + "\n",
        *sections,
        ctx.words(_EXPLAINS),
    )
    await ctx.send(Message(body))


async def suggest(ctx: Context, commands: Collection[str], name: str, rest: str) -> None:
    """A guess is offered, never run."""
    name, others = name[:32], _KNOWN_AS | _MAYBE
    if name in _KNOWN_AS:
        is_a_list = not rest and _KNOWN_AS[name].startswith("tasks")
        await _run(ctx, "/tasks" if is_a_list else f"/{_KNOWN_AS[name]} {rest}")
        return
    if not (near := get_close_matches(name, [*commands, *others], 1, cutoff=0.75)):
        await ctx.send(ctx.words(_NO_SUCH_COMMAND, name=name))
        return
    meant = others.get(near[0], near[0])
    await offer(ctx, ctx.words(_DID_YOU_MEAN, name=name, meant=meant), f"/{meant} {rest}".strip())


async def offer(ctx: Context, question: str, command: str) -> None:
    yes = Button(ctx.words(_YES), "meant", command, Meaning.YES)
    await ctx.send(Message(lines(question), (yes,)))


async def _meant(ctx: Context, tap: Tap) -> None:
    await ctx.tact.cards.close(tap.card)
    await _run(ctx, tap.value)


async def _run(ctx: Context, command: str) -> None:
    await ctx.tact.inbox.add(ctx.person.id, ctx.chat, Said(command, ctx.asked_at))


TAPS: dict[str, TapHandler] = {"meant": _meant}
