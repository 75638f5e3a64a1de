"""What a newcomer types: half a request, a typo, a command in a group."""

from tests.fakes.model import call, say
from tests.member import Member
from tests.world import ANNA


async def test_half_a_reminder_is_finished_by_a_time_and_by_nothing_else(world, anna):
    await world.start(tact_model=None, tact_timezone=None)
    assert "When?" in await anna.says("remind me to call mum")
    assert "time zone" in await anna.says("tomorrow 6pm")
    await anna.says("remind me at 5pm to leave")
    both = await anna.says("Berlin")
    assert '"call mum"\nWed 13 Jan 18:00' in both
    assert '"leave"' in both

    await anna.says("/remind bins")
    assert "Reminder set" not in await anna.says("will it rain tomorrow 9am")
    await anna.says("/tasks 1")
    await anna.taps("Move")
    assert "changed" not in await anna.says("will it rain tomorrow 9am")
    await anna.says("/tasks 1")
    await anna.taps("Move")
    assert "Fri 15 Jan 09:00" in await anna.says("make it friday 9am")


async def test_a_misspelt_command_is_offered_and_another_name_just_works(anna):
    assert "Do you mean /remind?" in await anna.says("/remnd in 5 min tea")
    assert 'Reminder set: "tea"' in await anna.says("yes")
    assert "1. tea" in await anna.says("/reminders")


async def test_help_and_settings_show_only_what_applies(world, anna, ben):
    assert "/invite" in await anna.says("/help")
    assert "/invite" not in await ben.says("/help")
    group = Member(world, world.telegram, ANNA).in_group
    shown = await group.says("/help") + await group.says("/settings")
    assert ["/tasks" in shown, "Time zone" in shown] == [True, True]
    assert ["/connect" in shown, "Quiet hours" in shown] == [False, False]
    assert "this group's data" in await group.says("/forget everything")


async def test_a_read_that_asked_first_is_one_row_of_activity(world, anna):
    world.model.script(call("search_email"), call("search_email"), say("No mail."))
    await anna.says("any mail?")
    assert "Search mail · asked you" in await anna.says("/activity")
    await anna.allows()
    assert (await anna.says("/activity")).count("Search mail") == 1


async def test_forgetting_reaches_notices_sent_and_held(world, anna, google, watch):
    await watch(every_match=True)
    await anna.says("/memory add the spare key is under the gnome")
    for clock in ("11:00", "23:00"):
        await anna.waits_until(clock)
        google.mail.receive("bob@example.com", f"{clock}: the spare key is under the gnome")
        await anna.waits(minutes=15)
    google.mail.receive("bob@example.com", "Lunch?")
    await anna.waits(minutes=15)
    assert str(await world.rows("SELECT notice FROM notices")).count("gnome") == 2

    await anna.says("/forget spare key")
    await anna.taps("Confirm")
    kept = await world.rows("SELECT notice FROM notices UNION SELECT message FROM cards")
    assert "gnome" not in str(kept)
    held = (await anna.waits_until("08:00")).partition("Held for you")[2]
    assert ["Lunch?" in held, "gnome" in held] == [True, False]


async def test_reminders_and_to_dos_are_changed_by_name_with_no_model(world, anna):
    await world.start(tact_model=None)
    await anna.says("remind me on Friday at 7pm to buy milk")
    assert "Fri 15 Jan 20:00" in await anna.says("actually make it 8")
    await anna.says("remind me every day at 9am to heat the milk")
    agenda = await anna.says("what's on friday?")
    assert "Fri 15 Jan 09:00 heat the milk\nFri 15 Jan 20:00 buy milk" in agenda
    assert "Which one" in await anna.says("cancel the milk reminder")
    assert "Fri 15 Jan 11:00" in await anna.says("move the buy milk reminder to 11am")
    assert "✓" not in await anna.says("heat the milk is done")
    assert 'cancelled: "buy milk"' in await anna.says("cancel my reminder to buy milk")
    assert "Nothing here is called" in await anna.says("/tasks cancel 5 pm")
    assert "修自行车" in await anna.says("加个待办：修自行车")
    assert "已完成" in await anna.says("修自行车搞定了")


async def test_a_choice_of_times_takes_a_time_of_ones_own(world, anna):
    await world.start(tact_model=None)
    await anna.says("remind me on Friday to swim")
    assert "Which time" in await anna.says("yes")
    assert "Fri 15 Jan 19:30" in await anna.says("7:30pm")
    await anna.says("remind me Friday at 5 to leave")
    assert "Fri 15 Jan 18:00" in await anna.says("6pm")
    assert "When?" in await anna.says("remind me later to phone Bob")
    assert "in 20 min" in await anna.says("20 min")
    assert 'reminder for "dentist"?' in await anna.says("dentist tomorrow 10am")
    assert "Wed 13 Jan 10:00" in await anna.says("yes")


async def test_settings_in_everyday_words_can_be_undone_but_safeguards_cannot(world, anna):
    await world.start(tact_model=None)
    assert "Quiet hours: 23:00-08:00" in await anna.says("don't disturb me after 11")
    assert "Digest: off" in await anna.says("turn off the digest")
    assert "Digest: when quiet hours end" in await anna.says("undo")
    await anna.says("/settings read-only on")
    assert "can't be undone" in await anna.says("/undo")
    assert "21:30-08:00" in await anna.says("晚上九点半以后别打扰我")
