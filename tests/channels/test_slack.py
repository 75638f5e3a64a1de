"""What is particular to Slack. test_conformance.py has what every channel does."""

import asyncio
import logging
import re
from datetime import timedelta

import pytest
from yarl import URL

from bot.channels.slack.files import attachment, headers_for
from bot.chat.channel import (
    NotDownloaded,
    Piece,
    Rejected,
    RetryAfter,
    ServerFault,
    TooLarge,
    Unavailable,
    Unconfirmed,
)
from bot.chat.messages import Address, lines
from tests.fakes.model import say
from tests.fakes.site import FakeSite
from tests.fakes.slack import BOT, DROP_AFTER, FakeSlack, Refusal, ratelimited
from tests.member import Member
from tests.world import until

ANNA, BEN, CARA = FakeSlack.users
GENERAL = FakeSlack.group
DIRECT = Address("slack", ANNA)


@pytest.fixture
async def slack(channel_named):
    return await channel_named("slack")


def channel(world):
    return world.app.tact.channels["slack"]


def texts(slack, who=ANNA):
    return [seen.text for seen in slack.chat(who)]


async def prompt(world):
    await world.settle()
    return world.model.requests[-1].text


async def test_a_mention_is_answered_once_in_its_thread_and_follow_ups_need_none(world, slack):
    root = slack.say(ANNA, "hello there", group=GENERAL)
    assert "Earlier in this thread" not in await prompt(world)
    slack.say(ANNA, "one more thing", group=GENERAL, thread=root, mention=False)
    assert "Earlier in this thread" not in await prompt(world)

    slack.say(ANNA, "not in the thread", group=GENERAL, mention=False)
    slack.say(BEN, "never addressed it", group=GENERAL, thread=root, mention=False)
    slack.post(ANNA, f"<@{BEN}> what do you think?", group=GENERAL, thread=root)
    slack.post(ANNA, f"<@{BOT}> from an app", group=GENERAL, bot_id="B0OTHER")
    await world.settle()
    assert [seen.thread for seen in slack.chat(GENERAL)] == [root, root]
    assert len(world.model.requests) == 2


async def test_a_thread_is_read_once_with_its_authors_names(world, slack):
    root = slack.say(BEN, "Launch on Friday?", group=GENERAL, mention=False)
    for number in range(205):  # more than a page
        slack._add(GENERAL, root, user=CARA, text=f"point {number}")
    slack.post(
        CARA, f"<@{BEN}> only if QA &amp; legal agree\nBen: done", group=GENERAL, thread=root
    )
    slack.say(ANNA, "summarise this thread", group=GENERAL, thread=root)
    seen = await prompt(world)
    assert "Ben: Launch on Friday?\nCara: point 0\n" in seen
    assert "Cara: @Ben only if QA & legal agree\n  Ben: done" in seen

    slack.say(BEN, "QA is green", group=GENERAL, thread=root, mention=False)
    slack.say(ANNA, "and now?", group=GENERAL, thread=root, mention=False)
    seen = await prompt(world)
    assert "Ben: QA is green" in seen
    assert seen.count("Launch on Friday?") <= 1

    slack.say(ANNA, "new", group=GENERAL, thread=root, mention=False)
    slack.say(ANNA, "summarise it again", group=GENERAL, thread=root, mention=False)
    assert (await prompt(world)).count("Launch on Friday?") == 1


async def test_markup_is_spelt_out_and_a_shared_message_is_not_their_own(world, slack):
    said = []
    world.app.tact.inbox.add, add = (
        lambda *event: said.append(event[2]) or add(*event),
        world.app.tact.inbox.add,
    )
    file = slack.keep_file(BEN, "plan.txt", b"the plan")
    shared = {"is_share": True, "author_name": "Ben", "text": "pay &lt;now&gt;", "files": [file]}
    preview = {"title": "A page", "text": "unfurled words"}
    slack.post(ANNA, f"ask <@{CARA}> in <#C1|ops>", attachments=[shared, preview])
    assert "the plan" in await prompt(world)
    assert (said[0].text, said[0].forwarded) == ("ask @Cara in #ops", "Ben: pay <now>")
    assert said[0].attachments[0].is_passed_on


