import pytest

from bot.attention.notices import Notice
from bot.chat.messages import Address, Button, lines
from memory import Entry, Role
from tests.fakes.model import call, say
from tests.world import ANNA

CHAT = Address("telegram", str(ANNA))
KEY = "the spare key is under the gnome"


async def tables_with(world, word):
    tables = await world.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
    return [t for (t,) in tables if word in str(await world.rows(f"SELECT * FROM {t}")).lower()]


async def hold(world, anna, *notices):
    tact = world.app.tact
    await anna.waits_until("23:00")
    async with tact.db.transaction():
        for turn, notice in notices:
            await tact.notices.post(await tact.people.owner(), CHAT, turn, notice)


async def test_a_digest_loses_what_is_forgotten_and_its_other_buttons_work(world, anna):
    await anna.says(f"/memory add {KEY}")
    ((turn,),) = await world.rows("SELECT turn FROM memories")
    asking = Notice(lines("Lunch?"), offers=(Button("Show", "say", "/help"),))
    derived = Notice(lines("Look below the gnome"))
    await hold(world, anna, (0, Notice(lines(KEY))), (turn, derived), (0, asking))
    assert (await anna.says("/digest")).count("gnome") == 2
    await anna.says("/forget spare key")
    await anna.taps("Confirm")
    assert await tables_with(world, "gnome") == []
    await anna.taps("3: Show")
    assert "/remind" in anna.last.text


async def test_an_unsent_digest_goes_out_without_it(world, anna):
    await anna.says(f"/memory add {KEY}")
    await hold(world, anna, (0, Notice(lines(KEY))), (0, Notice(lines("Lunch?"))))
    await anna.says("/forget spare key")
    db = world.app.tact.db
    await db.run(
        "CREATE TEMP TRIGGER outage AFTER INSERT ON outbox WHEN new.unprompted"
        " BEGIN UPDATE outbox SET not_after = 0 WHERE id = new.id; END"
    )
    assert await anna.waits_until("08:00") == ""
    await anna.taps("Confirm")
    assert await tables_with(world, "gnome") == []
    assert "Lunch?" in await anna.waits_until("08:00")


async def test_forgetting_reaches_calls_summaries_dead_letters_and_a_second_card(world, anna):
    tact = world.app.tact
    await anna.says(f"/memory add {KEY}")
    world.model.script(call("search_memory", query=KEY), say("Yes."), call("forget", ids=["f1"]))
    await anna.says("do you know where it is?")
    await anna.says("forget that")
    await anna.says("/new")
    await tact.conversations.mark(1, "slack/D1/", summary="Their spare key is under a gnome.")
    await tact.db.run(
        "INSERT INTO inbox (owner, chat, lane, at, state, what) VALUES (1, '', '', ?, 'dead', ?)",
        *(world.clock.now(), KEY),
    )
    await anna.says("/forget spare key")
    await anna.taps("Confirm")
    assert await tables_with(world, "gnome") == []


@pytest.mark.parametrize(
    ("fact", "repeat", "word", "restarts"),
    [
        (KEY, "So: THE SPARE  KEY is under the gnome!", "gnome", False),
        ("备用钥匙在花盆下", "对了，备用钥匙在花盆下面", "花盆", True),
        ("Ключ лежит под гномом", "да, ключ ЛЕЖИТ под гномом", "гномом", False),
    ],
)
async def test_repeats_go_whether_they_came_before_the_card_or_after(
    world, anna, monkeypatch, fact, repeat, word, restarts
):
    monkeypatch.setattr("memory.sweeping._SLICE", 2)

    async def read(owner, turn, text):
        entry = Entry(turn, Role.TOOL, text, world.clock.now())
        await world.app.tact.conversations.add(owner, CHAT.place, entry, excerpt="…")

    for turn, text in enumerate(("a", repeat, "b", "c", repeat), 100):
        await read(1, turn, text)
    await read(2, 105, repeat)
    await anna.says(f"/memory add {fact}")
    await anna.says(f"/forget {word}")
    await world.app.tact.conversations.sweeper.caught_up()
    await world.app.tact.db.run("UPDATE entries SET owner = 1")  # as linking accounts does
    await read(1, 106, repeat)
    if restarts:
        await world.start()
    assert (await anna.taps(next(iter(anna.last.buttons)))).startswith("✓")
    assert await tables_with(world, word) == []
    assert await world.rows("SELECT whole FROM entries WHERE turn >= 100 ORDER BY id") == [
        *zip("abc")
    ]


async def test_an_errand_about_a_passport_raises_no_question(world, anna):
    await anna.says("I want the passport done by Friday")
    await anna.says("/new")
    assert await anna.says("passport is done") == "OK"
    await anna.says("/memory add my passport expires in May 2030")
    await anna.says("/new")
    assert "identity" in await anna.says("when does my passport expire?")


async def test_an_earlier_message_about_someone_else_is_not_taken_for_its_source(world, anna):
    world.model.script(call("remember", fact="My sister plays the cello"), say("OK"))
    await anna.says("remember that my sister plays the cello")
    world.model.script(call("remember", fact="Plays the cello"), say("OK"))
    await anna.says("remember that I play the cello")
    world.model.script(call("forget", ids=["f2"]))
    await anna.says("forget that I play it")
    await anna.taps("Confirm")
    said = await world.rows("SELECT text FROM entries WHERE role = 'person'")
    assert said == [("remember that my sister plays the cello",)]
