"""The `tact` command. Each subcommand imports what it needs only when it runs."""

import gc
import io
import os
import sys
from pathlib import Path

import click

from bot.errors import TactError


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tact-agent", prog_name="tact")
@click.pass_context
def tact(context: click.Context) -> None:
    """A personal agent that asks before anything risky and loses nothing in a crash.

    With no command, serve every configured channel and open the terminal chat.
    """
    if context.invoked_subcommand is None:
        _pause_garbage_collection()
        from bot.cli import serving

        serving.start()


@tact.command()
def run() -> None:
    """Serve the configured channels, with no terminal chat."""
    _pause_garbage_collection()
    from bot.cli import serving

    serving.run()


@tact.command()
def chat() -> None:
    """Chat in the terminal as the owner. Piped input is one message a line."""
    _pause_garbage_collection()
    from bot.cli import serving

    serving.chat()


@tact.command()
def setup() -> None:
    """Choose a model, connect channels, and get the recovery key."""
    from bot.cli.setup import set_up

    set_up()


@tact.command()
@click.option("--offline", is_flag=True, help="A quick health check that calls no service.")
def doctor(offline: bool) -> None:
    """Report on health, and name each problem with its fix. Exits with 1 if there is any."""
    from bot.cli.doctor import examine

    sys.exit(0 if examine(offline) else 1)


@tact.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
def tasks(as_json: bool) -> None:
    """List the owner's open tasks."""
    from bot.cli import operating

    operating.list_tasks(as_json)


@tact.command()
def pause() -> None:
    """Stop all actions and unprompted messages, for everyone."""
    from bot.cli import operating

    operating.set_paused(True)


@tact.command()
def resume() -> None:
    """End `tact pause`. Reminders that were held go out."""
    from bot.cli import operating

    operating.set_paused(False)


@tact.command()
@click.argument("file", type=click.Path(path_type=Path))
def backup(file: Path) -> None:
    """Write an encrypted copy of all data to FILE. Tact can keep serving."""
    from bot.cli.backups import back_up

    back_up(file)


@tact.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--replace", is_flag=True, help="Move existing data aside first.")
def restore(file: Path, replace: bool) -> None:
    """Bring back the backup in FILE, given its recovery key."""
    from bot.cli.backups import restore_from

    restore_from(file, replace)


@tact.command("trace")
@click.argument("id", default="")
def trace_(id: str) -> None:
    """Show how a message was dealt with. ID is a number or "last"; with none, list the latest."""
    from bot.cli.trace import show

    show(id)


@tact.command("service")
@click.option("--print", "only_print", is_flag=True, help="Show the unit, and install nothing.")
def service_(only_print: bool) -> None:
    """Install and start a systemd unit that keeps Tact running."""
    from bot.cli import service

    if only_print:
        click.echo(service.unit(), nl=False)
    else:
        service.install()


@tact.group("wechat")
def wechat_() -> None:
    """Connect personal WeChat."""


@wechat_.command()
@click.option("--invite", is_flag=True, help="For someone other than the owner.")
def login(invite: bool) -> None:
    """Show a QR code to scan in WeChat. This also renews a login."""
    from bot.cli.wechat import log_in

    log_in(invite)


@tact.group()
def memory() -> None:
    """Add to the owner's memory, or search it. Tact can keep serving."""


@memory.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--me", metavar="NAME", default="", help='Your name in FILE, if not "user" or "me".')
def import_(file: Path, me: str) -> None:
    """Add what FILE holds. Doing so twice adds nothing.

    FILE is JSON Lines with id, at, speaker and text; a ChatGPT export (the zip, or its
    conversations.json); or a Markdown memory file such as MEMORY.md.
    """
    from bot.cli.memory import import_file

    import_file(file, me)


@memory.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="One JSON array a query.")
def search(query: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Search as a turn does. With - for QUERY, read one query a line."""
    from bot.cli.memory import print_hits

    print_hits(" ".join(query), limit, as_json)


def _pause_garbage_collection() -> None:
    gc.disable()  # imports make no garbage; `serving` turns it on again when they are done


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # as input is read, whatever the locale
    if not os.environ.get("HF_ENDPOINT"):  # Docker passes on empty lines, which the hub would obey
        os.environ.pop("HF_ENDPOINT", None)
    try:
        tact()
    except TactError as error:
        sys.exit(str(error))
