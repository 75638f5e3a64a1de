"""Slack's incoming markup as plain words, and the commands that words amount to."""

import html
import re
from collections.abc import Callable, Iterator

from bot.channels.slack.api import Json
from bot.channels.text import well_formed
from bot.commands import COMMANDS

MENTION = re.compile(r"<@([UW]\w+)(?:\|[^<>]*)?>")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_POINT = re.compile(r"\b[0-9a-f]{2,5}\b", re.I)
_PREFIX = re.compile(r"\A\s*(?:[/／]tact(?:\s+|\Z)|tact\s+)", re.I)
# With more words these are the start of a sentence: "help me write...", "new plan: ...".
_ONLY_ALONE = ("help", "new", "start", "stop", "undo")


def words(markup: str, name_of: Callable[[str], str]) -> str:
    """What the writer saw, with each hidden link written out after its label."""

    def spelt_out(found: re.Match[str]) -> str:
        target, label = found[1], found[2] or ""
        if target[0] == "@":
            return f"@{name_of(target[1:])}"
        if target[0] == "#":
            return f"#{label or target[1:]}"
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if label and target in (f"{start}{label}" for start in ("", "http://", "mailto:", "tel:")):
            return label
        target = target.removeprefix("mailto:")
        return f"{label} ({target})" if label else target

    text = _MARKUP.sub(spelt_out, markup)
    return well_formed(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).strip()


def with_emoji(message: Json) -> str:
    """Its text, where Slack writes an emoji as ":tada:". Only the blocks hold the character."""
    markup: str = message.get("text") or ""
    leaves = [leaf for leaf in _leaves(message.get("blocks")) if _emoji(leaf)]
    used = {(leaf["name"], str(leaf.get("skin_tone", ""))): _emoji(leaf) for leaf in leaves}
    for (name, tone), emoji in sorted(used.items(), reverse=True):  # those with a tone first
        markup = markup.replace(f":{name}::skin-tone-{tone}:" if tone else f":{name}:", emoji)
    return markup


def tables(message: Json) -> list[str]:
    """As markup. Cells pasted from a spreadsheet are missing from a message's text."""
    holders = (message, *(message.get("attachments") or ()))
    blocks = [block for each in holders for block in each.get("blocks") or ()]
    return [
        "\n".join(" | ".join("".join(map(_markup, _leaves(cell))) for cell in row) for row in rows)
        for block in blocks
        if (rows := block.get("rows"))
    ]


def attached_text(attachment: Json) -> str:
    """The fallback for a table says only that there is no preview."""
    return attachment.get("text") or ("" if tables(attachment) else attachment.get("fallback", ""))


def _leaves(node: object) -> Iterator[Json]:
    if isinstance(node, list):
        for each in node:
            yield from _leaves(each)
    elif isinstance(node, dict):
        yield from _leaves(node["elements"]) if "elements" in node else [node]


def _markup(leaf: Json) -> str:
    text = html.escape(str(leaf.get("text", leaf.get("value", ""))), quote=False)
    match leaf:
        case {"type": "link", "url": url}:
            return f"<{html.escape(url, quote=False)}|{text}>"
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "emoji", "name": name}:
            return _emoji(leaf) or f":{name}:"
    return text


def _emoji(leaf: Json) -> str:
    """Empty for one of the workspace's own."""
    return "".join(chr(int(point, 16)) for point in _POINT.findall(leaf.get("unicode") or ""))


def as_command(text: str) -> str:
    """Each of "/tact tasks", "tact tasks" and "tasks" is "/tasks". Other words stay a message."""
    rest, is_called = _PREFIX.subn("", text)
    if is_called and not rest:
        return "/help"
    name, *more = rest.removeprefix("/").split(maxsplit=1) or [""]
    name = name.lower()
    if name in COMMANDS and not (more and (name in _ONLY_ALONE or not is_called)):
        return " ".join([f"/{name}", *more])
    return rest if is_called and text.lstrip()[0] in "/／" else text
