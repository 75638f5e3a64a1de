from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.chat.accounts import TERMINAL
from bot.chat.messages import Address
from bot.tasks.task import Task
from tests.fakes.model import call, say

BERLIN = ZoneInfo("Europe/Berlin")


def rung(person):
    return [text for text in person.texts if text.startswith("⏰")]


@pytest.mark.parametrize(
    ("words", "when"),
    [
        ("remind me tomorrow 9am to call Bob", "Wed 13 Jan 09:00 (Europe/Berlin)"),
        ("Remind me in 20 min to call Bob", "in 20 min, Tue 12 Jan 10:20"),
        ("/remind Friday at 6.30pm call Bob", "Fri 15 Jan 18:30"),
        (
            "/REMIND@tact_test_bot every weekday at 8 call Bob",
            "every weekday, next Wed 13 Jan 08:00",
        ),
        ("明天下午三点提醒我开会", "1月13日 周三 15:00（Europe/Berlin）"),
        ("半小时后提醒我关火", "30分钟后，1月12日 周二 10:30"),
        ("/remind 每周二下午两点半 例会", "每周二，下次 1月12日 周二 14:30"),
    ],
)
async def test_reminders_need_no_model(world, anna, words, when):
    await world.start(tact_model=None)
    assert when in await anna.says(words)


async def test_a_reminder_comes_on_time_once_and_as_written(world, anna):
    world.model.script(call("set_reminder", text="remind me to *stretch*", in_minutes=20))
    await anna.says("remind me in 20 min to stretch")
    await world.advance(minutes=19)
    assert rung(anna) == []
    await world.advance(minutes=1)
    await world.advance(days=2)
    assert rung(anna) == ["⏰ remind me to *stretch*"]
    assert len(world.model.requests) == 2


async def test_the_agent_sees_the_reminder_that_it_sent(world, anna):
    await anna.says("/remind in 5 min call the vet")
    await anna.says("/new")
    await world.advance(minutes=5)
    await anna.says("what was that about?")
    assert "call the vet" in world.model.requests[0].text


async def test_snooze_and_done(world, anna):
    await anna.says("/remind every day at 10:30am pills")
    await world.advance(minutes=30)
    assert "in 10 min" in await anna.taps("Snooze")
    await world.advance(minutes=10)
    await anna.says("done")
    assert anna.last.text == "✓ pills"
    assert "every day, next Wed 13 Jan 10:30" in await anna.says("/tasks")
    await world.advance(days=1)
    await anna.taps("Stop repeating")
    assert "no reminders" in await anna.says("/tasks")


async def test_after_downtime_a_reminder_is_late_and_a_repeat_comes_once(world, anna):
    await anna.says("/remind in 1 hour tea")
    await anna.says("/remind every day at 9am pills")
    await world.stop()
    world.advance_while_down(days=3)
    await world.start()
    await world.settle()
    assert rung(anna) == [
        "⏰ tea\n(Late: this was due 2 d 23 h ago.)",
        "⏰ pills\n(Late: this was due 1 h ago.)",
    ]


async def test_a_request_that_waited_out_downtime_counts_from_when_it_was_written(world, anna):
    await world.stop()
    anna.sends("/remind tomorrow 9am call Bob")
    world.advance_while_down(hours=15)
    await world.start()
    await world.settle()
    assert "Wed 13 Jan 09:00" in anna.last.text


@pytest.mark.parametrize("eve", [datetime(2027, 3, 26, 12), datetime(2027, 10, 29, 12)])
async def test_repeats_keep_their_wall_clock_time_when_the_clocks_change(world, anna, eve):
    world.clock.set(eve.replace(tzinfo=UTC))
    await anna.says("/remind every day at 09:00 pills")
    await anna.says("/remind every day at 02:30 backup")
    heard = []
    for _ in range(9):  # the digest takes its turn too
        before = len(anna.chat)
        world.clock.set(await world.app.tact.tasks.soonest())
        await world.settle()
        heard += [
            (text, f"{world.clock.now().astimezone(BERLIN):%H:%M}") for text in anna.texts[before:]
        ]
    skipped = "03:30" if eve.month == 3 else "02:30"
    assert [at for text, at in heard if text == "⏰ pills"] == ["09:00"] * 3
    assert [at for text, at in heard if text == "⏰ backup"] == ["02:30", skipped, "02:30"]


async def test_the_31st_is_the_last_day_of_a_short_month_and_30_february_is_refused(world, anna):
    await anna.says("/remind every month on the 31st at 9am rent")
    await world.advance(days=20)
    assert "Sun 28 Feb 09:00" in await anna.says("/tasks")
    assert "✓" not in await anna.says("/remind 30 February 9am never")


async def test_a_reminder_returns_to_its_topic(world, anna):
    await anna.says("/remind in 5 min water", thread=7)
    await world.advance(minutes=5)
    assert (anna.last.text, anna.last.thread) == ("⏰ water", 7)


async def test_one_set_in_a_closed_terminal_goes_to_the_owners_own_chat(world, anna, ben):
    await anna.says("/start", thread=7)
    at = world.clock.now() + timedelta(minutes=1)
    for chat in (TERMINAL, Address("slack", str(ben.id))):
        await world.app.tact.tasks.save(Task(1, chat, chat.channel, at))
    await world.advance(minutes=1)
    assert (rung(anna), anna.last.thread, ben.chat) == (["⏰ terminal", "⏰ slack"], None, [])


