"""The one place where the parts are wired together."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib import import_module

from bot.access.consents import Consents
from bot.access.google import Google
from bot.access.ledger import Ledger
from bot.access.mcp import McpServers
from bot.access.models import open_models
from bot.access.push import Push
from bot.access.web import Web
from bot.attention.notices import Notices
from bot.chat.cards import Cards
from bot.chat.channel import Channel
from bot.chat.courier import Courier
from bot.chat.inbox import Inbox
from bot.chat.outbox import Outbox
from bot.chat.people import People
from bot.chat.reception import Reception
from bot.chat.traces import Traces
from bot.clock import Clock
from bot.config import Config
from bot.dispatch import Dispatcher
from bot.gate.actions import Actions
from bot.gate.context import Services
from bot.gate.departures import drop_their_work
from bot.gate.handles import Handles
from bot.gate.tool import Tool
from bot.jobs.upkeep import follow_other_processes, keep_tidy, return_freed_memory
from bot.jobs.watchdog import Watchdog
from bot.storage import open_database, serving_lock
from bot.switchboard import Switchboard
from bot.tasks.goals import GoalLog
from bot.tasks.store import Tasks
from bot.tasks.timer import run_timer
from bot.tools import toolbox
from integrations.notes import NotesFolder
from memory import Conversations, Finder, Memories, Recall
from memory.store import Database
from memory.store.cipher import SqlError

GRACE = 3.0  # seconds for work under way when Tact stops; the rest resumes at the next start
WARM_WITHIN = 3.0
CROWD = 5  # chats at once, to which embedding gives way


@dataclass(frozen=True, slots=True)
class App:
    tact: Services
    listeners: Sequence[asyncio.Task[None]]

    @property
    def busy(self) -> bool:
        return self.tact.inbox.lanes.busy or self.tact.outbox.lanes.busy

    async def settled(self) -> None:
        """Until all that has arrived or come due is answered, or is waiting for a later time."""
        tact = self.tact
        while await tact.tasks.due(tact.clock.now(), 1) or self.busy:
            await tact.inbox.lanes.calm()
            await tact.outbox.lanes.calm()

    async def wait(self) -> None:
        """Until the last channel fails in a way that needs the owner."""
        never = asyncio.get_running_loop().create_future()  # there may be no channel at all
        done, _ = await asyncio.wait([*self.listeners, never], return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()


@asynccontextmanager
async def serve(
    config: Config,
    clock: Clock,
    remote: bool = True,
    terminal: Channel | None = None,
    extra_tools: Sequence[Tool] = (),
) -> AsyncIterator[App]:
    """Run Tact for as long as the block lasts. Things stop in the reverse order of starting."""
    served = {terminal.name: terminal} if terminal else {}
    async with AsyncExitStack() as stack:

        def in_background(work: Coroutine[None, None, None]) -> asyncio.Task[None]:
            task = asyncio.create_task(work)
            stack.push_async_callback(_cancel, task)
            return task

        stack.enter_context(serving_lock(config))
        db = await stack.enter_async_context(open_database(config))
        tact = _services(config, clock, db, served, extra_tools)
        await tact.people.seat_owner()
        await drop_their_work(tact)
        stack.push_async_callback(_quietly, tact.traces.flush)
        switchboard = Switchboard(tact, served)
        if remote:
            await switchboard.open(stack)
        stack.push_async_callback(tact.mcp.close)
        if tact.speech:
            stack.push_async_callback(tact.speech.close)
        if tact.google:
            stack.push_async_callback(tact.google.close)
            in_background(tact.consents.listen_while_needed())
            in_background(tact.google.warm_up())

        courier = Courier(
            db,
            clock,
            tact.people,
            tact.cards,
            tact.outbox,
            served,
            Push(config, tact.ledger),
            tact.notices.admit,
        )
        tact.outbox.lanes.start(courier.step)
        stack.push_async_callback(tact.outbox.lanes.stop, GRACE)
        tact.inbox.lanes.start(Dispatcher(tact).step)
        stack.push_async_callback(tact.inbox.lanes.stop, GRACE)
        await tact.inbox.wake_all()
        await tact.outbox.wake_all()

        reception = Reception(
            db, clock, tact.people, tact.cards, tact.inbox, tact.outbox, tact.recall.expect
        )
        listeners = [
            in_background(switchboard.listen(channel, reception.receive))
            for channel in served.values()
        ]
        in_background(run_timer(db, clock, tact.tasks, tact.inbox))
        in_background(follow_other_processes(tact))
        in_background(keep_tidy(tact))
        in_background(return_freed_memory())
        in_background(Watchdog(tact).run())
        in_background(_warm_up(tact))
        yield App(tact, listeners)


def _services(
    config: Config,
    clock: Clock,
    db: Database,
    served: dict[str, Channel],
    extra_tools: Sequence[Tool],
) -> Services:
    cards, inbox = Cards(db, clock), Inbox(db, clock)
    outbox, recall = Outbox(db, clock, cards), Recall(db, clock.now, config.embedders)
    conversations, memories = Conversations(db, recall), Memories(db, recall, clock.now)
    people = People(db, config)
    ledger = Ledger(db, clock, people, inbox)
    return Services(
        db=db,
        clock=clock,
        people=people,
        cards=cards,
        inbox=inbox,
        outbox=outbox,
        tasks=Tasks(db),
        goal_log=GoalLog(db),
        notices=Notices(db, clock, outbox, conversations),
        actions=Actions(db),
        conversations=conversations,
        memories=memories,
        recall=recall,
        finder=Finder(recall, conversations, memories, clock.now),
        handles=Handles(db),
        consents=Consents(db, clock, inbox),
        google=Google(db, clock, config.google, ledger) if config.google else None,
        web=Web(config, clock, ledger),
        notes=NotesFolder(config.tact_notes_dir) if config.tact_notes_dir else None,
        tools=toolbox(config, extra_tools),
        channels=served,
        speech=(models := open_models(config, db, clock, ledger)),
        models=models if models and models.can_talk else None,
        ledger=ledger,
        mcp=McpServers(config, ledger),
        config=config,
        traces=Traces(db, clock),
    )


async def _warm_up(tact: Services) -> None:
    """The model's SDK first. The embedder loads once the first messages have been answered."""
    inbox, outbox = tact.inbox.lanes, tact.outbox.lanes
    await (tact.models.warm_up() if tact.models else asyncio.sleep(1))
    with suppress(TimeoutError):
        async with asyncio.timeout(WARM_WITHIN):
            await inbox.calm()
            await outbox.calm()
    for module in ("markdown_it", "memory.recall.ranking"):  # else the first turn waits for them
        await asyncio.to_thread(import_module, module)
    await tact.recall.run(is_busy=lambda: inbox.at_work + outbox.at_work >= CROWD)


async def _quietly(work: Callable[[], Awaitable[None]]) -> None:
    """A full disk must not spoil a clean stop."""
    with suppress(SqlError):
        await work()


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
