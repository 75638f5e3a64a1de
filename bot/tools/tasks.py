"""Routines, to-dos, and what is common to all standing work: starting, listing and changing it."""

import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bot.attention import hours
from bot.chat.messages import lines
from bot.chat.wording import Phrase, shorten
from bot.gate import lifecycle
from bot.gate.context import Context
from bot.gate.policy import Asked, Risk
from bot.gate.settings import require_zone
from bot.gate.tool import Claim, Effect, Group, Plan, Receipt, Result, ToolError, tool
from bot.tasks.describe import KINDS, STATES, describe_task
from bot.tasks.recurrence import Repeat, to_instant
from bot.tasks.task import Kind, Memo, Task, TaskState, Terms
from bot.tools import cues
from bot.tools.reminders import At, Rule, Words, scheduled

MAX_STANDING = 100  # watches, routines or goals of one person
MAX_TERM = timedelta(days=366)
_MOMENT = timedelta(seconds=1)

_REPEATEDLY = re.compile(
    r"routine|\b(every|each|daily|weekly|monthly|on \w+days|mornings|evenings)\b"
    r"|每[天周日月个]|定期|例行",
    re.I,
)
_TODO = re.compile(r"to.?dos?\b|action items?|\btasks?\b|my list|待办|任务|行动项", re.I)
_CHANGES = re.compile(
    r"\b(stop|pause|resume|cancel|done|finish|complet|reopen|often|keep going|no longer|check)"
    r"|停|恢复|取消|完成|做完|重新|频率|继续|不用",
    re.I,
)
TASKS = Group("tasks", "routines, to-dos; list, pause or stop any standing work", cues.TASKS)
CLAIM = Claim(
    re.compile(
        r"\bI(['’]ll| will) (keep (an eye|watch|track)|watch|monitor|track)\b"
        r"|我会(帮你)?(关注|盯|留意|跟踪)",
        re.I,
    ),
    Phrase(
        "I have not started any watch or routine; /tasks shows what is running.",
        "我没有开始任何关注或例行任务，/tasks 可查看正在进行的任务。",
    ),
)

_NEW = Phrase("{kind}: {text}", "{kind}：{text}")
_CHANGE = Phrase('{kind} "{text}": {change}', "{kind}“{text}”：{change}")
_NEW_PACE = Phrase("new schedule", "调整频率")
_TOO_MANY = Phrase(
    "There are {limit} of those already; /tasks can stop some.",
    "已经有 {limit} 个了，可以用 /tasks 停掉一些。",
)
_TOO_OFTEN = Phrase("That can run at most once an hour.", "最多每小时运行一次。")
_BAD_END = Phrase("The end must be a day within the coming year.", "结束日期必须在未来一年之内。")
_NO_SUCH_TASK = Phrase("There is no such task.", "没有这个任务。")
_ALREADY = Phrase("It is that way already.", "已经是这样了。")
_SPENT = Phrase("It has no time left to come, so set a new one.", "它的时间都已过去，请重新设置。")
_MOVED = Phrase("That task has changed since.", "这个任务后来被改动过。")
_ACTIONS = {
    "pause": TaskState.PAUSED,
    "resume": TaskState.ACTIVE,
    "cancel": TaskState.CANCELLED,
    "done": TaskState.DONE,
}

Day = Annotated[
    date | None, BeforeValidator(lambda it: str(it)[:10] or None), Field(description="YYYY-MM-DD")
]
TaskId = Annotated[str, Field(pattern=r"^[tr]?\d{1,15}$")]


class StartTask(Effect):
    task: Task
    found: str = ""  # how things stand now

    async def apply(self, ctx: Context) -> Receipt:
        task = self.task if self.task.next_at else self.task.after(ctx.now)
        if task.has_expired(ctx.now):
            raise ToolError(ctx.words(_BAD_END))
        task = await ctx.tact.tasks.save(task)
        started = filter(None, [task, await lifecycle.begin_step(ctx, task)])
        rows = (f"{_title(ctx, it)}\n{describe_task(ctx.person, ctx.now, it)}" for it in started)
        text = "\n".join([*rows, self.found])
        undo = ChangeTask(task=task.id, was=task.state, state=TaskState.CANCELLED)
        return Receipt(text.strip(), undo, f"(id {task.handle})")


