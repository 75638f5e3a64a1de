"""The people and groups whom Tact serves, and what each has chosen."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import lru_cache, partial
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from bot.chat import wording
from bot.chat.accounts import TERMINAL, Accounts, Entry
from bot.chat.messages import Address
from bot.chat.privacy import Privacy
from bot.chat.wording import Language, Phrase
from bot.config import Config
from memory.store import Database, Row

_PERSON = "SELECT id, settings, id = house.owner, house.paused, room FROM people, house"


class Trip(BaseModel, frozen=True):
    zone: str
    until: datetime


class Settings(BaseModel):
    """A new setting is one field."""

    model_config = ConfigDict(frozen=True)

    language: Language | None = None
    writes_in: Language | None = None  # noticed, not chosen
    timezone: str | None = None
    trip: Trip | None = None
    quiet: dict[str, tuple[time, time] | None] = {}  # by "", "weekend", a channel, or both
    budget: dict[str, int] = {}  # by "" or a channel
    digest: bool = True
    digest_at: time | None = None  # or when quiet hours end
    digest_channel: str = ""
    muted: tuple[str, ...] = ()
    keep_days: int = 0  # of raw history; 0 is for good
    welcomed: bool = False
    cautious: bool = False  # Tact's own doing, after a week of poor proposals
    read_only: bool = False
    paused: bool = False
    work_hours: tuple[time, time] = (time(9), time(18))
    work_days: frozenset[int] = frozenset(range(5))  # Monday is 0
    buffer: int = 0  # minutes to keep free around events
    always_allow: frozenset[str] = frozenset()  # names of tools
    shared: frozenset[str] = frozenset()  # the owner's groups of tools that they may use too
    push: str = ""  # an Apprise address, for what a channel refuses
    privacy: Privacy = Privacy()


_read_settings = lru_cache(256)(Settings.model_validate_json)


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    is_owner: bool
    settings: Settings
    language: Language
    usual_zone: str | None  # never guessed: unknown until they or the owner say
    everyone_paused: bool
    is_group: bool = False  # a group owns reminders and facts as a person does

    @property
    def zone(self) -> str | None:
        return self.settings.trip.zone if self.settings.trip else self.usual_zone

    @property
    def tzinfo(self) -> ZoneInfo:
        return ZoneInfo(self.zone or "UTC")

    @property
    def paused(self) -> bool:
        return self.settings.paused or self.everyone_paused

    def hears(self, phrase: Phrase, /, **values: object) -> str:
        return phrase(self.language, **values)

    def local(self, instant: datetime) -> datetime:
        return instant.astimezone(self.tzinfo)

    def day(self, when: date, now: datetime) -> str:
        local = self.local(when) if isinstance(when, datetime) else when
        return wording.day(self.language, local, self.local(now).year)

    def moment(self, instant: datetime, now: datetime) -> str:
        """An instant on their own clock, or in UTC, saying so, while their zone is unknown."""
        text = wording.moment(self.language, self.local(instant), self.local(now).year)
        return text if self.zone else f"{text} UTC"


class People(Accounts):
    def __init__(self, db: Database, config: Config) -> None:
        super().__init__(db, config.tact_allow)
        self._config = config
        self._last_read: dict[int, Person] = {}
        self._is_changing = False

    async def get(self, person: int) -> Person:
        return self._person((await self._db.run(f"{_PERSON} WHERE id = ?", person))[0])

    async def recent(self, person: int) -> Person:
        """From memory. It can miss a `tact pause` since the last `get`, so never act on it."""
        return self._last_read.get(person) or await self.get(person)

    async def owner(self) -> Person:
        return self._person((await self._db.run(f"{_PERSON} WHERE id = house.owner"))[0])

    async def change(self, person: int, **changes: Any) -> Person:
        async with self._db.transaction():
            settings = Settings(**dict((await self.get(person)).settings) | changes)
            saved = settings.model_dump_json(exclude_defaults=True)
            await self._write("UPDATE people SET settings = ? WHERE id = ?", saved, person)
            return await self.get(person)

    async def everyone(self) -> list[Person]:
        return list(map(self._person, await self._db.run(_PERSON)))

    async def erase(self, person: int) -> None:
        """Every row of theirs in any table, but what lets them in, guards them or is in hand."""
        only = {"inbox": "state = 'dead'", "actions": "state NOT IN ('cleared', 'running')"}
        only["cards"] = "id NOT IN (SELECT card FROM actions WHERE state = 'cleared')"
        for table in await self.tables_with_owners():
            sql = f"DELETE FROM {table} WHERE owner = ? AND {only.get(table, 'true')}"
            await self._db.run(sql, person)
        kept = (await self.get(person)).settings
        refusals = {kind: False for kind, may_go in kept.privacy.facts.items() if not may_go}
        privacy = kept.privacy.model_copy(update={"facts": refusals})
        fresh = Settings(
            welcomed=True, shared=kept.shared, keep_days=kept.keep_days, privacy=privacy
        )
        await self.change(person, **dict(fresh))

    async def seat_owner(self) -> None:
        """Make the first account in TACT_ALLOW the owner.

        It joins the present owner only if they have no account on its channel. Otherwise it is
        somebody else, who gets the role and none of their data.
        """
        if not self._allowed:
            return
        first = self._allowed[0]
        if first.endswith(":*"):
            return
        async with self._db.transaction():
            account = await self.account(first)
            person = account.person if account else (await self.owner()).id
            if not account:
                channels = {each.chat.channel for each in await self._accounts("owner", person)}
                is_other = first.partition(":")[0] in channels
                person = await self.enrol(first, Entry.LISTED, None if is_other else person)
            await self._write("UPDATE house SET owner = ?1 WHERE owner != ?1", person)

    async def pause_everyone(self, paused: bool) -> None:
        await self._write("UPDATE house SET paused = ?", paused)

    async def group(self, chat: Address, founder: Person) -> Person:
        """A new group starts with the language and the zone of whoever first asks there."""
        room = Address(chat.channel, chat.chat).place
        if row := await self._db.one(f"{_PERSON} WHERE room = ?", room):
            return self._person(row)
        settings = Settings(writes_in=founder.language, timezone=founder.usual_zone, welcomed=True)
        saved = settings.model_dump_json(exclude_defaults=True)
        return await self.get(await self._db.insert("people", settings=saved, room=room))

    async def chats(self, person: Person) -> list[Address]:
        """Their direct chats, on every channel where they are admitted and have written."""
        chats = [account.chat for account in await self.accounts(person.id) if account.has_written]
        return [*chats, TERMINAL] if person.is_owner else chats

    async def reachable(
        self, person: Person, chat: Address, served: Collection[str]
    ) -> Address | None:
        """That chat; failing that, their own on a channel that is being served."""
        theirs = await self.chats(person)
        if await self.may_hear(person.id, chat):
            theirs.insert(0, chat)
        return next(iter([each for each in theirs if each.channel in served] or theirs), None)

    async def tables_with_owners(self) -> list[str]:
        rows = await self._db.run(
            "SELECT t.name FROM pragma_table_list AS t, pragma_table_info(t.name) AS c"
            " WHERE t.type = 'table' AND c.name = 'owner' AND t.name NOT IN ('house', 'accounts')"
        )
        return [row[0] for row in rows]

    async def _write(self, sql: str, *values: str | int) -> None:
        """Nobody is remembered until the transaction is over, since it may be rolled back."""
        async with self._db.transaction():
            self._is_changing = True
            self._last_read.clear()
            self._db.afterwards(partial(setattr, self, "_is_changing", False))
            await self._db.run(sql, *values)

    def _person(self, row: Row) -> Person:
        settings = _read_settings(row[1])
        language = settings.language or self._config.tact_language or settings.writes_in or "en"
        zone = settings.timezone or self._config.tact_timezone
        person = Person(row[0], bool(row[2]), settings, language, zone, bool(row[3]), bool(row[4]))
        if not self._is_changing:
            self._last_read[person.id] = person
        return person
