"""The owner's chat in a terminal, or through a pipe."""

import asyncio
import contextlib
import os
import re
import sys
import threading
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from bot.chat.accounts import TERMINAL
from bot.chat.channel import (
    Abilities,
    Incoming,
    NotDownloaded,
    Piece,
    Receive,
    Rejected,
    Sent,
    TooLarge,
    Unavailable,
)
from bot.chat.events import Attachment, Said
from bot.chat.messages import Address, File, Style, Text, lines, plain
from bot.clock import Clock

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # or a note could repaint a card
_LOOKS = {
    Style.BOLD: "bold",
    Style.ITALIC: "italic",
    Style.STRIKE: "strike",
    Style.CODE: "ansicyan",
    Style.BLOCK: "ansicyan",
}
_START = r"(?:[~.]{0,2}/|[A-Za-z]:\\)"
_PATH = re.compile(rf"""'{_START}[^']+'|"{_START}[^"]+"|{_START}(?:\\ |\S)+""")
_LEAVING = ("exit", "quit", "/exit", "/quit", "退出")
_INDENT = "      "
_DRAFT_TAIL = 60


class Terminal:
    name = TERMINAL.channel
    abilities = Abilities(max_length=1_000_000, max_styles=1_000_000, buttons=False, edits=False)

    def __init__(self, clock: Clock, downloads: Path) -> None:
        self._clock = clock
        self._downloads = downloads
        self._interactive = sys.stdin.isatty() and sys.stdout.isatty()
        self._typed: asyncio.Queue[str] = asyncio.Queue()
        self._status = ""

    async def converse(self, settled: Callable[[], Awaitable[None]]) -> None:
        """Read until the input ends. A pipe's next line waits for the answer to the last."""
        if self._interactive:
            await self._prompt(settled)
            return
        await settled()
        async for line in _piped_lines():
            if line.strip():
                await self._hand_over(line)
                await settled()

    async def listen(self, receive: Receive) -> None:
        while True:
            line = await self._typed.get()
            said = Said(line, self._clock.now())
            if _PATH.match(line) and (found := await asyncio.to_thread(_leading_file, line)):
                said = replace(said, text=found[1], attachments=(found[0],))
            await receive([Incoming(uuid.uuid4().hex, TERMINAL.chat, TERMINAL, said)])
            self._typed.task_done()

    async def send(self, to: Address, piece: Piece) -> Sent:
        body = piece.body
        if piece.file:
            body = lines(f"📎 {await asyncio.to_thread(self._save, piece.file)}", body)
        self._status = ""
        try:
            if self._interactive:
                _print_styled(body)
            else:
                print(_CONTROL.sub("", plain(body)), flush=True)
        except OSError as error:
            raise Unavailable(f"the terminal is closed ({error.strerror})") from None
        return Sent("", self._clock.now())

    async def show_progress(self, to: Address, draft: Text) -> None:
        tail = " ".join(_CONTROL.sub("", plain(draft)).split())[-_DRAFT_TAIL:]
        self._status = f"Tact  {tail}…\n"

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        def read() -> bytes:
            with Path(attachment.source).open("rb") as file:
                return file.read(limit + 1)

        try:
            content = await asyncio.to_thread(read)
        except OSError as error:
            raise NotDownloaded(error.strerror) from None
        if len(content) > limit:
            raise TooLarge
        return content

    async def close(self) -> None:
        """The terminal is not ours to close."""

    async def _hand_over(self, line: str) -> None:
        self._typed.put_nowait(line.strip())
        await self._typed.join()

    async def _prompt(self, settled: Callable[[], Awaitable[None]]) -> None:
        from prompt_toolkit import PromptSession
        from prompt_toolkit.patch_stdout import patch_stdout

        async def clear_status() -> None:  # a turn can end with nothing to say
            await settled()
            self._status = ""

        session: PromptSession[str] = PromptSession(
            lambda: [("ansibrightblack", self._status), ("bold", "You   ")], refresh_interval=0.3
        )
        clearing = None
        with patch_stdout(raw=True), contextlib.suppress(EOFError, KeyboardInterrupt):
            while (line := (await session.prompt_async()).strip()).lower() not in _LEAVING:
                if line:
                    await self._hand_over(line)
                    if clearing is None or clearing.done():
                        clearing = asyncio.create_task(clear_status())
        if clearing:
            clearing.cancel()

    def _save(self, file: File) -> Path:
        name = Path(Path(file.name).name)
        try:
            self._downloads.mkdir(exist_ok=True)
            names = (f"{name.stem}-{n}{name.suffix}" if n > 1 else name for n in count(1))
            path = next(p for each in names if not (p := self._downloads / each).exists())
            path.write_bytes(file.content)
        except OSError as error:
            raise Rejected(f"a file cannot be saved ({error.strerror})") from None
        return path


def _leading_file(line: str) -> tuple[Attachment, str] | None:
    """A line may start with the path of a file, as dragging one into a terminal writes it."""
    written = _PATH.findall(line)[0]
    name = written[1:-1] if written[0] in "'\"" else re.sub(r"\\([ ()'&])", r"\1", written)
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    attachment = Attachment("file", str(path.resolve()), path.name, path.stat().st_size)
    return attachment, line[len(written) :].strip()


def _print_styled(body: Text) -> None:
    """Above the prompt, leaving whatever is half typed in place."""
    from prompt_toolkit import print_formatted_text
    from prompt_toolkit.formatted_text import FormattedText

    parts = [("bold ansigreen", "Tact  ")]
    for run in body:
        look = " ".join(_LOOKS[style] for style in run.style)
        parts.append((look, _CONTROL.sub("", run.text).replace("\n", "\n" + _INDENT)))
    print_formatted_text(FormattedText(parts))


async def _piped_lines() -> AsyncIterator[str]:
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[str]()

    def read() -> None:
        with contextlib.suppress(RuntimeError):  # the loop may have closed
            try:
                for line in open(0, encoding="utf-8-sig", errors="replace", closefd=False):  # noqa: SIM115
                    loop.call_soon_threadsafe(queue.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(queue.put_nowait, "")

    threading.Thread(
        target=read, daemon=True
    ).start()  # a daemon, so an open pipe can't hold up exit
    while line := await queue.get():
        yield line
