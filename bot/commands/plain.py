"""What Tact understands with no model."""

import re
from datetime import date, datetime, time, timedelta
from difflib import get_close_matches

from bot.chat.events import Errand
from bot.chat.messages import Meaning, Message, bold, lines
from bot.chat.wording import Phrase, shorten
from bot.commands import guide, memory, reminders, run_command, tasks
from bot.commands.everyday import as_command
from bot.gate.calls import submit_for_person
from bot.gate.context import Context
from bot.gate.privately import move_to_direct_chat
from bot.gate.settings import zone_question
from bot.tasks.phrases import Unreadable, asks_for_reminder, read_reminder
from bot.tasks.recurrence import to_instant
from bot.tasks.task import Kind

_FLAGS = re.I | re.S
_REMEMBER = re.compile(
    r"(?:please |请|帮我)*(?:remember\b(?! to )(?: that\b)?|记[住着]|记一下|记下(?![午个周]))"
    r"[\s:,：，]*(.+)",
    _FLAGS,
)
_FORGET = re.compile(
    r"(?:please |请|帮我)*(?:forget\b(?: that\b| about\b)?|忘记|忘掉)[\s:,：，]*(.+)", _FLAGS
)
_RECALL = re.compile(
    r"(?:what do you (?:know|remember)(?: about)?|do you remember|what did I (?:say|tell you) about"
    r"|search(?: memory)?(?: for)?|你[还都]?记得|搜索|查找)\s*(.*)",
    _FLAGS,
)
_LIST = re.compile(
    r"(?:(?:show|list|what are|what['’]?s on|see|what|which|any|do I have any)(?: me)? )?(?:all )?"
    r"(?:my )?(?:reminders|tasks|to.?dos|to.?do(?: list)?)(?: do I have| have I got| are set)?"
    r"|(?:查看|列出|看看|看一?下)?我?[都还]?(?:的|(?:有|设了)(?:哪些|什么|啥)|所有)?"
    r"(?:提醒|待办|闹钟)(?:列表|事项)?",
    _FLAGS,
)
_AGENDA = re.compile(
    r"(?:what['’]?s on|what is on|what (?:do I have|have I got)(?: on)?|anything(?= )(?: on)?"
    r"|(?:(?:show(?: me)?|what['’]?s|what is) )?(?:my )?(?:agenda|calendar|schedule))"
    r"(?: my (?:calendar|agenda))?(?: for)?(?: (?P<day>today|tomorrow|(?:this|next) week"
    r"|(?:this |next )?(?:mon|tues|wednes|thurs|fri|satur|sun)day))?"
    r"|(?:查看|看看)?我?的?(?P<han>[今明后]天|[这本下]周|[这本下]?(?:周|星期|礼拜)[一二三四五六日天])?我?"
    r"(?:(?:有什么|有啥|有哪些|有|的)?(?:日程|安排)吗?|(?(han)(?:有事[吗么没]|有(?:什么|啥)事)|(?!)))",
    _FLAGS,
)
_TIME_NOW = re.compile(
    r"what(?: time is it|['’]?s the (?:time|date)| day is it)(?: now| today)?"
    r"|(?:现在)?几点了?|今天(?:几号|星期几|周几)",
    _FLAGS,
)
_CHANGE = re.compile(
    r"(?:please )?(?:cancel|delete|remove|move|change|stop)\b.*\breminders?\b.*"
    r"|(?:请|帮我)*(?:取消|删除|删掉|修改).*提醒",
    _FLAGS,
)
_QUESTION = re.compile(
    r"(?:what|who|where|when|which)\b.*|.*(?:什么|啥|哪|谁|多少|几[号点月岁楼]).*", _FLAGS
)
_SMALL_TALK = re.compile(
    r"(?:ok(?:ay)?|thanks?(?: you)?|thx|great|good|cool|got it|never mind|forget it|cancel|👍"
    r"|(?:good)?bye|good ?night|再见|拜拜|晚安"
    r"|好的?|嗯+|行|谢谢你?|多谢|知道了|收到|算了|取消|[ ,，])+",
    _FLAGS,
)
_ONLY_ASKS = re.compile(r"(?!can you|could you|please|请|帮我|麻烦).*[?？][?？!！]*", _FLAGS)
_SHALL_I = Phrase("Shall I run {command}?", "要执行 {command} 吗？")
_OK = Phrase("OK.", "好的。")
_AGREES = re.compile(r"y(?:es|ep|eah)?|ok(?:ay)?|sure|好的?|是的?|对|行|嗯+|可以|确[认定]", _FLAGS)
_REMINDERS = Phrase("Reminders", "提醒")
_OFFER = Phrase('Set a reminder for "{text}"?', "要为“{text}”设置提醒吗？")
_EXAMPLES = Phrase(
    "Without a model I understand only things like:\n"
    "• remind me tomorrow 9am to call Anna\n"
    "• remember that I prefer tea\n"
    "• what do you know about tea?",
    "没有配置模型，我只能理解这类说法：\n• 明天下午三点提醒我开会\n• 记住我喜欢喝茶\n• 搜索 喝茶",
)
_AGENDA_EXAMPLE = Phrase("• what's on tomorrow?", "• 明天有什么安排")
_SEE_HELP = Phrase("/help lists the commands.", "/help 可查看命令。")
_ADD_MODEL = Phrase(
    "/help lists the commands. To add a model, run: tact setup",
    "/help 可查看命令。添加模型请运行：tact setup",
)


