"""Concurrent workers, each taking the rows of one lane in order. The database is the queue."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

from bot.clock import Clock

log = logging.getLogger(__name__)

Step = Callable[[str], Awaitable[bool]]  # does one piece of a lane's work; False if none is left

_PAUSE_AFTER_FAULT = 5.0


def describe(error: BaseException) -> str:
    """An error's type and place, without its message, which may quote a person or a secret."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))
    cause = getattr(error, "sqlite_errorname", None) or getattr(error, "strerror", None)
    return f"{type(error).__name__}{f' ({cause})' if cause else ''} at {places}"


class Lanes:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._step: Step | None = None
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._news: dict[str, asyncio.Event] = {}
        self._arrivals: dict[str, asyncio.Event] = {}
        self._resting: set[str] = set()

    def start(self, step: Step) -> None:
        self._step = step

    def wake(self, lane: str) -> None:
        if lane in self._workers:
            self._news[lane].set()
            self._resting.discard(lane)
            if arrival := self._arrivals.pop(lane, None):
                arrival.set()
        elif self._step:
            self._news[lane] = asyncio.Event()
            self._workers[lane] = asyncio.create_task(self._work(), name=lane)
            self._workers[lane].add_done_callback(lambda worker: self._retire(worker.get_name()))

    def rename(self, lane: str, new: str) -> None:
        """The step under way becomes part of a new lane, and the old one goes on without it."""
        self._workers[new], self._news[new] = self._workers.pop(lane), self._news.pop(lane)
        self._workers[new].set_name(new)
        self.wake(lane)

    def next_arrival(self, lane: str) -> asyncio.Event:
        """From within a step: what is set when more arrives."""
        return self._arrivals.setdefault(lane, asyncio.Event())

    def has_news(self, lane: str) -> bool:
        """Whether more has arrived since the present step began."""
        return self._news[lane].is_set()

    def interrupt(self, lane: str) -> None:
        """Cancel the present step; the lane then goes on with whatever is left."""
        if worker := self._workers.get(lane):
            self._news[lane].set()
            worker.cancel()

    async def rest(self, lane: str, seconds: float) -> None:
        """From within a step: wait that long, or until more arrives."""
        self._resting.add(lane)
        try:
            await self._clock.sleep(seconds, self._news[lane])
        finally:
            self._resting.discard(lane)

    @property
    def busy(self) -> bool:
        return any(lane not in self._resting for lane in self._workers)

    @property
    def at_work(self) -> int:
        return len(self._workers) - len(self._resting)

    def has_branch(self, lane: str) -> bool:
        """Whether a lane whose name goes on from this one's has a worker."""
        return any(name.startswith(f"{lane} ") for name in self._workers)

    async def calm(self) -> None:
        """Until every lane is empty or resting."""
        while self.busy:
            await asyncio.wait(self._workers.values(), timeout=0.05)

    async def drained(self, lane: str) -> None:
        while worker := self._workers.get(lane):
            await asyncio.wait([worker])

    async def stop(self, grace: float) -> None:
        """Start nothing new, and give the steps under way `grace` seconds."""
        self._step = None
        if working := [w for lane, w in self._workers.items() if lane not in self._resting]:
            await asyncio.wait(working, timeout=grace)
        workers = list(self._workers.values())
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    async def _work(self) -> None:
        worker = asyncio.current_task()
        while worker and self._step:
            self._news[worker.get_name()].clear()
            try:
                if not await self._step(worker.get_name()):
                    return
            except Exception as error:  # such as a full disk: the rows are still there
                log.error("Work is held up: %s", describe(error))
                await self.rest(worker.get_name(), _PAUSE_AFTER_FAULT)

    def _retire(self, lane: str) -> None:
        del self._workers[lane]
        self._arrivals.pop(lane, None)
        if self._news.pop(lane).is_set():
            self.wake(lane)
