"""Splits a request into its time words and its subject, and refuses if anything is in doubt."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches
from functools import cache

from bot.chat.wording import Phrase
from bot.tasks.phrases import chinese, english
from bot.tasks.phrases.meaning import (
    CONFLICT,
    DATE,
    LEAD,
    MARK,
    MARKS,
    NO_TIME,
    REPEAT,
    TIME,
    UNCLEAR,
    Incomplete,
    Part,
    Rule,
    Said,
    Unreadable,
    combine,
)
from bot.tasks.phrases.requests import LONGEST, OPENING_COURTESY, find_lead_in, fold, tidy
from bot.tasks.phrases.resolving import MOST_OPTIONS, When, resolve

TOO_LONG = Phrase(
    "That is too long for a reminder: the limit is 2,000 characters.",
    "提醒内容太长了，最多2000字。",
)
_HAN = "[\u4e00-\u9fff]"
_VERBATIM = r"https?://[!-~]+|www\.[!-~]+|(?<![\w.+-])[\w.+-]++@[a-z][\w-]*+\.[\w.]+|《[^《》]*》"
_PUNCTUATION = " \n,，.。:：;；、-–—"
_FILLER = (
    r"(?i)^(?:(?:please|pls),? )?(?:(?:to|about|that|of|for)(?: |$))?(?:的|要(?![求点]))?"
    r"|[,，]? ?(?:\b(?:please|pls|thanks|thank you)|好吗|可以吗|谢谢|[吧哦呀](?<![酒网]吧))?"
    r"[?？!！]?$"
)


@dataclass(frozen=True)
class Reading:
    text: str  # what to be reminded of, as the person wrote it; may be empty
    options: tuple[When, ...]  # one, or two or three for the person to choose from
    has_only_a_clock: bool = False  # no day, delay or repeat was named


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    mark: str
    said: Said


def read_reminder(text: str, now: datetime, zone: str | None) -> Reading:
    """Raises Unreadable, or ZoneNeeded if there is no zone and the time is not a plain delay."""
    if len(text) > LONGEST:
        raise Unreadable(TOO_LONG)
    request = _Request(text)
    said = replace(combine(piece.said for piece in request.pieces), hint=request.hint())
    request.check_rest(said)
    options, kept = resolve(said, now, zone), []
    # In "at 5pm book a table on Friday" the day may be the table's or the reminder's.
    if loose := request.loose_days():
        firm = combine(piece.said for piece in request.pieces if piece not in loose)
        others = resolve(replace(firm, hint=said.hint), now, zone)
        if set(others) != set(options):
            if len({*options, *others}) > MOST_OPTIONS:
                options, others = options[:2], others[:1]
            options, kept = list({*options, *others}), loose
    if len(options) > MOST_OPTIONS:
        raise Unreadable(UNCLEAR)
    options.sort(key=lambda when: (when.wall or datetime.min, when.rule))
    only_a_clock = said == Said(clock=said.clock, part=said.part, hint=said.hint)
    return Reading(request.subject(kept), tuple(options), bool(said.clock) and only_a_clock)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


class _Request:
    """A request, beside a copy of it in which all that has been understood is marked."""

    def __init__(self, text: str) -> None:
        self.text = " " + tidy(text)
        folded = fold(self.text[1:])
        self.marked = LEAD + _compiled(_VERBATIM).sub(lambda m: "_" * len(m[0]), folded)
        self.folded = self.marked
        self.pieces: list[_Piece] = []
        in_chinese = bool(re.search(_HAN, folded))
        self.grammars = (chinese, english) if in_chinese else (english,)
        if lead := find_lead_in(self.marked[1:]):
            self._mark(lead.start() + 1, lead.end() + 1, LEAD)
            if opening := re.match(OPENING_COURTESY, self.marked[1:]):
                self._mark(1, opening.end() + 1, LEAD)
        rules = [*chinese.RULES, *english.RULES, *chinese.LAST_RULES]
        for rule in rules if in_chinese else english.RULES:
            self._apply(rule)
        for grammar in self.grammars:
            if not self.pieces:  # "20 min" is a delay only if there is no other time
                self._apply(grammar.BARE_DELAY)
            for glue in _compiled(grammar.GLUE).finditer(self.marked):
                self._mark(*glue.span(), self.marked[glue.start() - 1])

    def _apply(self, rule: Rule) -> None:
        pattern, meaning = rule
        for match in _compiled(pattern).finditer(self.marked):
            said = meaning if isinstance(meaning, Said) else meaning(match)
            mark = TIME if said.clock or said.delay is not None else DATE
            mark = REPEAT if said.freq or said.repeat_days or said.starting else mark
            start = match.end() - len(match[0].lstrip("".join(MARKS)))
            self.pieces.append(_Piece(*self._mark(start, match.end(), mark), mark, said))

    def _mark(self, start: int, end: int, mark: str) -> tuple[int, int]:
        """Takes the spaces and commas on either side too, so that neighbours touch."""
        before, after = self.marked[:start].rstrip(" ,"), self.marked[end:].lstrip(" ,")
        start, end = len(before), len(self.marked) - len(after)
        self.marked = before + mark * (end - start) + after
        return start, end

    def _finds(self, name: str, text: str) -> bool:
        return any(_compiled(getattr(grammar, name)).search(text) for grammar in self.grammars)

    def hint(self) -> Part | None:
        if self._finds("MORNING_HINT", self.folded):
            return Part.MORNING
        return Part.EVENING if self._finds("EVENING_HINT", self.marked) else None

    def check_rest(self, said: Said) -> None:
        """Refuse if the subject holds anything that could change the time."""
        rest = re.sub(f"({MARK})\\1+", r"\1", self.marked)
        left_over = self._finds("LEFT_OVER", rest)
        if not self.pieces:
            raise Unreadable(UNCLEAR) if left_over else Incomplete(NO_TIME)
        has_day = said.names_day or said.delay is not None or said.repeat_days
        if (
            left_over
            or any(map(_misspelt, set(re.findall("[a-z]{5,12}", rest))))
            or (not has_day and self._finds("NAMED_DAY", rest))
            or (said.freq in ("MINUTELY", "HOURLY") and self._finds("SHORT_SPAN", rest))
        ):
            raise Unreadable(UNCLEAR)
        if sum(piece.mark == TIME and not piece.said.clock for piece in self.pieces) > 1:
            raise Unreadable(CONFLICT)

    def loose_days(self) -> list[_Piece]:
        """Days that stand in the subject, apart from the time of day."""
        clock = next((piece for piece in self.pieces if piece.said.clock), None)
        if clock is None or any(piece.mark == REPEAT for piece in self.pieces):
            return []
        timeless = f"{DATE}{TIME}"
        return [
            piece
            for piece in self.pieces
            if not piece.said.clock
            and (
                self.marked[clock.end : piece.start].strip(timeless)
                if piece.start > clock.start
                else self.marked[piece.end : clock.start].strip(timeless + LEAD)
                and self.marked[: piece.start].strip(timeless + LEAD)
            )
        ]

    def subject(self, kept: list[_Piece]) -> str:
        marked = self.marked
        for piece in kept:
            marked = marked[: piece.start] + "_" * (piece.end - piece.start) + marked[piece.end :]
        spans = (found.span() for found in re.finditer(f"[^{DATE}-{REPEAT}]+", marked))
        parts = (self.text[start:end].strip(_PUNCTUATION) for start, end in spans)
        joined = re.sub(f"(?<={_HAN})\0(?={_HAN})", "", "\0".join(filter(None, parts)))
        return re.sub(_FILLER, "", joined.replace("\0", " ")).strip(_PUNCTUATION)


def _misspelt(word: str) -> bool:
    """Taken for the subject, "tomorow" would move a reminder to today."""
    near = [known for known in english.SPELLINGS if known[0] == word[0] and len(known) > 5]
    return word not in near and bool(get_close_matches(word, near, 1, cutoff=0.82))