class ChangeTask(Effect):
    task: int
    was: TaskState
    state: TaskState
    pace: Task | None = None  # whose schedule it takes on

    async def apply(self, ctx: Context) -> Receipt:
        before = await ctx.tact.tasks.get(ctx.person.id, self.task)
        if before is None or before.state is not self.was:
            raise ToolError(ctx.words(_MOVED))
        task = await lifecycle.move(ctx, _paced(before, self.pace or before), self.state)
        text = _change(ctx, task, self.state, bool(self.pace))
        if task.state is TaskState.ACTIVE:
            text = f"{text}\n{describe_task(ctx.person, ctx.now, task)}".strip()
        pace = replace(before, memo=Memo()) if self.pace else None
        return Receipt(text, ChangeTask(task=task.id, was=task.state, state=self.was, pace=pace))


async def plan_start(
    ctx: Context,
    task: Task,
    ends: date | None,
    asked: Asked,
    *details: str,
    risk: Risk = Risk.LOW,
    found: str = "",
) -> Plan:
    """Nothing stands without an end: if the person names none, it gets a term, and will ask."""
    zone = require_zone(ctx)
    if len(await ctx.tact.tasks.of_kind(ctx.person.id, task.kind, MAX_STANDING)) >= MAX_STANDING:
        raise ToolError(ctx.words(_TOO_MANY, limit=MAX_STANDING))
    end, is_open_ended = lifecycle.end_of_term(ctx, task), not ends
    if ends:
        end = to_instant(datetime.combine(min(ends, date(3000, 1, 1)), time(23, 59)), zone)
    if ends and not ctx.now < end < ctx.now + MAX_TERM:
        raise ToolError(ctx.words(_BAD_END))
    if task.repeat and task.has_run_out(end) and (last := task.repeat.latest(end)):
        end, is_open_ended = min(end, hours.midnight(ctx.person, last, 1) - _MOMENT), False
    task = replace(
        task, terms=replace(task.terms, began_at=ctx.now, expires_at=end, open_ended=is_open_ended)
    )
    shown = lines(*details, describe_task(ctx.person, ctx.now, task.after(ctx.now)), found)
    return Plan(_title(ctx, task), shown, StartTask(task=task, found=found), asked, risk)


async def find_task(ctx: Context, id: str) -> Task:
    task = await ctx.tact.tasks.get(ctx.person.id, int(id.lstrip("tr")))
    if task is None or task.kind not in KINDS:
        raise ToolError(ctx.words(_NO_SUCH_TASK))
    return task


@tool(Phrase("Start a routine", "开始例行任务"), TASKS, Risk.MEDIUM, claim=CLAIM)
async def start_routine(
    ctx: Context, instruction: Words, at: At, rrule: Rule, ends: Day = None
) -> Plan:
    """Do something on a schedule, first at `at`. For a mere message, set a reminder instead."""
    repeat = scheduled(ctx, instruction, at, 0, rrule).repeat
    if repeat is None:
        raise ToolError("A routine needs an rrule.")
    _limit_pace(ctx, repeat)
    task = Task(ctx.person.id, ctx.chat, instruction.strip(), None, repeat, kind=Kind.ROUTINE)
    return await plan_start(ctx, task, ends, ctx.evidence.asked(_REPEATEDLY))


@tool(Phrase("Add to-dos", "添加待办"), TASKS, Risk.LOW)
async def add_todos(
    ctx: Context, items: Annotated[list[Words], Field(min_length=1, max_length=50)], due: Day = None
) -> list[Plan]:
    """Keep to-dos, which stay in the digest until they are done."""
    known = {task.text for task in await ctx.tact.tasks.of_kind(ctx.person.id, Kind.TODO)}
    plans, terms = [], Terms(began_at=ctx.now, due_on=due)
    for text in dict.fromkeys(item.strip() for item in items if item.strip() not in known):
        task = Task(ctx.person.id, ctx.chat, text, None, kind=Kind.TODO, terms=terms)
        shown = lines(describe_task(ctx.person, ctx.now, task))
        plans.append(
            Plan(_title(ctx, task), shown, StartTask(task=task), ctx.evidence.asked(_TODO, text))
        )
    return plans


