"""Calculation in a sandbox, over data that the model names rather than retypes."""

import json
import re
from typing import Annotated

from pydantic import Field

from bot.chat.wording import Phrase
from bot.gate import sources
from bot.gate.context import Context
from bot.gate.tool import Group, Result, ToolError, tool
from bot.tools import cues
from bot.tools.tasks import find_task
from memory import Entry, Role

CALCULATION = Group("calculate", "Python", cues.CALCULATION, in_groups=True)

_STOPPED = Phrase("I stopped the calculation: {why}.", "计算已中止：{why}。")
_FILE_NAME = re.compile(r'\AFile ".*":\n')  # stays if it says that only a part was read
_NAMES_SOMEONE = re.compile(r"@|://|\w\.[^\W\d]{2}")


@tool(Phrase("Calculate in the sandbox", "在沙箱中计算"), CALCULATION, seconds=60)
async def calculate(
    ctx: Context,
    code: Annotated[str, Field(max_length=20_000)],
    data: Annotated[list[Annotated[str, Field(max_length=64)]], Field(max_length=20)] = [],  # noqa: B006
) -> Result:
    """Run Python (math, re, json, csv, decimal, statistics, datetime); print the answer. Never
    retype data; list it in `data` and use data[0]…: "file" (latest attachment), a tool's name (its
    latest result) or a read_more id give text; a goal's id gives [{day, amount, category}]."""
    from integrations import sandbox

    inputs = [await _input(ctx, name.strip().lower()) for name in data]
    is_outside = ctx.evidence.exposed or any(outside for _, outside in inputs)
    try:
        values: dict[str, object] = {"data": [value for value, _ in inputs]}
        output = await sandbox.run(code, values, ctx.person.local(ctx.now))
    except sandbox.Stopped as limit:
        raise ToolError(ctx.words(_STOPPED, why=limit)) from None
    except sandbox.Failed as error:
        if not any(outside for _, outside in inputs):
            raise ToolError(f"The code failed. {error}") from None
        output = f"The code failed. {error}"
    # Printing an address must not make it one that the gate trusts.
    return Result(
        output or "It printed nothing.", is_outside or bool(_NAMES_SOMEONE.search(output))
    )


TOOLS = [calculate]


async def _input(ctx: Context, name: str) -> tuple[object, bool]:
    """The value, and whether it is outside text."""
    if re.fullmatch(r"t\d{1,15}", name, re.A):
        log = await ctx.tact.goal_log.of(await find_task(ctx, name))
        return [{"day": e.day, "amount": e.amount, "category": e.category} for e in log], False
    number = int(name) if re.fullmatch(r"\d{1,15}", name, re.A) else await _latest(ctx, name)
    entry = await ctx.tact.conversations.read(ctx.person.id, number)
    if entry is None:
        raise ToolError(f'There is no data "{name}" in this chat. Read it with a tool first.')
    await sources.draw_on(ctx, entry)
    return _FILE_NAME.sub("", entry.text), entry.outside or ctx.person.is_group


async def _latest(ctx: Context, name: str) -> int:
    conversations, where = ctx.tact.conversations, (ctx.person.id, ctx.conversation)
    calls: set[str] = set()
    found: Entry | None = None
    first_turn = (await conversations.bookmarks(*where)).first_turn
    for entry in await conversations.since(*where, min(first_turn, ctx.turn)):
        detail = json.loads(entry.detail or "{}")
        calls.update(call["id"] for call in detail.get("calls", ()) if call["name"] == name)
        is_file = name == "file" and entry.role is Role.PERSON and entry.outside
        if is_file or (detail.get("answers") in calls and detail.get("state") == "read"):
            found = entry
    return found.id if found else 0
