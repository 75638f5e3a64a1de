"""What a tool is: one typed function, and its declaration.

A tool that reads returns a `Result`. A tool that changes something only returns a `Plan` for
each item; it is the gate that applies a plan's `Effect`, at once or after a tap.
"""

import inspect
import json
import re
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from bot.chat.messages import File, Message, Text
from bot.chat.people import Person
from bot.chat.wording import Phrase
from bot.gate.policy import Asked, Risk
from integrations.models.types import ToolSpec

if TYPE_CHECKING:
    from bot.gate.context import Context


class ToolError(Exception):
    """Nothing was done. The message says why, to the model or to the person."""


class Refusal(ToolError):
    """The gate says no, and tells the person so itself."""


class NeedsAnswer(Exception):
    """The tool cannot go on until the person answers this card, or one already sent."""

    def __init__(self, card: Message | None) -> None:
        self.card = card


class Effect(BaseModel):
    """A change as data: what a card shows is what is stored, and what a tap later applies.

    The class's name and fields are a stored format.
    """

    model_config = ConfigDict(
        frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64"
    )

    local: ClassVar[bool] = True  # touches only Tact's database, so it commits with its receipt
    repeatable: ClassVar[bool] = False  # applying it again after a crash does no harm
    _kinds: ClassVar[dict[str, type["Effect"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        Effect._kinds[cls.__name__] = cls

    async def prepare(self, ctx: "Context") -> None:
        """Slow work that changes nothing, done before the attempt is on record."""

    @abstractmethod
    async def apply(self, ctx: "Context") -> "Receipt":
        """Make the change, or raise `ToolError` if things are no longer as they were."""

    async def verify(self, ctx: "Context") -> "Receipt | None":
        """After an attempt of unknown outcome: the receipt, if the change is seen to be made."""
        return None

    def pack(self) -> str:
        return f"{type(self).__name__} {self.model_dump_json()}"

    @staticmethod
    def unpack(packed: str) -> "Effect":
        kind, _, fields = packed.partition(" ")
        return Effect._kinds[kind].model_validate_json(fields)


@dataclass(frozen=True, slots=True)
class Receipt:
    text: str
    undo: Effect | None = None
    handle: str = ""  # by which the model can name what was made


@dataclass(frozen=True, slots=True)
class Plan:
    title: str
    details: Text = ()
    effect: Effect | None = None  # None if it is forbidden; the title then says what to do instead
    asked: Asked = Asked.NO
    risk: Risk = Risk.LOW  # can only raise the tool's own
    ids: tuple[str, ...] = ()  # refused unless the model got them from somewhere
    recipients: tuple[str, ...] = ()  # likewise, and high risk if only outside text names them
    reaches_others: bool = False  # also through people whom code has verified; never always allowed
    deletes: bool = False  # never always allowed, and several on one card are a high risk
    outside: bool = False  # its title or receipt holds other people's words
    about: str = ""  # in code's own words, for spotting habits: "(afternoon)"
    verb: str = ""  # on the button, in place of Confirm


@dataclass(frozen=True, slots=True)
class Result:
    text: str
    outside: bool = False  # holds words that someone else may have written
    display: Text = ()  # what the person sees, if code made the call for them
    file: File | None = None  # for the person
    attaches: str = ""  # a group of tools
    continues: tuple[int, int] | None = None  # an earlier text, from this character on


class Searcher(Protocol):
    def search(self, text: str, /) -> object: ...


@dataclass(frozen=True, slots=True)
class Group:
    """Tools that join the prompt together, when a message matches `cue` or the model asks."""

    name: str
    about: str
    cue: Searcher | None = None
    owner_only: bool = False  # unless the owner has shared it
    in_groups: bool = False  # it reaches nothing private, so a group chat may use it
    in_private: bool = True

    def is_open_to(self, person: Person) -> bool:
        if person.is_group:
            return self.in_groups
        is_theirs = person.is_owner or not self.owner_only or self.name in person.settings.shared
        return is_theirs and self.in_private


# Attaches when a text in the context is cut or left out.
READING_ON = Group("reading", "", in_groups=True)
LOADING = Group("loading", "", in_groups=True)  # of the tool that attaches the others


@dataclass(frozen=True, slots=True)
class Claim:
    """How a model says that it used a tool, and what to tell the person if it did not."""

    pattern: re.Pattern[str]
    correction: Phrase


Function = Callable[..., Awaitable[Result | Plan | Sequence[Plan]]]


@dataclass(frozen=True)
class Tool:
    function: Function
    label: Phrase  # in /activity
    group: Group
    risk: Risk | None  # None: it only reads
    core: bool = False  # always on offer
    reversible: bool = False  # so it may be always allowed, unless its plan rules that out
    drafts: bool = False  # writes prose, so an Edit is polish rather than a correction
    claim: Claim | None = None
    seconds: float = 30
    per_hour: int = 120

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def spec(self) -> ToolSpec:
        schema = self._arguments.model_json_schema()
        properties = {name: _lean(field) for name, field in schema["properties"].items()}
        parameters: dict[str, Any] = {"type": "object", "properties": properties}
        if "required" in schema:
            parameters["required"] = schema["required"]
        return ToolSpec(self.name, " ".join((self.function.__doc__ or "").split()), parameters)

    def parse(self, arguments: str) -> dict[str, object]:
        try:
            given = json.loads(arguments or "{}")
            stated = {name: value for name, value in given.items() if value is not None}
            json.dumps(stated, ensure_ascii=False).encode()  # refuses half a surrogate pair
        except (ValueError, AttributeError, RecursionError):
            raise ToolError("The arguments are not a valid JSON object.") from None
        try:
            return dict(self._arguments.model_validate(stated))
        except ValidationError as invalid:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors()[:5])
            raise ToolError(f"Invalid arguments. {'; '.join(faults)}.") from None

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)


def tool(
    label: Phrase, group: Group, risk: Risk | None = None, **declaration: Any
) -> Callable[[Function], Tool]:
    """Declare a tool. Its name, description and schema come from the function."""
    return lambda function: Tool(function, label, group, risk, **declaration)


def _lean(field: dict[str, Any]) -> dict[str, Any]:
    """Every token of a schema is paid for on every call; limits are enforced anyway."""
    merged = field | field.get("anyOf", [{}])[0]
    merged |= {"items": _lean(merged["items"])} if "items" in merged else {}
    return {key: merged[key] for key in ("type", "items", "enum", "description") if key in merged}
