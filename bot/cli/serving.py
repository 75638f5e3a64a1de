"""`tact`, `tact run` and `tact chat`."""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import Sequence

import click

from bot.app import App, serve
from bot.channels.terminal import Terminal
from bot.chat.channel import Channel
from bot.chat.pairing import PairingCodes, invitation
from bot.chat.wording import Phrase
from bot.cli import settings
from bot.clock import SystemClock
from bot.config import Config, in_force, load_config, settings_file
from bot.errors import TactError

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

log = logging.getLogger(__name__)

_LOADED_AFTER = 2.0  # seconds

_WELCOME = Phrase(
    'Try "remind me in 1 min to stretch". /help lists the commands, and Ctrl-D leaves.\n'
    "To ask about a file, drag it here first, then add your question.",
    "试试“1分钟后提醒我活动一下”。/help 查看命令，Ctrl-D 退出。\n"
    "想问某个文件，先把它拖进来，再写问题。",
)
_NOTHING_TO_SERVE = (
    "No chat app is set up, so there is nothing to serve. Run `tact setup` or set"
    " TELEGRAM_BOT_TOKEN; `tact chat` talks here without one."
)


def start() -> None:
    config = load_config()
    is_new = not (config.model or config.channels or settings_file().exists())
    if is_new and sys.stdin.isatty() and not config.database.exists():
        click.echo("Welcome to Tact. Reminders and memory work right away, with no model or keys.")
        if click.confirm("Set up a model and a chat app first?", default=False):
            from bot.cli.setup import set_up

            set_up(then_serves=True)
            click.echo()
            config = load_config()
    _serve(config, remote=True, terminal=True)


def run() -> None:
    config = load_config()
    if not config.channels and not config.database.exists():
        raise TactError(" ".join([*_remarks(), _NOTHING_TO_SERVE]))
    _serve(config, remote=True, terminal=False)


def chat() -> None:
    _serve(load_config(), remote=False, terminal=True)


def _remarks() -> list[str]:
    return list(settings.loose_ends(in_force(settings.saved())))


def _serve(config: Config, remote: bool, terminal: bool) -> None:
    for remark in _remarks():
        click.echo(remark, err=True)
    # Libraries stay at WARNING: at INFO, httpx logs addresses, which can hold private words.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", handlers=[_Stderr()])
    logging.getLogger("bot").setLevel(logging.WARNING if terminal else logging.INFO)
    run_loop(_until_stopped(config, remote, terminal))


async def _until_stopped(config: Config, remote: bool, with_terminal: bool) -> None:
    clock, loop, stop = SystemClock(), asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    terminal = Terminal(clock, config.tact_home / "downloads") if with_terminal else None

    async def attend(app: App) -> None:
        channels = [channel for channel in app.tact.channels.values() if channel is not terminal]
        if not channels and not terminal:
            raise TactError(_NOTHING_TO_SERVE)
        with contextlib.suppress(OSError):  # the disk may be full
            config.served_list.write_text(" ".join(app.tact.channels))
        await _offer_pairing(app, channels)
        log.info("Serving %s", ", ".join(app.tact.channels))
        if terminal:
            if sys.stdin.isatty():
                click.echo((await app.tact.people.owner()).hears(_WELCOME))
            await terminal.converse(app.settled)
        if channels and not (terminal and sys.stdin.isatty()):
            await stop.wait()

    async with serve(config, clock, remote, terminal) as app:
        gc.freeze()
        loop.call_later(_LOADED_AFTER, _collect_garbage_again)
        endings = [asyncio.ensure_future(end) for end in (attend(app), app.wait(), stop.wait())]
        done, _ = await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        for ending in endings:
            ending.cancel()
        await asyncio.gather(*endings, return_exceptions=True)
        for ending in done:
            ending.result()
    log.info("Stopped")


def _collect_garbage_again() -> None:
    gc.collect()
    gc.freeze()  # what is loaded by now lives for good, and need not be scanned again
    gc.enable()


async def _offer_pairing(app: App, channels: Sequence[Channel]) -> None:
    if not channels or not await app.tact.people.needs_pairing():
        return
    from bot.channels.telegram import Telegram

    username = None
    for channel in channels:
        if isinstance(channel, Telegram):
            with contextlib.suppress(TactError):  # polling reports it, or rides it out
                username = await channel.username()
    code = await PairingCodes(app.tact.db, app.tact.clock).issue()
    click.echo(invitation(code, username))


class _Stderr(logging.Handler):
    """Looks the stream up each time, since the prompt swaps it to keep its line intact."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
