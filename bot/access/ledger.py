"""The record of what has left this machine, written where it leaves."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from bot.chat.accounts import TERMINAL
from bot.chat.events import Trouble
from bot.chat.inbox import Inbox
from bot.chat.people import People
from bot.chat.privacy import Privacy
from bot.chat.wording import Phrase
from bot.clock import Clock
from memory.store import Database, Row, instant
from memory.sweeping import in_slices

KEEP = timedelta(days=90)


class Data(StrEnum):
    """The kinds of thing that can leave."""

    CHAT = "chat"
    MEMORY = "memory"
    MAIL = "mail"
    CALENDAR = "calendar"
    NOTES = "notes"
    FILES = "files"
    PHOTOS = "photos"
    VOICE = "voice"
    WEB = "web"  # the text of pages
    QUERY = "query"  # search words, a place, an address, a tool's arguments
    NOTICE = "notice"  # one of Tact's own messages
    RESULTS = "results"  # of any other tool


class Service(StrEnum):
    MODEL = "model"
    GOOGLE = "google"
    SEARCH = "search"
    PAGES = "pages"
    WEATHER = "weather"
    MCP = "mcp"
    PUSH = "push"


_OFF = Phrase(
    "You have switched that service off. To use it again: /privacy {name} on",
    "你已关闭这项服务。重新开启：/privacy {name} on",
)
# Google and push are not here: people connect those themselves, and are told so then.
_FIRST_USE = {
    Service.MODEL: Phrase(
        "Your messages go to the model at {host}.", "你的消息会发给 {host} 的模型。"
    ),
    Service.SEARCH: Phrase("Search words go to {host}.", "搜索词会发给 {host}。"),
    Service.PAGES: Phrase(
        "A site whose page I read sees the request.", "我读取网页时，该网站会看到这次请求。"
    ),
    Service.WEATHER: Phrase(
        "For weather, the place goes to {host}.", "查天气时地点会发给 {host}。"
    ),
    Service.MCP: Phrase("What I ask of {host} goes to it.", "调用 {host} 时，参数会发给它。"),
}
_SEE_PRIVACY = Phrase("/privacy shows or stops it.", "/privacy 可查看或关闭。")


class SwitchedOff(Exception):
    """The person does not let this go there. The gate puts it into words."""

    def __init__(self, why: Phrase) -> None:
        self.why = why


@dataclass(frozen=True, slots=True)
class Sent:
    """One request, or several that are alike."""

    service: Service
    host: str
    data: frozenset[Data]
    why: str
    at: datetime  # of the last
    count: int


class Ledger:
    def __init__(self, db: Database, clock: Clock, people: People, inbox: Inbox) -> None:
        self._db = db
        self._clock = clock
        self._people = people
        self._inbox = inbox
        self._met: set[tuple[int, Service, str]] = set()
        self._up_to_date: set[int] = set()  # people who have been told of every first use
        self._mentions: defaultdict[int, list[Phrase]] = defaultdict(list)

    async def leaving(
        self, person: int, service: Service, host: str, data: Collection[Data], why: str
    ) -> None:
        """Call before each request. `why` is a purpose or a tool's name, never a person's words."""
        await self.check(person, service, host)
        await self.record(person, service, host, data, why)

    async def check(self, person: int, service: Service, host: str) -> None:
        off = (await self.privacy(person)).off
        if name := next((name for name in (service, host.lower()) if name in off), None):
            raise SwitchedOff(_OFF.filled(name=name))

    async def record(
        self,
        person: int,
        service: Service,
        host: str,
        data: Collection[Data],
        why: str,
        announce: bool = True,
    ) -> None:
        kinds, now = " ".join(sorted(set(data))), self._clock.now()
        sql = "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?)"
        await self._db.run(sql, person, now, service, host, kinds, why)
        if announce:
            await self.meet(person, service, host)

    async def privacy(self, person: int) -> Privacy:
        """As it is now, since a switch counts even in the middle of a turn."""
        return (await self._people.recent(person)).settings.privacy

    async def meet(self, person: int, service: Service, host: str) -> None:
        """If the service is new to them, it will be in their `news`."""
        use = person, service, "" if service is Service.PAGES else host
        if service in _FIRST_USE and use not in self._met:
            await self._db.run("INSERT OR IGNORE INTO first_uses VALUES (?, ?, ?, 0)", *use)
            self._met.add(use)
            self._up_to_date.discard(person)

    def mention(self, person: int, text: Phrase) -> None:
        self._mentions[person].append(text)

    async def news(self, person: int) -> list[Phrase]:
        """What they have yet to be told, which from now on counts as told."""
        told, firsts = self._mentions.pop(person, []), []
        if person not in self._up_to_date:
            self._up_to_date.add(person)
            sql = "UPDATE first_uses SET told = 1 WHERE owner = ? AND NOT told RETURNING *"
            rows = await self._db.run(sql, person)
            firsts = [_FIRST_USE[row["service"]].filled(host=row["host"]) for row in rows]
        return [*told, *firsts, *([_SEE_PRIVACY] if firsts else [])]

    async def alert(self, person: int | None, key: str, text: Phrase) -> None:
        """Tell them, or else the owner, unprompted and once for each key."""
        who = await (self._people.get(person) if person else self._people.owner())
        chat = next(iter(await self._people.chats(who)), TERMINAL)
        if await self._people.may_hear(who.id, chat):
            await self._inbox.add(who.id, chat, Trouble(key, text), f"trouble {who.id} {key}")

    async def summary(self, person: int, since: datetime) -> list[Sent]:
        """Requests that are alike, together. The latest first."""
        rows = await self._db.run(
            "SELECT service, host, data, why, max(at) AS last, count(*) FROM ledger"
            " WHERE owner = ? AND at >= ? GROUP BY service, host, data, why ORDER BY last DESC",
            person,
            since,
        )
        return list(map(_sent, rows))

    async def latest(self, person: int, limit: int) -> list[Sent]:
        rows = await self._db.run(
            "SELECT service, host, data, why, at, 1 FROM ledger WHERE owner = ?"
            " ORDER BY at DESC, rowid DESC LIMIT ?",
            person,
            limit,
        )
        return list(map(_sent, rows))

    async def tidy(self) -> None:
        cutoff = self._clock.now() - KEEP
        await in_slices(self._db, "ledger", "DELETE FROM ledger WHERE at < ?", cutoff)
        await self._db.run(
            "DELETE FROM holdings WHERE NOT EXISTS (SELECT 1 FROM entries"
            " WHERE owner = holdings.owner AND turn = holdings.turn)"
        )


def _sent(row: Row) -> Sent:
    service, host, data, why, at, count = row
    return Sent(Service(service), host, frozenset(map(Data, data.split())), why, instant(at), count)
