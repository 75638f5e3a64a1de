"""With no model, plain words change only what they clearly ask for."""

import pytest

from bot.chat.people import Person, Settings
from bot.commands.everyday import as_command

PERSON = Person(1, True, Settings(), "en", "UTC", False)


@pytest.fixture
async def no_model(world):
    await world.start(tact_model=None, openai_base_url=None, openai_api_key=None)


@pytest.mark.parametrize(
    ("words", "hours"),
    [
        ("don't disturb me from 9 to 17", "09:00-17:00"),
        ("don't disturb me from 9 to 5", "09:00-17:00"),
        ("don't disturb me from 10 to 7", "22:00-07:00"),
        ("don't disturb me from 9 to 11am", "09:00-11:00"),
        ("don't disturb me between 10 and 11:30", "10:00-11:30"),
        ("don't message me after 5", "17:00-08:00"),
        ("don't message me after 12", "00:00-08:00"),
        ("no messages before 9", "22:00-09:00"),
        ("9点到12点别打扰我", "09:00-12:00"),
        ("下午2点到4点别打扰我", "14:00-16:00"),
        ("晚上十一点到七点别打扰我", "23:00-07:00"),
    ],
)
def test_quiet_hours(words, hours):
    assert as_command(PERSON, words) == ("settings", f"quiet {hours}")


async def test_a_question_an_hour_or_another_kind_changes_no_task(world, anna, no_model):
    for text in ("remind me in 1 hour to take pills", "remind me in 2 hours to pay rent"):
        await anna.says(text)
    await anna.says("todo: buy milk")
    await anna.says("/tasks")
    before = await world.rows("SELECT * FROM tasks WHERE kind IN ('reminder', 'todo')")
    for text in (
        "cancel the reminder for 2",
        "move the reminder for 2 to 4pm",
        "cancel the milk reminder",
        "buy milk is done?",
    ):
        await anna.says(text)
    after = await world.rows("SELECT * FROM tasks WHERE kind IN ('reminder', 'todo')")
    assert list(map(tuple, after)) == list(map(tuple, before))
    assert "rent" in await anna.says("cancel reminder 2")


async def test_only_a_command_lifts_a_safeguard(world, anna, no_model):
    for text in ("/settings read-only on", "/pause", "设置 只读 off", "设置 history 1", "resume"):
        await anna.says(text)
    settings = (await world.app.tact.people.owner()).settings
    assert (settings.read_only, settings.paused, settings.keep_days) == (True, True, 0)
