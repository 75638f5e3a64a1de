"""Everyday ways of asking for what a command does, for when there is no model to read them."""

import re
from collections.abc import Iterator
from datetime import time
from itertools import product

from bot.attention import hours
from bot.chat import values
from bot.chat.people import Person
from bot.tasks.phrases import in_figures

_PLEASE = r"(?:(?:please|pls|can you|could you|actually|no|oh),? |请|麻烦|帮我|给我|还是)*"
_THE = r"(?:(?:the|my) )?"
_ONE = (
    rf"{_THE}(?:(?:reminder )?(?P<c>#?\d+)"
    r"|reminder (?:to |about |for )?(?P<a>.+?)|(?P<r>.+?) reminder)"
)
_ONE_ZH = r"(?:第?(?P<c>\d+)[个条项]?|(?P<r>.+?)的?(?:那个)?(?:提醒|闹钟)|(?P<b>.+?)的?待办)"
_TODOS = r"(?:to.?dos?|tasks?)(?: list)?"
_SETTING = r"quiet hours|(?:daily )?digest|time ?zone|language|work(?:ing)? (?:hours|days)"
_SETTING_ZH = "免打扰|摘要|时区|语言|工作时间"
_SPEAK = r"(?:speak |switch to |(?:reply |answer )?in |[说用讲]|[改换切][成到用])"
# The first that fits. A task is named by one group: `a` or `r` if a reminder, `b` if any, `c` by
# its number.
_FORMS = {
    r"hi|hello|hey|start|你好|您好|嗨|在吗": "start",
    r"help(?: me)?|what can you do|how do(?:es this work| I use .*)|帮助|怎么用"
    r"|你[能会](?:做|干)(?:什么|啥|嘛)": "help",
    r"undo(?: that| it)?|撤[销回]": "undo",
    r"settings|设置": "settings",
    r"digest|摘要": "digest",
    r"memory|记忆": "memory",
    r"pause|暂停": "pause",
    r"resume|恢复": "resume",
    r"任务(?: (?P<v>.+))?": "tasks {v}",
    r"提醒 (?P<v>.+)": "remind {v}",
    r"(?:timer(?: for)? |倒计时 ?|[计定]时 ?)(?P<v>.+)": "remind {v}",
    rf"(?:cancel|delete|remove|stop) {_ONE}": "tasks cancel {task}",
    rf"(?:取消|删除|删掉|关掉) ?{_ONE_ZH}": "tasks cancel {task}",
    rf"把?{_ONE_ZH}(?:取消|删除?|关|不要)掉?了?吧?": "tasks cancel {task}",
    rf"(?:move|change|reschedule|push) {_ONE} to (?P<v>.+)": "tasks move {task} to {v}",
    rf"把?{_ONE_ZH}(?:改|挪|推迟?)[到成为至](?P<v>.+)": "tasks move {task} to {v}",
    r"(?:make it|(?:move|change) (?:it|that) to) (?P<v>.+)": "tasks move it to {v}",
    r"[改换挪][到成为](?P<v>.*[点时分天早晚午:\d].*?)吧?": "tasks move it to {v}",
    r"(?:done|finished|tick off|完成) ?(?P<c>#?\d+)": "tasks done {task}",
    r"(?:tick off|cross off|done with) (?P<b>.+)": "tasks done {task}",
    r"(?P<b>.+?)(?: is done|[做办]完了|搞定了)": "tasks done {task}",
    rf"(?:add|put) (?P<v>.+) (?:to|on) {_THE}{_TODOS}": "tasks add {v}",
    rf"(?:(?:add|new)(?: an?)? {_TODOS}:? |to.?do: ?|todo )(?P<v>.+)": "tasks add {v}",
    r"(?:(?:添?加|新建|记)一?[个条]?待办(?:事项)?[:：,， ]*|待办[:： ]+)(?P<v>.+)": "tasks add {v}",
    r"把(?P<v>.+)[加记放][到进入]待办里?": "tasks add {v}",
    rf"(?:turn|switch) (?P<v>on|off) {_THE}(?P<s>{_SETTING})": "settings {s} {v}",
    rf"(?:(?:set|change|turn) )?{_THE}(?P<s>{_SETTING}):?(?: to| at| from| is)? (?P<v>.+)": (
        "settings {s} {v}"
    ),
    rf"(?:打(?=开))?(?P<v>关|开)[闭掉启]?(?:每日)?(?P<s>{_SETTING_ZH})": "settings {s} {v}",
    rf"(?:把|设置 ?)?(?:每日)?(?P<s>{_SETTING_ZH})(?:时[间段])?"
    r"(?:[改设调换]置?[到成为]|[ :：]+)(?P<v>.+)": "settings {s} {v}",
    rf"{_SPEAK}(?:english|英[文语])(?: please|吧)?": "settings language en",
    rf"{_SPEAK}(?:chinese|中文|汉语)(?: please|吧)?": "settings language zh",
}
_QUIET = (
    r"(?:(?:don['’]?t|do not) (?:disturb|bother|message|ping)(?: me)?|no (?:messages|pings)) "
    r"(?:after (?P<start>.+)|before (?P<end>.+)|(?:from|between) (.+) (?:to|and) (.+))",
    r"(?:(?P<start>.+?)[以之]?后|(?P<end>.+?)[以之]?前|(.+)到(.+?))"
    r"(?:别|不要)(?:打扰|吵|烦|找)我?了?",
)
_LONGEST = 500


