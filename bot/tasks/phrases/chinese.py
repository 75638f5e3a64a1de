"""Chinese time words."""

import re
from dataclasses import replace
from re import Match

from bot.tasks.phrases.meaning import (
    DATE,
    LEAD,
    MARK,
    MIDNIGHT,
    OPENING,
    PIECE,
    TIME,
    UNCLEAR,
    WORKDAYS,
    Clock,
    Part,
    Rule,
    Said,
    Unreadable,
    every,
    span,
    weekday_range,
)

_DIGITS = str.maketrans("零〇一二两三四五六七八九", "001223456789")
_UNITS = {"秒": "SECONDLY", "分": "MINUTELY", "刻": "MINUTELY", "小": "HOURLY", "钟": "HOURLY"}
_UNITS |= {"天": "DAILY", "日": "DAILY", "周": "WEEKLY", "星": "WEEKLY", "礼": "WEEKLY"}
_UNITS |= {"月": "MONTHLY", "年": "YEARLY"}
_PARTS = {
    Part.SMALL_HOURS: "凌晨",
    Part.MORNING: "早上|早晨|上午|清晨|清早|一大早|一早",
    Part.MIDDAY: "中午|正午",
    Part.AFTERNOON: "下午(?!茶)|午后",
    Part.EVENING: "傍晚|黄昏",
    Part.NIGHT: "晚上|晚间|夜里|夜间|夜晚|深夜|半夜|午夜",
}
_DAYS_AHEAD = {"今": 0, "明": 1, "后": 2, "大后": 3}

_NUMERAL = r"[\d零〇一二两三四五六七八九十百]"
_N = rf"(?:{_NUMERAL}{{1,4}}+)"
_WHOLE = r"(?<![\d零〇一二两三四五六七八九十百千第几.])"  # not the tail of a longer number
_WEEK = "(?:周|星期|礼拜)"
_UNIT = rf"(?:秒钟?|分钟?|刻钟|小时|钟头|天|日|{_WEEK}|(?<=[个半])月|年)"
_TERM = rf"(\d{{1,4}}\.\d|{_N}|半) ?个?(半)?({_UNIT})(半)?"
_SPAN = rf"{_WHOLE}(?P<span>(?:{_TERM}[零又]?){{1,4}})"
_WEEKDAY = r"(?:[二三四五六日]|天(?!气)|一(?!起[^床]|定|直|下[^午])|[1-7](?![\d点:]))(?![次个])"
# "一三五" is a list only before another time word: "每周二日语课" is not on Sundays.
_WEEKDAYS = (
    rf"(?P<days>{_WEEKDAY}(?:(?:[、,和与及到至~-]?{_WEEK}|[、和到至~-]){_WEEKDAY}(?![点时])"
    rf"|[一二三四五六日]{{1,5}}(?=[早上中下晚傍凌的\d ,]|$|{MARK})){{0,6}})"
)
_DAY = rf"(?P<day>{_N}) ?[号日](?![线楼门院馆厅房床位车店桌]|电池|会议室|窗口|航站)"
_HOUR = rf"(?:在|于|大概|大约)?{_WHOLE}(?P<hour>{_N}) ?"
_COUNTED = r"(?![个位件份次遍本张块元岁名号楼路斤米片粒杯瓶盒条只台人页]|小时)"
_MINUTE = (
    rf"(?:(?P<fraction>半|[一三13]刻)|(?P<way>[过差])? ?(?P<minute>{_N}(?= ?分)"
    rf"|(?:\d\d|零{_NUMERAL}|[二三四五]?十[一二三四五六七八九]?+))"
    rf"(?: ?分钟?(?:(?P<second>{_N})秒)?)?)"
)


def _number(text: str) -> int:
    figures = text.translate(_DIGITS)
    if text.isdigit() or re.fullmatch(r"\d|0\d|20\d\d", figures):
        return int(figures)
    if m := re.fullmatch(r"(?:(\d)百)?(?:(\d?)(十)(\d?)|0(\d))?", figures):
        tens = int(m[2] or 1) if m[3] else 0
        return int(m[1] or 0) * 100 + tens * 10 + int(m[4] or m[5] or 0)
    raise Unreadable(UNCLEAR)  # "三四点" is "three or four"


def in_figures(text: str) -> str:
    """With "十点" as "10点"."""
    try:
        return re.sub(f"{_N}(?=点)|(?<=点){_N}", lambda m: str(_number(m[0])), text)
    except Unreadable:
        return text


def _terms(text: str) -> list[tuple[float, str]]:
    terms = []
    for n, half, unit, half_after in re.findall(_TERM, text):
        amount = 0.5 if n == "半" else float(n) if "." in n else _number(n)
        amount += 0.5 * bool(half or half_after)
        terms.append((amount * (15 if unit == "刻钟" else 1), _UNITS[unit[0]]))
    return terms


