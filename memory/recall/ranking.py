"""The one ranker: a weighted sum of a few signals, whatever the language or the kind of passage."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memory.recall.dates import Span, asks_when
from memory.recall.index import Array, Index
from memory.recall.passages import RELEVANT
from memory.words import COMMON, is_small_talk, tokens

# Words count as a share of the question, so a poor match counts for little. Meaning counts in
# standard deviations above this person's average passage.
WEIGHTS = {
    "words": 14.0,  # in it, or for less in the messages around it
    "every keyword": 4.0,  # what was sought comes before its neighbours
    "meaning": 1.3,
    "meaning around": 1.3,  # "it was lovely" is about what its neighbours are about
    "meaning of the sitting": 0.8,  # a topic comes up again within one talk
    "meaning of what it answers": 0.6,  # an answer seldom repeats its question
    "speaker named": 4.0,  # people mostly tell of themselves
    "date named": 8.0,
    "says when": 3.5,  # to a question that asks when
    "length": 1.4,  # the longer messages of a talk hold its facts
    "recency": 0.05,  # only breaks ties
}
_DAY = 86400
_TELLING = 6.0  # the rarity of a word that stands in one passage of 400
# The cosines at which a passage is unrelated, `RELEVANT` and a restatement, by `multilingual`.
_COSINES = {False: (0.12, 0.37, 0.8), True: (0.2, 0.5, 0.85)}


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    postings: Mapping[str, str]  # for each of its terms, the ids of the passages that hold it
    keywords: Collection[str]  # those terms that mean something alone
    spans: Sequence[Span]
    now: float
    embed: Callable[[str], bytes] | None
    multilingual: bool  # of that model


def rank(
    index: Index,
    question: Question,
    limit: int,
    outside: bool,
    messages: bool,
    least: float,
    but: Collection[int],
) -> dict[int, float]:
    """The relevance of the best passages by id, best first."""
    named, topic = _speakers_named(question.text, index.speakers)
    vector = question.embed(topic) if question.embed and index.embedded_to else None
    if not (size := len(index)):
        return {}
    column = index.columns
    cosines = index.cosines(vector) if vector else np.empty(0, "f")
    found = {term: index.places(ids) for term, ids in question.postings.items()}
    coverage = _coverage(size, question, found)
    relevance = _relevance(question, coverage, cosines)
    eligible = (relevance >= least) & (outside | ~column["outside"])
    eligible &= messages | ~column["is_message"]
    recent = eligible & column["is_message"] & (column["item"] >= min(but, default=np.inf))
    eligible[recent] = [item not in but for item in column["item"][recent].tolist()]
    if not eligible.any():  # as for most messages
        return {}

    before, after = column["before"], np.full(size, -1, "i")
    after[before[before >= 0]] = np.flatnonzero(before >= 0)
    words = _words(found.values(), before, after)
    signals = _meanings(cosines, column, after) | {
        "words": words,
        "every keyword": coverage > 0.999,
        "speaker named": np.isin(column["speaker"], named),
        "date named": _closeness(column["at"], question.spans),
        "says when": column["tells_time"] & asks_when(question.text),
        "length": _above_its_sitting(np.log1p(column["length"]), column["sitting"]),
        "recency": 1 / (1 + np.abs(question.now - column["at"], dtype="f") / (90 * _DAY)),
    }
    score = np.zeros(size, "f")
    for name, signal in signals.items():
        score += WEIGHTS[name] * signal

    eligible &= (relevance > 0) | (words > 0) | (signals["date named"] > 0)
    # A memory has no context to score by, so those that are relevant get a third of the places.
    kept = _best(score, eligible & ~column["is_message"] & (relevance >= RELEVANT), -(-limit // 3))
    eligible[kept] = False
    places = sorted([*kept, *_best(score, eligible, limit - len(kept))], key=lambda p: -score[p])
    return {int(column["id"][place]): float(relevance[place]) for place in places}


def _speakers_named(text: str, speakers: Mapping[str, int]) -> tuple[list[int], str]:
    """And the text without their names, which would match whoever greets them."""
    named, rest, folded = [], text, text.casefold()
    for name, number in speakers.items():
        if name and name.casefold() in folded:
            rest, count = re.subn(rf"(?i)(?<![a-z]){re.escape(name)}(['’]s)?(?![a-z])", "", rest)
            named += [number] if count else []
    return named, rest if rest.strip() else text


def _words(found: Collection[Array], before: Array, after: Array) -> Array:
    """The share of the terms in or near each passage. Rare is heavy."""
    size, total = len(before), 0.0
    nearby = np.zeros(size, "f")
    for places in found:
        rarity = np.log((size + 1) / (len(places) + 0.5))
        # Talk runs forward, so a word bears more on what follows it. The spare place takes -1.
        reach = np.zeros(size + 1, "f")
        next_, last = after[places], before[places]
        reach[before[last[last >= 0]]], reach[last] = 0.3 * rarity, 0.5 * rarity
        reach[after[next_[next_ >= 0]]], reach[next_] = 0.6 * rarity, 0.8 * rarity
        reach[places] = rarity
        nearby += reach[:size]
        total += rarity
    return nearby / total


def _coverage(size: int, question: Question, found: Mapping[str, Array]) -> Array:
    """The share of the keywords in each passage."""
    own, total = np.zeros(size, "f"), 0.0
    for term, places in found.items():
        if term in question.keywords:
            rarity = np.log((size + 100) / max(len(places), 1))  # a few passages prove little
            rarity *= 0.6 if len(term) == 1 else 1  # one character is often half a word
            own[places] += rarity
            total += rarity
    if not COMMON.isdisjoint(tokens(question.text)):
        total = max(total, _TELLING)  # "time" is a search, but "what time is it" is not
    return own / (total or 1)


def _meanings(cosines: Array, column: Mapping[str, Array], after: Array) -> dict[str, Array]:
    if not len(cosines):
        return {}
    before, sitting = column["before"], column["sitting"]
    own = np.zeros(len(before), "f")  # what is not yet embedded counts as average
    own[: len(cosines)] = (cosines - cosines.mean()) / max(cosines.std(), 0.05)
    around = own.copy()
    for link in (before, after):
        step = np.where(link < 0, np.arange(len(own), dtype="i"), link)
        near = own[step]
        around += near + near[step]
    peak = own.copy()
    np.maximum.at(peak, sitting, own)
    return {
        "meaning": own,
        "meaning around": around / 5,
        "meaning of the sitting": peak[sitting],
        "meaning of what it answers": (own * column["asks"])[before] * (before >= 0),
    }


def _above_its_sitting(values: Array, sitting: Array) -> Array:
    means = np.bincount(sitting, values) / np.bincount(sitting).clip(1)
    return np.asarray(values - means.astype("f")[sitting])


def _closeness(times: Array, spans: Sequence[Span]) -> Array:
    """1 within a span. It tails off for ten days, since people tell of things afterwards."""
    closeness = np.zeros(len(times), "f")
    for span in spans:
        start, end = (edge.timestamp() for edge in span)
        knots = [start - _DAY / 2, start, end, end + _DAY / 2, end + 10 * _DAY]
        near = np.flatnonzero((times > knots[0]) & (times < knots[-1]))
        closeness[near] = np.interp(times[near], knots, [0, 1, 1, 0.6, 0]).clip(closeness[near])
    return closeness


def _relevance(question: Question, coverage: Array, cosines: Array) -> Array:
    """Of the passage alone. Some of the keywords suffice only where meaning cannot be checked."""
    scale = 0, RELEVANT, 1
    embedded, rest = np.split(coverage, [len(cosines)])
    meaning = np.interp(cosines + embedded / 5, _COSINES[question.multilingual], scale)
    relevance = np.append(np.maximum(meaning, embedded**2), np.interp(rest, (0, 0.4, 1), scale))
    return relevance.clip(0, RELEVANT / 2 if is_small_talk(question.text) else 1)


def _best(score: Array, among: Array, count: int) -> list[int]:
    places = np.flatnonzero(among)[::-1]  # of equals, the later
    if len(places) > count > 0:
        places = places[score[places] >= np.partition(score[places], -count)[-count]]
    return list(places[np.argsort(-score[places], kind="stable")[: max(count, 0)]])
