"""Makes links inert. One tap on a link that a model composed could carry private words away.

Clients differ in what they link, so this errs towards too much: "notes.txt" counts as a domain.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from bot.chat.markdown import merged
from bot.chat.messages import Run, Style, Text, plain

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_WIDE_PUNCTUATION = "\u2016-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
_LETTER = rf"[^\s\x00-,./:-@\[-^`{{-}}\x7f-\xbf\u2010-\u2015{_WIDE_PUNCTUATION}{_CJK}]"
_LABEL = rf"(?:{_LETTER}++|[{_CJK}]++)"
_PATH = rf'[^\s<>"«»{_WIDE_PUNCTUATION}]{{0,4096}}'
_START = re.compile(
    rf"""(?P<scheme>(?i:[a-z][a-z0-9+-]{{0,31}}://
           | (?<![a-z])(?:mailto|tel|sms|geo|tg|magnet|bitcoin|xmpp):(?=[\w+?])))
       | (?:(?<!{_LETTER})(?={_LETTER})|(?<![{_CJK}])(?=[{_CJK}]))
         (?i:[a-z0-9_.+-]{{1,64}}+@)?(?P<host>{_LABEL}(?:\.{_LABEL})++)
    """,
    re.X,  # ignoring case in the wide classes too would be slow to compile
)
_AFTER_SCHEME = re.compile(_PATH)
_AFTER_HOST = re.compile(rf"(?::\d+)?(?:(?:[/?#]|://){_PATH})?")
_BEFORE_CJK = re.compile(f"[^{_CJK}]*")
_IPV4 = re.compile(r"(?:\d{1,3}\.){3}\d")
_LIST_ITEM = re.compile(rf"\d\d?\.[{_CJK}]+")
# Telegram takes an address of any other shape for a web link with a user name.
_EMAIL = re.compile(
    r"(?:[\w-]{1,26}[.+]){0,9}[\w-]{1,35}@(?:(?!-)[a-z0-9-]{1,30}(?<!-)\.){1,6}[a-z]{2,8}",
    re.A | re.I,
)
_CLEAR_BEFORE = re.compile(r"(?<![^\s(\[{<\"'])")
_CLEAR_AFTER = re.compile(r"[.,:;!?')\]]{0,3}(?:[\s<>\"]|\Z)")
# Telegram removes these before it looks for links.
_DROPPED = frozenset("\r\u030a\u0333\u033f\u2028\u2029\u202a\u202b\u202c\u202d\u202e")
_INERT = Style.CODE | Style.BLOCK


def defuse(text: Text, trusted: Callable[[str], bool]) -> Text:
    """Restyle as code each link that is not `trusted`, which is asked with the link as written.

    A link that stays is set off by a space from text that a client would otherwise add to it.
    """
    whole = plain(text)
    if not _START.search(seen := "".join(each for each in whole if each not in _DROPPED)):
        return text
    places = [at for at, character in enumerate(whole) if character not in _DROPPED]
    inert, gaps = bytearray(len(whole)), set[int]()
    for start, end, stays in _links(seen, trusted):
        if stays:
            gaps.update(places[at] for at in _crowded_ends(seen, start, end))
        else:
            first, last = places[start], places[end - 1] + 1
            inert[first:last] = b"\1" * (last - first)
    return merged(_restyled(text, inert, gaps))


def _links(text: str, trusted: Callable[[str], bool]) -> Iterator[tuple[int, int, bool]]:
    """The start and end of each link or e-mail address, and whether it may stay."""
    position = 0
    while found := _START.search(text, position):
        start, position = found.span()
        rest = _AFTER_SCHEME if found["scheme"] else _AFTER_HOST
        link = without_punctuation(found[0] + _leading(rest, text, position))
        if found["host"] and (not _is_host(found["host"]) or _LIST_ITEM.fullmatch(link)):
            continue
        # Chinese after a link may be its path, or the rest of the sentence.
        readings = dict.fromkeys([link, without_punctuation(_leading(_BEFORE_CJK, link))])
        kept = next((it for it in readings if it and (_EMAIL.fullmatch(it) or trusted(it))), "")
        position = start + len(kept or link)
        yield start, position, bool(kept)


def _leading(pattern: re.Pattern[str], text: str, position: int = 0) -> str:
    match = pattern.match(text, position)
    return match[0] if match else ""


def _is_host(name: str) -> bool:
    endings = name.split(".")[1:]
    return any(len(it) > 1 and it[0].isalpha() for it in endings) or bool(_IPV4.search(name))


def without_punctuation(link: str) -> str:
    """The link, less the end of the sentence or the bracket around it."""
    end, unopened = len(link), link.count(")") - link.count("(")
    while end and (link[end - 1] in ".,:;!?']" or (link[end - 1] == ")" and unopened > 0)):
        end -= 1
        unopened -= link[end] == ")"
    return link[:end]


def _crowded_ends(text: str, start: int, end: int) -> Iterator[int]:
    link = text[start:end]
    if "://" not in link and not _CLEAR_BEFORE.match(text, start):
        yield start
    if not _EMAIL.fullmatch(link) and not _CLEAR_AFTER.match(text, end):
        yield end


def _restyled(text: Text, inert: bytearray, gaps: set[int]) -> Iterator[Run]:
    start = 0
    for run in text:
        if run.style & _INERT:
            yield run
        else:
            for is_link, group in groupby(enumerate(run.text, start), lambda it: inert[it[0]]):
                part = "".join(
                    f" {character}" if at in gaps else character for at, character in group
                )
                yield Run(part, Style.CODE if is_link else run.style)
        start += len(run.text)
