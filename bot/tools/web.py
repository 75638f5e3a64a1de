"""Searching and reading the web."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import Field

from bot.chat.messages import Run, Style, lines
from bot.chat.wording import Phrase
from bot.gate import outbound
from bot.gate.context import Context
from bot.gate.fetching import Fetch, ask_first, keep
from bot.gate.tool import Group, Result, ToolError, tool
from bot.tools import cues, weather
from integrations.web import errors

WEB = Group("web", "search, pages", cues.WEB, in_groups=True)

_SEARCH = Phrase("Search the web", "搜索网络")
_SEARCH_FOR = Phrase("Search the web for these words", "在网上搜索这些词")
_SEARCHED = Phrase("Searched the web: {words}", "已搜索：{words}")
_OPEN = Phrase("Open a page on {host}", "打开 {host} 上的网页")
_NOT_THEIRS = Phrase(
    "You did not type this address, and the site will see all of it.",
    "这个网址不是你输入的，对方网站会看到它的全部内容。",
)
_OPENED = Phrase("Read a page on {host}", "已读取 {host} 上的网页")
_BLOCKED = Phrase(
    "I fetch only public http(s) addresses. The owner can list others in TACT_WEB_ALLOW.",
    "我只访问公开的 http(s) 网址。管理员可在 TACT_WEB_ALLOW 中添加其他地址。",
)
_UNREADABLE = Phrase("I could not read that page: {why}.", "无法读取这个网页：{why}。")
_WHY: dict[type[errors.WebError], Phrase] = {
    errors.Refused: Phrase("the site answered with status {status}", "网站返回了状态码 {status}"),
    errors.TooBig: Phrase(
        "it is over 5 MB (a PDF, 20 MB), or nested too deeply",
        "它超过 5 MB（PDF 为 20 MB），或嵌套过深",
    ),
    errors.UnreadablePdf: Phrase(
        "that PDF is a scan, locked or damaged", "这个 PDF 是扫描件、已加密或已损坏"
    ),
    errors.NotText: Phrase("it is a file, not text", "它是文件而不是文本"),
    errors.Unreachable: Phrase("the site is down, busy or unknown", "网站无响应、繁忙或不存在"),
}
_NO_SEARCH = Phrase("I could not search: {why}.", "无法搜索：{why}。")
_RATE_LIMITED = Phrase(
    "The search provider is refusing searches from here for now (a rate limit). Try again later."
    " The owner can choose another with TACT_SEARCH.",
    "搜索服务暂时拒绝了这里的请求（频率限制），请稍后再试。管理员可通过 TACT_SEARCH 换用其他服务。",
)


class ReadPage(Fetch):
    repeatable = True
    url: str

    async def fetch(self, ctx: Context) -> str:
        await keep(ctx, outbound.WEB, await _page(ctx, self.url))
        return ctx.words(_OPENED, host=outbound.host_of(self.url))


class SearchWeb(Fetch):
    repeatable = True
    query: str

    async def fetch(self, ctx: Context) -> str:
        await keep(ctx, outbound.WEB, await _hits(ctx, self.query))
        return ctx.words(_SEARCHED, words=self.query)


@tool(_SEARCH, WEB, seconds=60)
async def search_web(
    ctx: Context, query: Annotated[str, Field(pattern=r"\S", max_length=400)]
) -> Result:
    """Search the web. In your answer, give the URLs that you rely on."""
    query = " ".join(query.split())
    if not await outbound.may_leave(ctx, query, "search_web"):
        shown = lines(Run(outbound.spelled_out(query), Style.CODE))
        await ask_first(ctx, "search_web", ctx.words(_SEARCH_FOR), shown, SearchWeb(query=query))
    return Result(await _hits(ctx, query), outside=True)


@tool(Phrase("Read a web page", "读取网页"), WEB, seconds=60)
async def fetch_url(
    ctx: Context, url: Annotated[str, Field(pattern=r"\S", max_length=2000)]
) -> Result:
    """Read a web page or PDF as text. Name its URL in your answer."""
    url = outbound.address(url.strip())
    if not url.startswith(("http://", "https://")) or not outbound.host_of(url):
        raise ToolError(ctx.words(_BLOCKED))
    if not await outbound.is_known_address(ctx, url):
        title = ctx.words(_OPEN, host=outbound.host_of(url))
        shown = lines(Run(url, Style.CODE), ctx.words(_NOT_THEIRS))
        await ask_first(ctx, "fetch_url", title, shown, ReadPage(url=url))
    return Result(await _page(ctx, url), outside=True)


TOOLS = [search_web, fetch_url, weather.get_weather]


@contextmanager
def reading_a_page(ctx: Context) -> Iterator[None]:
    """A failure is no outside text, so it must not name a host that a redirect chose."""
    try:
        yield
    except errors.Blocked:
        raise ToolError(ctx.words(_BLOCKED)) from None
    except errors.WebError as error:
        why = ctx.words(_WHY[type(error)], status=getattr(error, "status", 0))
        raise ToolError(ctx.words(_UNREADABLE, why=why)) from None


async def _page(ctx: Context, url: str) -> str:
    with reading_a_page(ctx):
        page = await ctx.tact.web.read(ctx.speaker.id, url)
    text = "\n".join(f"{item.title} {item.link}" for item in page.items) or page.text
    return "\n".join(filter(None, [page.url, page.title, text or "The page shows no text."]))


async def _hits(ctx: Context, query: str) -> str:
    try:
        hits = await ctx.tact.web.search(ctx.speaker.id, query)
    except errors.RateLimited:
        raise ToolError(ctx.words(_RATE_LIMITED)) from None
    except errors.WebError as error:
        raise ToolError(ctx.words(_NO_SEARCH, why=error)) from None
    rows = (f"{hit.title}\n{hit.url}\n{hit.snippet}".strip() for hit in hits)
    return "\n\n".join(rows) or "The search found nothing."
