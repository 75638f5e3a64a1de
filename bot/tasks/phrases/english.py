"""English time words, and dates and times written in figures."""

import re
from dataclasses import replace
from datetime import timedelta
from re import Match

from bot.tasks.phrases.meaning import (
    DATE,
    DAY,
    HOUR,
    LEAD,
    MARK,
    MIDNIGHT,
    OPENING,
    PIECE,
    REPEAT,
    TIME,
    WORKDAYS,
    Clock,
    Part,
    Rule,
    Said,
    every,
    span,
    weekday_range,
)

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_FIRSTS = "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth"
_VALUES = {
    **{word: n for n, word in enumerate(f"{_ONES}|{_TEENS}".split("|"), 1)},
    **{word: n for n, word in enumerate(f"{_FIRSTS}|tenth|eleventh|twelfth".split("|"), 1)},
    **{word: n * 10 for n, word in enumerate(_TENS.split("|"), 2)},
    "other": 2,
    "couple": 2,
    "last": -1,
}
_WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
SPELLINGS = f"{_WEEKDAYS}|{_MONTHS}|tomorrow|tonight|today|every|weekday|midnight".split("|")
_UNITS = {"mo": "MONTHLY", "s": "SECONDLY", "m": "MINUTELY", "h": "HOURLY", "d": "DAILY"}
_UNITS |= {"w": "WEEKLY", "y": "YEARLY", "an": "YEARLY", "n": "DAILY"}
_PARTS = {"m": Part.MORNING, "a": Part.AFTERNOON, "e": Part.EVENING, "n": Part.NIGHT}

B, E = r"(?<![\w$€£#@'À-ɏ])(?<!\d[.:/-])", r"(?![\w%'À-ɏ]|[.:/]\d)"  # a word begins, ends
# What follows can't be a thing that the number before it counts.
EDGE = (
    rf"(?=[.)]? ?(?:$|{MARK})|[,;:!?]|\. | - "
    r"| (?:to|about|around|that|and|for|with|at|on|in|please|pls|thanks)\b)"
)
_BIG = rf"(?:{_TENS})(?:[ -](?:{_ONES}))?|{_TEENS}"
NUMBER = rf"(?:\d{{1,4}}|{_BIG}|{_ONES})"
_AMOUNT = rf"(?:\d{{1,5}}(?:\.\d\d?)?|{_BIG}|{_ONES}|half(?: an?)?|(?:a )?couple(?: of)?|an?(?= ))"
_UNIT = r"(?:(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|wk|month|year|yr)s?|[smhdw])(?![a-z])"
_HALF = "(?: and a half)?"
_SPAN = rf"(?P<span>(?! )(?:(?: and | )?{_AMOUNT}{_HALF}[ -]?{_UNIT}{_HALF}){{1,4}})"
_WEEKDAY = (
    rf"(?:{_WEEKDAYS}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun(?! (?:cream|screen|glass|hat|lot)))"
)
_MORE_DAYS = rf"(?:(?:,? and |, ?| ?[&/-] ?| to | through | thru | ){_WEEKDAY}s?){{0,6}}"
_MONTH_NAME = rf"(?:{_MONTHS}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_MONTH = f"(?P<month>{_MONTH_NAME})"
_NTH = (
    rf"(?:\d\d?(?:st|nd|rd|th)|(?:twenty|thirty)[ -](?:{_FIRSTS})|{_FIRSTS}"
    r"|tenth|eleventh|twelfth|[a-z]{3,5}teenth|twentieth|thirtieth)"
)
_MERIDIEM = r"(?:[ap]\.? ?m\b\.?)"
_NO_CLOCK = rf"(?! ?{_MERIDIEM}| o'? ?clock)"
_YEAR = rf"(?:(?:,? |[./-])(?P<year>(?:19|20)\d\d){_NO_CLOCK})?"
_ON = r"(?:on )?(?:the )?"
_AT = r"(?:(?:at|@) ?(?:about |around |approx(?:imately)? |exactly )?|around |~)"
_PART = rf"(?:(?:early|late) )?(?P<part>morn(?:ing)?|afternoon|arvo|evening|eve{EDGE}|night|nite)"
_EVERY = "(?:on )?(?:every|each) "
_FIGURES = r"(?P<hour>\d\d?)(?:[:.](?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
_SPOKEN = (
    rf"(?:(?:a )?(?P<offset>half|quarter|five|ten|twenty(?:[ -]five)?|\d\d?(?= past)"
    rf"|{NUMBER} min(?:ute)?s?) (?P<way>past|after|to|till?|before) )?"
    rf"(?P<hour>\d\d?|{_ONES}|ten|eleven|twelve|noon)"
    rf"(?:[:. -](?P<minute>\d\d|{_BIG}|oh?[ -](?:{_ONES}))(?: minutes)?(?::(?P<second>\d\d))?)?"
)
_ROUGHLY = r"(?: sharp| ?-?ish| or so)?"
_SUFFIX = rf"(?: ?o'? ?clock)?(?: ?(?P<half>{_MERIDIEM}|(?<=\d)[ap]|[ap]{EDGE}))?{_ROUGHLY}"