def _delay(m: Match[str]) -> Said:
    return span(_terms(m["span"]))


def _weekdays(text: str) -> tuple[int, ...]:
    days: list[int] = []
    for through, name in re.findall(rf"([到至~-])?{_WEEK}?([一二三四五六日天1-7])", text):
        day = 6 if name in "日天" else _number(name) - 1
        days += weekday_range(days[-1], day) if through else [day]
    return tuple(sorted(set(days)))


def _weekday(m: Match[str]) -> Said:
    ahead = m["week"].count("下") if m["week"] else None
    return Said(weekdays=_weekdays(m["days"]), weeks_ahead=ahead)


def _weekly(m: Match[str]) -> Said:
    return replace(every(_number(m["n"] or "1"), "WEEKLY"), repeat_days=_weekdays(m["days"]))


def _date(m: Match[str]) -> Said:
    year, month = (
        _number(m[name]) if m.groupdict().get(name) else None for name in ("year", "month")
    )
    year = year + 2000 if year is not None and year < 100 else year
    return Said(dates=((month, _number(m["day"])),), year=year)


def _clock(m: Match[str]) -> Said:
    found = m.groupdict("")
    minute = _number(found.get("minute") or "0")
    if fraction := found.get("fraction"):
        minute = 30 if fraction == "半" else 15 * _number(fraction[0])
    half = "24" if found["hour"][0] == "0" else ""
    minute = -minute if found.get("way") == "差" else minute
    second = _number(found.get("second") or "0")
    return Said(clock=Clock.at(_number(found["hour"]), minute, second, half))


def _early_or_late(word: str) -> Part | None:
    return {"早": Part.MORNING, "晨": Part.MORNING, "晚": Part.NIGHT, "夜": Part.NIGHT}.get(word)


RULES: list[Rule] = [
    (rf"(?:每[个逢]?|(?<={LEAD})在?)工作日(?:每天)?", Said(repeat_days=WORKDAYS)),
    (r"每个?周末", Said(repeat_days=(5, 6))),
    (
        rf"每(?:(?P<n>{_N})个?{_WEEK}的?{_WEEK}?|[个逢]?{_WEEK}(?:的?{_WEEK})?){_WEEKDAYS}",
        _weekly,
    ),
    # "每隔一天" is every other day, though "每隔一小时" is every hour; "每隔两天" is said for both.
    (r"每隔一?天", every(2, "DAILY")),
    (
        rf"每(?:隔(?={_NUMERAL}{{0,4}} ?个?半?个?(?:秒|分|刻|小时|钟头)))? ?(?P<span>{_TERM})",
        lambda m: every(*_terms(m["span"])[0]),
    ),
    (rf"每个?(分钟|小时|钟头|天|日|{_WEEK}|月|年)", lambda m: every(1, _UNITS[m[1][0]])),
    (r"天天", Said(freq="DAILY")),
    (rf"(?:过?一会|[等待过]一?会)儿?(?={LEAD})|(?:稍后|晚点儿?|回头)(?={LEAD})", Said()),
    (r"每([早晚])[上晨]?", lambda m: Said(freq="DAILY", part=_early_or_late(m[1]))),
    (rf"(?:在|大概|大约)?(?:再?过|等)? ?{_SPAN}(?:左右)?[之以过]?后", _delay),
    (rf"(?:再过|(?<={MARK})[过等]) ?{_SPAN}", _delay),
    (rf"在?{_WHOLE}(?:(?P<year>{_N}) ?年 ?)?(?P<month>{_N}) ?月 ?{_DAY}", _date),
    (rf"在?{_WHOLE}(?:(?P<year>{_N})年)?(?P<month>{_N})月(?P<day>{_N})(?![点时:])", _date),
    (r"([今明后])年", lambda m: Said(years_ahead=_DAYS_AHEAD[m[1]])),
    (r"(?<!一)(下下?|这|本)个?月", lambda m: Said(months_ahead=m[1].count("下"))),
    (rf"月[底末]|(?<={PIECE})(?:的?最后一天|[底末])", Said(dates=((None, -1),))),
    (
        rf"(?<={PIECE})的?(?:第(?P<rank>[一二三四1-4])|最后一)个{_WEEK}(?P<days>{_WEEKDAY})",
        lambda m: Said(rank=_number(m["rank"]) if m["rank"] else -1, weekdays=_weekdays(m["days"])),
    ),
    (
        rf"在?(?:(?<!一)(?P<week>下{{1,3}}|这|本)个?(?:{_WEEK}的?(?={_WEEK}))?)?(?<![上每])(?<!上个)"
        rf"{_WEEK}{_WEEKDAYS}",
        _weekday,
    ),
    (rf"在?{_WHOLE}{_DAY}", _date),
    (
        r"在?([今明])(?:天|日)?(?:晚上?|夜里?)凌晨",
        lambda m: Said(days_ahead=_DAYS_AHEAD[m[1]], part=Part.NIGHT),
    ),
    (
        r"在?(大后|(?<![然最之以明])后|今|(?<!今)明)(?:天|日|儿个?)",
        lambda m: Said(days_ahead=_DAYS_AHEAD[m[1]]),
    ),
    (
        r"在?([今明])([早晨晚夜])(?:上(?![班课线学传])|晨)?",
        lambda m: Said(days_ahead=_DAYS_AHEAD[m[1]], part=_early_or_late(m[2])),
    ),
    (rf"(?:[午半]夜(?:12|十二|[零0])点|午夜)(?!半|{_NUMERAL})", Said(clock=MIDNIGHT)),
    *((f"在?(?:{words})", Said(part=part)) for part, words in _PARTS.items()),
    (rf"(?<={MARK})([早晚])(?!一点)(?={_N}[点:])", lambda m: Said(part=_early_or_late(m[1]))),
    (
        rf"(?P<way>差)(?:(?P<minute>{_N})分钟?|(?P<fraction>一刻))(?P<hour>{_N})点钟?",
        _clock,
    ),
    (rf"{_HOUR}点(?P<way>差)(?P<fraction>一刻)", _clock),
    (rf"{_HOUR}[点时]钟?{_MINUTE}{_COUNTED}", _clock),
    (rf"{_HOUR}(?:点钟?整(?!理)|点钟|时整)", _clock),
    # "一点" is also "a little" and "三点" "three points", so these need company.
    (rf"(?<={MARK}){_HOUR}[点时](?![点儿间]|建议|意见)", _clock),
    (rf"(?!一点){_HOUR}点(?=左右|,| |$|{MARK})", _clock),
    (rf"(?=\d){_HOUR}点", _clock),
]  # fmt: skip
# These follow the English rules, which read times in figures such as "8:30".
LAST_RULES: list[Rule] = [
    (rf"从(?={PIECE})|(?<={PIECE})(?:开始|起)(?=,?{MARK})", Said(starting=True)),
]
BARE_DELAY: Rule = (rf"(?<={LEAD}){_SPAN}", _delay)
GLUE = (
    rf"(?<={PIECE})(?:左右|前后|的时候|准时|[都的](?={MARK}))+"
    rf"|(?<={MARK})(?:在|于|大概|大约)(?={PIECE})"
)

