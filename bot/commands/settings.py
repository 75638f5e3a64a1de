"""/settings, as a menu and typed, and the one-time question about the time zone."""

from dataclasses import replace
from datetime import timedelta
from difflib import get_close_matches

from bot.chat import values
from bot.chat.events import unpack
from bot.chat.messages import Button, Message, Question, bold, lines
from bot.chat.wording import BACK, Phrase
from bot.gate.actions import Action, Record, State
from bot.gate.choices import SETTINGS, UNKNOWN_ZONE, Setting, allowed_labels, find_setting
from bot.gate.context import Context, Tap, TapHandler
from bot.gate.setting_changes import restoring
from bot.gate.settings import change, describe, read_changes, zone_question
from bot.gate.tool import ToolError
from bot.tasks.phrases import asks_for_reminder, in_figures
from memory.words import tokens

_TITLE = Phrase("Settings", "设置")
_UNKNOWN = Phrase("I have no such setting. These exist: {names}", "没有这项设置。可用的有：{names}")
_NOT_HERE = Phrase(
    "Set that in our direct chat. A group has these: {names}",
    "这项请私聊设置。群里可用的有：{names}",
)
_ASK_AGAIN = Phrase("Ask before: {tool}", "恢复询问：{tool}")
_PRESET_LABELS = {
    "on": values.ON,
    "off": values.OFF,
    "none": Phrase("none", "清空"),
    "default": Phrase("default", "默认"),
}
_STILL_WANTED = timedelta(hours=1)
_LONGEST_ANSWER = 7  # words; anything longer is not an attempt at a value


async def settings(ctx: Context, rest: str) -> None:
    found = find_setting(rest) or _misspelt(ctx, rest)
    if not rest:
        await ctx.send(_menu(ctx))
    elif found is None or found[0] not in _on_offer(ctx):
        names = ", ".join(each.word for each in _on_offer(ctx))
        await ctx.send(ctx.words(_NOT_HERE if found else _UNKNOWN, names=names))
    elif not found[1]:
        await ctx.send(_page(ctx, found[0]))
    else:
        try:
            ctx = await set_by_hand(ctx, *found)
            await ctx.send(f"✓ {describe(ctx, found[0])}")
        except ToolError as error:
            await ctx.send(str(error))


def _misspelt(ctx: Context, typed: str) -> tuple[Setting, str] | None:
    """A guess opens the setting's page, and changes nothing."""
    words = {each.word: each for each in _on_offer(ctx)}
    near = get_close_matches(typed.lower().partition(" ")[0][:32], words, 1, cutoff=0.75)
    return (words[near[0]], "") if near else None


async def set_by_hand(ctx: Context, setting: Setting, typed: str) -> Context:
    """Not through the gate, since it must work while paused, but on its record."""
    is_a_time = setting.name in ("quiet", "digest", "work_hours")
    changes = await read_changes(ctx, setting, in_figures(typed) if is_a_time else typed)
    is_guarded = setting.is_safeguard or setting.erases or setting.name in ("push", "always_allow")
    undo = "" if is_guarded else restoring(ctx, setting.name, changes).pack()
    ctx = await change(ctx, **changes)
    record = Record(title=describe(ctx, setting), undo=undo)
    done = Action(ctx.person.id, ctx.chat, ctx.turn, "change_setting", ctx.now, State.DONE, record)
    await ctx.tact.actions.save_batch([done])
    return ctx


def _on_offer(ctx: Context) -> list[Setting]:
    return [each for each in SETTINGS.values() if each.in_groups or not ctx.person.is_group]


def _menu(ctx: Context, changed: Setting | None = None) -> Message:
    rows = (("✓ " if each is changed else "") + describe(ctx, each) for each in _on_offer(ctx))
    buttons = (Button(ctx.words(each.label), "open setting", each.name) for each in _on_offer(ctx))
    return Message(lines(bold(ctx.words(_TITLE)), *rows), tuple(buttons))


def _page(ctx: Context, setting: Setting) -> Message:
    presets = {
        ctx.words(_PRESET_LABELS[p]) if p in _PRESET_LABELS else p: p for p in setting.presets
    }
    if setting.name == "always_allow":
        labels = allowed_labels(ctx, ctx.person.settings)
        presets |= {ctx.words(_ASK_AGAIN, tool=label): f"no {label}" for label in labels}
    buttons = (Button(label, "set", f"{setting.name} {typed}") for label, typed in presets.items())
    back = Button(ctx.words(BACK), "open setting")
    is_typed = not setting.is_safeguard and setting.name not in ("language", "always_allow", "push")
    body = lines(
        bold(describe(ctx, setting)), "" if setting.is_safeguard else ctx.words(setting.help)
    )
    return Message(body, (*buttons, back), Question("set", setting.name) if is_typed else None)


async def _open(ctx: Context, tap: Tap) -> None:
    await ctx.send(_page(ctx, SETTINGS[tap.value]) if tap.value else _menu(ctx), replaces=tap.card)


async def _set(ctx: Context, tap: Tap) -> None:
    name, _, preset = tap.value.partition(" ")
    setting = SETTINGS[name]
    if await has_moved_on(ctx, tap):
        return
    try:
        ctx = await set_by_hand(ctx, setting, preset or tap.text)
    except ToolError as error:
        await ctx.tact.cards.close(tap.card)
        await ctx.send(replace(_page(ctx, setting), body=lines(str(error))))
    else:
        await ctx.send(_menu(ctx, changed=setting), replaces=tap.card)


async def _zone_answered(ctx: Context, tap: Tap) -> None:
    try:
        ctx = await set_by_hand(ctx, SETTINGS["timezone"], tap.text)
    except ToolError:
        if not await has_moved_on(ctx, tap):
            await ctx.tact.cards.close(tap.card)
            await ctx.send(zone_question(ctx, UNKNOWN_ZONE, again=tap.value))
        return
    await ctx.send(f"✓ {describe(ctx, SETTINGS['timezone'])}", replaces=tap.card)
    for request in dict.fromkeys([*await _also_waiting_for_zone(ctx), tap.value]):
        await ctx.tact.inbox.add(ctx.person.id, ctx.chat, unpack(request))


async def _also_waiting_for_zone(ctx: Context) -> list[str]:
    """What they asked here just before, oldest first, and left unanswered to ask something else."""
    requests: list[str] = []
    while card := await ctx.tact.cards.newest_with(ctx.person.id, "no zone"):
        is_recent = card.shown_at and ctx.now - card.shown_at < _STILL_WANTED
        if not (is_recent and card.chat == ctx.chat and card.message.question):
            break
        await ctx.tact.cards.close(card.id)
        requests.insert(0, card.message.question.value)
    return requests


async def has_moved_on(ctx: Context, tap: Tap, longest: int = _LONGEST_ANSWER) -> bool:
    """If their words are a new request, they are passed on as one."""
    is_request = asks_for_reminder(tap.text) or tap.text.endswith(("?", "？"))
    if tap.said and (is_request or sum(map(str.isalpha, tokens(tap.text))) > longest):
        await ctx.tact.inbox.add(ctx.person.id, ctx.chat, tap.said)
        return True
    return False


TAPS: dict[str, TapHandler] = {"open setting": _open, "set": _set, "zone": _zone_answered}