def _number(words: str) -> int:
    if figures := re.match(r"\d+", words):
        return int(figures[0])
    stems = (re.sub("(?<=teen)th|(?<=ty)eth", "", w) for w in re.split("[ -]", words))
    return sum(_VALUES.get(stem.replace("ieth", "y"), 0) for stem in stems)


def _amount(words: str) -> float:
    if words[:1].isdigit():
        return float(words)
    return 0.5 if words.startswith("half") else _number(words) or 1


def _unit(word: str) -> str:
    return _UNITS.get(word[:2]) or _UNITS[word[0]]


def _delay(m: Match[str]) -> Said:
    terms = re.findall(rf"({_AMOUNT})({_HALF})[ -]?({_UNIT})({_HALF})", m["span"])
    return span((_amount(n) + 0.5 * bool(a or b), _unit(unit)) for n, a, unit, b in terms)


def _weekdays(words: str) -> tuple[int, ...]:
    if "week" in words or "work" in words:
        return (5, 6) if "weekend" in words else WORKDAYS
    days: list[int] = []
    for through, name in re.findall(r"(-|to|thr\w+)? ?\b(mon|tue|wed|thu|fri|sat|sun)", words):
        day = [weekday[:3] for weekday in _WEEKDAYS.split("|")].index(name)
        days += weekday_range(days[-1], day) if through and days else [day]
    return tuple(sorted(set(days)))


def _weekly(m: Match[str]) -> Said:
    other = m.groupdict().get("other")
    return Said(repeat_days=_weekdays(m["days"]), interval=2 if other else None)


def _date(m: Match[str]) -> Said:
    found = m.groupdict()
    month = found.get("month")
    if month and not month.isdigit():
        month = [name[:3] for name in _MONTHS.split("|")].index(month[:3]) + 1
    said = Said(dates=((int(month) if month else None, _number(m["day"])),))
    if found.get("every"):
        return replace(said, freq="YEARLY" if month else "MONTHLY")
    return replace(said, year=int(found["year"]) if found.get("year") else None)


def _either_order(m: Match[str]) -> Said:
    a, b, year = int(m["a"]), int(m["b"]), m.groupdict().get("year")
    readings = {(b, a)} if "." in m[0] and b <= 12 else {(b, a), (a, b)}
    readings = {(month, day) for month, day in readings if month <= 12} or readings
    full_year = int(year) + 2000 * (len(year) == 2) if year else None
    return Said(dates=tuple(sorted(readings)), year=full_year)


def _clock(m: Match[str]) -> Said:
    found = m.groupdict("")
    hour, half = found["hour"], found.get("half", "")[:1]
    minute = _number(found.get("minute", ""))
    if offset := found.get("offset"):
        size = {"half": 30, "quarter": 15}.get(offset) or _number(offset)
        minute += size if found["way"] in ("past", "after") else -size
    if hour == "noon":
        return Said(clock=Clock((timedelta(hours=12, minutes=minute),)))
    half = half or ("24" if hour[0] == "0" or "military" in found else "")
    return Said(clock=Clock.at(_number(hour), minute, _number(found.get("second", "")), half))


def _part(m: Match[str]) -> Said:
    return Said(part=_PARTS[m["part"][0]])


def _words(pattern: str) -> str:
    return f"{B}(?:{pattern}){E}"


