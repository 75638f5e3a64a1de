"""Changing settings in plain language. Safeguards can be tightened this way, never loosened."""

import re
from typing import Annotated

from pydantic import Field

from bot.chat.people import Settings
from bot.chat.wording import Phrase
from bot.gate import choices, settings
from bot.gate.context import Context
from bot.gate.policy import Risk
from bot.gate.setting_changes import ChangeSettings, as_json
from bot.gate.tool import Group, Plan, ToolError, tool
from bot.tools import cues

_ASKS = re.compile(
    r"\b(settings?|language|english|chinese|time ?zone|read.?only|pause|unpause|resume|buffer"
    r"|work(ing)? (hours|days)|I work|always allow|I(['’]m| am) (now )?in|I live in|moved to)\b"
    r"|\b(quiet|disturb|digest|mute|notices|notifications"
    r"|(don.?t|stop) (tell|messag|bother|notif)\w*"
    r"|travel\w*|trip|fly(ing)? to)\b|打扰|摘要|屏蔽|通知|出差|旅行|别再|不要再"
    r"|设置|语言|中文|英[文语]|时区|只读|暂停|始终允许|我(现在)?在|搬到|工作时间|上班|间隔",
    re.I,
)
SETTINGS = Group("settings", "language, zone, quiet hours, digest, muting", cues.SETTINGS)

_SET = Phrase("Change a setting. {setting}", "更改设置。{setting}")
_BY_COMMAND = Phrase(
    "Only you can loosen a safeguard, by command: /settings {name} off",
    "只有你本人才能放宽保护措施，请发送：/settings {name} off",
)

Name = Annotated[
    str, Field(json_schema_extra={"enum": [n for n in choices.SETTINGS if n != "push"]})
]


@tool(Phrase("Change a setting", "更改设置"), SETTINGS, Risk.LOW, per_hour=30)
async def change_setting(ctx: Context, name: Name, value: str | bool) -> Plan:
    """Values are like: zh; Berlin; Tokyo until 2027-01-31; weekend 23:00-09:00; 3 (notices a
    day); a word not to hear about (muted); Mon-Fri; on; off."""
    setting = choices.SETTINGS.get(name)
    if setting is None:
        raise ToolError(f"The settings are: {', '.join(choices.SETTINGS)}.")
    changes = await settings.read_changes(ctx, setting, str(value))
    if setting.is_safeguard and not changes[name]:
        return Plan(ctx.words(_BY_COMMAND, name=setting.word), risk=Risk.FORBIDDEN)
    after = Settings(**dict(ctx.person.settings) | changes)
    return Plan(
        ctx.words(_SET, setting=settings.describe(ctx, setting, after)),
        effect=ChangeSettings(name=name, changes=as_json(after, changes)),
        asked=ctx.evidence.asked(_ASKS),
        risk=Risk.MEDIUM if setting.erases else Risk.LOW,
    )


TOOLS = [change_setting]
