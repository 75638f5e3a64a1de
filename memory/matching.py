"""Comparing texts word by word, to check a model's writing against the person's."""

import re
from collections.abc import Callable, Collection, Iterator

from memory.words import COMMON, tokens

_STEM = 4  # letters that "likes" and "liked" share
_CLAUSE = re.compile(r"(?:[^.!。！,，\n?？]|[.,](?=\d))+[?？]?")
_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？\n])")
_PLAIN = str.maketrans("’‘“”，：", "''\"\",:")
_SELF = frozenset(("i", "my", "we", "our", "you", "your", "我", "你"))
_FILLER = COMMON - {"he", "she", "they", "was", "were", "他", "她"}  # these change who, or when
_OF_THE_SPEAKER = re.compile(r"(?i)\b(user|person)\b|用户")


def holds_phrase(text: str, phrase: str) -> bool:
    """Character for character and in whole words, apart from case, spacing and a final stop."""
    return any(_places(text, phrase))


def repeats(text: str, phrase: str) -> bool:
    """Whether it holds the phrase, and not of someone else: "my son is allergic to nuts"."""
    for place in _places(text, phrase):
        lead = re.split(r"[^\w ']", place.string[max(0, place.start() - 80) : place.start()])[-1]
        words = (word for word in tokens(lead) if not word.isdigit())  # as a time before a row
        subjects = [word for word in words if word in _SELF or word not in _FILLER]
        if not subjects or _SELF & {subjects[-1], *tokens(phrase)[:1]}:
            return True
    return False


def repeating(phrases: Collection[str]) -> Callable[[str], bool]:
    """`repeats` for any of them, and quick over thousands of texts."""
    cues = [(max(re.split(r"\W", each.casefold()), key=len), each) for each in phrases]
    return lambda text: any(cue in text.casefold() and repeats(text, each) for cue, each in cues)


def drops_opening(text: str, clause: str) -> bool:
    """As "Lives in Oslo" does to "my sister lives in Oslo" and to "I used to live in Oslo"."""
    first = next((word for word in tokens(clause) if word not in _FILLER), "")
    return _stem(first) not in map(_stem, tokens(text))


def share_of(text: str, source: str) -> float:
    """How many of the text's meaningful words stand in the source."""
    stems = {_stem(w) for w in tokens(_OF_THE_SPEAKER.sub("", text)) if w not in COMMON}
    return len(stems & set(map(_stem, tokens(source)))) / len(stems) if stems else 0


def gist(text: str) -> str:
    """The same for "I prefer tea" and "Prefers tea". Order counts: who did what to whom."""
    plain = re.sub(r"(?i)n['’]t\b", " not", _OF_THE_SPEAKER.sub("", text))
    return " ".join(word.removesuffix("s") for word in tokens(plain) if word not in _FILLER)


def sentences(text: str) -> list[str]:
    """Joined, they are the text again."""
    return _SENTENCE_END.split(text)


def clauses(text: str) -> list[str]:
    """Without the questions."""
    return [clause for clause in _CLAUSE.findall(text) if clause[-1] not in "?？"]


def statements(text: str) -> str:
    return ", ".join(clauses(text))


def _places(text: str, phrase: str) -> Iterator[re.Match[str]]:
    words = phrase.casefold().translate(_PLAIN).rstrip(" .。!！\n").split()
    wanted = r"(?<![a-z0-9]){}(?![a-z0-9])".format(r"\s+".join(map(re.escape, words)))
    return re.finditer(wanted, text.casefold().translate(_PLAIN)) if words else iter(())


def _stem(word: str) -> str:
    return word[:_STEM] if word.isalpha() else word