_REPEATS: list[Rule] = [
    (
        _words(rf"{_EVERY}(?P<other>other )?(?P<days>{_WEEKDAY}s?{_MORE_DAYS}"
               r"|(?:week|work(?:ing)?) ?days?|weekends?)"),
        _weekly,
    ),
    (_words(rf"(?:on )?(?P<days>(?:{_WEEKDAYS})s{_MORE_DAYS}|weekdays|weekends)"), _weekly),
    (_words(rf"{_EVERY}{_PART}"), lambda m: replace(_part(m), freq="DAILY")),
    (
        _words(rf"(?:once )?{_EVERY}(?:single )?(?P<n>{_AMOUNT}|other)?[ -]?(?P<unit>{_UNIT})"),
        lambda m: every(_amount(m["n"] or "1"), _unit(m["unit"])),
    ),
    (
        _words(r"everyday|once (?:an?|per) (?P<unit>hour|day|week|month|year)"),
        lambda m: every(1, _unit(m["unit"] or "day")),
    ),
    (  # but not "the weekly report"
        _words(r"(?:hour|dai|night|week|month|year|annual)ly") + rf"(?:{EDGE}|(?= \d| starting))",
        lambda m: Said(freq=_unit(m[0]), part=Part.NIGHT if m[0] == "nightly" else None),
    ),
]  # fmt: skip

_DELAYS: list[Rule] = [
    (_words(r"in (?:a )?quarter (?:of an )?hour"), Said(delay=HOUR / 4)),
    (
        _words(r"in (\d\d?) ?(?:h|hours? |hrs? )(\d\d)") + EDGE,
        lambda m: span([(int(m[1]), "HOURLY"), (int(m[2]), "MINUTELY")]),
    ),
    (
        _words(rf"(?:(?P<lead>in|after) (?:about |around |another |exactly )?)?{_SPAN}"
               r"(?: from (?:now|today)| later|'? time|(?(lead)|(?!)))"),
        _delay,
    ),
]  # fmt: skip

_DATES: list[Rule] = [
    (
        rf"{B}{_ON}(?P<year>\d{{4}})[./-](?P<month>\d\d?)[./-](?P<day>\d\d?)(?:t(?=\d)|{E})",
        _date,
    ),
    (_words(rf"{_ON}(?P<a>\d\d?)([./-])(?P<b>\d\d?)\2(?P<year>\d{{4}}|\d\d)"), _either_order),
    (_words(rf"{_ON}(?P<a>\d\d?)/(?P<b>\d\d?)") + r"(?! (?:of|cup|pill|tab|hour))", _either_order),
    (
        _words(rf"(?P<every>every )?{_ON}(?<!st |nd |rd |th ){_MONTH}(?:\.? ?|[/-])(?:the )?"
               rf"(?P<day>{_NTH}|\d\d?){_NO_CLOCK}{_YEAR}"),
        _date,
    ),
    (
        _words(rf"(?P<every>every )?{_ON}(?<!at )(?P<day>{_NTH}|\d\d?)(?: of |\.? ?|[/-])"
               rf"{_MONTH}(?:\.(?= \d))?{_YEAR}"),
        _date,
    ),
    (_words(rf"(?:on )?{_MONTH} (?P<day>{_NTH}|\d\d?){_NO_CLOCK}{_YEAR}"), _date),
    (
        _words(rf"{_ON}(?P<rank>first|second|third|fourth|last|1st|2nd|3rd|4th) "
               rf"(?P<days>{_WEEKDAY})(?: of (?:the|a) month| of(?= ?{REPEAT}))?"),
        lambda m: Said(rank=_number(m["rank"]), weekdays=_weekdays(m["days"])),
    ),
    (_words(rf"{_ON}(?P<day>last|first) day(?: of (?:the month)?| of)?") + EDGE, _date),
    (_words(r"(?:at )?(?:the )?end of (?:the )?month"), Said(dates=((None, -1),))),
    (_words(r"(?:of )?(this|next) month"), lambda m: Said(months_ahead=int(m[1] == "next"))),
    (_words(r"(?:of )?(this|next) year"), lambda m: Said(years_ahead=int(m[1] == "next"))),
    (_words(r"(?:of )?this week"), Said(weeks_ahead=0)),
    (_words(r"(?:of )?next week"), Said(which="next week")),
    (
        _words(rf"(?:on )?(?:(?:this |the )?(?P<coming>(?:up)?coming) |(?P<which>this|next) )?"
               rf"(?P<days>{_WEEKDAY}{_MORE_DAYS})(?:\.(?= ))?"),
        lambda m: Said(weekdays=_weekdays(m["days"]), which=m["which"]),
    ),
    (_words(r"(?:the )?day after (?:tomorrow|tmrw?)"), Said(days_ahead=2)),
    (_words(r"tom+or+ow|tmrw?|tmw|tomo|2mor+ow?"), Said(days_ahead=1)),
    (_words(r"(?:later )?today"), Said(days_ahead=0)),
    (_words(r"(?:later )?toni(?:ght|te)"), Said(days_ahead=0, part=Part.NIGHT)),
    (_words(rf"(?:later )?this {_PART}"), lambda m: replace(_part(m), days_ahead=0)),
    (_words(rf"(?:(?:early|late) )?(?:in the|at) {_PART}"), _part),
    (rf"(?<=[{DATE}{REPEAT}]){_PART}s?{E}", _part),
    (rf"{B}first thing(?={DATE})", Said(part=Part.MORNING)),
    (_words(rf"(?P<every>every )(?P<day>{_NTH})(?: of the month)?") + EDGE, _date),
    (
        _words(rf"(?:on the |on |the |(?=\d))(?P<day>{_NTH})(?: of the month| of(?={MARK}))?")
        + rf"(?:{EDGE}|(?= {NUMBER}\b))",
        _date,
    ),
    (rf"{OPENING}on the (?P<day>{_NTH}){E}", _date),
    (_words(r"on (?:the )?(?P<day>\d\d?)") + EDGE, _date),
    (rf"(?<=[{LEAD}{DATE}])(?P<day>\d\d?)(?=,? at \d|, \d\d?(?::\d| ?[ap]m))", _date),
]  # fmt: skip

