"""Files and charts for the person."""

import asyncio
import re
from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import Field

from bot.chat.messages import File
from bot.chat.wording import Phrase, shorten
from bot.gate.context import Context
from bot.gate.tool import Group, Result, ToolError, tool
from bot.tools import cues

MAX_POINTS = 400
MAX_SERIES = 6

FILES = Group("files", "send a file or a chart", cues.FILES, in_groups=True)
_SUFFIXES = (".txt", ".md", ".csv", ".ics")
_EMBEDDED = re.compile(r"(?<=!)(?=\[)|(?<=<)(?=[a-zA-Z])")

Value = Annotated[float, Field(ge=-1e15, le=1e15)]


@tool(Phrase("Sent a file", "发送文件"), FILES, per_hour=60)
async def send_file(ctx: Context, name: str, content: str) -> Result:
    """Send the person a file that you write. `name` ends in .txt, .md, .csv or .ics."""
    path = PurePosixPath(name.strip().replace("\\", "/"))
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise ToolError(f"The name must end in one of {', '.join(_SUFFIXES)}.")
    if not content.strip():
        raise ToolError("The content is empty.")
    name = (re.sub(r"[^\w ()-]+", "_", path.stem)[:60].strip(" -") or "file") + suffix
    file = File(name, await asyncio.to_thread(_written, ctx, suffix, content))
    without = " It has no guests or attachments." if suffix == ".ics" else ""
    return Result(f"Sent.{without} Don't repeat its content.", file=file)


def _written(ctx: Context, suffix: str, content: str) -> bytes:
    if suffix == ".csv":
        from integrations.documents.tables import safe_csv

        return safe_csv(content)
    if suffix == ".ics":
        from integrations.documents.calendars import rewritten

        try:
            return rewritten(content, ctx.now)
        except ValueError as error:
            raise ToolError(f"That is not valid iCalendar: {shorten(str(error), 200)}") from None
    if suffix == ".md" and ctx.evidence.exposed:
        # A viewer fetches images by itself, so a planted instruction could leak through one.
        content = _EMBEDDED.sub(" ", content)
    return content.encode()


@tool(Phrase("Drew a chart", "绘制图表"), FILES, per_hour=60)
async def send_chart(
    ctx: Context,
    title: str,
    labels: Annotated[list[str], Field(min_length=1, max_length=MAX_POINTS)],
    values: list[list[Value]] | list[Value],
    kind: Literal["bar", "line"] = "bar",
    names: list[str] | None = None,
) -> Result:
    """Send a chart. `values` has a list for each series, with a number for each label; `names`
    names the series."""
    series = [each for each in values if isinstance(each, list)]
    series = series or [[each for each in values if not isinstance(each, list)]]
    if len(series) > MAX_SERIES or any(len(each) != len(labels) for each in series):
        raise ToolError(f"Give up to {MAX_SERIES} lists, each of {len(labels)} numbers.")
    if len(names or ()) != len(series) and (names or len(series) > 1):
        raise ToolError(f"Give {len(series)} names, one for each list of values.")

    def drawn() -> bytes:
        from integrations.charts import Chart, NoFont, draw

        short, named = ([shorten(text, 40) for text in texts] for texts in (labels, names or ()))
        try:
            return draw(Chart(short, series, kind, shorten(title, 100), named))
        except NoFont:
            raise ToolError(
                "No font here has those characters. Use English text without emoji, and say that"
                " for Chinese the owner can install the font Noto Sans CJK."
            ) from None

    return Result("Sent.", file=File("chart.png", await asyncio.to_thread(drawn)))


TOOLS = [send_file, send_chart]
