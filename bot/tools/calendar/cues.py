"""How people ask about their calendar, and how a model says that it has changed it."""

import re

from bot.chat.wording import Phrase
from bot.gate.tool import Claim, Group

_DAY = r"(today|tonight|tomorrow|tmrw?|week(end)?|(mon|tues|wednes|thurs|fri|satur|sun)day)"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_TIME = (
    rf"({_DAY}|morning|afternoon|arvo|evening|noon|\d ?[ap]m|\d:\d\d|at \d\d?|\d(st|nd|rd|th))s?\b"
    rf"|\b{_MONTH}\w* \d|\d {_MONTH}|\d[/-]\d"
)
_HAN_TIME = (
    r"([今明后後][天晚早]|[今明后]儿|哪天|[周週拜期][一二三四五六日天末]"
    r"|[这這本下][个個]?([周週月]|星期|[礼禮]拜)"
    r"|[上中下]午|晚上|.[点點号號]|月.{1,3}日|小[时時]|分[钟鐘]|钟头)"
)
_ABOUT = (
    r"\b(cal[ae]nd[ae]r|agenda|diary|(re)?schedul|(?<!nice to )meet|met\b|event"
    r"|appointment|appt|invit|rsvp|book|free\b|busy|packed|availab|slot|clash|conflict|overlap"
    r"|stand.?up|sync|catch.?up|1.1\b"
    r"|one.on.one|interview|session|workshop|attend|declin|accept|tentative|postpone|guest|plans\b"
    r"|when(['’]s| is| was| am| do| did| are| can)|what time (is|was|do|does|am) (?!it\b)"
    r"|what['’]?s (on|next)|my (day|week|month|next|first|last|\d)|coming up|find (a |some )?time)"
    r"|日历|日程|行程|议程|安排|会议|[开例周晨早年的个场次参约聚]会|见[面过]|碰[面头]|预[约定订]|约[个一了在]"
    r"|活动|事件|邀请|[有没]空|空[闲档余吗]|有时间|(?<!帮)忙"
    r"|冲突|改期|面试|参加|出席|请假|休假|几点(?![了钟])"
    r"|什么时候|[改挪移调推][到至]|推[迟掉后]|往[后前][推挪]|提前|延[长后期迟]|顺延|缩短|不用?开了"
    r"|日曆|會議|[開個場的約]會|[見碰]面|預約|活動|邀請|碰[过个一]|复盘|评审|培训|研讨|一对一|面谈"
    r"|(第一|头一|[下上]一?|最[后後早晚]的?一)[场場]"
    r"|[饭酒有个组的]局|[有没]约|约[的了好过]|满不满|排[满得了]|档期|[挤腾抽匀空][出得]|抽空|撞[了车上期]"
    r"|(啥|什么|别的)事儿?[吗没么不]|有事儿?[吗没么不]|几件事|[找挑选定]个.{0,12}时间"
    # 会 alone is mostly "will", but "meeting" where it ends a phrase or is acted on.
    r"|(?<![不机社学体一也都就还才我你他她等待])[会會](都|全|改|挪|取消|延|[了吧]?([，。！]|$))"
)
# These concern the calendar only if they come with a time.
_WITH_A_TIME = (
    r"\b(add|put|create|set up|arrange|plan|pencil|block|hold|move|push|shift|bump|delay|extend"
    r"|shorten|change|rename|make|cancel|delete|remove|clear|skip|have|got|doing|anything|on\b"
    r"|look|off\b|with|lunch|dinner|breakfast|coffee|call|dentist|doctor|class|party|trip)"
    r"|[加建排约約订定改挪删刪清留推撤聊见見碰]|取消|有什么|有啥|有事|干[什嘛]|做什么|[和跟与與]"
    r"|(?<![我你他她不])[会會](?!不)|[饭餐课]|医|出差|体检|陪|[写记占]上|干啥|事儿"
    r"|[放塞插定][到在进]|[锁占空][住出着]|[把去]|接[人我机]"
)
# And these unless the message names another kind of thing.
_BY_DEFAULT = (
    r"\b(cancel|move|push|shift|delay|extend|shorten|rename|delete|call(ed)? off)\b"
    r"|取消|改[名叫]|重新?命名|(名[字称]|[标主]题).{0,2}[改换]|[删刪]|去掉|撤[销掉]|作罢"
    r"|不[搞办要去]了|下一?[次回]"
)
_OTHER_THING = r"remind|mail|\bnotes?\b|提醒|[邮郵]件|笔记"
CALENDAR = Group(
    "calendar",
    "events, free time, invitations",
    re.compile(
        rf"{_ABOUT}|\A(?!.*(remind|提醒))(?=.*({_TIME}|{_HAN_TIME}))(?=.*({_WITH_A_TIME}))"
        rf"|\A(?!.*({_OTHER_THING}))(?=.*({_BY_DEFAULT}))",
        re.I | re.S,
    ),
)

CREATES = re.compile(
    r"\b(schedul|book|add|create|put|set up|arrange|plan|pencil|block|hold|invite|organi[sz]e|new)"
    r"|[安排约订定建加留]",
    re.I,
)
CHANGES = re.compile(
    r"\b(move|resched|postpone|push|shift|bump|delay|bring|extend|shorten|change|rename|edit|make"
    r"|update|set|add|remove|(un)?invite|instead|earlier|later)|[改换挪移调推延缩加]|提前|邀请|去掉",
    re.I,
)
DELETES = re.compile(r"\b(cancel|delete|remove|clear|drop|skip|call off|rid)|取消|删|清", re.I)
ANSWERS = re.compile(
    r"\b(accept|declin|rsvp|maybe|tentative|yes|no|attend|going|make it|turn down)"
    r"|接受|拒|参加|出席|待定|不去|回复",
    re.I,
)
CLAIM = Claim(
    re.compile(
        r"\bI(['’]ve| have)? ((re)?scheduled|booked|added|created|moved|renamed|updated|cancell?ed"
        r"|deleted|removed|accepted|declined)\b(?!.{0,80}\b(remind|note|e?mail|draft))"
        r".{0,80}\b(calendar|meeting|event|appointment|invitation|invite)"
        r"|\bI(['’]ve| have) ((re)?scheduled|booked)\b(?!.{0,80}remind)"
        r"|\b(meeting|event|appointment|invitation)s? (has|have) been ((re)?scheduled|booked|added"
        r"|created|updated|deleted|accepted|declined) (for you|to your|from your)"
        r"|^(?!.*提醒).*(已[^，]{0,4}(安排|创建|添加|预约|取消|删除|修改|接受|拒绝)[^，]{0,20}"
        r"(会议|日程|日历|邀请)|已[^，]{0,2}[把将].{0,20}(会议|日程).{0,12}(改|移|取消|删除))",
        re.I,
    ),
    Phrase("I have not changed your calendar just now.", "我刚才没有改动你的日历。"),
)