def as_command(person: Person, words: str) -> tuple[str, str] | None:
    """The name of the command that the words amount to, and the rest of it."""
    if len(words) > _LONGEST:
        return None
    if quiet := next(_quiet_hours(person, words), None):
        return "settings", f"quiet {quiet}"
    for form, command in _FORMS.items():
        if match := re.fullmatch(f"{_PLEASE}(?:{form})", words, re.I):
            found = match.groupdict("")
            reminder = found.get("a") or found.get("r")
            task = f"the {reminder} reminder" if reminder else found.get("b") or found.get("c")
            setting = found.get("s", "").lower().removeprefix("daily ")
            name, _, rest = command.partition(" ")
            return name, rest.format(task=task, s=setting, v=found.get("v", "")).strip()
    return None


def _quiet_hours(person: Person, words: str) -> Iterator[str]:
    """The end that they do not name stays as it is."""
    start, end = person.settings.quiet.get("") or hours.QUIET
    for form in _QUIET:
        if match := re.fullmatch(f"{_PLEASE}{form}", words, re.I):
            first, last = match["start"] or match[3], match["end"] or match[4]
            starts, ends = (
                _readings(first) if first else [start],
                _readings(last) if last else [end],
            )
            if not (starts and ends):
                yield f"{first or f'{start:%H:%M}'}-{last or f'{end:%H:%M}'}"  # to be refused
            elif first and last:
                yield _span(*min(product(starts, ends), key=_oddness))
            else:  # "after 5" is in the evening, and "before 9" in the morning
                yield _span(_nearest(starts, 19), _nearest(ends, 10))


def _readings(words: str) -> list[time]:
    """A bare "9" is either of two."""
    if not (at := values.read_time(words := in_figures(words))):
        return []
    is_bare = re.fullmatch(r"[1-9][\d:点半]*", words) and at.hour <= 12
    return [at, at.replace(hour=(at.hour + 12) % 24)] if is_bare else [at]


def _oddness(span: tuple[time, time]) -> tuple[int, bool, bool]:
    """The shortest is likeliest; of equals, a night, and then one by day."""
    start, end = (each.hour * 60 + each.minute for each in span)
    return (end - start - 1) % 1440, not 6 <= span[1].hour <= 10, not 7 <= span[0].hour <= 18


def _nearest(times: list[time], hour: int) -> time:
    return min(times, key=lambda at: abs((at.hour - hour + 12.5) % 24 - 12))


def _span(start: time, end: time) -> str:
    return f"{start:%H:%M}-{end:%H:%M}"
