"""What the mail tools share: their group, and the way from a handle to a message."""

import asyncio
import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field

from bot.access.google import Account
from bot.access.grants import Grant
from bot.chat.wording import Phrase
from bot.gate.consent import require_google
from bot.gate.context import Context
from bot.gate.tool import Group, ToolError
from integrations.google.gmail import Gmail, Mail
from integrations.mail import reading

_CUE = r"""
    mail | inbox | [a-z0-9]@[a-z0-9]
    | \b(unread|spam|junk|trash|newsletters?|attach\w*|(un)?archiv\w+|label\w*|(un)?star(red)?
      | unsubscribe|promo\w*|nudge\ (?!me\b)\w+
      | b?cc|draft\w*|repl(y|ies|ied)|respon(d|ded|se)|answer(ed)?|forward\w*|fwd|sen[dt]\w*
      | messages?|threads?|subject|invoices?|receipts?|wrote|written|compose|notify|inform|ping
      | (tell|ask|thank|contact)\ (?!(me|you|us|god)\b)\w+ | let\ (?!me\b)(\w+\ ){1,3}know
      | write\ (back|to|\w+\ (an?|that|and|about)) | (get|got|gotten)\ back\ to
      | heard?\ (back|from) | follow[ -]up | reach\ out | (drop|shoot)\ \w+\ a
      | pass\ .{1,60}\ (on|along)
      | any\ (news|word)\ from
      | anything\ (new|from) | mark\ .{1,60}\ read | did\ (\w+\ ){1,2}(say|write|want))\b
    | [邮郵] | [收发寄]件 | [来來回写寫封发發的致去个]信 | 信[件箱] | [一那这這几每两]封
    | [来回致]函 | [未已][读讀] | 附件 | 草稿 | 起草 | [归存]档 | 标签 | 星标 | 垃圾箱 | 分享给
    | [抄密]送 | 抄一?份 | [转轉][发發给給告寄他她一交过达] | [都也就请]转 | [回答][复覆应]
    | [发發寄传傳写][给給送来來过的我] | [给給](?!我写).{1,12}[发發写寫回] | 回[一个我他她] | 消息
    | (告[诉訴]|通知|知会)(?!我)
    | (?:[跟和给]|对(?!不起))(?![我你])[^，。]{1,12}[说說讲] | 问[问他她] | 问一?下
    | [联聯][系繫络絡] | 找过?我 | [替代帮]我(谢|感谢|问|回|拒)
    | 催(?!我|眠) | 回[音话信] | 回绝 | 婉拒
    | 退订 | 订阅 | 广告 | 发票 | 账单 | 打个?招呼
    | (?<![你我])[说讲]了?(啥|什么)了 | 怎么[说回]的
    | 道个?[歉谢] | 捎个?[话信] | 有(动静|信儿) | [跟找向问](?![我你])[^，。]{1,8}(要|确认|请假)
    | 促销 | 推广 | [漏没忘]回 | 同步给 | 知照 | 水单 | 收据 | 对账单 | 确认[函信单]
"""
MAIL = Group("mail", "search, read, send, reply, forward, organise", re.compile(_CUE, re.I | re.X))
NO_SUBJECT = Phrase("(no subject)", "（无主题）")

Handle = Annotated[str, BeforeValidator(lambda it: str(it).strip().lower())]
Several = Annotated[
    list[str],
    BeforeValidator(lambda it: [it] if isinstance(it, str) else it),
    Field(max_length=100),
]


async def handles(ctx: Context, account: Account, mails: Iterable[Mail]) -> list[str]:
    return await ctx.tact.handles.name(ctx.person.id, "m", [(account.email, m.id) for m in mails])


async def find(ctx: Context, handle: str, *grants: Grant) -> tuple[Account, Mail]:
    """A message, once its account has `grants` as well as the one for reading."""
    google, target = require_google(ctx), await ctx.tact.handles.target(ctx.person.id, "m", handle)
    if target is None:
        raise ToolError("There is no mail with that id. Use an id from search_email, such as m12.")
    account = await google.one_with(ctx.person.id, Grant.READ_MAIL, *grants, named=target[0])
    return account, await Gmail(account).mail(target[1])


async def open_gmail(ctx: Context, email: str, *grants: Grant) -> Gmail:
    return Gmail(await require_google(ctx).one_with(ctx.person.id, *grants, named=email))


async def content(gmail: Gmail, mail: Mail, history: bool = True) -> reading.Content:
    reading.check_size(mail.size_estimate)
    return await asyncio.to_thread(reading.read, await gmail.raw(mail.id), history)


def listed(attachments: Iterable[reading.Attachment]) -> str:
    return ", ".join(f"{it.name} ({len(it.content) // 1000 + 1:,} kB)" for it in attachments)
