"""/tasks: all that is scheduled, and changing it with no model."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from bot.chat.events import Errand
from bot.chat.links import defuse
from bot.chat.messages import Button, Meaning, Message, Question, bold, lines
from bot.chat.wording import BACK, Phrase, shorten
from bot.commands.reminders import read_time, schedule, time_in_answer
from bot.gate.calls import submit_for_person
from bot.gate.context import Context, Tap, TapHandler
from bot.tasks.describe import KINDS, STATES, describe_task, describe_time, describe_todo
from bot.tasks.phrases import Reading, When, read_reminder
from bot.tasks.recurrence import to_instant
from bot.tasks.task import Kind, Task, TaskState
from memory.words import index_terms, query_terms, stems

PAGE = 10

_TITLE, _ENDED = Phrase("Tasks", "任务"), Phrase("Ended", "已结束")
_NONE = Phrase(
    "You have no reminders or other tasks. Try: /remind tomorrow 9am call Anna",
    "你还没有提醒或其他任务。试试：/remind 明天上午九点 给安娜打电话",
)
_PICK = Phrase("Pick a number to see or change it.", "选择序号即可查看或修改。")
_MORE = Phrase("More", "更多")
_RUNS = Phrase("Last run: {last}. Next: {next}.", "上次运行：{last}。下次：{next}。")
_NEXT = Phrase("next {at}", "下次 {at}")
_NEVER = Phrase("none", "无")
_MOVE, _PACE = Phrase("Move", "改期"), Phrase("How often", "调整频率")
_CHART = Phrase("Chart", "图表")
_ACTIONS = {
    "done": Phrase("Done", "完成"),
    "pause": Phrase("Pause", "暂停"),
    "resume": Phrase("Resume", "恢复"),
    "cancel": Phrase("Cancel it", "取消它"),
}
_WHEN = Phrase('When should "{text}" go off instead?', "“{text}”改到什么时候？")
_HOW_OFTEN = Phrase(
    'How often should "{text}" run? Such as: every day at 9am',
    "“{text}”多久运行一次？例如：每天上午九点",
)
_NO_SUCH_NUMBER = Phrase(
    "Use a number or a name from /tasks: /tasks cancel 2, /tasks move milk to tomorrow 9am."
    " For a to-do: /tasks add fix the bike",
    "请使用 /tasks 里的序号或名称：/tasks 取消 2、/tasks 改期 2 明天上午九点。"
    "添加待办：/tasks 添加 修自行车",
)
_WHICH = Phrase("Which one do you mean?", "你指的是哪一个？")
_NO_SUCH_NAME = Phrase('Nothing here is called "{name}".', "没有叫“{name}”的任务。")
_KEPT_ALREADY = Phrase("That is on your list already.", "这条待办已经有了。")
_EVERY = ("all", "every", "所有", "全部")
_JUST_NOW = timedelta(minutes=30)  # how long "it" means the reminder last set
_NEAR = timedelta(hours=3)
_ADD = re.compile(r"(?:add\s|添加)\s*(.+)", re.I | re.S)
_A_REMINDER = re.compile(r"(?:the )?(.+) reminder", re.I | re.S)
_TYPED = re.compile(r"(\D*?)\s*#?([1-9]\d{0,5})\b\s*(?:to\s)?(.*)", re.S)
_VERBS = {
    **{action: action for action in (*_ACTIONS, "move")},
    "": "open",
    "delete": "cancel",
    "stop": "cancel",
    "change": "move",
    "取消": "cancel",
    "删除": "cancel",
    "改期": "move",
    "修改": "move",
    "暂停": "pause",
    "恢复": "resume",
    "完成": "done",
}
_NAMED = re.compile(rf"({'|'.join(filter(None, _VERBS))})\s*(.+)", re.I | re.S)


async def tasks(ctx: Context, rest: str) -> None:
    if not rest:
        await ctx.send(await _page(ctx, 0))
    elif match := _ADD.fullmatch(rest):
        await _add(ctx, match[1])
    elif (match := _TYPED.fullmatch(rest)) and _is_by_number(match):
        if task := await _numbered(ctx, match[2]):
            await _do(ctx, _VERBS[match[1].lower()], task, match[3])
        else:
            await ctx.send(ctx.words(_NO_SUCH_NUMBER))
    elif match := _NAMED.fullmatch(rest):
        await _by_name(ctx, _VERBS[match[1].lower()], match[2])
    else:
        await ctx.send(ctx.words(_NO_SUCH_NUMBER))


def _is_by_number(typed: re.Match[str]) -> bool:
    """Unlike "cancel 5 pm", which does not mean the fifth."""
    verb = _VERBS.get(typed[1].lower())
    return verb == "move" or (verb is not None and not re.search(r"\w", typed[3]))


async def _do(ctx: Context, verb: str, handle: str, time: str) -> None:
    if verb == "open":
        await _open(ctx, Tap("", handle))
    elif verb != "move":
        await _change(ctx, Tap("", f"{handle} {verb}"))
    elif time:
        await _move(ctx, handle, time)
    else:
        await _ask_new_time(ctx, Tap("", handle))


async def _add(ctx: Context, text: str) -> None:
    if any(task.text == text for task in await ctx.tact.tasks.of_kind(ctx.person.id, Kind.TODO)):
        await ctx.send(ctx.words(_KEPT_ALREADY))
    else:
        await submit_for_person(ctx, "add_todos", items=[text])


async def _by_name(ctx: Context, verb: str, words: str) -> None:
    """Acts only if one task has all the words; otherwise shows those to choose from."""
    name, _, time = words.rpartition(" to ") if verb == "move" and " to " in words else (words,) * 3
    kind = Kind.REMINDER if (reminder := _A_REMINDER.fullmatch(name)) else None
    name = reminder[1] if reminder else name
    if len(found := await _called(ctx, name, kind)) == 1:
        if verb == "done" and found[0].repeat:  # today's pills are done, not all to come
            verb = "open"
        await _do(ctx, verb, found[0].handle, "" if time == words else time)
    elif found:
        await ctx.send(_listing(ctx, _WHICH, found[:PAGE], 0, []))
    else:
        page = await _page(ctx, 0)
        none = ctx.words(_NO_SUCH_NAME, name=shorten(name, 60)) if query_terms(name) else ""
        await ctx.send(replace(page, body=lines("" if name in _EVERY else none, page.body)))


async def _called(ctx: Context, name: str, kind: Kind | None) -> list[Task]:
    if name.lower() in ("it", "that"):
        last = await ctx.tact.actions.last_change(ctx.person.id, ctx.now - _JUST_NOW)
        handle = last and re.fullmatch(r"\(id (r\d+)\)", last.record.handle)
        task = await _task(ctx, handle[1]) if handle else None
        return [task] if task and task.state.is_open else []
    if name in _EVERY or not (terms := set(stems(query_terms(name)))):
        return []
    open_tasks = await ctx.tact.tasks.open(ctx.person.id, kind=kind)
    return [task for task in open_tasks if terms.issubset(index_terms(task.text))]


async def _numbered(ctx: Context, number: str) -> str | None:
    """By the list that they last saw, since the order shifts as reminders come and go."""
    seen = await ctx.tact.cards.newest_with(ctx.person.id, "open task")
    listing = seen.message if seen else await _page(ctx, 0)
    return next((button.value for button in listing.buttons if button.label == number), None)


async def _page(ctx: Context, skip: int) -> Message:
    found = await ctx.tact.tasks.open(ctx.person.id, PAGE + 1, skip)
    if skip and not found:
        return await _page(ctx, 0)
    extra = [Button(ctx.words(_MORE), "list tasks", str(skip + PAGE))] if found[PAGE:] else []
    if await ctx.tact.tasks.ended(ctx.person.id, 1):
        extra.append(Button(ctx.words(_ENDED), "ended tasks"))
    if not found:
        return Message(lines(ctx.words(_NONE)), tuple(extra))
    return _listing(ctx, _TITLE, found[:PAGE], skip, extra)


def _listing(
    ctx: Context, title: Phrase, found: list[Task], skip: int, extra: list[Button]
) -> Message:
    numbered = list(enumerate(found, skip + 1))
    rows = (f"{n}. {shorten(task.text, 100)} · {_gist(ctx, task)}" for n, task in numbered)
    buttons = [Button(str(n), "open task", task.handle) for n, task in numbered]
    return Message(lines(bold(ctx.words(title)), *rows, ctx.words(_PICK)), (*buttons, *extra))


def _gist(ctx: Context, task: Task) -> str:
    kind = ctx.words(KINDS[task.kind]).lower()
    if task.state is not TaskState.ACTIVE:
        return f"{kind} · {ctx.words(STATES[task.state])}"
    if task.next_at is None:
        return f"{kind} · {describe_todo(ctx.person, ctx.now, task)}"
    if task.kind is Kind.REMINDER:
        return describe_time(ctx.person, ctx.now, task.next_at, task.repeat, with_zone=False)
    return f"{kind} · {ctx.words(_NEXT, at=ctx.person.moment(task.next_at, ctx.now))}"


async def _task(ctx: Context, handle: str) -> Task | None:
    return await ctx.tact.tasks.get(ctx.person.id, int(handle[1:]))


async def _move(ctx: Context, handle: str, time: str) -> None:
    if reading := await read_time(ctx, time):
        if handle.startswith("r"):
            if reading.has_only_a_clock and (task := await _task(ctx, handle)):
                reading = _on_its_day(ctx, task, time) or reading
            await schedule(ctx, reading, "change_reminder", id=handle)
        elif all(option.rule for option in reading.options):
            await schedule(ctx, reading, "change_task", id=handle, action="reschedule")
        else:
            await _ask_new_time(ctx, Tap("", handle))


def _on_its_day(ctx: Context, task: Task, clock: str) -> Reading | None:
    """Friday's 19:00, moved "to 8", stays on Friday evening. None if that time has passed."""
    if not (task.next_at and (zone := ctx.person.zone)):
        return None
    was = ctx.person.local(task.next_at).replace(tzinfo=None)
    eve = to_instant(datetime.combine(was, datetime.min.time()), zone) - timedelta(seconds=1)
    walls = [each.wall for each in read_reminder(clock, eve, zone).options if each.wall]
    nearby = (wall + timedelta(days=days) for wall in walls for days in (-1, 0, 1))
    walls = [wall for wall in nearby if abs(wall - was) <= _NEAR] or walls
    ahead = tuple(When(wall) for wall in walls if to_instant(wall, zone) > ctx.now)
    return Reading("", ahead) if ahead else None


