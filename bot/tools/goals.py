"""Goals: a short plan taken one step at a time, and a log that code adds up."""

import asyncio
import re
from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from bot.chat.messages import File, bold, lines
from bot.chat.wording import Phrase
from bot.gate import lifecycle
from bot.gate.context import Context
from bot.gate.policy import Asked, Risk
from bot.gate.settings import require_zone
from bot.gate.tool import Effect, Group, Plan, Receipt, Result, ToolError, tool
from bot.tasks import goals
from bot.tasks.describe import describe_task
from bot.tasks.goals import Logged, quantity
from bot.tasks.recurrence import Repeat
from bot.tasks.task import Goal, Kind, Task, TaskState, Terms
from bot.tools import cues
from bot.tools.tasks import CLAIM, Day, TaskId, find_task, plan_start

_ASKS = re.compile(
    r"\b(goals?|budget\w*|habits?|help me|manage my|spen[dt]|paid|bought|slept|log|chart"
    r"|progress)\b|目标|预算|习惯|帮我(管|改|养|坚持|减)|记账|花了|买了|睡了|打卡|进度|图表",
    re.I,
)
_WORKS = re.compile(r"\b(work(s|ing)|going well|next step|ready)\b|顺利|有效|下一步|做到", re.I)
GOALS = Group("goals", "start, log, show", cues.GOALS)

_PLAN = Phrase(
    "The plan. I start with step 1, and add the next once you say it works:",
    "计划如下。先从第 1 步开始，你觉得顺利后再加下一步：",
)
_LOG = Phrase('Log {amount} for "{goal}", {day}', "为“{goal}”记下 {amount}，{day}")
_LOGGED = Phrase("Logged {amount}, {day}", "已记下 {amount}，{day}")
_REMOVED = Phrase("Removed from the log.", "已从记录中删除。")
_NEARLY = Phrase("That passes 80% of it.", "已超过 80%。")
_REACHED = Phrase("That reaches the full amount.", "已达到全部额度。")
_NEXT = Phrase('Next step of "{goal}": {step}', "“{goal}”的下一步：{step}")
_NO_SUCH_GOAL = Phrase("That is no active goal.", "这不是一个进行中的目标。")
_NO_MORE = Phrase("That step is behind us already.", "这一步已经过去了。")

Short = Annotated[str, Field(max_length=200)]


class LogAmount(Effect):
    task: int
    entry: Logged

    async def apply(self, ctx: Context) -> Receipt:
        task, goal = await _goal(ctx, str(self.task))
        number = await ctx.tact.goal_log.add(task, self.entry)
        log = await ctx.tact.goal_log.of(task)
        total, limit = goals.total_of(log), goal.limit or Decimal("Infinity")
        alerts = [
            ctx.words(alert)
            for alert, threshold in ((_REACHED, limit), (_NEARLY, limit * Decimal("0.8")))
            if total - self.entry.amount < threshold <= total
        ]
        logged = _in_words(ctx, _LOGGED, task, self.entry)
        text = "\n".join([logged, goals.total_line(ctx.person, goal, log), *alerts[:1]])
        return Receipt(text, RemoveAmount(entry=number))


class RemoveAmount(Effect):
    entry: int

    async def apply(self, ctx: Context) -> Receipt:
        await ctx.tact.goal_log.remove(ctx.person.id, self.entry)
        return Receipt(ctx.words(_REMOVED))


class BeginStep(Effect):
    task: int
    step: int

    async def apply(self, ctx: Context) -> Receipt:
        task, goal = await _goal(ctx, str(self.task))
        if task.memo.step + 1 != self.step:
            raise ToolError(ctx.words(_NO_MORE))
        task = await ctx.tact.tasks.save(replace(task, memo=replace(task.memo, step=self.step)))
        reminder = await lifecycle.begin_step(ctx, task)
        when = describe_task(ctx.person, ctx.now, reminder) if reminder else ""
        return Receipt(
            f"{ctx.words(_NEXT, goal=task.text, step=goal.steps[self.step])}\n{when}".strip()
        )