async def test_pause_holds_reminders_for_one_person_and_resume_delivers_them(world, anna, ben):
    for person in (anna, ben):
        await person.says("/remind every day at 11am pills")
    await anna.says("/pause")
    for _ in range(3):
        await world.advance(days=1)
    assert (len(rung(anna)), len(rung(ben))) == (0, 3)
    await anna.says("/resume")
    assert rung(anna) == ["⏰ pills\n(Late: this was due 23 h ago.)"]


async def test_a_doubtful_time_is_asked_about(anna):
    assert await anna.says("/remind Friday at 5 beer") == "Which time do you mean?"
    assert "Fri 15 Jan 17:00" in await anna.taps("Fri 15 Jan 17:00")
    assert anna.last.text.startswith("✓")


async def test_the_zone_is_asked_for_once_when_it_first_matters(world, anna):
    await world.start(tact_timezone=None)
    assert await anna.says("/remind in 5 min tea") == '✓ Reminder set: "tea"\nin 5 min'
    assert "Which time zone" in await anna.says("/remind tomorrow 9am call Bob")
    assert "don't know that time zone" in await anna.says("Narnia")
    assert "Wed 13 Jan 09:00 (America/New_York)" in await anna.says("new york")
    assert "✓ Reminder set" in await anna.says("/remind tomorrow 10am call Eve")


async def test_the_models_request_goes_on_once_the_zone_is_known(world, anna):
    await world.start(tact_timezone=None)
    world.model.script(*[call("set_reminder", text="call Bob", at="2027-01-13T09:00")] * 2)
    assert "Which time zone" in await anna.says("remind me tomorrow 9am to call Bob")
    assert "Wed 13 Jan 09:00 (Asia/Shanghai)" in await anna.says("北京")
    assert "17:00 Asia/Shanghai" in world.model.requests[1].text


async def test_repeats_follow_a_change_of_zone_and_one_offs_keep_their_instant(anna):
    await anna.says("/remind every day at 9am pills")
    await anna.says("/remind tomorrow 9am call")
    await anna.says("/settings timezone Tokyo")
    listing = await anna.says("/tasks")
    assert "pills · every day, next Wed 13 Jan 09:00" in listing
    assert "call · Wed 13 Jan 17:00" in listing


async def test_the_model_lists_changes_and_cancels_with_undo(world, anna):
    await anna.says("/remind every Monday at 9am plan")
    world.model.script(
        call("list_reminders"), call("change_reminder", id="r2", at="2027-01-18T11:00")
    )
    assert "every Mon, next Mon 18 Jan 11:00" in await anna.says("move it to 11")
    moved = anna.last
    world.model.script(call("cancel_reminder", id="r2"))
    assert await anna.says("cancel it") == '✓ Reminder cancelled: "plan"'
    await anna.taps("Undo")
    assert "Mon 18 Jan 09:00" in await anna.taps("Undo", moved)


async def test_an_id_that_the_model_guessed_is_refused(world, anna):
    await anna.says("/remind in 5 min tea")
    await anna.says("/new")
    world.model.script(call("cancel_reminder", id="r2"), say("Which one?"))
    assert await anna.says("cancel my reminder") == "Which one?"
    assert "tea" in await anna.says("/tasks")


async def test_tasks_moves_and_cancels_by_buttons_and_pages(world, anna):
    for n in range(1, 13):
        await anna.says(f"/remind in {n} days job{n}")
    await anna.says("/tasks")
    assert "12. job12" in await anna.taps("More")
    await anna.taps("12")
    await anna.taps("Move")
    assert "Wed 13 Jan 08:00" in await anna.says("tomorrow 8am")
    await anna.says("/tasks")
    await anna.taps("1")
    assert await anna.taps("Cancel it") == '✓ Reminder cancelled: "job12"'


async def test_a_typed_number_means_the_list_that_was_seen(world, anna):
    for n in (1, 2, 3):
        await anna.says(f"/remind in {n} hours job{n}")
    await anna.says("/tasks")
    await world.advance(hours=1)
    assert await anna.says("/tasks cancel 2") == '✓ Reminder cancelled: "job2"'
    assert "Use a number" in await anna.says("/tasks cancel 9")


async def test_a_repeat_is_not_moved_to_a_day_that_it_does_not_have(anna):
    await anna.says("/remind every Monday at 9am plan")
    assert "whole new schedule" in await anna.says("/tasks move 1 friday 6pm")
    assert "every Fri" in await anna.says("/tasks move 1 every friday 6pm")


async def test_a_time_that_passed_while_its_card_waited_is_refused(world, anna):
    world.model.script(call("set_reminder", text="go", at="2027-01-12T11:00"))
    await anna.says("hello")
    await world.advance(hours=5)
    assert "already passed" in await anna.taps("Confirm")


async def test_a_change_of_zone_does_not_repeat_todays_reminder(world, anna):
    await anna.says("/remind every day at 11am pills")
    await world.advance(minutes=61)
    await anna.says("/settings timezone London")
    await world.advance(hours=2)
    assert len(rung(anna)) == 1
