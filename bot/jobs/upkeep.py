"""Housekeeping: noticing what other processes have done, and clearing out what is done with."""

import asyncio
import logging
import sys
from datetime import timedelta

from bot.chat.lanes import describe
from bot.gate.context import Services

log = logging.getLogger(__name__)

LOOK_EVERY = 1.0
TRIM_EVERY = 15.0
TIDY_EVERY = 6 * 3600.0


async def follow_other_processes(tact: Services) -> None:
    """`tact resume` only writes to the database. What it frees is picked up here."""
    seen = None
    while True:
        try:
            await tact.traces.flush()
            if (version := await tact.db.outside_version()) != seen:
                await tact.inbox.wake_all()
                await tact.outbox.wake_all()
                tact.tasks.changed.set()
                seen = version
        except Exception as error:
            log.error("The database cannot be read: %s", describe(error))
        await asyncio.sleep(LOOK_EVERY)


async def return_freed_memory() -> None:
    """Unless asked, glibc keeps much of what a busy minute or a large file has needed."""
    await asyncio.sleep(TRIM_EVERY)
    import ctypes

    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while trim:
        await asyncio.to_thread(trim, ctypes.c_size_t(0))
        await asyncio.sleep(TRIM_EVERY)


async def keep_tidy(tact: Services) -> None:
    await tact.clock.sleep(60)  # start-up has better things to do
    while True:
        try:
            for store in (
                tact.inbox,
                tact.outbox,
                tact.cards,
                tact.consents,
                tact.notices,
                tact.ledger,
                tact.traces,
            ):
                await store.tidy()
            await tact.actions.tidy(tact.clock.now())
            for person in await tact.people.everyone():
                await tact.memories.fade(person.id)
                if days := person.settings.keep_days:
                    cutoff = tact.clock.now() - timedelta(days=days)
                    await tact.conversations.erase_before(person.id, cutoff)
        except Exception as error:
            log.error("Old rows cannot be cleared: %s", describe(error))
        await tact.clock.sleep(TIDY_EVERY)