async def _list(ctx: Context, tap: Tap) -> None:
    await ctx.send(await _page(ctx, int(tap.value)), replaces=tap.card)


async def _list_ended(ctx: Context, tap: Tap) -> None:
    found, back = (
        await ctx.tact.tasks.ended(ctx.person.id, PAGE),
        Button(ctx.words(BACK), "list tasks", "0"),
    )
    await ctx.send(_listing(ctx, _ENDED, found, 0, [back]), replaces=tap.card)


async def _open(ctx: Context, tap: Tap) -> None:
    task = await _task(ctx, tap.value)
    if task is None or (task.kind is Kind.REMINDER and not task.state.is_open):
        await ctx.send(await _page(ctx, 0), replaces=tap.card)
        return
    is_active, runs, buttons = task.state is TaskState.ACTIVE, "", []
    if task.kind not in (Kind.REMINDER, Kind.TODO):
        last, upcoming = (
            ctx.person.moment(at, ctx.now) if at else ctx.words(_NEVER)
            for at in (task.memo.last_at, task.next_at if is_active else None)
        )
        runs = ctx.words(_RUNS, last=last, next=upcoming)
    if is_active and task.kind is not Kind.TODO:
        label = _MOVE if task.kind is Kind.REMINDER else _PACE
        buttons.append(Button(ctx.words(label), "ask new time", task.handle))
    if task.kind is Kind.GOAL:
        buttons.append(Button(ctx.words(_CHART), "chart", task.handle))
    first = "resume" if not is_active else "done" if task.kind is Kind.TODO else "pause"
    for action in [first, "cancel"] if task.state.is_open else [first]:
        buttons.append(
            Button(ctx.words(_ACTIONS[action]), "change task", f"{task.handle} {action}")
        )
    state = "" if is_active else ctx.words(STATES[task.state])
    body = lines(bold(task.text), state, describe_task(ctx.person, ctx.now, task), runs)
    buttons.append(Button(ctx.words(BACK), "list tasks", "0"))
    await ctx.send(Message(defuse(body, lambda _: False), tuple(buttons)), replaces=tap.card)