async def understand(ctx: Context, text: str) -> bool:
    """Act on the message if it has a known form."""
    bare = text.strip().lstrip("/／").rstrip("?？.。!！")
    if _AGREES.fullmatch(bare) and await _choice_is_open(ctx):
        return True
    if _SMALL_TALK.fullmatch(bare):
        await ctx.send(ctx.words(_OK))
    elif _TIME_NOW.fullmatch(bare):
        now = ctx.person.zone and ctx.person.moment(ctx.now, ctx.now)
        await ctx.send(now or zone_question(ctx))
    elif match := _RECALL.fullmatch(bare):
        everything = match[1] in ("", "me", "什么", "啥", "哪些")
        await (memory.memory(ctx, "") if everything else memory.search(ctx, match[1]))
    elif match := _FORGET.fullmatch(bare):
        await memory.forget(ctx, match[1])
    elif await _as_command(ctx, bare, bool(_ONLY_ASKS.fullmatch(text.strip()))):
        pass
    elif _CHANGE.fullmatch(bare):
        await tasks.tasks(ctx, "")
    elif not await do_request(ctx, text):
        if _QUESTION.fullmatch(bare):
            return await memory.answer(ctx, bare)
        return await _offer_reminder(ctx, text.strip())
    return True


async def _choice_is_open(ctx: Context) -> bool:
    """A "yes" picks none of several options, so they are shown again."""
    card = await ctx.tact.cards.latest(ctx.person.id, ctx.chat)
    buttons = card.message.buttons if card else ()
    is_numbered = any("1" in (button.label, button.shortcut) for button in buttons)
    if not (card and is_numbered and any(button.meaning is Meaning.NO for button in buttons)):
        return False
    await ctx.tact.cards.close(card.id)
    await ctx.send(card.message)
    return True


async def _as_command(ctx: Context, words: str, only_asks: bool) -> bool:
    is_taken = asks_for_reminder(words) or _REMEMBER.fullmatch(words) or _LIST.fullmatch(words)
    if is_taken or not (command := as_command(ctx.person, words)):
        return False
    name, rest = command
    # A safeguard is lifted only by command, and "rent is done?" is no order.
    if name == "resume" or (only_asks and (rest or name in ("pause", "undo"))):
        typed = f"/{name} {rest}".strip()
        await guide.offer(ctx, ctx.words(_SHALL_I, command=typed), typed)
    else:
        await run_command(ctx, name, rest)
    return True


