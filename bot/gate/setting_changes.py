"""A change of settings as data, which is also the Undo of one made by hand."""

from collections.abc import Iterable

from pydantic import JsonValue

from bot.chat.people import Settings
from bot.chat.wording import Phrase
from bot.gate import choices, settings
from bot.gate.context import Context
from bot.gate.tool import Effect, Receipt

_TO_LIFT = Phrase("To lift it: /settings {name} off", "解除：/settings {name} off")


class ChangeSettings(Effect):
    name: str
    changes: dict[str, JsonValue]

    async def apply(self, ctx: Context) -> Receipt:
        setting, undo = choices.SETTINGS[self.name], restoring(ctx, self.name, self.changes)
        ctx = await settings.change(ctx, **self.changes)
        text = settings.describe(ctx, setting)
        if setting.is_safeguard:
            return Receipt(f"{text}\n{ctx.words(_TO_LIFT, name=setting.word)}")
        return Receipt(text, undo)


def restoring(ctx: Context, name: str, fields: Iterable[str]) -> ChangeSettings:
    """What puts these fields back as they are now."""
    return ChangeSettings(name=name, changes=as_json(ctx.person.settings, fields))


def as_json(values: Settings, names: Iterable[str]) -> dict[str, JsonValue]:
    return values.model_dump(mode="json", include=set(names))
