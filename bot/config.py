"""Settings: from the environment, then `.env`, then the file that `tact setup` writes."""

import difflib
import ipaddress
import math
import os
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from io import StringIO
from pathlib import Path
from typing import Annotated, Literal, get_args

import platformdirs
import webencodings
from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
)

from bot.errors import TactError
from integrations.google.oauth import Client
from integrations.models.types import Api, Endpoint
from memory.recall.models import ENGLISH, MULTILINGUAL, Models

OPENAI_URL = "https://api.openai.com/v1"
OLLAMA_URL = "http://127.0.0.1:11434/v1"

Values = dict[str, str]  # by lower-case name

_CHANNELS = {
    "telegram": ("telegram_bot_token",),
    "slack": ("slack_bot_token", "slack_app_token"),
    "wecom": ("wecom_bot_id", "wecom_secret"),
}
_ACCOUNT = re.compile(r"telegram:\d+|slack:\*|(slack|wechat|wecom):[^\s/*]+")


def config_folder() -> Path:
    folder = platformdirs.user_config_path("tact", appauthor=False)
    # On macOS and Windows this is also the data folder, and the key must not lie beside the data.
    return folder.with_name("tact-config") if folder == _data_folder() else folder


def settings_file() -> Path:
    return config_folder() / "settings.env"


def _data_folder() -> Path:
    return platformdirs.user_data_path("tact", appauthor=False)


def _accounts(text: str) -> tuple[str, ...]:
    accounts = []
    for entry in filter(None, re.split(r"[\s,;，]+", re.sub(r"\s*[:：]\s*", ":", text))):
        channel, _, user = entry.partition(":")
        channel = channel.lower()
        accounts.append(f"{channel}:{user.upper() if channel == 'slack' else user}")
        if not _ACCOUNT.fullmatch(accounts[-1]):
            raise ValueError(f'"{entry}" is not a channel and an id, such as telegram:1001')
    return tuple(accounts)


def _hosts(text: str) -> tuple[str, ...]:
    hosts = tuple(filter(None, re.split(r"[\s,;，]+", text.lower())))
    for host in hosts:
        if not re.fullmatch(r"[a-z0-9.-]*[a-z][a-z0-9.-]*", host):
            try:
                ipaddress.ip_network(host, strict=False)
            except ValueError:
                raise ValueError(f'"{host}" is not a host name, an address or a network') from None
    return hosts


def _zone(text: str) -> str:
    listed = files("tzdata").joinpath("zones").read_text()  # zoneinfo's own list opens 600 files
    names = {name.lower(): name for name in listed.split()}
    if zone := names.get(text.lower().replace(" ", "_")):
        return zone
    city = "/" + text.lower().replace(" ", "_").rpartition("/")[2]
    close = [name for name in names if name.endswith(city)]
    close += difflib.get_close_matches(text.lower(), names, 1)
    example = names[close[0]] if close else "Europe/Berlin"
    raise ValueError(f'"{text}" is not a time zone; use a name such as {example}')


def spell_language(text: str) -> str:
    spelled = {"english": "en", "chinese": "zh", "中文": "zh", "cn": "zh"}
    spelled |= {"英文": "en", "英语": "en", "汉语": "zh"}
    return spelled.get(text.lower(), re.split(r"[-_]", text.lower())[0])


def _url(text: str) -> str:
    try:
        HttpUrl(text)
    except ValidationError:
        raise ValueError("it must be an address that starts with http:// or https://") from None
    return text.rstrip("/")


def _header_safe(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]+", key.get_secret_value()):
        raise ValueError("it holds a character that no key has; copy it again")
    return key


def _existing_folder(path: Path) -> Path:
    if not path.is_dir():
        raise ValueError(f"{path} is not a folder")
    return path


def _embedder(text: str) -> str:
    if text.lower() in ("off", "none", "no", "false", "0"):
        return "off"
    if (folder := Path(os.path.expanduser(text))).is_dir():  # noqa: PTH111
        return str(folder.resolve())
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", text):
        raise ValueError(f'"{text}" is not a folder, a name such as {ENGLISH}, or off')
    return text


def _limit(text: str) -> float:
    """Such as "2M", "500k", "1,000,000", "$20" or "off"."""
    if text.lower() in ("off", "none", "no"):
        return math.inf
    match = re.fullmatch(
        r"\$?\s*((?:\d{1,3}(?:[,_ ]\d{3})+|\d+)(?:\.\d{1,2})?)\s*([km]?)", text, re.I
    )
    if not match:
        raise ValueError("it must be a number such as 20, 500k or 2M, or off")
    return float(re.sub(r"[,_ ]", "", match[1])) * {"": 1, "k": 1e3, "m": 1e6}[match[2].lower()]


Key = Annotated[SecretStr, AfterValidator(_header_safe)]
Limit = Annotated[float, BeforeValidator(_limit)]
Role = Literal["background", "local", "vision", "speech"]
Search = Literal["duckduckgo", "searxng", "brave", "bocha", "off"]
Url = Annotated[str, AfterValidator(_url)]
Folder = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).resolve())]  # noqa: PTH111


