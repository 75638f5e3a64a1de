"""A real `tact run` among many people: digests that are all due at once, and a long stretch.

    python -m benchmarks.crowd [digests | memory | steady] [--people N] [--turns N]

In `memory` every chat grows throughout; in `steady` each starts afresh after every fifth.
Exits with 1 if a digest is missing or repeated, Telegram's flood limits are hit, live chat or a
reminder is held up, or memory grows by more than its search index. Linux only.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import defaultdict, deque
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

if not __package__:  # run as a file
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.timing import harness
from benchmarks.timing.history import sentences
from bot.chat.messages import Address
from bot.chat.people import People
from bot.config import parse_config
from bot.storage import open_database
from bot.tasks.store import Tasks
from bot.tasks.task import Kind, Task, Terms
from tests.fakes.model import FakeModel
from tests.fakes.telegram import FakeTelegram, flood
from tests.world import ANNA

TALKERS = 20  # at once
REGULARS = 200  # who share the long stretch
TALK_EVERY = 0.25  # seconds between live messages, whoever sends them
CALM_FOR = 10  # seconds of live chat before the digests
SLOWER_BY = 0.025  # seconds that the median may lose to them; the slowest twentieth, 4 times that
# Sends, and within how many seconds. Telegram lets a chat's one a second come in short bursts.
OVERALL, IN_A_CHAT = (30, 1), (3, 3)
INDEX_MIB = 2 * 512 / 2**20  # that recall may keep of a turn's two messages
SLACK_MIB = 8


class Telegram(FakeTelegram):
    """Notes when each message arrives, and refuses those over the flood limits if it is strict."""

    def __init__(self, strict):
        super().__init__()
        self.strict, self.floods = strict, 0
        self.heard = defaultdict(asyncio.Queue)  # by chat: when each reply arrived
        self.unprompted = []  # chat, time and text
        self._sent = defaultdict(deque)

    async def _on_send_message(self, chat_id, text="", **more):
        now, limits = time.time(), {None: OVERALL, chat_id: IN_A_CHAT} if self.strict else {}
        for scope, (most, seconds) in limits.items():
            if len(sent := self._sent[scope]) >= most and sent[-most] > now - seconds:
                self.floods += 1
                raise flood(seconds)
        for scope in limits:
            self._sent[scope].append(now)
        if text.startswith(("Your day", "⏰")):
            self.unprompted.append((chat_id, now, text))
        elif text.startswith("OK"):
            self.heard[chat_id].put_nowait(now)
        return await super()._on_send_message(chat_id, text, **more)

    async def turn(self, user, text):
        """The seconds that the answer takes."""
        started = time.time()
        self.say(user, text)
        return await asyncio.wait_for(self.heard[user].get(), 120) - started

    async def warm_up(self):
        await self.turn(ANNA, "Good morning")
        await asyncio.sleep(6)  # the embedder loads once Tact has answered


async def settled_in(folder, telegram, model, people):
    """The settings of a Tact that has met that many people, for whom it is 8 in the morning."""
    users = range(ANNA, ANNA + people)
    settings = telegram.settings | {
        "tact_home": str(folder / "data"),
        "tact_key": harness.KEY,
        "tact_allow": ",".join(f"telegram:{user}" for user in users),
        "tact_timezone": harness.zone_at(8),
        "tact_model": model.name,
        "openai_base_url": model.url,
        "openai_api_key": model.key,
    }
    for limit in ("daily", "monthly", "total_daily", "total_monthly"):
        settings[f"tact_{limit}_tokens"] = str(10**12)
    config, owners = parse_config(settings), {}
    async with open_database(config) as db, db.transaction():
        house = People(db, config)
        await house.seat_owner()
        for user in users:
            account = await house.admit(f"telegram:{user}", "", False)
            await house.note_written(account, "")
            owners[user] = (await house.change(account.person, welcomed=True)).id
    return settings, owners


async def plan_morning(settings, owners, at):
    """Everyone has something due that day, and the last has a reminder just after the digests."""
    async with open_database(parse_config(settings)) as db, db.transaction():
        tasks, daily = Tasks(db), Terms(every=timedelta(days=1))
        for user, owner in owners.items():
            chat = Address("telegram", str(user))
            await db.run("DELETE FROM tasks WHERE owner = ? AND kind = 'digest'", owner)
            await tasks.save(Task(owner, chat, "", at, kind=Kind.DIGEST, terms=daily))
            await tasks.save(Task(owner, chat, f"errand {user}", at + timedelta(hours=3)))
        await tasks.save(Task(owner, chat, "pills", at + timedelta(seconds=1)))


async def live_chat(telegram, users, is_over):
    """Nobody writes again before their answer, since Tact would answer both messages as one."""
    said, times = sentences(1), []

    async def talk(place, user):
        await asyncio.sleep(place * TALK_EVERY)
        while not is_over():
            times.append(await telegram.turn(user, next(said)))
            await asyncio.sleep(len(users) * TALK_EVERY)

    await asyncio.gather(*(talk(*each) for each in enumerate(users)))
    return times


async def digests(folder, model, given):
    async with Telegram(strict=True) as telegram:
        settings, owners = await settled_in(folder, telegram, model, given.people)
        talkers = list(owners)[:TALKERS]
        async with harness.tact(folder, settings, "run") as process:
            await telegram.warm_up()
            calm_until = time.time() + CALM_FOR
            before = await live_chat(telegram, talkers, lambda: time.time() > calm_until)
            due = time.time() + 2 + given.people / 300
            await plan_morning(settings, owners, datetime.fromtimestamp(due, UTC))
            await asyncio.sleep(due - time.time())
            used = harness.cpu_seconds(process)
            sent, end = telegram.unprompted, due + 10 + given.people / 5
            during = await live_chat(
                telegram, talkers, lambda: len(sent) > given.people or time.time() > end
            )
            used = harness.cpu_seconds(process) - used
            await asyncio.sleep(1)  # for a repeat to show
    got = [user for user, _, text in sent if f"errand {user}" in text]
    late = min((at for _, at, text in sent if text.startswith("⏰ pills")), default=end) - due - 1
    took = max((at for _, at, _ in sent), default=end) - due
    print(f"{len(got)} digests for {len(set(got))} of {given.people} people in {took:.0f} s")
    print(f"  CPU, with {len(during)} live turns: {used:.1f} s")
    print(f"  refused with 429: {telegram.floods}; a reminder among them is {late:.2f} s late")
    usual, slow = ([f(turns) for turns in (before, during)] for f in (median, _slowest_twentieth))
    for name, (calm, busy) in (("median", usual), ("95% within", slow)):
        print(f"  live chat, {name}: {calm * 1000:.0f} ms before, {busy * 1000:.0f} during")
    is_lively = usual[1] - usual[0] < SLOWER_BY and slow[1] - slow[0] < 4 * SLOWER_BY
    return sorted(got) == list(owners) and not telegram.floods and late < 2 and is_lively


def _slowest_twentieth(seconds):
    return quantiles(seconds, n=20, method="inclusive")[-1]


async def memory(folder, model, given, afresh=False):
    """Read after each fifth of the turns. The first fifth loads what is loaded only once."""
    said, readings, each = sentences(2), [], given.turns // (5 * TALKERS)
    fifth = each * TALKERS

    async def talk(users):
        for _ in range(each):
            await telegram.turn(next(users), next(said))
            model.requests.clear()

    async with Telegram(strict=False) as telegram:
        settings, owners = await settled_in(folder, telegram, model, REGULARS)
        groups = [cycle(list(owners)[n::TALKERS]) for n in range(TALKERS)]
        async with harness.tact(folder, settings, "run") as process:
            await telegram.warm_up()
            for done in range(fifth, 6 * fifth, fifth):
                used = harness.cpu_seconds(process)
                await asyncio.gather(*map(talk, groups))
                readings.append(harness.resident_mib(process.pid))
                ms = 1000 * (harness.cpu_seconds(process) - used) / fifth
                print(f"{done:6} turns: {readings[-1]:.0f} MiB, {ms:.0f} ms CPU each", flush=True)
                for user in owners if afresh else ():
                    telegram.say(user, "/new")
    growth = readings[-1] - readings[0]
    allowed = SLACK_MIB + 4 * fifth * INDEX_MIB
    print(f"  grown by {growth:.0f} MiB, of {allowed:.0f} allowed for the search index and noise")
    return growth <= allowed


PARTS = {"digests": digests, "memory": memory, "steady": partial(memory, afresh=True)}


async def run(part, given):
    with tempfile.TemporaryDirectory() as folder:
        async with FakeModel() as model:
            is_met = await PARTS[part](Path(folder), model, given)
    print(f"  {'ok' if is_met else 'FAIL'}", flush=True)
    return is_met


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.crowd", description=__doc__)
    parser.add_argument("part", nargs="?", choices=PARTS)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=20_000)
    given = parser.parse_args()
    if given.people < TALKERS or given.turns < 5 * TALKERS:
        parser.error(f"--people must be at least {TALKERS}, and --turns {5 * TALKERS}")
    harness.skip_spec_checks()
    results = [asyncio.run(run(part, given)) for part in ([given.part] if given.part else PARTS)]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
