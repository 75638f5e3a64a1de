"""The built-in reader of times in English and Chinese. It may ask or refuse; it never guesses."""

from bot.tasks.phrases.chinese import in_figures
from bot.tasks.phrases.meaning import Incomplete, Unreadable
from bot.tasks.phrases.reader import Reading, read_reminder
from bot.tasks.phrases.requests import asks_for_reminder, mentions_time
from bot.tasks.phrases.resolving import When, ZoneNeeded

__all__ = [
    "Incomplete",
    "Reading",
    "Unreadable",
    "When",
    "ZoneNeeded",
    "asks_for_reminder",
    "in_figures",
    "mentions_time",
    "read_reminder",
]