async def _ask_new_time(ctx: Context, tap: Tap) -> None:
    if task := await _task(ctx, tap.value):
        back = Button(ctx.words(BACK), "list tasks", "0", Meaning.NO)
        wording = _WHEN if task.kind is Kind.REMINDER else _HOW_OFTEN
        asking = lines(ctx.words(wording, text=shorten(task.text, 100)))
        await ctx.send(Message(asking, (back,), Question("new time", tap.value)), replaces=tap.card)


async def _new_time(ctx: Context, tap: Tap) -> None:
    if time := await time_in_answer(ctx, tap):
        await _move(ctx, tap.value, time)


async def _change(ctx: Context, tap: Tap) -> None:
    handle, action = tap.value.split()
    task = await _task(ctx, handle)
    if task and (task.kind, task.state, action) == (Kind.REMINDER, TaskState.ACTIVE, "cancel"):
        await submit_for_person(ctx, "cancel_reminder", tap.card, id=handle)
    else:
        await submit_for_person(ctx, "change_task", tap.card, id=handle, action=action)


async def _chart(ctx: Context, tap: Tap) -> None:
    errand = Errand("show_goal", {"id": tap.value, "chart": "true"})
    await ctx.tact.inbox.add(ctx.person.id, ctx.chat, errand)


TAPS: dict[str, TapHandler] = {
    "list tasks": _list,
    "ended tasks": _list_ended,
    "open task": _open,
    "ask new time": _ask_new_time,
    "new time": _new_time,
    "change task": _change,
    "chart": _chart,
}
