"""A memory: a fact, an episode or a procedure. A stored format."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

HALF_LIFE = timedelta(days=21)  # of strength, in disuse
WEAK = 0.25  # below this, it is archived
STRONGEST = 8.0

# To name a document, as in "renew my passport", tells nothing. Its number, term or kind does.
_DOCUMENT = (
    r"(passport|\b(id|identity) (card|number|no\b)|\b(national|tax|personal) id\b|social security"
    r"|\bssn\b|licen[cs]e number|\bvisas?\b|护照|身份证|社保|驾照|签证)"
)
_NUMBER = (
    r"(?<![\da-z-])(?!\d{4}-\d\d-\d\d\b|\d\d-\d\d-\d{4}\b)"
    r"([a-z]{0,5}\d([ -]?\d){5}|[a-z]{1,5}\d[a-z\d]{5})"
)
_WHEN = r"(\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|next|this|soon)|[年月])"
_IDENTITY = (
    rf"{_DOCUMENT}(.{{0,60}}{_NUMBER}|(.{{0,12}}(number|\bno\b|\bend(s|ing)\b|号|尾).{{0,20}}"
    r"|\s*(is|are|[:：#是为])\s*[a-z]*)\d{3}|(?<=number)\s*(is|:)\s*\S*\d"
    rf"|.{{0,30}}((expir|valid|issued|runs? out|有效期|签发).{{0,20}}{_WHEN}"
    rf"|{_WHEN}.{{0,8}}[到过]期|expired|refused|denied|rejected|revoked|过期了|被拒|拒签)"
    r"| is (from |an? )?(?-i:[A-Z](\w*(ish|an|ese|ch|ss|i|k)\b|[A-Z]?-?\d|[SK]\b))"
    r"|是.{0,6}(国|签|[a-z]-?\d))"
    rf"|{_NUMBER}.{{0,30}}{_DOCUMENT}"
    r"|\b(ha(ve|s)|holds?|on) (an?|two|dual) (?!new\b)([\w-]+ ){1,2}(passport|visa(?! card))"
    r"|\b(my|her|his|their) ((?-i:[A-Z])\w+ passport|(work|student|spous\w+|[a-z]-?\d\w?) visa)"
    r"|国护照|持有?.{0,6}(护照|签证)|(工作|学生|配偶)签证"
    rf"|born on|date of birth.{{0,40}}{_WHEN}|\d.{{0,30}}(date of birth|home address)"
    r"|home address(.{0,40}\d|\s*(is|:|to)\s(?!updated|changed|done|wrong|the same))"
    rf"|出生([于在地]|.{{0,12}}{_WHEN})|([\d年月日]|在.{{1,8}})出生|住址([是为在:：]|.{{0,30}}[\d路街号])"
    r"|[\d路街号].{0,12}住址"
)
_SENSITIVE = {
    "health": r"allerg|intoleran|co?eliac|diabet|asthma|epilep|cancer|pregnan|depress|anxiety"
    r"|therap|medicat|medicine|diagnos|disease|illness|surgery|blood (pressure|type)|\bhiv\b"
    r"|过敏|糖尿|哮喘|癫痫|癌|怀孕|抑郁|焦虑|吃药|服用|确诊|手术|血压|血型|病",
    "money": r"salary|\bincome|\bdebt|\bloan|mortgage|savings|\biban\b|bank account|\bearns?\b"
    r"|\bowes?\b|工资|薪|收入|欠|贷款|存款|银行卡",
    # Most texts hold none of these words, and that is the quicker to see.
    "identity": rf"(?s)\A(?=.*?({_DOCUMENT}|born on|birth|address|出生|住址)).*?({_IDENTITY})",
}
SENSITIVE_KINDS = tuple(_SENSITIVE)


class MemoryKind(StrEnum):
    FACT = "fact"
    EPISODE = "episode"
    PROCEDURE = "procedure"


class MemoryState(StrEnum):
    ACTIVE = "active"
    ARCHIVED = "archived"  # weak, but a direct question still finds it
    SUPERSEDED = "superseded"  # this and the next are history, and guide nothing
    EXPIRED = "expired"


@dataclass(frozen=True, slots=True)
class Memory:
    text: str
    at: datetime
    kind: MemoryKind = MemoryKind.FACT
    turn: int = 0  # in which it was said or done
    quote: str = ""  # the person's words that support it
    evidence: tuple[int, ...] = ()  # the episodes behind it, if it is inferred rather than stated
    state: MemoryState = MemoryState.ACTIVE
    replaces: tuple[int, ...] = ()
    repeats: tuple[int, ...] = ()  # later turns that said the same
    lasting: bool = False  # time alone never weakens it
    pinned: bool = False
    expires_at: datetime | None = None
    sensitive: str = ""  # health, money or identity
    strength: float = 1.0  # as of `used_at`
    used_at: datetime | None = None
    entity: str = ""  # these three are an episode's; a procedure's entity is its name
    action: str = ""
    feeling: str = ""
    id: int = 0

    @property
    def is_inferred(self) -> bool:
        return bool(self.evidence)

    @property
    def is_core(self) -> bool:
        """Whether it belongs in every prompt."""
        return self.pinned or (self.lasting and self.kind is MemoryKind.FACT)

    def is_current(self, now: datetime) -> bool:
        is_over = self.expires_at is not None and now >= self.expires_at
        return self.state in (MemoryState.ACTIVE, MemoryState.ARCHIVED) and not is_over

    def strength_at(self, now: datetime) -> float:
        if self.lasting or self.pinned or self.expires_at:
            return self.strength
        return float(self.strength * 0.5 ** ((now - (self.used_at or self.at)) / HALF_LIFE))


def sensitivity(text: str) -> str:
    return next((kind for kind, words in _SENSITIVE.items() if re.search(words, text, re.I)), "")


def is_vital(text: str) -> bool:
    """What must never fade, whatever a model thinks of it."""
    return bool(
        re.search(r"allerg|intoleran|co?eliac|diabet|epilep|过敏|不耐受|糖尿|癫痫", text, re.I)
    )
