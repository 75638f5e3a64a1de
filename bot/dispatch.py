"""Takes each event from the inbox to the code that deals with it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

from bot import trace
from bot.access.server import ASSUMED_WINDOW
from bot.agent.media import open_attachments
from bot.agent.recording import hear
from bot.attention.notices import Notice
from bot.chat.events import (
    Cleared,
    Consented,
    DigestAsked,
    Due,
    Errand,
    Event,
    ExportAsked,
    FollowUp,
    Revoking,
    Said,
    Tapped,
    Trouble,
)
from bot.chat.lanes import describe
from bot.chat.messages import lines
from bot.chat.wording import Phrase, shorten
from bot.commands import COMMANDS, export, google, plain, run_command, run_tap
from bot.conversing import MAX_MESSAGE, converse, is_for_model, welcome_later
from bot.gate import approvals, consent, execution, lifecycle
from bot.gate.calls import submit_for_person
from bot.gate.context import Context, Services
from bot.jobs.due import digest_now, run_due
from memory.store.cipher import lacks_room

log = logging.getLogger(__name__)

RETRY_AFTER = 2.0

_TOO_LONG = Phrase(
    "That message is too long; the limit is {limit} characters.",
    "消息太长了，最多 {limit} 个字符。",
)
_ONLY_TEXT = Phrase("I can't read that kind of message.", "我读不了这种消息。")
_SET_ASIDE = Phrase(
    'Something went wrong in Tact, and I could not deal with "{what}". Please try again; if it'
    " keeps failing, the owner can run: tact doctor",
    "Tact 出了故障，没能处理“{what}”。请再试一次；如果仍然失败，管理员可运行：tact doctor",
)
_A_TASK = Phrase("a task that was due", "一项到期的任务")
_A_REQUEST = Phrase("your last request", "你的上一个请求")


class Dispatcher:
    def __init__(self, tact: Services) -> None:
        self._tact = tact
        self._met: set[int] = set()  # people whose digest has been seen to since the start

    async def step(self, lane: str) -> bool:
        events = await self._tact.inbox.waiting(lane)
        if not events:
            return False
        with trace.following() as followed:
            is_answered = await self._take(lane, events)
        name, _ = getattr(events[0].what, "command", None) or ("", "")
        self._tact.traces.add(events[0], followed, name if name in COMMANDS else "")
        return len(events) > 1 or not is_answered  # a needless look would hold up the reply

    async def _take(self, lane: str, events: Sequence[Event]) -> bool:
        """True if a turn has dealt with the first."""
        try:
            ctx = await self._context(events[0])
            if events[0].person not in self._met and isinstance(events[0].what, Said):
                async with self._tact.db.transaction(synced=False):
                    await lifecycle.plan_digest(ctx, only_if_new=True)
                self._met.add(events[0].person)
            if isinstance(events[0].what, Said) and any(map(_has_attachments, events)):
                await open_attachments(ctx, events)
            elif self._tact.models and is_for_model(events[0]):
                await converse(ctx, lane, events)
                return True
            else:
                await self._handle(ctx, events[0])
        except Exception as error:
            if lacks_room(error):  # no fault of the event's, so it waits for room
                raise
            await self._failed(events[0], describe(error))
        return False

    async def _context(self, event: Event) -> Context:
        what = event.what
        said = what if isinstance(what, Said) else what.said if isinstance(what, Tapped) else None
        people = self._tact.people  # reception has just read whoever wrote
        person = await (people.recent if said else people.get)(event.person)
        turn = what.turn if isinstance(what, FollowUp) else event.id
        asker = await self._tact.people.get(event.chat.asker) if event.chat.is_group else None
        written_at = said.at if said else None
        return Context(self._tact, person, event.chat, turn, what, written_at, asker=asker)

    async def _handle(self, ctx: Context, event: Event) -> None:
        """Whatever needs no model. The network is used before the transaction, never in it."""
        match what := event.what:
            case Said() | FollowUp():
                async with self._tact.inbox.finishing(event):
                    await _read_by_code(ctx, event)
                    await welcome_later(ctx)
            case Tapped():
                async with self._tact.inbox.finishing(event):
                    await run_tap(ctx, what)
            case Due():
                await run_due(ctx, event, what)
            case DigestAsked():
                await digest_now(ctx, event, what.with_silent)
            case ExportAsked():
                await export.send_export(ctx, event)
            case Cleared():
                await execution.carry_out(ctx, what.batch)
                async with self._tact.inbox.finishing(event):
                    await execution.conclude(ctx, what.batch)
                    first = await self._tact.actions.get(ctx.person.id, what.batch)
                    await approvals.present(replace(ctx, turn=first.turn))
            case Consented():
                redeemed = await consent.redeem(ctx, what)
                async with self._tact.inbox.finishing(event):
                    await consent.finish(ctx, what, redeemed)
            case Revoking():
                confirmed = await google.revoke(ctx, what)
                async with self._tact.inbox.finishing(event):
                    await google.report_revoked(ctx, what, confirmed)
            case Errand():
                await submit_for_person(ctx, what.tool, **what.arguments)
                await self._tact.inbox.finish([event])
            case Trouble():
                chat = await self._tact.people.reachable(ctx.person, ctx.chat, self._tact.channels)
                async with self._tact.inbox.finishing(event):
                    notice = Notice(lines(ctx.words(what.text)), what.key)
                    await replace(ctx, chat=chat or ctx.chat).notify(notice)
            case _:
                assert_never(what)

    async def _failed(self, event: Event, error: str) -> None:
        log.error("Event %d failed: %s", event.id, error)
        trace.note("failed", error=error)
        async with self._tact.db.transaction():
            if is_dead := await self._tact.inbox.fail(event, error):
                ctx = await self._context(event)
                what = ctx.words(_A_TASK if isinstance(event.what, Due) else _A_REQUEST)
                what = shorten(event.what.text, 60) if isinstance(event.what, Said) else what
                text = ctx.words(_SET_ASIDE, what=what)
                if isinstance(event.what, Due):
                    key = f"fault {event.what.task} {ctx.now:%F}"
                    await ctx.notify(Notice(lines(text), key))
                else:
                    await ctx.send(text)
        if not is_dead:
            await self._tact.clock.sleep(RETRY_AFTER)


async def _read_by_code(ctx: Context, event: Event) -> None:
    match said := event.what:
        case Said() if said.length > MAX_MESSAGE:
            await ctx.send(ctx.words(_TOO_LONG, limit=MAX_MESSAGE))
        case Said(command=(name, rest)):
            await run_command(ctx, name, rest)
        case Said(length=0):
            await ctx.send(ctx.words(_ONLY_TEXT))
        case Said():
            if not event.started:
                await hear(ctx, [said], ASSUMED_WINDOW)
            if not await plain.understand(ctx, said.text):
                await plain.offer_examples(ctx)
        case _:
            await plain.offer_examples(ctx)  # the model was removed while a follow-up waited


def _has_attachments(event: Event) -> bool:
    return isinstance(event.what, Said) and bool(event.what.attachments)
