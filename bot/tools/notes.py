"""The owner's notes. Anything may have been pasted into one, so they count as outside text."""

import asyncio
import difflib
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, ClassVar, TypeVar

from pydantic import Field

from bot.chat.messages import File, Run, Style
from bot.chat.wording import Phrase, shorten
from bot.gate.actions import State
from bot.gate.context import Context
from bot.gate.policy import Risk
from bot.gate.tool import Claim, Effect, Group, Plan, Receipt, Result, ToolError, tool
from bot.tools import cues
from integrations.notes import MAX_BYTES, SUFFIXES, NoteError, NotesFolder, Problem, decode, encode
from memory.store import instant
from memory.words import query_terms

MAX_DIFF = 20_000  # characters: a card must show all of it
MAX_HITS = 20

_WRITES = re.compile(
    r"\b(write|save|add|append|put|jot|note (down|that)|(make|take|new) (a )?note"
    r"|update|edit|change|create|replace|fix)|写|记|存|加|改|建",
    re.I,
)
_DELETES = re.compile(r"\b(delete|remove|trash|clear|get rid)|删|清", re.I)
NOTES = Group("notes", "search, read, write, delete, send", cues.NOTES, owner_only=True)
_CLAIM = Claim(
    re.compile(
        r"\bI(['’]ve| have)? (saved|written|wrote|added|updated|deleted)\b[^.!?]{0,60}\bnotes?\b"
        r"|已[^。！]{0,6}(写入|保存|添加|删除)[^。！]{0,12}笔记",
        re.I,
    ),
    Phrase("I have not changed any note just now.", "我刚才没有改动任何笔记。"),
)

_PROBLEMS = {
    Problem.OUTSIDE: Phrase(
        "That is outside the notes folder, or a link to something that may be.",
        "它在笔记文件夹之外，或是可能指向外部的链接。",
    ),
    Problem.NOT_A_NOTE: Phrase(
        "Only text files that are not hidden count as notes: {suffixes}.",
        "只有非隐藏的文本文件才算笔记：{suffixes}。",
    ),
    Problem.NOT_UTF8: Phrase(
        "I change only notes that are saved as UTF-8, so as not to garble one.",
        "为避免乱码，我只修改以 UTF-8 保存的笔记。",
    ),
    Problem.MISSING: Phrase("There is no such note.", "没有这篇笔记。"),
    Problem.TOO_BIG: Phrase("A note can be at most {size} MB.", "一篇笔记最大 {size} MB。"),
    Problem.CHANGED: Phrase(
        "The note has changed since, so I left it alone. Ask again to see the change afresh.",
        "这篇笔记后来被改动过，所以我没有动它。请重新告诉我。",
    ),
}
_DISK = Phrase("The notes folder says: {reason}.", "笔记文件夹报错：{reason}。")
_CREATE = Phrase("Create the note {name}", "新建笔记 {name}")
_CHANGE = Phrase("Change the note {name}", "修改笔记 {name}")
_DELETE = Phrase("Delete the note {name}", "删除笔记 {name}")
_SAVED = Phrase("Saved {name}", "已保存 {name}")
_DELETED = Phrase("Deleted {name}", "已删除 {name}")

Name = Annotated[str, Field(min_length=1, max_length=250)]
T = TypeVar("T")


class ReplaceNote(Effect):
    """None where the note does not exist."""

    local: ClassVar[bool] = False
    repeatable: ClassVar[bool] = True

    name: str
    before: bytes | None
    after: bytes | None

    async def apply(self, ctx: Context) -> Receipt:
        await _in_folder(ctx, lambda folder: folder.replace(self.name, self.before, self.after))
        text = ctx.words(_DELETED if self.after is None else _SAVED, name=self.name)
        return Receipt(text, ReplaceNote(name=self.name, before=self.after, after=self.before))


@tool(Phrase("Search notes", "搜索笔记"), NOTES, per_hour=600)
async def search_notes(ctx: Context, query: str = "") -> Result:
    """Find notes by keywords. With no query, list the newest."""
    hits, total = await _in_folder(ctx, lambda folder: folder.search(query_terms(query), MAX_HITS))
    rows = [
        f"{hit.name}: {shorten(hit.line, 200)}"
        if hit.line
        else f"{hit.name} (changed {ctx.person.local(instant(hit.changed)):%a %F})"
        for hit in hits
    ]
    if total > len(hits):
        rows.append(f"and {total - len(hits)} more")
    return Result("\n".join(rows) or "Nothing found.", outside=bool(hits))


@tool(Phrase("Read a note", "阅读笔记"), NOTES, per_hour=600)
async def read_note(ctx: Context, path: Name) -> Result:
    """Read a note."""
    text = await _in_folder(ctx, lambda folder: decode(_existing(folder, path)[1]))
    return Result(text or "It is empty.", outside=True)