_CLOCKS: list[Rule] = [
    (_words(rf"{_AT}?(?:12 )?midnight"), Said(clock=MIDNIGHT)),
    (  # of the working day, or of the calendar's
        rf"{B}(?:at )?(?:the )?(?:(?:eod|end of (?:the )?day){E}|end of(?: the)?(?={DATE}))",
        Said(clock=Clock((17 * HOUR, DAY - timedelta(seconds=1)))),
    ),
    (
        _words(rf"{_AT}?(?P<hour>\d\d?)(?P<minute>\d\d) ?(?P<half>{_MERIDIEM})"),
        _clock,
    ),
    (_words(r"(?P<military>at )(?P<hour>[01]\d|2[0-3])h?(?P<minute>[0-5]\d)h?") + EDGE, _clock),
    # Words that could be a count need "at", or a place among other time words.
    (rf"(?:{B}{_AT}|(?<={MARK})){_SPOKEN}{_SUFFIX}{E}(?:(?<=[ap]m|ck|m\.)|{EDGE})", _clock),
    (rf"{OPENING}{_AT}{_SPOKEN}{_SUFFIX}{E}", _clock),
    (
        _words(rf"{_AT}?(?!\d\d?[ -]\d|(?<=\d )\d\d ?[ap])"  # "room 5 10pm" may be 5:10
               rf"{_SPOKEN}(?= ?{_MERIDIEM}| ?o'? ?clock){_SUFFIX}"),
        _clock,
    ),
    (_words(rf"{_AT}?(?=\d\d?:\d\d){_FIGURES}(?P<half>[ap])?(?: ?h(?:rs)?)?{_ROUGHLY}"), _clock),
    (_words(rf"{_AT}?(?:12 ?)?(?:noon|mid[ -]?day){_ROUGHLY}"), Said(clock=Clock((12 * HOUR,)))),
    (rf"(?<={TIME}){_PART}{EDGE}", _part),
    (rf"(?<={LEAD}){_PART}(?= ?{PIECE})", _part),
    (rf"{B}(?:start(?:ing|s)?|beginning)(?: from)?(?={PIECE})", Said(starting=True)),
    (_words("starting now|from now on"), Said()),
    (rf"(?<={LEAD})(?:later(?: on)?|in a (?:bit|while))(?= to )", Said()),
]  # fmt: skip

