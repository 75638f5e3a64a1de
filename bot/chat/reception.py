"""The front door: stores what admitted people send, and turns strangers away."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from bot.chat.accounts import TERMINAL, Entry, called
from bot.chat.answers import read_answer
from bot.chat.cards import Cards
from bot.chat.channel import Incoming
from bot.chat.events import Consented, Happening, Said, Trouble
from bot.chat.inbox import Inbox
from bot.chat.linking import CONFIRM_THERE, Proposal
from bot.chat.messages import Address, Message, lines
from bot.chat.outbox import Outbox
from bot.chat.pairing import LIFETIMES, WRONG_CODE, PairingCodes, Ticket, Use, code_in
from bot.chat.people import People, Person
from bot.chat.wording import Phrase, language_of
from bot.clock import Clock
from memory.store import Database

# Each is a count an hour. At most MAX_STRANGERS are told anything.
MAX_GUESSES = 5
MAX_STRANGERS = 30

_PRIVATE = Phrase(
    "This is a private assistant. Its owner can let you in; your id is {account}.",
    "这是私人助理。管理员可以为你开通，你的 ID 是 {account}。",
)
_JOINED = Phrase(
    "{who} has joined. /people lists everyone.", "{who} 已加入。/people 可查看所有人。"
)


class Reception:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        people: People,
        cards: Cards,
        inbox: Inbox,
        outbox: Outbox,
        expect: Callable[[int, str], None],
    ) -> None:
        """`expect` hears whose words a turn will soon look up, and must return at once."""
        self._expect = expect
        self._db = db
        self._clock = clock
        self._people = people
        self._cards = cards
        self._inbox = inbox
        self._outbox = outbox
        self._codes = PairingCodes(db, clock)
        self._hour_ends: datetime = clock.now()
        self._guesses: Counter[str] = Counter()
        self._told: set[tuple[str, Phrase]] = set()

    async def receive(self, batch: Sequence[Incoming]) -> None:
        """When this returns, the batch is on disk and may be acknowledged."""
        async with self._db.transaction():
            for incoming in batch:
                if person := await self._admit(incoming):
                    await self._arrive(person, incoming)
                elif isinstance(incoming.what, Said) and not incoming.in_group:
                    await self._meet_stranger(incoming, incoming.what)

    async def _admit(self, incoming: Incoming) -> Person | None:
        if incoming.chat.channel == TERMINAL.channel:
            return await self._people.owner()
        account = await self._people.admit(_account(incoming), incoming.name, incoming.is_member)
        if account is None:
            return None
        if not incoming.in_group:
            await self._people.note_written(account, incoming.name)
        person = await self._people.get(account.person)
        if incoming.zone and not person.settings.timezone:
            return await self._people.change(person.id, timezone=incoming.zone)
        return person

    async def _arrive(self, person: Person, incoming: Incoming) -> None:
        if incoming.in_group:
            incoming = replace(incoming, chat=replace(incoming.chat, asker=person.id))
            if not (incoming.is_addressed or await self._inbox.has_heard_from(incoming.chat)):
                return
        if isinstance(said := incoming.what, Said):
            if consent := Consented.found_in(f"{said.text} {said.forwarded}"):
                direct = Address(incoming.chat.channel, incoming.sender)
                chat = direct if incoming.in_group else incoming.chat
                await self._inbox.add(person.id, chat, consent, _key(incoming))
                return
            if (code := code_in(said.text)) and (ticket := await self._codes.find(code)):
                if ticket.use is Use.PAIR and incoming.is_member and not incoming.in_group:
                    await self._codes.redeem(code)  # by someone whom slack:* has let in
                    if await self._let_in(incoming, said, ticket):
                        return
                # A code that works must never reach a model.
                text = f"/link {code}" if ticket.use is Use.LINK else "/start"
                incoming = replace(incoming, what=replace(said, text=text))
        if incoming.in_group:
            person = await self._people.group(incoming.chat, person)
        await self._accept(person, incoming)

    async def _accept(self, person: Person, incoming: Incoming) -> None:
        what: Happening = incoming.what
        if isinstance(what, Said):
            if Consented.found_in(what.quote):
                what = replace(what, quote="")
            bare = replace(what, text=incoming.bare_word) if incoming.bare_word else what
            tap = await read_answer(self._cards, person.id, incoming.chat, bare)
            if tap and what.command and tap.button is None:  # a command is no answer to a question
                tap = None
            written = None if tap else language_of(what.text)
            if what.command:  # its name and options are English in any language
                written = "zh" if language_of(what.command[1]) == "zh" else None
            noticed = written or person.settings.writes_in or incoming.language
            if noticed != person.settings.writes_in:
                await self._people.change(person.id, writes_in=noticed)
            if not (tap or what.command):
                self._expect(person.id, what.text)
            what = tap or what
        await self._inbox.add(person.id, incoming.chat, what, _key(incoming))

    async def _meet_stranger(self, incoming: Incoming, said: Said) -> None:
        """Their words are neither stored nor shown to a model."""
        if await self._inbox.has_seen(_key(incoming)):
            return
        if self._clock.now() >= self._hour_ends:
            self._hour_ends = self._clock.now() + timedelta(hours=1)
            self._guesses.clear()
            self._told.clear()
        account = _account(incoming)
        answer = _PRIVATE
        if code := code_in(said.text):
            self._guesses[account] += 1
            ticket = self._guesses[account] <= MAX_GUESSES and await self._codes.redeem(code)
            if ticket and await self._let_in(incoming, said, ticket):
                return
            answer = WRONG_CODE
        if (account, answer) not in self._told and len(self._told) < MAX_STRANGERS:
            self._told.add((account, answer))
            text = answer(incoming.language or "en", account=account)
            await self._outbox.send(None, incoming.chat, Message(lines(text)))

    async def _let_in(self, incoming: Incoming, said: Said, ticket: Ticket) -> bool:
        account, name = _account(incoming), ticket.name or incoming.name
        if ticket.use is Use.LINK:
            issuer, ends = (
                await self._people.get(ticket.issuer),
                self._clock.now() + LIFETIMES[Use.LINK],
            )
            proposal = Proposal(issuer.id, ticket.chat, account, 0, name, ends)
            await self._inbox.note_seen(issuer.id, incoming.chat, _key(incoming))
            card = proposal.card(issuer, called(account, name), "link")
            await self._outbox.send(issuer, Address.parse(ticket.chat), card)
            await self._outbox.send(
                None, incoming.chat, Message(lines(issuer.hears(CONFIRM_THERE)))
            )
            return True
        if ticket.use is Use.INVITE:
            known = await self._people.account(account)
            await self._people.enrol(account, Entry.INVITED, known.person if known else None, name)
            joined = Trouble("", _JOINED.filled(who=called(account, name)))
            await self._inbox.add(ticket.issuer, Address.parse(ticket.chat), joined)
        elif await self._people.needs_pairing():
            await self._people.enrol(account, Entry.PAIRED, (await self._people.owner()).id, name)
        else:
            return False
        await self.receive([replace(incoming, what=replace(said, text="/start"))])
        return True


def _key(incoming: Incoming) -> str:
    return f"{incoming.chat.channel} {incoming.key}"


def _account(incoming: Incoming) -> str:
    return f"{incoming.chat.channel}:{incoming.sender}"