@tool(Phrase("Send a note as a file", "以文件发送笔记"), NOTES, per_hour=30)
async def send_note(ctx: Context, path: Name) -> Result:
    """Send a note into this chat as a file."""
    name, content = await _in_folder(ctx, lambda folder: _existing(folder, path))
    if not content:
        raise ToolError("It is empty.")
    return Result("Sent.", file=File(PurePosixPath(name).name, content))


@tool(
    Phrase("Write a note", "写笔记"), NOTES, Risk.MEDIUM, reversible=True, drafts=True, claim=_CLAIM
)
async def write_note(
    ctx: Context,
    path: Name,
    text: str,
    append: bool = False,
    replacing: Annotated[str, Field(description="a passage that text replaces")] = "",
) -> Plan:
    """Create a note, overwrite it, append to it, or replace one passage."""
    planned = await _planned(ctx)

    def draft(folder: NotesFolder) -> tuple[ReplaceNote, str]:
        name = folder.name(path)
        before = planned[name] if name in planned else folder.content(name)
        old = decode(before or b"")
        new = _edited(old, text.replace("\r\n", "\n"), append, replacing)
        after = encode(new, like=before or b"")
        if len(after) > MAX_BYTES:
            raise NoteError(Problem.TOO_BIG)
        return ReplaceNote(name=name, before=before, after=after), _diff(old, new)

    version, diff = await _in_folder(ctx, draft)
    if not diff:
        raise ToolError("That would change nothing.")
    if len(diff) > MAX_DIFF:
        raise ToolError("That change is too big to show on a card. Make it in smaller steps.")
    # Their words can vouch for what is added, but not for what would be lost.
    only_adds = not replacing and (append or version.before is None)
    named = (text, str(PurePosixPath(version.name).with_suffix(""))) if only_adds else ()
    return Plan(
        ctx.words(_CREATE if version.before is None else _CHANGE, name=version.name),
        (Run(diff, Style.BLOCK, "diff"),),
        version,
        ctx.evidence.asked(_WRITES, *named),
    )


@tool(Phrase("Delete notes", "删除笔记"), NOTES, Risk.MEDIUM, claim=_CLAIM, per_hour=30)
async def delete_notes(
    ctx: Context, paths: Annotated[list[Name], Field(min_length=1, max_length=50)]
) -> list[Plan]:
    """Delete notes."""
    found = await _in_folder(ctx, lambda folder: dict(_existing(folder, path) for path in paths))
    return [
        Plan(
            ctx.words(_DELETE, name=name),
            effect=ReplaceNote(name=name, before=content, after=None),
            asked=ctx.evidence.asked(_DELETES),
            deletes=True,
        )
        for name, content in found.items()
    ]


TOOLS = [search_notes, read_note, send_note, write_note, delete_notes]


async def _in_folder(ctx: Context, work: Callable[[NotesFolder], T]) -> T:
    try:
        if ctx.tact.notes is None or not NOTES.is_open_to(
            ctx.person
        ):  # either may change while a card waits
            raise NoteError(Problem.MISSING)
        return await asyncio.to_thread(work, ctx.tact.notes)
    except NoteError as error:
        limits = {"suffixes": " ".join(SUFFIXES), "size": MAX_BYTES // 1_000_000}
        raise ToolError(ctx.words(_PROBLEMS[error.problem], **limits)) from None
    except OSError as error:
        raise ToolError(ctx.words(_DISK, reason=error.strerror)) from None


async def _planned(ctx: Context) -> dict[str, bytes | None]:
    """Notes as earlier items of the same card will leave them."""
    actions = await ctx.tact.actions.in_turn(ctx.person.id, ctx.turn)
    waiting = (each for each in actions if each.state is State.WAITING and not each.batch)
    effects = (Effect.unpack(each.record.effect) for each in waiting)
    return {effect.name: effect.after for effect in effects if isinstance(effect, ReplaceNote)}


def _existing(folder: NotesFolder, path: str) -> tuple[str, bytes]:
    name = folder.name(path)
    content = folder.content(name)
    if content is None:
        raise NoteError(Problem.MISSING)
    return name, content


def _edited(old: str, text: str, append: bool, replacing: str) -> str:
    if replacing:
        if old.count(replacing) != 1:
            raise ToolError(f"That passage occurs {old.count(replacing)} times; it must be once.")
        return old.replace(replacing, text)
    kept = old.removesuffix("\n") + "\n" if append and old else ""
    return kept + text.removesuffix("\n") + "\n"


def _diff(old: str, new: str) -> str:
    rows = list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=1))[3:]
    return "\n".join("…" if row.startswith("@@") else f"{row[0]} {row[1:]}" for row in rows)