async def _offer_reminder(ctx: Context, text: str) -> bool:
    """For "dentist tomorrow 10am", or "remnid me…". It is a guess, so it is only offered."""
    first, _, rest = text.partition(" ")
    if rest.lower().startswith("me ") and get_close_matches(first.lower(), ["remind"], cutoff=0.8):
        await reminders.remind(ctx, f"remind {rest}")
        return True
    if text.endswith(("?", "？", "吗")) or not re.search(r"\d|[点时分]|noon", text):
        return False
    try:
        subject = read_reminder(text, ctx.asked_at, ctx.person.zone or "UTC").text
    except Unreadable:
        return False
    if subject:
        await guide.offer(ctx, ctx.words(_OFFER, text=shorten(subject, 100)), f"/remind {text}")
    return bool(subject)


async def do_request(ctx: Context, text: str) -> bool:
    """The forms that can mean nothing else, and so can also stand in for a model that fails."""
    text = text.strip()
    bare = text.rstrip("?？.。!！")
    if _LIST.fullmatch(bare):
        await tasks.tasks(ctx, "")
    elif _AGENDA.fullmatch(bare) and ctx.person.is_group:
        await ctx.send(await move_to_direct_chat(ctx, text))
    elif match := _AGENDA.fullmatch(bare):
        await _agenda(ctx, (match["day"] or match["han"] or "").lower())
    elif asks_for_reminder(text):
        await reminders.remind(ctx, text)
    elif (match := _REMEMBER.fullmatch(text)) and not text.endswith(("?", "？")):
        await submit_for_person(ctx, "remember", fact=match[1])
    else:
        return False
    return True


async def _agenda(ctx: Context, days: str) -> None:
    if ctx.person.zone is None:
        await ctx.send(zone_question(ctx))
        return
    first = last = ctx.person.local(ctx.asked_at).date()
    if days.endswith(("week", "周")):
        first += timedelta(days=7 - first.weekday() if days.startswith(("next", "下")) else 0)
        last = first + timedelta(days=6)
    elif days:
        try:
            options = read_reminder(f"{days} 23:59:59", ctx.asked_at, ctx.person.zone).options
        except Unreadable as unreadable:
            await ctx.send(ctx.words(unreadable.why))
            return
        dates = [option.wall.date() for option in options if option.wall]
        first, last = dates[0], dates[-1 if days.startswith("next") else 0]
    errand = Errand("list_events", {"start": first.isoformat(), "end": last.isoformat()})
    await ctx.tact.inbox.add(ctx.person.id, ctx.chat, errand)
    await _reminders_within(ctx, ctx.person.zone, first, last)


async def _reminders_within(ctx: Context, zone: str, first: date, last: date) -> None:
    """Each once, at its first time in those days."""
    start = to_instant(datetime.combine(first, time.min), zone)
    end = to_instant(datetime.combine(last, time.max), zone)
    due = []
    for task in await ctx.tact.tasks.of_kind(ctx.person.id, Kind.REMINDER):
        at = task.next_at
        if at and at < start and task.repeat:
            at = task.repeat.after(start - timedelta(seconds=1))
        if at and start <= at <= end:
            due.append((at, shorten(task.text, 100)))
    rows = [f"{ctx.person.moment(at, ctx.now)} {text}" for at, text in sorted(due)]
    if rows[tasks.PAGE :]:
        rows[tasks.PAGE :] = ["… /tasks"]
    if rows:
        await ctx.send(Message(lines(bold(ctx.words(_REMINDERS)), *rows)))


async def offer_examples(ctx: Context) -> None:
    agenda = () if ctx.person.is_group else (_AGENDA_EXAMPLE,)
    rows = (_EXAMPLES, *agenda, _ADD_MODEL if ctx.person.is_owner else _SEE_HELP)
    await ctx.send("\n".join(map(ctx.words, rows)))