RULES = [*_REPEATS, *_DELAYS, *_DATES, *_CLOCKS]
BARE_DELAY: Rule = (rf"(?<={LEAD}){_SPAN}{E}", _delay)
GLUE = rf"(?<={PIECE})(?:(?:on|of|for|at|the|[-@(/.)]) ?){{1,3}}(?={PIECE})|\baround(?={DATE})"

_SPANS = r"(?:day|night|week|fortnight|month|year|weekend)s?"
# What may change the time, if no rule has understood it.
LEFT_OVER = "|".join([
    _words(
        rf"before|(?<!look )after|except|excluding|unless|until|till?|ago|earlier|prior|between"
        rf"|(?<!up )early|later|ahead|in advance|within|every|yesterday|tomorrow|today|tonight"
        rf"|{_WEEKDAYS}|week ?(?:end|day)s?|(?:work|business|working) ?days?|fortnight(?:ly)?|twice"
        rf"|(?<!the )(?<!my )(?<!our )(?<! a )(?:bi-?)?(?:hour|dai|week|month|year|quarter)ly"
        rf"|(?:{NUMBER}|an?|few|several|of|next|last|this|that|each|all|same|per) {_SPANS}"
        rf"|(?:next ?|following ){_SPANS}"
        rf"|{NUMBER} times|(?:in|of|next|last|this|mid)[ -]{_MONTH_NAME}|in 20\d\d"
        rf"|jan|january|feb|february|july|september|october|november|december"
        rf"|mornings|evenings|nights|noon|midnight|o'? ?clock|sunrise|sunset|dawn|dusk|nxt|evry"
        rf"|at \d+(?:[.:]\d+)?|at (?:lunch|dinner|bed)(?: ?time)?|overnight"
        rf"|\d+(?:st|nd|rd|th)(?! (?:floor|ave|st|grade|birthday|anniv|edition|draft|dose))"
        rf"|utc|gmt|[ecmp][sd]t|[bijk]st|[cew]es?t(?<!west)(?<!wet)|a[ecw][sd]t|nz[sd]t|hkt|sgt|msk"
        rf"|pacific|eastern|time ?zone|(?<!the )(?<!some )(?<! on )time(?! (?:to|for|off|sheet))"
    ),
    rf"\b(?:{_WEEKDAYS}|today|tomorrow|tonight)'?s\b|\d:\d|\d ?{_MERIDIEM}|\b(?:utc|gmt)[+-]",
    # A word that binds the time to something else: "a table for Friday", "last Monday".
    r"\b(?:for|to|from|by|of|the|my|than|not|or|past|last|next|each|other|half|quarter|late"
    rf"|following|previous|alternate|odd|even|most|some){PIECE}",
    rf"{PIECE}\(?(?:[ecmp]t|z|central|mountain|or(?! so)|if|when|but|week|next|last|[ap]m|and a)\b",
    # A number that may belong to the time beside it: "5-6pm", "at 9 and 5".
    rf"(?:\b{NUMBER} ?(?:[-–~/&]|and|or)|\b20\d\d|\d[./-]\d\d?|{LEAD}(?:{NUMBER}|{_NTH})){PIECE}",
    rf"{PIECE}(?:(?:and|or|to|[-–~/&+.:]) ?{NUMBER}\b|\d\d|{_BIG}|{NUMBER}(?:{EDGE}| ?{_UNIT}))",
    # The hour of the thing itself: "tonight, that the flight is at 7".
    rf"{PIECE}[^{DATE}-{REPEAT}]*\b(?:is|are|due|starts|begins|ends|leaves|opens|closes){TIME}",
    # A subject that opens like a time or a condition: "on payday", "if it rains".
    rf"{OPENING}(?:on|in|at|by|from|during|when|whenever|once|if|next|last|end of)\b",
])  # fmt: skip
SHORT_SPAN = rf"\b{_AMOUNT} ?(?:min(?:ute)?s?|h(?:ou)?rs?|h)\b"
NAMED_DAY = r"christmas|xmas|easter|thanksgiving|halloween|new year|payday|\bon \S+ \w*day\b"
EVENING_HINT = r"\b(?:dinner|supper|evening|night|bed(?:time)?|sleep|party|drinks|movie|concert)\b"
MORNING_HINT = r"\b(?:breakfast|morning|wake|get up)\b"
