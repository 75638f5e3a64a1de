"""Runs one turn for the messages that are waiting, and deals with a model that fails."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bot import trace
from bot.access.routing import NotAllowed, Purpose
from bot.agent import failures
from bot.agent.recording import hear
from bot.agent.turn import Turn
from bot.chat.aside import Courtesy
from bot.chat.events import Event, FollowUp, Said
from bot.chat.inbox import aside_lane
from bot.chat.progress import Progress
from bot.commands import plain
from bot.gate import consulting
from bot.gate.context import Context
from bot.gate.remembering import QUIET, put_off
from bot.gate.tool import NeedsAnswer
from bot.jobs import learning, welcome
from bot.tasks.task import Kind
from integrations.models.errors import ModelError

log = logging.getLogger(__name__)

MAX_MESSAGE = 50_000  # characters

_GO_ON = "Go on with whatever is left of the request. If nothing is, reply OK."


def is_for_model(event: Event) -> bool:
    what = event.what
    return event.is_talk and (not isinstance(what, Said) or 0 < what.length <= MAX_MESSAGE)


async def converse(ctx: Context, lane: str, events: Sequence[Event]) -> None:
    event, inbox, ctx = events[0], ctx.tact.inbox, replace(ctx, event=None)
    if await _joins_its_turn(ctx, lane, event):
        return
    batch = events[:1] if event.started else await _begin(ctx, events)
    turn = await Turn.load(ctx)
    shown = Progress(ctx.tact.channels.get(ctx.chat.channel), ctx.chat, turn.draft)
    try:
        async with shown, Courtesy(inbox, ctx.tact.clock, lane, event, shown.hush) as courtesy:
            ending = await turn.run(shown.show)
    except NeedsAnswer as question:
        async with inbox.finishing(event):
            await turn.present()
            if question.card:
                await ctx.send(question.card)
        return
    except ModelError as error:
        log.warning("The model failed (%s): %s", type(error).__name__, error)
        if not isinstance(error, NotAllowed):
            trace.note("failed", error=type(error).__name__)
        async with inbox.finishing(event):
            if turn.has_acted or not await _do_by_code(ctx, batch):
                await failures.explain(ctx, error)
            await turn.present()
        return
    # If they have written again meanwhile, a quote shows which message this answers.
    is_unclear = ctx.person.is_group or courtesy.is_aside or inbox.lanes.has_news(lane)
    quoted = event.what.ref if isinstance(event.what, Said) and is_unclear else ""
    async with inbox.finishing(event, synced=False):  # the courier syncs before it sends
        if not (ending.is_failure and await _do_by_code(ctx, batch)):
            await turn.conclude(ending, quoted)
        if learning.is_worth_learning(turn.request):
            await put_off(ctx, Kind.LEARNING, QUIET)
        await welcome_later(ctx)


async def welcome_later(ctx: Context) -> None:
    if not ctx.person.settings.welcomed:
        await put_off(ctx, Kind.WELCOME, welcome.PAUSE)


async def _joins_its_turn(ctx: Context, lane: str, event: Event) -> bool:
    """A turn has one worker: if it is still running aside, its follow-up waits for it there."""
    inbox, own = ctx.tact.inbox, aside_lane(event)
    if not isinstance(event.what, FollowUp) or lane == own:
        return False
    if all(each.lane != own for each in await inbox.in_chat(event.person, event.chat)):
        return False
    await inbox.move(event, own)
    inbox.lanes.wake(own)
    return True


async def _begin(ctx: Context, events: Sequence[Event]) -> Sequence[Event]:
    """Put the turn on record. Messages that have queued up are answered together."""
    window = await consulting.window(ctx, Purpose.TURN)
    batch = list(takewhile(lambda e: isinstance(e.what, Said) and is_for_model(e), events))
    async with ctx.tact.db.transaction(synced=False):  # if lost, it is done again
        if batch:
            await hear(ctx, [e.what for e in batch if isinstance(e.what, Said)], window)
        else:
            await ctx.note(_GO_ON)
        await ctx.tact.inbox.start(events[0])
        await ctx.tact.inbox.finish(batch[1:])
    return batch


async def _do_by_code(ctx: Context, batch: Sequence[Event]) -> bool:
    """Where the model has failed. True if code could do all that was asked."""
    done = [
        await plain.do_request(replace(ctx, event=event.what), event.what.text)
        for event in batch
        if isinstance(event.what, Said)
    ]
    return bool(done) and all(done)