@tool(Phrase("Start a goal", "开始一个目标"), GOALS, Risk.MEDIUM, claim=CLAIM)
async def start_goal(
    ctx: Context,
    title: Annotated[Short, Field(pattern=r"\S")],
    steps: Annotated[list[Short], Field(min_length=1, max_length=5)],
    unit: Annotated[str, Field(max_length=20)] = "",
    limit: Annotated[float, Field(ge=0, le=1e12, description="of the logged total")] = 0,
    ends: Day = None,
) -> Plan:
    """Propose 2-4 small steps, the core one first. A step like "every day at 22:30: wind down"
    becomes a reminder."""
    evening = datetime.combine(ctx.person.local(ctx.now).date(), time(18))
    weekly = Repeat.parse("FREQ=WEEKLY;BYDAY=SU", evening, require_zone(ctx))
    goal = Goal(tuple(steps), unit.strip(), Decimal(str(limit)) if limit else None)
    task = Task(
        ctx.person.id, ctx.chat, title.strip(), None, weekly, kind=Kind.GOAL, terms=Terms(goal)
    )
    numbered = (f"{number}. {step}" for number, step in enumerate(steps, 1))
    shown = [ctx.words(_PLAN), *numbered] if steps[1:] else steps
    return await plan_start(ctx, task, ends, ctx.evidence.asked(_ASKS), *shown)


@tool(Phrase("Log for a goal", "记录目标进度"), GOALS, Risk.LOW)
async def log_goal(
    ctx: Context,
    id: TaskId,
    amount: Annotated[float, Field(ge=-1e12, le=1e12)],
    unit: Short = "",
    category: Short = "",
    day: Day = None,
) -> Plan:
    """Add an amount that the person reports to a goal's log."""
    task, goal = await _goal(ctx, id)
    if unit.strip() and goal.unit and unit.strip().casefold() != goal.unit.casefold():
        raise ToolError(f"This goal counts in {goal.unit}. Ask the person for that; don't guess.")
    today = ctx.person.local(ctx.asked_at).date()
    if not 0 <= (today - (day or today)).days <= 366:
        raise ToolError("The day must be within the past year.")
    entry = Logged(day or today, Decimal(str(amount)), goal.unit, category.strip().lower())
    figures = re.findall(r"\d+(?:\.\d+)?", ctx.evidence.recent.replace(",", ""))
    is_stated = abs(entry.amount) in map(Decimal, figures)
    asked = Asked.PROBABLY if is_stated else ctx.evidence.asked(_ASKS)
    return Plan(_in_words(ctx, _LOG, task, entry), (), LogAmount(task=task.id, entry=entry), asked)


@tool(Phrase("Show a goal", "查看目标"), GOALS)
async def show_goal(ctx: Context, id: TaskId, chart: bool = False) -> Result:
    """A goal's step and totals. `chart` sends the person a picture."""
    task = await find_task(ctx, id)
    if not isinstance(goal := task.terms.spec, Goal):
        raise ToolError(ctx.words(_NO_SUCH_GOAL))
    log, terms = await ctx.tact.goal_log.of(task), describe_task(ctx.person, ctx.now, task)
    text = f"{terms}\n{goals.summary(ctx.person, goal, log)}".strip()
    recent = (f"{e.day} {quantity(e.amount, e.unit)} {e.category}" for e in log[-15:])
    picture = (
        File("chart.png", await asyncio.to_thread(goals.chart, log)) if chart and log else None
    )
    return Result("\n".join([text, *recent]), display=lines(bold(task.text), text), file=picture)


@tool(Phrase("Begin a goal's next step", "开始目标的下一步"), GOALS, Risk.LOW)
async def advance_goal(ctx: Context, id: TaskId, step: int = 0) -> Plan:
    """Begin the next step, once the person says that the present one works."""
    task, goal = await _goal(ctx, id)
    following = task.memo.step + 1
    if following >= len(goal.steps) or step not in (0, following + 1):
        raise ToolError(ctx.words(_NO_MORE))
    title = ctx.words(_NEXT, goal=task.text, step=goal.steps[following])
    return Plan(title, (), BeginStep(task=task.id, step=following), ctx.evidence.asked(_WORKS))


TOOLS = [start_goal, log_goal, show_goal, advance_goal]


async def _goal(ctx: Context, id: str) -> tuple[Task, Goal]:
    task = await find_task(ctx, id)
    if not isinstance(task.terms.spec, Goal) or task.state is not TaskState.ACTIVE:
        raise ToolError(ctx.words(_NO_SUCH_GOAL))
    return task, task.terms.spec


def _in_words(ctx: Context, wording: Phrase, task: Task, entry: Logged) -> str:
    amount = quantity(entry.amount, entry.unit) + (f" ({entry.category})" if entry.category else "")
    return ctx.words(wording, amount=amount, goal=task.text, day=ctx.person.day(entry.day, ctx.now))