# What may change the time, if no rule has understood it.
LEFT_OVER = "|".join([
    r"之前|以前|之后|以后|提前|提早|推迟|延后|除了|除外|直到|为止|截至|每|隔[天日周]|期间|[之以]内",
    r"[昨前今明后次翌当头][天日晚]|[去今明后]年|周末|星期|礼拜|节假日|[单双]休|休息日|[单双]周|时区",
    rf"{PIECE}{LEAD}{PIECE}+的|[今明]个|工作日|(?:{_NUMERAL}|几)次|[上下前后]一?个{DATE}",
    rf"[上下这本]个?[周月]|周[一二三四五六日]|[月年][初中底末]|[上中下]旬|[农阴]历|[正腊]月|初{_NUMERAL}",
    rf"(?:{_NUMERAL}|[几半])个?[天周月年]|(?<![早晚快慢多少好大小])(?!一点){_NUMERAL}点(?!建议|意见)",
    rf"时间{MARK}*{PIECE}|(?:北京|当地|美国|美东|美西|东部|纽约|伦敦|东京)时间|一会|待会|稍后",
    rf"{PIECE}(?:前(?![往台])|后|内|过|差|半|多(?![喝吃穿带买])|或|还是|如果|[到至~-]{_NUMERAL})",
    rf"{TIME}{_NUMERAL}++(?:$|{MARK}|[分秒刻,.。])",
    rf"(?:[一二三四五六七八九十]|{_NUMERAL}[、和]|[到至或非]|(?<!一)[上下]|不是){DATE}",
    rf"{_NUMERAL}[到至、或和~]{PIECE}|[到至或]{TIME}|[前后]{LEAD}|{OPENING}(?:如果|要是|等到)",
])  # fmt: skip
SHORT_SPAN = rf"(?:{_NUMERAL}|半)个?(?:分钟|小时|钟头)"
NAMED_DAY = (
    r"元旦|除夕|春节|元宵|清明|端午|七夕|中秋|国庆|圣诞|五一|十一|过年|冬至|.节(?![目奏约省])|那天"
)
EVENING_HINT = r"晚|夜|睡"
MORNING_HINT = r"早[饭餐会操]|晨|起床|叫醒"
