"""/remind, by the built-in time reader, and the buttons under a reminder that has gone off."""

import json
import re
from datetime import datetime, timedelta

from bot.chat import values
from bot.chat.events import Said
from bot.chat.messages import Button, Message, Question, lines
from bot.chat.wording import Phrase, moment
from bot.commands.everyday import as_command
from bot.gate.calls import submit_for_person
from bot.gate.context import Context, Tap, TapHandler
from bot.gate.questions import cancel_button
from bot.gate.settings import zone_question
from bot.tasks.phrases import (
    Incomplete,
    Reading,
    Unreadable,
    When,
    ZoneNeeded,
    asks_for_reminder,
    in_figures,
    mentions_time,
    read_reminder,
)
from memory.words import tokens

_HOW = Phrase(
    "Say when and what, such as:\n/remind tomorrow 9am call Anna\n/remind in 20 min tea\n"
    "/remind every weekday at 8 take the pills",
    "请告诉我时间和内容，例如：\n/remind 明天下午三点 开会\n/remind 半小时后 关火\n"
    "/remind 每周二下午两点半 例会",
)
_NOT_SET = Phrase("Not set. {why}", "没有设置。{why}")
_BEFORE_A_TIME = re.compile(
    r"^(?:(?:ok|okay|please|maybe|actually|how about|make it|(?:move|change)(?: it)? to),? "
    r"|那?就|[改换挪][到成为在]?)+",
    re.I,
)
_BARE_DELAY = (
    r"(?!in |after |every ).*(?:[\d ](?:m|h|(?:min(?:ute)?|h(?:ou)?r)s?))|[^每点]*(?:分钟|小时)"
)
_UNTITLED = Phrase("Time's up", "时间到")
_WHICH = Phrase("Which time do you mean?", "你指的是哪个时间？")


async def remind(ctx: Context, request: str) -> None:
    if not request:
        await ctx.send(ctx.words(_HOW))
    elif reading := await read_time(ctx, request, Question("reminder time", request)):
        text = reading.text or ctx.words(_UNTITLED)
        await schedule(ctx, reading, "set_reminder", request, text=text)


async def read_time(ctx: Context, text: str, asking: Question | None = None) -> Reading | None:
    """None if the person has been told something instead, or asked for what is missing."""
    try:
        return read_reminder(text, ctx.asked_at, ctx.person.zone)
    except Unreadable as unreadable:
        why = ctx.words(unreadable.why)
        if asking and isinstance(unreadable, Incomplete):
            await ctx.send(Message(lines(why), (cancel_button(ctx),), asking))
        else:
            await ctx.send(ctx.words(_NOT_SET, why=why))
    except ZoneNeeded:
        await ctx.send(zone_question(ctx))
    return None


async def schedule(
    ctx: Context, reading: Reading, tool: str, request: str = "", **arguments: str
) -> None:
    """Call the tool with the time that was read, or ask which of several was meant.

    Given the `request` for a new reminder, the answer may also be a time of their own.
    """
    calls = [arguments | _time_arguments(option) for option in reading.options]
    if len(calls) == 1:
        await submit_for_person(ctx, tool, **calls[0])
        return
    choices = (
        Button(_label(ctx, option), "choose time", json.dumps([tool, call]), shortcut=str(number))
        for number, (option, call) in enumerate(zip(reading.options, calls, strict=True), 1)
    )
    own = Question("own time", json.dumps([request, calls])) if request else None
    await ctx.send(Message(lines(ctx.words(_WHICH)), (*choices, cancel_button(ctx)), own))


def _time_arguments(when: When) -> dict[str, str]:
    if when.wall:
        return {"at": when.wall.isoformat(), "rrule": when.rule}
    return {"in_minutes": str((when.delay or timedelta()) / timedelta(minutes=1))}


def _label(ctx: Context, when: When) -> str:
    wall = when.wall or ctx.person.local(ctx.asked_at + (when.delay or timedelta()))
    return moment(ctx.person.language, wall, ctx.person.local(ctx.now).year)


async def time_in_answer(ctx: Context, tap: Tap) -> str:
    """Nothing if their words are more than a time; they are then passed on as a new request."""
    time = re.sub(r"^(?=\d\d?$)", "at ", _BEFORE_A_TIME.sub("", tap.text.strip()))
    try:
        is_a_time = not read_reminder(time, ctx.asked_at, ctx.person.zone or "UTC").text
    except Unreadable:  # a poor attempt at a time gets its reason later
        is_a_time = mentions_time(time) and len(tokens(time)) <= 4
    if is_a_time and not (asks_for_reminder(time) or as_command(ctx.person, time)):
        return time
    if tap.said:
        await ctx.tact.inbox.add(ctx.person.id, ctx.chat, tap.said)
    return ""


async def _time_given(ctx: Context, tap: Tap) -> None:
    if time := await time_in_answer(ctx, tap):
        await _ask_again_with(ctx, tap.card, tap.value, time)


async def _own_time_given(ctx: Context, tap: Tap) -> None:
    if not (time := await time_in_answer(ctx, tap)):
        return
    request, calls = json.loads(tap.value)
    clock = values.read_time(in_figures(time))
    # Where the request has an hour of its own ("Friday at 5"), theirs takes its place.
    walls = {datetime.fromisoformat(call["at"]).date(): call for call in calls if "at" in call}
    is_offered = any(call.get("at", "").endswith(f"T{clock}") for call in calls)
    has_hour = is_offered or not _is_readable(ctx, f"{request} {time}")
    is_vague = re.fullmatch(r"(?:[1-9]|1[01])(?:点.*|:\d\d)", in_figures(time))
    if clock is not None and has_hour and len(walls) == 1 and not is_vague:
        [(day, call)] = walls.items()
        call["at"] = datetime.combine(day, clock).isoformat()
        await ctx.tact.cards.close(tap.card)
        await submit_for_person(ctx, "set_reminder", **call)
    else:
        await _ask_again_with(ctx, tap.card, request, time)


def _is_readable(ctx: Context, request: str) -> bool:
    try:
        return bool(read_reminder(request, ctx.asked_at, ctx.person.zone or "UTC"))
    except Unreadable:
        return False


async def _ask_again_with(ctx: Context, card: str, request: str, time: str) -> None:
    await ctx.tact.cards.close(card)
    if re.fullmatch(_BARE_DELAY, time, re.I):  # which after a subject could be a duration
        time = f"in {time}" if time.isascii() else f"{time}后"
    whole = Said(f"/remind {request} {time}", ctx.asked_at)
    await ctx.tact.inbox.add(ctx.person.id, ctx.chat, whole)


async def _time_chosen(ctx: Context, tap: Tap) -> None:
    tool, arguments = json.loads(tap.value)
    await submit_for_person(ctx, tool, replacing=tap.card, **arguments)


async def _done(ctx: Context, tap: Tap) -> None:
    if task := await ctx.tact.tasks.get(ctx.person.id, int(tap.value)):
        await ctx.send(f"✓ {task.text}", replaces=tap.card)
        await ctx.note(f"The person marked reminder r{task.id} as done.")


async def _snooze(ctx: Context, tap: Tap) -> None:
    """A one-off of its own, so that a repeat keeps its schedule."""
    number, minutes = map(int, tap.value.split())
    if task := await ctx.tact.tasks.get(ctx.person.id, number):
        await submit_for_person(ctx, "set_reminder", tap.card, text=task.text, in_minutes=minutes)


TAPS: dict[str, TapHandler] = {
    "reminder time": _time_given,
    "own time": _own_time_given,
    "choose time": _time_chosen,
    "reminder done": _done,
    "snooze": _snooze,
}
