"""Starting watches. What they do from then on is in `bot.jobs.watching`."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from bot.access.grants import Grant
from bot.calendar.diary import Diary
from bot.chat.wording import Phrase
from bot.gate import lifecycle, outbound
from bot.gate.consent import require_google
from bot.gate.context import Context
from bot.gate.policy import Risk
from bot.gate.settings import require_zone
from bot.gate.tool import Group, Plan, ToolError, tool
from bot.tasks.goals import quantity
from bot.tasks.recurrence import to_instant
from bot.tasks.task import CalendarWatch, Kind, MailWatch, PageWatch, ReplyWatch, Task, Terms, Watch
from bot.tools import cues
from bot.tools.mail import mailbox
from bot.tools.tasks import CLAIM, Day, plan_start
from bot.tools.web import reading_a_page

_ASKS = re.compile(
    r"\b(watch|monitor|track|keep an eye|look out|follow[ -]up|chase"
    r"|(tell|notify|alert|ping|warn|remind|wake|let) me (know )?(if|when|whenever|once|as soon))"
    r"|关注|盯|留意|跟踪|追踪|监控|跟进|降价|[到了时就].{0,8}(告诉|通知|叫)我|(如果|要是).+(告诉|通知|提醒)我",
    re.I,
)
WATCHES = Group("watches", "mail, a missing reply, the calendar, a web page or price", cues.WATCHES)

_PRICE_NOW = Phrase("The price that I read there now is {price}.", "目前读到的价格是 {price}。")
_NO_PRICE = Phrase("I found no single price on that page.", "没能在这个网页上找到唯一的价格。")

Title = Annotated[str, Field(pattern=r"\S", max_length=200, description="short, for the person")]
About = Annotated[str, Field(max_length=500, description="if only some are worth telling: which")]
Until = Annotated[str, Field(max_length=500, description="what ends it, e.g. it is delivered")]
Urgent = Annotated[bool, Field(description="only if they ask: may pass quiet hours")]
Amount = Annotated[float, Field(ge=0, le=1e12)]


@tool(Phrase("Watch for mail", "关注邮件"), WATCHES, Risk.LOW, claim=CLAIM)
async def watch_mail(
    ctx: Context,
    title: Title,
    query: Annotated[str, Field(max_length=500)],
    about: About = "",
    until: Until = "",
    once: bool = False,
    every_match: bool = False,
    urgent: Urgent = False,
    ends: Day = None,
) -> Plan:
    """Tell the person of new mail that matches a Gmail query."""
    await require_google(ctx).all_with(ctx.person.id, Grant.READ_MAIL)
    terms = Terms(urgent=urgent, every_match=every_match)
    return await _plan(ctx, title, MailWatch(query.strip(), about, until, once), ends, terms)


@tool(Phrase("Wait for a reply", "等待回信"), WATCHES, Risk.LOW, claim=CLAIM)
async def watch_reply(ctx: Context, title: Title, id: mailbox.Handle, by: Day) -> Plan:
    """Tell the person if a mail that they sent (id from search_email) has no reply by a day."""
    account, mail = await mailbox.find(ctx, id)
    today = ctx.person.local(ctx.now).date()
    if "SENT" not in mail.label_ids or by is None or not 0 <= (by - today).days < 300:
        raise ToolError("Give a mail from in:sent, and a day that is still to come.")
    end_of_work = datetime.combine(by, ctx.person.settings.work_hours[1])
    watch = ReplyWatch(
        account.email, mail.thread_id, mail.at, to_instant(end_of_work, require_zone(ctx))
    )
    return replace(await _plan(ctx, title, watch, by + timedelta(days=7), Terms()), ids=(id,))


@tool(Phrase("Watch the calendar", "关注日历"), WATCHES, Risk.LOW, claim=CLAIM)
async def watch_calendar(
    ctx: Context,
    title: Title,
    query: Annotated[str, Field(max_length=200)] = "",
    clashes: Annotated[bool, Field(description="new conflicts, not changes")] = False,
    ends: Day = None,
) -> Plan:
    """Tell the person of changes to the next two weeks' events, or those matching a word."""
    await Diary.open(ctx)
    return await _plan(ctx, title, CalendarWatch(query.strip(), clashes), ends, Terms())


@tool(Phrase("Watch a web page", "关注网页"), WATCHES, Risk.LOW, claim=CLAIM)
async def watch_page(
    ctx: Context,
    title: Title,
    url: Annotated[str, Field(max_length=2000)],
    about: About = "",
    until: Until = "",
    below: Amount = 0,
    above: Amount = 0,
    every_match: bool = False,
    urgent: Urgent = False,
    ends: Day = None,
) -> Plan:
    """Tell the person when a page or feed changes, or its price goes below or above an amount."""
    url = outbound.address(url.strip())
    # Fetching tells the site whatever is in the address, so only a known one goes unasked.
    is_theirs = await outbound.is_known_address(ctx, url)
    low, high = (Decimal(str(amount)) if amount else None for amount in (below, above))
    found = ""
    if is_theirs:
        with reading_a_page(ctx):
            page = await ctx.tact.web.page(ctx.speaker.id, url, "watch_page")
        if low or high:
            if page.price is None:
                raise ToolError(ctx.words(_NO_PRICE))
            found = ctx.words(_PRICE_NOW, price=quantity(page.price.amount, page.price.currency))
    terms = Terms(every=timedelta(hours=1), urgent=urgent, every_match=every_match)
    plan = await _plan(ctx, title, PageWatch(url, about, until, low, high), ends, terms, found)
    return plan if is_theirs else replace(plan, risk=Risk.MEDIUM)


TOOLS = [watch_mail, watch_reply, watch_calendar, watch_page]


async def _plan(
    ctx: Context, title: str, watch: Watch, ends: Day, terms: Terms, found: str = ""
) -> Plan:
    """It looks at once, to know how things stand. Only a tap makes it urgent."""
    terms = replace(terms, spec=watch, every=terms.every or lifecycle.CHECK_EVERY)
    task = Task(ctx.person.id, ctx.chat, title.strip(), ctx.now, kind=Kind.WATCH, terms=terms)
    risk = Risk.MEDIUM if terms.urgent else Risk.LOW
    return await plan_start(ctx, task, ends, ctx.evidence.asked(_ASKS), risk=risk, found=found)
