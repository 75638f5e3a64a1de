"""Setting, listing, changing and cancelling reminders."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Self

from pydantic import Field

from bot.chat.allowance import RESERVED, rationed
from bot.chat.detours import linked_chats
from bot.chat.messages import lines
from bot.chat.packing import title
from bot.chat.wording import Phrase, shorten
from bot.gate.context import Context
from bot.gate.policy import Asked, Risk
from bot.gate.settings import require_zone
from bot.gate.tool import Claim, Effect, Group, Plan, Receipt, Result, ToolError, tool
from bot.tasks.describe import describe_time
from bot.tasks.phrases import Unreadable, ZoneNeeded, mentions_time, read_reminder
from bot.tasks.recurrence import BadRule, Repeat, to_instant, to_wall
from bot.tasks.task import Kind, Task, TaskState
from bot.tools import cues

MAX_TEXT = 2000
MAX_AHEAD = timedelta(days=365 * 50)
MAX_LISTED = 200
_SLACK = timedelta(minutes=2)  # for a time that passes while its card is being read

_SETS = re.compile(
    r"remind|alarm|alert|timer|\b(ping|nudge|wake|tell|notify) me|forget|提醒|叫我|闹钟|别忘|记得",
    re.I,
)
_CHANGES = re.compile(
    r"\b(move|change|make|snooze|postpone|push|resched|rename|instead|actually|earlier|later)"
    r"|改|换|推迟|延|提前",
    re.I,
)
_CANCELS = re.compile(
    r"\b(cancel|delete|remove|stop|drop|clear|never mind|no longer|(turn|switch) off|get rid"
    r"|don.?t need|forget|scrap|skip)|关[掉闭]|取消|删|不用|不要|停",
    re.I,
)
REMINDERS = Group("reminders", "list, change, cancel", cues.REMINDERS, in_groups=True)
_CLAIM = Claim(
    re.compile(
        r"\bI(['’]ll| will) (\w+ ){0,3}remind you"
        r"|\b(a|the|your) reminder (is|has been) (set|sched)"
        r"|\breminder (set|created)|\bI(['’]ve| have|['’]ll| will)? (set|added|created|scheduled)"
        r" (\w+ ){0,3}reminder|[会将][^。！]{0,20}提醒你"
        r"|已[^。！]{0,8}(设|添加|创建)[^。！]{0,12}提醒|提醒已设",
        re.I,
    ),
    Phrase(
        "I have not set a new reminder. To set one: /remind tomorrow 9am call Anna",
        "我没有设置新的提醒。可以这样设置：/remind 明天上午九点 给安娜打电话",
    ),
)
_CANCEL_CLAIM = Claim(
    re.compile(
        r"\bI(['’]ve| have)? (cancell?ed|deleted|removed) (\w+ ){0,4}reminder"
        r"|已(取消|删除)[^。！]{0,12}提醒",
        re.I,
    ),
    Phrase(
        "I have not cancelled any reminder; /tasks can.", "我没有取消任何提醒，可以用 /tasks 取消。"
    ),
)

_SET = Phrase('Set a reminder: "{text}"', "设置提醒：“{text}”")
_CHANGE = Phrase('Change the reminder "{text}"', "修改提醒“{text}”")
_CANCEL = Phrase('Cancel the reminder "{text}"', "取消提醒“{text}”")
_IS_SET = Phrase('Reminder set: "{text}"\n{when}', "已设置提醒：“{text}”\n{when}")
_IS_CHANGED = Phrase('Reminder changed: "{text}"\n{when}', "已修改提醒：“{text}”\n{when}")
_IS_CANCELLED = Phrase('Reminder cancelled: "{text}"', "已取消提醒：“{text}”")
_ALREADY = Phrase("That reminder is already set.", "这个提醒已经设置过了。")
_PAST = Phrase("That time has already passed.", "这个时间已经过去了。")
_TOO_FAR = Phrase("That is more than 50 years away.", "这个时间在 50 年以后，太远了。")
_REPEATS = Phrase(
    'That reminder repeats {repeat}, so give its whole new schedule, such as "every Friday 6pm".',
    "这个提醒是重复的（{repeat}），请给出完整的新安排，例如“每周五下午六点”。",
)
_GONE = Phrase("That reminder is no longer active.", "这个提醒已经不在了。")
_MOVED = Phrase("That reminder has changed since.", "这个提醒后来被改动过。")
_RATIONED = Phrase(
    "{channel} lets me send only {sends} messages within {hours} hours of your last one. {then}",
    "{channel}只允许我在你上一条消息之后的 {hours} 小时内发送 {sends} 条消息。{then}",
)
_ELSEWHERE = Phrase("If need be, this goes to {channel}.", "必要时，提醒会改发到{channel}。")
_PUSHED = Phrase(
    "If need be, this goes to your push address.", "必要时，提醒会改发到你的推送地址。"
)
_MAY_WAIT = Phrase(
    "So this may wait until you next write. To be sure of it, use /link or /settings push.",
    "所以这个提醒可能要等你再发消息时才能送达。要确保准时，请用 /link 或 /settings push。",
)

Words = Annotated[str, Field(min_length=1, max_length=MAX_TEXT, pattern=r"\S")]
Id = Annotated[str, Field(pattern=r"^r?\d{1,15}$", description="such as r12")]
At = Annotated[str, Field(description="local time, YYYY-MM-DDTHH:MM")]
Minutes = Annotated[float, Field(ge=0, le=1e8, description="instead of at")]
Rule = Annotated[str, Field(description="only if it repeats, e.g. FREQ=WEEKLY;BYDAY=MO")]


@dataclass(frozen=True, slots=True)
class Reminder:
    text: str
    at: datetime | None = None
    repeat: Repeat | None = None

    @classmethod
    def of(cls, task: Task) -> Self:
        return cls(task.text, None if task.repeat else task.next_at, task.repeat)

    def next_at(self, ctx: Context) -> datetime:
        at = self.repeat.after(ctx.now) if self.repeat else self.at
        if at is None:
            raise ToolError(ctx.words(_PAST))
        return at

    def when(self, ctx: Context) -> str:
        return describe_time(ctx.person, ctx.now, self.next_at(ctx), self.repeat)


class ReplaceReminder(Effect):
    """With nothing before, it sets one; with nothing after, it cancels."""

    task: int = 0
    before: Reminder | None = None
    after: Reminder | None = None

    async def apply(self, ctx: Context) -> Receipt:
        task = await ctx.tact.tasks.get(ctx.person.id, self.task)
        task = task or Task(ctx.person.id, ctx.chat, "", None)
        if self.before and task.state is not TaskState.ACTIVE:
            raise ToolError(ctx.words(_GONE))
        if self.before and Reminder.of(task) != self.before:
            raise ToolError(ctx.words(_MOVED))
        if after := self.after:
            if after.next_at(ctx) < ctx.asked_at - _SLACK:
                raise ToolError(ctx.words(_PAST))
            task = replace(task, text=after.text, repeat=after.repeat, next_at=after.next_at(ctx))
            task = replace(task, state=TaskState.ACTIVE)
            done = _IS_CHANGED if self.before else _IS_SET
            text = ctx.words(done, text=after.text, when=after.when(ctx))
            text = f"{text}\n{await _doubt(ctx, task)}".rstrip()
        else:
            task = replace(task, state=TaskState.CANCELLED, next_at=None)
            text = ctx.words(_IS_CANCELLED, text=task.text)
        task = await ctx.tact.tasks.save(task)
        await ctx.tact.outbox.withdraw(task.subject)
        undo = ReplaceReminder(task=task.id, before=self.after, after=self.before)
        return Receipt(text, undo, f"(id r{task.id})")


@tool(Phrase("Set a reminder", "设置提醒"), REMINDERS, Risk.LOW, core=True, claim=_CLAIM)
async def set_reminder(
    ctx: Context, text: Words, at: At = "", in_minutes: Minutes = 0, rrule: Rule = ""
) -> Plan:
    """Remind the person of something. If they gave no time, ask instead."""
    reminder = scheduled(ctx, text.strip(), at, in_minutes, rrule)
    first, leeway = (
        reminder.next_at(ctx),
        _SLACK if "set_reminder" in ctx.evidence.used else timedelta(),
    )
    nearby = await ctx.tact.tasks.between(ctx.person.id, first - leeway, first + leeway)
    if any(
        (task.text, _rule_of(Reminder.of(task))) == (reminder.text, _rule_of(reminder))
        for task in nearby
    ):
        raise ToolError(ctx.words(_ALREADY))
    return Plan(
        ctx.words(_SET, text=reminder.text),
        lines(reminder.when(ctx)),
        ReplaceReminder(after=reminder),
        _asked_to_set(ctx, reminder),
    )


@tool(Phrase("List reminders", "查看提醒"), REMINDERS)
async def list_reminders(ctx: Context) -> Result:
    """List active reminders, with their ids."""
    tasks = await ctx.tact.tasks.of_kind(ctx.person.id, Kind.REMINDER, MAX_LISTED + 1)
    rows = [
        f"r{task.id}: {task.text} | {describe_time(ctx.person, ctx.now, at, task.repeat, False)}"
        for task in tasks[:MAX_LISTED]
        if (at := task.next_at)
    ]
    if len(tasks) > MAX_LISTED:
        rows.append("There are later ones too; the person can see them with /tasks.")
    return Result("\n".join(rows) or "There are none.")


@tool(Phrase("Change a reminder", "修改提醒"), REMINDERS, Risk.LOW, claim=_CLAIM)
async def change_reminder(
    ctx: Context,
    id: Id,
    text: Annotated[str, Field(max_length=MAX_TEXT)] = "",
    at: At = "",
    in_minutes: Minutes = 0,
    rrule: Annotated[str, Field(description='"none" stops the repeating')] = "",
) -> Plan:
    """Change a reminder. Give only what changes."""
    task = await _active(ctx, id)
    before = Reminder.of(task)
    after = replace(before, text=text.strip() or before.text)
    if at or in_minutes or rrule:
        if not (at or in_minutes):
            at = to_wall(before.next_at(ctx), require_zone(ctx)).isoformat()
        after = scheduled(ctx, after.text, at, in_minutes, rrule or _rule_of(before))
        if before.repeat and not rrule and (in_minutes or not _keeps_its_shape(after)):
            repeat = before.repeat.describe(ctx.person.language)
            raise ToolError(ctx.words(_REPEATS, repeat=repeat))
    if after == before:
        raise ToolError(ctx.words(_ALREADY))
    renamed = f'"{after.text}"' if after.text != before.text else ""
    return Plan(
        ctx.words(_CHANGE, text=shorten(before.text, 80)),
        lines(renamed, f"{before.when(ctx)} → {after.when(ctx)}"),
        ReplaceReminder(task=task.id, before=before, after=after),
        ctx.evidence.asked(_CHANGES) or min(_asked_to_set(ctx, after), Asked.PROBABLY),
        ids=(f"r{task.id}",),
    )


@tool(Phrase("Cancel a reminder", "取消提醒"), REMINDERS, Risk.LOW, claim=_CANCEL_CLAIM)
async def cancel_reminder(ctx: Context, id: Id) -> Plan:
    """Cancel a reminder."""
    task = await _active(ctx, id)
    reminder = Reminder.of(task)
    return Plan(
        ctx.words(_CANCEL, text=shorten(task.text, 80)),
        lines(reminder.when(ctx)),
        ReplaceReminder(task=task.id, before=reminder),
        ctx.evidence.asked(_CANCELS, task.text),
        ids=(f"r{task.id}",),
    )


TOOLS = [set_reminder, list_reminders, change_reminder, cancel_reminder]


async def _active(ctx: Context, id: str) -> Task:
    task = await ctx.tact.tasks.get(ctx.person.id, int(id.removeprefix("r")))
    if task is None or (task.kind, task.state) != (Kind.REMINDER, TaskState.ACTIVE):
        raise ToolError(ctx.words(_GONE))
    return task


async def _doubt(ctx: Context, task: Task) -> str:
    """What to say of a reminder that its channel alone may not deliver."""
    if not (channel := rationed(ctx.tact.channels.get(task.chat.channel))) or not task.next_at:
        return ""
    sends, lasts = channel.allowance.sends, channel.allowance.lasts
    if not task.repeat and task.chat == ctx.chat and task.next_at < ctx.asked_at + lasts - _SLACK:
        earlier = await ctx.tact.tasks.between(ctx.person.id, ctx.now, task.next_at)
        if sum(RESERVED if each.repeat else 1 for each in earlier) < sends - RESERVED:
            return ""
    then = ctx.words(_PUSHED if ctx.person.settings.push else _MAY_WAIT)
    if others := await linked_chats(ctx.tact.people, ctx.person, task.chat, ctx.tact.channels):
        then = ctx.words(_ELSEWHERE, channel=title(others[0].channel, ctx.person.language))
    name, hours = title(channel.name, ctx.person.language), lasts // timedelta(hours=1)
    return ctx.words(_RATIONED, channel=name, sends=sends, hours=hours, then=then)


def _rule_of(reminder: Reminder) -> str:
    return reminder.repeat.rule if reminder.repeat else ""


def _keeps_its_shape(moved: Reminder) -> bool:
    """Whether the old rule still means the same from the new start: no count begins again."""
    if moved.repeat is None or "COUNT" in moved.repeat.rule:
        return False
    start = to_instant(moved.repeat.start, moved.repeat.zone)
    return moved.repeat.latest(start) == start


def scheduled(ctx: Context, text: str, at: str, in_minutes: float, rrule: str) -> Reminder:
    wall, span = _wall_clock(ctx, at) if at else None, timedelta(minutes=in_minutes)
    if wall and in_minutes:  # small models give the present, or the same time twice
        present = to_wall(ctx.asked_at, ctx.person.zone or "UTC")
        wall = None if min(abs(wall - present), abs(wall - present - span)) < _SLACK else wall
    if bool(wall) == bool(in_minutes):
        raise ToolError("Give either at or in_minutes. If the person named no time, ask them.")
    if wall and abs(wall.year - ctx.now.year) > 100:
        raise ToolError(ctx.words(_TOO_FAR if wall.year > ctx.now.year else _PAST))
    instant = to_instant(wall, require_zone(ctx)) if wall else ctx.asked_at + span
    if instant > ctx.now + MAX_AHEAD:
        raise ToolError(ctx.words(_TOO_FAR))
    if rrule.strip().lower() in ("", "none"):
        if wall and instant < ctx.asked_at:
            raise ToolError(ctx.words(_PAST))
        return Reminder(text, instant)
    zone = require_zone(ctx)
    try:
        return Reminder(text, repeat=Repeat.parse(rrule, wall or to_wall(instant, zone), zone))
    except BadRule as bad:
        raise ToolError(ctx.words(bad.why)) from None


def _wall_clock(ctx: Context, at: str) -> datetime:
    try:
        wall = datetime.fromisoformat(at.strip())
    except ValueError as error:
        raise ToolError(f"at must be a real local time, YYYY-MM-DDTHH:MM ({error}).") from None
    if ":" not in at:
        raise ToolError("at has no time of day. If the person named none, ask them.")
    naive = wall.replace(tzinfo=None)
    # Models add a "Z" out of habit, so an offset is believed only if it is the person's own.
    if wall.tzinfo and wall != to_instant(naive, require_zone(ctx)):
        raise ToolError("at must be the person's local time, with no offset.")
    return naive


def _asked_to_set(ctx: Context, reminder: Reminder) -> Asked:
    evidence = ctx.evidence
    if not mentions_time(evidence.recent):
        return Asked.NO
    asked = evidence.asked(_SETS, reminder.text)
    if asked is Asked.LITERALLY and not (evidence.exposed and _is_their_time(ctx, reminder)):
        return Asked.PROBABLY
    in_their_words = evidence.share_of(reminder.text) >= 0.5 and "?" not in evidence.current
    return asked or (Asked.PROBABLY if in_their_words else Asked.NO)


def _is_their_time(ctx: Context, reminder: Reminder) -> bool:
    """Whether the built-in reader finds the same schedule in their message."""
    try:
        options = read_reminder(ctx.evidence.current, ctx.asked_at, ctx.person.zone).options
    except (Unreadable, ZoneNeeded):
        return False
    for option in options:
        minutes = option.delay.total_seconds() / 60 if option.delay else 0
        at = option.wall.isoformat() if option.wall else ""
        if scheduled(ctx, "", at, minutes, option.rule).when(ctx) == reminder.when(ctx):
            return True
    return False