class Config(BaseModel):
    """Each field is the variable of the same name, in capitals."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    tact_home: Folder = Field(default_factory=_data_folder)
    tact_key: SecretStr | None = None
    tact_allow: Annotated[tuple[str, ...], BeforeValidator(_accounts)] = ()
    tact_timezone: Annotated[str, AfterValidator(_zone)] | None = None
    tact_language: Annotated[Literal["en", "zh"], BeforeValidator(spell_language)] | None = None
    tact_notes_dir: Annotated[Folder, AfterValidator(_existing_folder)] | None = None
    tact_web_allow: Annotated[tuple[str, ...], BeforeValidator(_hosts)] = ()
    tact_model: str | None = None
    tact_model_api: Annotated[Api, BeforeValidator(lambda text: text.lower())] | None = None
    tact_context_tokens: Annotated[int, Field(ge=2048)] | None = None
    tact_embedder: Annotated[str, AfterValidator(_embedder)] = ENGLISH
    tact_multilingual_embedder: Annotated[str, AfterValidator(_embedder)] = MULTILINGUAL
    tact_background_model: str | None = None
    tact_background_base_url: Url | None = None
    tact_background_api_key: Key | None = None
    tact_local_model: str | None = None
    tact_local_base_url: Url | None = None
    tact_local_api_key: Key | None = None
    tact_vision_model: str | None = None
    tact_vision_base_url: Url | None = None
    tact_vision_api_key: Key | None = None
    tact_speech_model: str | None = None
    tact_speech_base_url: Url | None = None
    tact_speech_api_key: Key | None = None
    tact_whisper: str = "small"
    tact_model_is_local: bool | None = None
    tact_daily_tokens: Limit = 2_000_000
    tact_monthly_tokens: Limit = 20_000_000
    tact_daily_usd: Limit = 3
    tact_monthly_usd: Limit = 30
    tact_total_daily_tokens: Limit = 10_000_000
    tact_total_monthly_tokens: Limit = 100_000_000
    tact_total_daily_usd: Limit = 15
    tact_total_monthly_usd: Limit = 150
    tact_search: Annotated[Search, BeforeValidator(lambda text: text.lower())] = "duckduckgo"
    tact_search_url: Url | None = None
    tact_search_key: Key | None = None
    tact_weather_url: Url | None = None
    tact_mcp_file: Folder | None = None
    hf_endpoint: Url | None = None
    openai_api_key: Key | None = None
    openai_base_url: Url = OPENAI_URL
    telegram_bot_token: SecretStr | None = None
    telegram_api_url: Url = "https://api.telegram.org"
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = None
    slack_api_url: Url = "https://slack.com/api"
    wecom_bot_id: str | None = None
    wecom_secret: SecretStr | None = None
    wecom_url: str = "wss://openws.work.weixin.qq.com"
    wechat_api_url: Url = "https://ilinkai.weixin.qq.com"
    wechat_cdn_url: Url = "https://novac2c.cdn.weixin.qq.com/c2c"
    google_client_id: str | None = None
    google_client_secret: SecretStr | None = None
    google_api_url: Url | None = None

    @property
    def database(self) -> Path:
        return self.tact_home / "tact.db"

    @property
    def served_list(self) -> Path:
        """Names the channels of the last start, for `tact doctor`."""
        return self.tact_home / "serving.txt"

    @property
    def channels(self) -> list[str]:
        """Those that have a setting. WeChat has none: its logins are in the database."""
        return [name for name, needs in _CHANNELS.items() if all(getattr(self, n) for n in needs)]

    @property
    def model(self) -> Endpoint | None:
        if not self.tact_model:
            return None
        key = self.openai_api_key.get_secret_value() if self.openai_api_key else ""
        return Endpoint(self.openai_base_url, self.tact_model, key, self.tact_model_api)

    def other_model(self, role: Role) -> Endpoint | None:
        """It shares the main model's server and key unless it has a server of its own.

        The local one never does: with no address it is Ollama's.
        """
        name, url, key = (
            getattr(self, f"tact_{role}_{n}") for n in ("model", "base_url", "api_key")
        )
        url = url or (OLLAMA_URL if role == "local" else self.openai_base_url)
        key = key or (self.openai_api_key if url == self.openai_base_url else None)
        return Endpoint(url, name, key.get_secret_value() if key else "") if name else None

    @property
    def embedders(self) -> Models | None:
        english, other = self.tact_embedder, self.tact_multilingual_embedder
        if english == "off":
            return None
        return Models(english, None if other == "off" else other, self.hf_endpoint)

    @property
    def google(self) -> Client | None:
        if not self.google_client_id or not self.google_client_secret:
            return None
        secret = self.google_client_secret.get_secret_value()
        return Client(self.google_client_id, secret, self.google_api_url)


MODELS = {"tact_model", *(f"tact_{role}_model" for role in get_args(Role))}
# For each key: the setting that names its server, and the server if none is named.
_SERVERS = {
    "openai_api_key": ("openai_base_url", OPENAI_URL),
    **{f"tact_{role}_api_key": (f"tact_{role}_base_url", "") for role in get_args(Role)},
    "tact_local_api_key": ("tact_local_base_url", OLLAMA_URL),
    "tact_search_key": ("tact_search", ""),
}


def load_config() -> Config:
    values = in_force(read_settings(settings_file()))
    for fault in faults(values).values():
        raise TactError(fault)
    return parse_config(values)


def overrides() -> dict[str, Values]:
    """What outranks the settings file, by place, the strongest last."""
    ours = {
        name: value
        for name, value in tidy(os.environ.items()).items()
        if name in Config.model_fields or name.startswith(("tact_", "openai_"))
    }
    return {".env": read_settings(Path(".env")), "the environment": ours}


def in_force(saved: Values) -> Values:
    """The stronger place wins, except that a key goes only to the server named beside it.

    A key with none beside it is for the default server, or for one that has no key of its own and
    is named in `.env` or the environment.
    """
    saved, (local, environment) = tidy(saved.items()), overrides().values()
    values = saved | local | environment
    for key, (name, default) in _SERVERS.items():
        keys = [  # each with the server that is named beside it
            (place[key], next((_plain(place[n]) for n in place if meant(n) == name), ""), place)
            for place in (environment, local, saved)
            if key in place
        ]
        server = _plain(values.get(name, default))
        fitting = [value for value, beside, _ in keys if (beside or default) == server]
        if name in local | environment:
            fitting += [value for value, beside, place in keys if not beside and place is not saved]
        values.pop(key, None)
        values |= {key: fitting[0]} if fitting else {}
    return values


def _plain(server: str) -> str:
    return server.rstrip("/").lower()


def faults(values: Values) -> dict[str, str]:
    """All that stops Tact from starting, by name."""
    found = {}
    for name in values:
        wanted = meant(name)
        # Other names may be other programs', and are let pass unless a key would go astray.
        matters = name.startswith("tact_") or (wanted == "openai_base_url" and MODELS & {*values})
        if wanted not in values and matters:
            found[name] = misspelt(name)
    try:
        Config.model_validate(values)
    except ValidationError as invalid:
        found |= _explained(invalid)
    named = {*values, *map(meant, found)}
    if "tact_model" in values and "openai_api_key" not in named:
        server = values.get("openai_base_url", "" if "openai_base_url" in named else OPENAI_URL)
        if _plain(server) == OPENAI_URL:
            found["tact_model"] = (
                "TACT_MODEL is set, so OPENAI_API_KEY is needed too, or OPENAI_BASE_URL for a"
                " server of your own."
            )
    for key, (name, default) in _SERVERS.items():
        if key in values and name not in named and not default:
            found[key] = f"{key.upper()} is set, so {name.upper()} must say whose key it is."
    return found


@cache
def meant(name: str) -> str:
    """The setting that is one slip of the keyboard away, or else the name itself."""
    if name in Config.model_fields:
        return name
    if re.fullmatch(r"openai_(api_)?(base|host|url|endpoint|base_url)", name):
        return "openai_base_url"
    for close in difflib.get_close_matches(name, Config.model_fields, 1):
        blocks = difflib.SequenceMatcher(None, name, close).get_matching_blocks()
        if max(len(name), len(close)) - sum(block.size for block in blocks) == 1:
            return close
    return name


def misspelt(name: str) -> str:
    return f"{name.upper()} is not a setting; did you mean {meant(name).upper()}?"


def parse_config(values: Values) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as invalid:
        raise TactError(next(iter(_explained(invalid).values()))) from None


def _explained(invalid: ValidationError) -> dict[str, str]:
    found = {}
    for error in invalid.errors():
        name, why = str(error["loc"][0]), error["msg"].removeprefix("Value error, ")
        found[name] = f"{name.upper()} is not valid: {why.replace('Input should', 'it should')}."
    return found


def read_text(path: Path) -> str:
    try:
        if not path.exists() or path.is_dir():  # some call their virtual environment .env
            return ""
        return str(webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0])
    except UnicodeError:
        raise TactError(f"{path} is not UTF-8 text; save it again as UTF-8.") from None
    except OSError as error:
        raise TactError(f"{path} cannot be read: {error.strerror}.") from None


def read_settings(path: Path) -> Values:
    lines = list(parse_stream(StringIO(read_text(path), newline=None)))
    for line in lines:
        words = re.findall(r"\w+", line.original.string.lower())[:2]  # one may be "set" or "env"
        ours = [word for word in words if word in Config.model_fields]
        if ours and (line.error or (line.key and line.key.lower() not in words)):
            name = ours[0].upper()
            raise TactError(f"{name} cannot be read in {path}; write it as {name}=value.")
    return tidy((line.key, line.value) for line in lines if line.key)


def tidy(pairs: Iterable[tuple[str, str | None]]) -> Values:
    return {name.lower(): value.strip() for name, value in pairs if value and value.strip()}
