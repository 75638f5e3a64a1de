"""What a person does in a chat, timed from their message to the end of Tact's last send."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle
from statistics import median

from benchmarks.timing.history import PEOPLE, PLACES, THINGS
from bot.commands import COMMANDS
from tests.fakes.model import call, say

TARGET = 0.05  # seconds
PATIENCE = 120
# Beside each command on its own. `{new}` is a word that has not been said before.
WITH_ARGUMENTS = (
    "/remind in 40 days {new}",
    "/memory add I collect {new} stamps",
    "/memory {topic}",
    "/forget {topic}",
    "/settings timezone {zone}",
    "/privacy log",
    "/connect calendar",
)
# So that a command has something to do, and leaves Tact as it found it.
BEFORE = {"/undo": "/remind in 40 days {new}", "/resume": "/pause"}
AFTER = {"/pause": "/resume"}
BULK = ("/export",)  # no target, and timed once


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu: float
    target: float | None = TARGET


class Stopwatch:
    """The end is noted where a send returns, so the wait for quiet is no part of a figure."""

    def __init__(self, world):
        self._world, self._ended = world, None
        self._numbers, self._zones = count(), cycle(("Europe/London", "Europe/Berlin"))
        for channel in world.app.tact.channels.values():
            channel.send = self._noting(channel.send)

    def _noting(self, send):
        async def noted(*arguments):
            sent = await send(*arguments)
            self._ended = time.perf_counter(), time.process_time()
            return sent

        return noted

    def filled(self, text):
        n = next(self._numbers)
        topic = f"{PEOPLE[n % len(PEOPLE)]} {THINGS[n % len(THINGS)]} {PLACES[n % len(PLACES)]}"
        new = "zo" + "".join("bdfgklmnpr"[int(digit)] + "a" for digit in str(n))
        return text.format(new=new, topic=topic, zone=next(self._zones) if "{zone" in text else "")

    async def time(self, cause):
        """The simulated clock skips what a platform's rate limit would make Tact wait."""
        world = self._world
        await world.advance(seconds=5)
        self._ended, started, used = None, time.perf_counter(), time.process_time()
        cause()
        async with asyncio.timeout(PATIENCE):
            while world.clock.skip_short_wait() or not self._ended or world.app.busy:  # noqa: ASYNC110
                await asyncio.sleep(0.002)
        return Timing(self._ended[0] - started, self._ended[1] - used)

    async def saying(self, member, text):
        return await self.time(lambda: member.sends(self.filled(text)))

    async def choosing(self, member, label):
        """A tap, or its typed form where there are no buttons."""
        if cards := [seen for seen in member.chat[-3:] if label in seen.buttons]:
            return await self.time(lambda: member.platform.tap(member.id, cards[-1], label))
        return await self.saying(member, label)


def _command(text):
    async def case(watch, member):
        if text in BEFORE:
            await watch.saying(member, BEFORE[text])
        timing = await watch.saying(member, text)
        if text in AFTER:
            await watch.saying(member, AFTER[text])
        return timing

    return case


def _tap(label, expected, *leading_up):
    async def case(watch, member):
        for text in leading_up:
            await watch.saying(member, text)
        before = _shown(member)
        timing = await watch.choosing(member, label)
        _expect(member, before, expected)
        return timing

    return case


def _turn(text, *steps):
    async def case(watch, member):
        member.world.model.script(*steps, say("That is all."))
        before, timing = _shown(member), await watch.saying(member, text)
        _expect(member, before, "That is all.")
        return replace(timing, target=None)

    return case


async def _forgetting(watch, member, at_once=False):
    """Through the model, so that exactly one fact is named however many are like it."""
    await watch.saying(member, "/memory add I collect {new} coins")
    ((fact,),) = await member.world.rows("SELECT max(id) FROM memories")
    member.world.model.script(call("forget", ids=[f"f{fact}"]))
    await watch.saying(member, "Forget the coins")
    tact = member.world.app.tact
    for store in () if at_once else (tact.conversations, tact.cards):  # while a person reads
        await store.sweeper.caught_up()
    return await _tap("Confirm", "Forgotten")(watch, member)


def _shown(member):
    return {(seen.id, seen.text) for seen in member.chat}


def _expect(member, before, expected):
    heard = [text for _, text in _shown(member) - before]
    assert any(expected in text for text in heard), f"{member.platform.name} said {heard}"


CASES = {text: _command(text) for text in (*(f"/{name}" for name in COMMANDS), *WITH_ARGUMENTS)} | {
    "tap: a page": _tap("Switches", "Local only", "/privacy"),
    "tap: Undo": _tap("Undo", "cancelled", "/remind in 40 days {new}"),
    "tap: forget a fact": _forgetting,
    "tap: forget, at once": partial(_forgetting, at_once=True),
    "turn": _turn("What became of {topic}?"),
    "turn with a tool": _turn("Look up {topic}", call("search_memory", query="Mia's piano")),
}


async def measure(watch, member, name, runs):
    """The median, after one run that is not counted."""
    timings = [await CASES[name](watch, member) for _ in range(1 if name in BULK else runs + 1)]
    seconds, cpu = zip(*((each.seconds, each.cpu) for each in timings[-runs:]), strict=True)
    return Timing(median(seconds), median(cpu), None if name in BULK else timings[0].target)
