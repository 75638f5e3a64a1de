"""Daily and monthly budgets, for each person and for everyone together."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Literal
from zoneinfo import ZoneInfo

from bot.access.ledger import Ledger
from bot.access.routing import NotAllowed
from bot.chat.wording import Phrase
from bot.clock import Clock
from bot.config import Config
from integrations.models.types import Usage
from memory.store import Database

EVERYONE = 0
BACKGROUND_SHARE = 0.8  # the rest is kept for when the person is there

Period = Literal["day", "month"]

_WHOSE = {False: Phrase("Your", "你"), True: Phrase("The shared", "大家")}
_THIS = {"day": Phrase("today", "今天"), "month": Phrase("this month", "本月")}
_NEXT = {"day": Phrase("tomorrow", "明天"), "month": Phrase("next month", "下个月")}
_NEARLY = Phrase(
    "{whose} model budget for {this} is nearly used up, so routines, learning and the judging of"
    " watches wait until {next}. See /usage.",
    "{whose}{this}的模型额度快用完了，例行任务、记忆整理和关注的判断将暂停到{next}。详见 /usage。",
)
_USED_UP = Phrase(
    "{whose} model budget for {this} is used up. Commands and plain reminders still work; see"
    " /usage.",
    "{whose}{this}的模型额度已用完。命令和简单的提醒仍然可用，详见 /usage。",
)


class OverBudget(NotAllowed):
    pass


@dataclass(frozen=True, slots=True)
class Cost:
    tokens: float = 0
    usd: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, self.usd + other.usd)


@dataclass(frozen=True, slots=True)
class Limit:
    who: int
    period: Period
    most: Cost

    def is_passed(self, cost: Cost, share: float, is_priced: bool) -> bool:
        most = self.most
        return cost.tokens > most.tokens * share or (is_priced and cost.usd > most.usd * share)

    def worded(self, phrase: Phrase) -> Phrase:
        whose, this, after = _WHOSE[self.who == EVERYONE], _THIS[self.period], _NEXT[self.period]
        return Phrase(
            phrase("en", whose=whose.en, this=this.en, next=after.en),
            phrase("zh", whose=whose.zh, this=this.zh, next=after.zh),
        )


@dataclass(frozen=True, slots=True)
class Spent:
    purpose: str
    calls: int
    cached: int
    cost: Cost


async def move_spend(db: Database, person: int, to: int) -> None:
    await db.run(
        "INSERT INTO spend SELECT day, ?, purpose, calls, tokens, cached, usd FROM spend"
        " WHERE person = ? ON CONFLICT DO UPDATE SET calls = calls + excluded.calls, tokens ="
        " tokens + excluded.tokens, cached = cached + excluded.cached, usd = usd + excluded.usd",
        to,
        person,
    )
    await db.run("DELETE FROM spend WHERE person = ?", person)


class Budget:
    def __init__(self, config: Config, db: Database, clock: Clock, ledger: Ledger) -> None:
        self._config = config
        self._db = db
        self._clock = clock
        self._ledger = ledger
        self._zone = ZoneInfo(config.tact_timezone or "UTC")  # not theirs, which they can change
        self._day = ""
        self._spent: defaultdict[tuple[int, Period], Cost] = defaultdict(Cost)
        self._under_way: list[tuple[int, Cost]] = []
        self._settled = asyncio.Event()
        self._counting = asyncio.Lock()
        self._warned: set[tuple[int | None, str]] = set()

    def limits(self, who: int) -> list[Limit]:
        """The month first, since it is the longer wait."""
        prefix = "tact_total" if who == EVERYONE else "tact"

        def most(period: str) -> Cost:
            names = f"{prefix}_{period}_tokens", f"{prefix}_{period}_usd"
            return Cost(*(getattr(self._config, name) for name in names))

        return [Limit(who, "month", most("monthly")), Limit(who, "day", most("daily"))]

    async def spent(self, who: int, period: Period) -> list[Spent]:
        """By purpose, the largest first."""
        rows = await self._db.run(
            "SELECT purpose, sum(calls), sum(cached), sum(tokens) AS tokens, sum(usd) FROM spend"
            " WHERE day >= ? AND ? IN (person, 0) GROUP BY purpose ORDER BY tokens DESC",
            self._start(period),
            who,
        )
        return [Spent(row[0], row[1], row[2], Cost(row[3], row[4])) for row in rows]

    @asynccontextmanager
    async def reserved(
        self, person: int, least: Cost, most: Cost, in_background: bool
    ) -> AsyncIterator[None]:
        """Room for one call. If calls under way might use it up, this waits to see if they do."""
        share, is_priced = BACKGROUND_SHARE if in_background else 1, least.usd > 0
        limits = [*self.limits(person), *self.limits(EVERYONE)]
        while True:
            if self._day != self._start("day"):
                async with self._counting:
                    await self._recount()
            is_tight = False
            for limit in limits:
                after = self._spent[limit.who, limit.period] + least
                if limit.is_passed(after, share, is_priced):
                    if in_background:
                        await self._warn(person, limit)
                    raise OverBudget(limit.worded(_USED_UP))
                is_tight |= limit.is_passed(after + self._promised(limit.who), share, is_priced)
            if not is_tight:
                break
            await self._settled.wait()
        self._under_way.append((person, most))
        try:
            yield
        finally:
            self._under_way.remove((person, most))
            self._settled.set()
            self._settled = asyncio.Event()

    async def charge(
        self, person: int, purpose: str, model: str, usage: Usage, usd: float | None, guessed: bool
    ) -> None:
        async with self._counting, self._db.transaction(synced=False):
            await self._recount()
            self._add(person, self._day, Cost(usage.prompt + usage.completion, usd or 0))
            await self._db.add(
                "usage",
                owner=person,
                at=self._clock.now(),
                day=self._day,
                purpose=purpose,
                model=model,
                prompt_tokens=usage.prompt,
                completion_tokens=usage.completion,
                cached_tokens=usage.cached,
                estimated=guessed,
                usd=usd,
            )
        for limit in (*self.limits(person), *self.limits(EVERYONE)):
            if limit.is_passed(self._spent[limit.who, limit.period], BACKGROUND_SHARE, True):
                await self._warn(person, limit)
                break

    def forget_sums(self) -> None:
        self._day = ""

    def _promised(self, who: int) -> Cost:
        costs = [cost for person, cost in self._under_way if who in (person, EVERYONE)]
        return Cost(sum(cost.tokens for cost in costs), sum(cost.usd for cost in costs))

    async def _warn(self, person: int, limit: Limit) -> None:
        key = f"budget {limit.who} {limit.period} {self._start(limit.period)}"
        for who in (person, None) if limit.who == EVERYONE else (person,):
            if (who, key) not in self._warned:
                self._warned.add((who, key))
                await self._ledger.alert(who, key, limit.worded(_NEARLY))

    async def _recount(self) -> None:
        """Once a day; in between, the sums are kept up here."""
        if self._day == (today := self._start("day")):
            return
        rows = await self._db.run(
            "SELECT person, day, sum(tokens), sum(usd) FROM spend WHERE day >= ? GROUP BY 2, 1",
            self._start("month"),
        )
        self._day, self._spent, self._warned = today, defaultdict(Cost), set()
        for person, day, *cost in rows:
            self._add(person, day, Cost(*cost))

    def _add(self, person: int, day: str, cost: Cost) -> None:
        for who in (person, EVERYONE):
            self._spent[who, "month"] += cost
            self._spent[who, "day"] += cost if day == self._day else Cost()

    def _start(self, period: Period) -> str:
        today = self._clock.now().astimezone(self._zone).date()
        return (today if period == "day" else today.replace(day=1)).isoformat()