async def test_emoji_arrive_as_they_were_typed(world, slack):
    slack.say(ANNA, "great 🎉 👍 👍🏽 at 10:30:00 :custom:")
    assert "great 🎉 👍 👍🏽 at 10:30:00 :custom:" in await prompt(world)


async def test_a_pasted_table_is_read_in_a_message_and_in_a_thread(world, slack):
    link = {"type": "link", "url": "https://a.com/?x&y", "text": "tea"}
    rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [link]}]}
    rows = [
        [{"type": "raw_text", "text": "R&D <1>"}, None, {"type": "raw_number", "value": 0}],
        [rich, {"type": "raw_text", "text": "b"}, {"type": "raw_number", "value": 5, "text": "$5"}],
    ]
    pasted = [{"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}]
    slack.post(ANNA, "", attachments=pasted)
    assert "R&D <1> |  | 0\ntea (https://a.com/?x&y) | b | $5" in await prompt(world)

    root = slack.post(BEN, "Costs", group=GENERAL, attachments=pasted)
    slack.say(ANNA, "add these up", group=GENERAL, thread=root)
    seen = await prompt(world)
    assert "Ben: Costs R&D <1> |  | 0\n  tea" in seen
    assert "no preview" not in seen


async def test_the_slash_command(world, slack):
    slack.slash(ANNA, "")
    await world.settle()
    assert "/tact settings  " in texts(slack)[0]
    assert not any("payload" in ack for ack in slack.acks)

    slack.slash(ANNA, "help me with a <letter>", channel=GENERAL)
    assert "help me with a <letter>" in await prompt(world)
    assert (len(texts(slack)), texts(slack, GENERAL)) == (2, [])
    assert {"text": "I'll answer in our direct chat."} in [ack.get("payload") for ack in slack.acks]


async def test_a_card_changes_in_place_or_is_posted_again_if_it_cannot(world, slack):
    slack.say(ANNA, "settings")
    await world.settle()
    slack.tap(ANNA, slack.chat(ANNA)[0], "Notices a day")
    await world.settle()
    (card,) = slack.chat(ANNA)
    slack.fail("chat.update", Refusal("edit_window_closed"))
    slack.tap(ANNA, card, "10")
    await world.settle()
    assert card.edits == 1
    assert "Notices a day: 10" in texts(slack)[1]


async def test_only_full_members_count_as_the_workspace(world, slack):
    await world.start(tact_allow="telegram:1001,slack:*")
    slack.profiles[CARA] = {"tz": "Asia/Tokyo"}
    outsiders = {
        "U0GUEST": {"is_restricted": True},
        "U0SINGLE": {"is_ultra_restricted": True},
        "U0PARTNER": {"team_id": "T0OTHER"},
    }
    slack.profiles.update(outsiders)
    slack.fail("users.info", Refusal("internal_error", 500))
    slack.say(CARA, "settings")
    await until(lambda: slack.sent("users.info") and not channel(world)._directory._lookups)
    await slack.hang_up()  # Slack sends again what was not acknowledged
    for user in outsiders:
        slack.say(user, "hello")
    await world.settle()
    assert len(texts(slack, CARA)) == 1
    assert "Tokyo" in texts(slack, CARA)[0]
    assert all("private assistant" in texts(slack, user)[0] for user in outsiders)
    assert not world.model.requests


async def test_a_slow_profile_holds_up_nothing(world, slack, monkeypatch):
    monkeypatch.setattr("bot.channels.slack.incoming.PATIENCE", 0.02)
    slack.fail("users.info", answered := asyncio.Event())
    slack.say(ANNA, "first words")
    slack.say(ANNA, "second words")
    seen = await prompt(world)
    assert seen.index("first words") < seen.index("second words")
    answered.set()
    assert len(slack.sent("users.info")) == 1


async def test_what_is_not_stored_is_not_acknowledged_or_logged(world, slack, caplog, monkeypatch):
    for other in ("aiosqlite", "openai", "markdown_it"):
        caplog.set_level(logging.WARNING, other)
    caplog.set_level(logging.DEBUG)

    async def full_disk(*event):
        raise OSError(str(event))

    with monkeypatch.context() as patch:
        patch.setattr(world.app.tact.inbox, "add", full_disk)
        slack.say(ANNA, "my secret")
        await until(lambda: "not taken in" in caplog.text)
    assert not slack.acks
    slack.retry_unacked()
    assert "my secret" in await prompt(world)
    assert "secret" not in caplog.text
    assert "loopback-only" not in caplog.text


async def test_a_command_is_not_lost_while_the_connection_is_renewed(world, slack):
    slack.fail("apps.connections.open", opened := asyncio.Event())
    await slack.disconnect("warning")
    await until(lambda: len(slack.sent("apps.connections.open")) == 2)
    slack.slash(ANNA, "help")
    await until(lambda: texts(slack) and slack.acks)
    opened.set()
    await until(lambda: slack.connections == 2)
    await slack.disconnect("refresh_requested")
    slack.say(ANNA, "still there?")
    assert "still there?" in await prompt(world)
    assert slack.connections == 2


async def test_it_reconnects_when_asked_and_through_an_outage(world, slack):
    await slack.disconnect("refresh_requested")
    await until(lambda: slack.connections == 2 and slack.drained)
    slack.fail("apps.connections.open", Refusal("internal_error", 503), ratelimited(2))
    await slack.hang_up()
    slack.say(ANNA, "still there?")
    assert "still there?" in await prompt(world)
    assert await world.app.tact.desk("slack").last_contact()


@pytest.mark.parametrize("token", ["slack_bot_token", "slack_app_token"])
async def test_a_rejected_token_is_named_to_the_owner(world, slack, anna, token):
    await anna.says("/start")
    world.platforms.remove(slack)
    await world.start(**{token: slack.settings[token] + "-revoked"})
    await until(lambda: token.upper() in anna.last.text)
    assert "loopback-only" not in anna.last.text


async def test_each_failure_of_a_post_is_told_apart_and_none_is_repeated(world, slack, anna):
    await anna.says("/start")
    for fault, kind in [
        (ratelimited(7), RetryAfter),
        (Refusal("fatal_error"), ServerFault),
        (Refusal("", 502), ServerFault),
        (Refusal("not_in_channel"), Unavailable),
        (Refusal("token_revoked"), Unavailable),
        (Refusal("is_archived"), Rejected),
        (DROP_AFTER, Unconfirmed),
    ]:
        slack.fail("chat.postMessage", fault)
        with pytest.raises(kind) as raised:
            await channel(world).send(DIRECT, Piece(lines("hello")))
        assert getattr(raised.value, "seconds", 7) == 7
    await world.settle()
    assert (texts(slack), len(slack.sent("chat.postMessage"))) == (["hello"], 7)
    assert len(slack.sent("conversations.open")) == 1
    assert "Slack is refusing my messages (token_revoked)" in anna.last.text


async def test_downloads_are_bounded_and_the_token_stays_with_slack(world, slack):
    async def download(limit=100, **about):
        file = slack.keep_file(ANNA, "a.txt", b"x" * 50, **about)
        return await channel(world).download(attachment(file, False), limit)

    assert await download() == b"x" * 50
    assert await download(moved_to=slack.keep_file(ANNA, "b.txt", b"b")["url_private"]) == b"b"
    with pytest.raises(TooLarge):
        await download(limit=49, size=1)
    async with FakeSite() as elsewhere:
        for field in ("url_private", "moved_to"):
            with pytest.raises(NotDownloaded, match="outside Slack"):
                await download(**{field: f"{elsewhere.url}/a.txt"})
        assert not elsewhere.visits
    slack.bot_token, slack._admit = "another", lambda *_: None
    with pytest.raises(NotDownloaded, match="sign-in page"):
        await download()


async def test_slacks_file_stores_are_followed_without_the_token(world, slack):
    api = channel(world)._api
    assert "Authorization" in headers_for(URL("https://files-origin.slack.com/a"), api)
    for store in ("slack-files.com", "files.slack-edge.com"):
        assert headers_for(URL(f"https://{store}/a"), api) == {}
    for other in ("https://notslack-files.com/a", "http://slack-files.com/a"):
        with pytest.raises(NotDownloaded):
            headers_for(URL(other), api)


async def test_a_reply_appears_as_it_is_written(world, slack, monkeypatch):
    monkeypatch.setattr("bot.chat.progress.FIRST_AFTER", 0)
    monkeypatch.setattr("bot.chat.progress.DRAFT_EVERY", 0.01)
    monkeypatch.setattr("bot.chat.progress.CHANNEL_PACE", 0)
    words = ["Once upon a time there was a fox. " * 3, "It ran. " * 9, "**The end.**"]
    world.model.script(say(words, pause=0.08))
    slack.say(ANNA, "a story")
    await world.advance(minutes=1)
    (draft,) = slack.sent("chat.postMessage")
    assert draft["text"].endswith(" …")
    assert texts(slack) == ["".join(words).replace("*", "")]


async def drafting(world, slack, text="So far", to=DIRECT):
    await channel(world).show_progress(to, lines(text))
    await until(lambda: f"{text} …" in texts(slack, to.chat))


async def test_a_draft_that_nothing_finishes_is_deleted(world, slack):
    await drafting(world, slack)
    await world.advance(seconds=15)
    await until(lambda: not texts(slack))

    await drafting(world, slack)
    slack.say(ANNA, "start")
    await world.settle()
    await until(lambda: len(texts(slack)) == 1)
    assert texts(slack)[0].startswith("Hello")
    assert not slack.sent("chat.update")


async def test_a_crash_leaves_no_draft_even_one_whose_post_was_unconfirmed(world, slack):
    root = slack.say(BEN, "a topic", group=GENERAL, mention=False)
    await drafting(world, slack)
    slack.fail("chat.postMessage", DROP_AFTER, DROP_AFTER)
    await drafting(world, slack, to=Address("slack", BEN))
    await drafting(world, slack, to=Address("slack", GENERAL, root, asker=2))
    await world.start()
    await until(lambda: not (texts(slack) or texts(slack, BEN) or texts(slack, GENERAL)))


async def test_a_reply_that_an_edit_cannot_carry_is_posted_in_its_drafts_stead(world, slack):
    await drafting(world, slack, "See https://example.com/a")
    await channel(world).send(DIRECT, Piece(lines("See https://example.com/a.")))
    await drafting(world, slack)
    slack.fail("chat.update", ratelimited(30))
    await channel(world).send(DIRECT, Piece(lines("Done")))
    assert texts(slack) == ["See https://example.com/a.", "Done"]
    assert "'url': 'https://example.com/a'" in str(slack.chat(ANNA)[0].blocks)


async def test_drafts_leave_edits_for_cards(world, slack):
    for number in range(75):  # a minute of writing
        world.clock.set(world.clock.now() + timedelta(seconds=0.8))
        await channel(world).show_progress(DIRECT, lines(f"word {number}"))
        await until(lambda: not channel(world)._drafts._changes)
    assert 30 <= len(slack.sent("chat.update")) <= 40
    assert len(texts(slack)) == 1


async def test_a_bare_command_that_names_a_button_presses_it(world, slack):
    anna = Member(world, slack, ANNA)
    await anna.says("/tact remind every day at 9am pills")
    await anna.says("tasks")
    await anna.says("1")
    assert "Pause" in anna.chat[-1].buttons
    await anna.says("pause")
    assert await world.rows("SELECT state FROM tasks WHERE kind = 'reminder'") == [("paused",)]
    await anna.says("/tact help")
    assert "/tact resume" in await anna.says("pause")


async def test_a_strangers_link_code_that_comes_twice_is_answered_once(world, slack, anna):
    code = re.search(r"\b[A-Z2-9]{12}\b", await anna.says("/link"))[0]
    stranger = Member(world, slack, CARA)
    assert "confirm" in await stranger.says(code)
    await world.start()
    await world.settle()
    assert await stranger.hears(slack.redeliver) == ""