@tool(Phrase("List tasks", "查看任务"), TASKS)
async def list_tasks(ctx: Context) -> Result:
    """List watches, routines, goals and to-dos, and those that have lately ended."""
    store, owner = ctx.tact.tasks, ctx.person.id
    tasks = [
        t
        for kind in KINDS
        if kind is not Kind.REMINDER
        for t in await store.open(owner, 100, kind=kind)
    ]
    rows = (
        f"{task.handle} {task.kind} ({task.state}): {task.text}"
        f" | {describe_task(ctx.person, ctx.now, task)}".replace("\n", " ")
        for task in (*tasks, *await store.ended(owner, 5))
    )
    return Result("\n".join(rows) or "There are none.")


@tool(Phrase("Change a task", "修改任务"), replace(TASKS, about="pause", in_groups=True), Risk.LOW)
async def change_task(
    ctx: Context,
    id: TaskId,
    action: Literal["pause", "resume", "cancel", "done", "reschedule"],
    at: At = "",
    rrule: Rule = "",
) -> Plan:
    """`resume` also reopens. `reschedule` takes `at` and `rrule`: how often it runs or checks."""
    task, pace = await find_task(ctx, id), None
    state = _ACTIONS.get(action, task.state)
    if action == "reschedule":
        repeat = scheduled(ctx, task.text, at, 0 if at else 1, rrule).repeat
        if repeat is None or task.kind in (Kind.REMINDER, Kind.TODO):
            raise ToolError("Give an rrule, for a watch, a routine or a goal.")
        if task.kind is not Kind.WATCH:
            _limit_pace(ctx, repeat)
        pace = Task(task.owner, task.chat, "", None, repeat)
    elif state is task.state or not (task.state.is_open or state is TaskState.ACTIVE):
        raise ToolError(ctx.words(_ALREADY))
    elif state is TaskState.ACTIVE and _is_spent(ctx, task):
        raise ToolError(ctx.words(_SPENT))
    return Plan(
        _change(ctx, task, state, bool(pace)),
        lines(
            describe_task(ctx.person, ctx.now, _paced(task, pace).after(ctx.now)) if pace else ""
        ),
        ChangeTask(task=task.id, was=task.state, state=state, pace=pace),
        ctx.evidence.asked(_CHANGES),
        Risk.MEDIUM if task.kind is Kind.ROUTINE and pace else Risk.LOW,
        ids=(task.handle,),
    )


TOOLS = [start_routine, add_todos, list_tasks, change_task]


def _limit_pace(ctx: Context, repeat: Repeat) -> None:
    first = repeat.after(ctx.now)
    second = first and repeat.after(first)
    if first and second and second - first < timedelta(hours=1):
        raise ToolError(ctx.words(_TOO_OFTEN))


def _is_spent(ctx: Context, task: Task) -> bool:
    is_one_off = task.kind is Kind.REMINDER and not task.repeat
    return task.next_at is None if is_one_off else task.has_run_out(ctx.now)


def _paced(task: Task, pace: Task) -> Task:
    return replace(task, repeat=pace.repeat, terms=replace(task.terms, every=pace.terms.every))


def _title(ctx: Context, task: Task) -> str:
    return ctx.words(_NEW, kind=ctx.words(KINDS[task.kind]), text=task.text)


def _change(ctx: Context, task: Task, state: TaskState, is_paced: bool) -> str:
    change = ctx.words(_NEW_PACE if is_paced else STATES[state])
    return ctx.words(
        _CHANGE, kind=ctx.words(KINDS[task.kind]), text=shorten(task.text, 80), change=change
    )
