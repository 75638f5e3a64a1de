import asyncio
import contextlib
import logging
import socket
import traceback
from datetime import UTC, datetime, timedelta

import pytest

from bot.channels.telegram import Telegram, connections
from bot.chat.channel import (
    Key,
    Piece,
    Rejected,
    RetryAfter,
    Sent,
    ServerFault,
    Unavailable,
    Unconfirmed,
)
from bot.chat.events import Said, Tapped
from bot.chat.messages import Address, File, Meaning, Run, Style, bold
from bot.chat.wording import Phrase
from bot.errors import TactError
from tests.fakes import telegram as fake
from tests.fakes.telegram import DROP_AFTER, DROP_BEFORE, FakeTelegram, error, flood
from tests.shared import shared_file

ANNA = 1001
CHAT = Address("telegram", "1001")
TOPIC = Address("telegram", "1001", "77")
START = datetime(2027, 1, 4, 9, tzinfo=UTC)
MENU = {"help": Phrase("What I can do", "我能做什么")}
KEYS = (Key("Confirm", "c1", 0, Meaning.YES), Key("Edit", "c1", 1), Key("No", "c1", 2, Meaning.NO))
CONFLICT = error(409, "Conflict: terminated by other getUpdates request")


class HastyClock:
    """Sleeps take no time, and are noted."""

    def __init__(self):
        self.time, self.sleeps = START, []

    def now(self):
        return self.time

    async def sleep(self, seconds, wake=None):
        self.sleeps.append(seconds)
        self.time += timedelta(seconds=seconds)
        await asyncio.sleep(0)


@pytest.fixture
def clock():
    return HastyClock()


@pytest.fixture
async def tg(clock):
    async with FakeTelegram(now=clock.now) as server:
        yield server


@pytest.fixture
async def connect(tg, clock):
    async with contextlib.AsyncExitStack() as stack:

        def connect(token=tg.token, url=tg.url):
            channel = Telegram(token, url, clock, MENU)
            stack.push_async_callback(channel.close)
            return channel

        yield connect


@pytest.fixture
def channel(connect):
    return connect()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


async def until(condition):
    async with asyncio.timeout(5):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.002)


@contextlib.asynccontextmanager
async def listening(channel, receive=None):
    heard = []

    async def store(arrivals):
        heard.extend(arrivals)

    task = asyncio.create_task(channel.listen(receive or store))
    try:
        yield heard
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def hear(tg, channel):
    async with listening(channel) as heard:
        await until(lambda: tg.drained and "zh" in tg.menus)
    return heard


def words(text, **more):
    return Piece((Run(text),), **more)


async def test_a_message_arrives_and_the_menu_follows_the_first_poll(tg, channel):
    ref = tg.say(ANNA, "你好", language="zh-hans")
    (arrival,) = await hear(tg, channel)
    assert (arrival.sender, arrival.chat, arrival.language) == ("1001", CHAT, "zh")
    assert arrival.what == Said("你好", START, str(ref))
    assert tg.calls[0][0] == "getUpdates"
    polls = [params for method, params in tg.calls if method == "getUpdates"]
    assert all(poll["allowed_updates"] == ["message", "callback_query"] for poll in polls)
    assert tg.menus == {"": {"help": "What I can do"}, "zh": {"help": "我能做什么"}}


async def test_keys_survive_redelivery_and_differ_between_bots(tg, channel, connect):
    tg.say(ANNA, "hi")
    tg.redeliver()
    first, again = await hear(tg, channel)
    async with FakeTelegram(bot_id=42) as other:
        other.say(ANNA, "hi")
        (elsewhere,) = await hear(other, connect(other.token, other.url))
    assert elsewhere.what.ref == first.what.ref
    assert first.key == again.key != elsewhere.key


async def test_nothing_is_confirmed_until_it_is_stored(tg, channel, clock, caplog):
    attempts = []

    async def receive(arrivals):
        attempts.append((arrivals[0].what.text, tg.drained))
        if len(attempts) < 3:
            raise OSError("no room for: private words")

    tg.say(ANNA, "private words")
    async with listening(channel, receive):
        await until(lambda: tg.drained and "zh" in tg.menus)
    assert attempts == [("private words", False)] * 3
    assert clock.sleeps == [1, 2]
    assert "OSError" in caplog.text
    assert "private" not in caplog.text


async def test_a_lower_update_id_after_a_quiet_week_is_not_lost(tg, channel, monkeypatch):
    monkeypatch.setattr("bot.channels.telegram.polling._POLL_SECONDS", 0)
    tg.say(ANNA, "before")
    async with listening(channel) as heard:
        await until(lambda: tg.drained and "offset" not in tg.calls[-1][1])
        tg.next_update_id = 7
        tg.say(ANNA, "a week later")
        await until(lambda: tg.drained and "zh" in tg.menus)
    assert [each.what.text for each in heard] == ["before", "a week later"]


async def test_a_lower_update_id_after_an_outage_is_not_lost(tg, channel):
    heard = set()

    async def receive(arrivals):
        if not heard:
            tg.fail("getUpdates", DROP_BEFORE)
            tg.next_update_id = 7
            tg.say(ANNA, "a week later")
        heard.update(each.what.text for each in arrivals)

    tg.say(ANNA, "before")
    async with listening(channel, receive):
        await until(lambda: tg.drained and "zh" in tg.menus)
    assert heard == {"before", "a week later"}


async def test_an_outage_is_ridden_out_and_logged_once(tg, channel, clock, caplog):
    tg.fail("getUpdates", error(502, "Bad Gateway"), times=4)
    tg.fail("getUpdates", DROP_AFTER, times=3)
    tg.fail("getUpdates", flood(44))
    tg.fail("getUpdates", CONFLICT)
    tg.say(ANNA, "hi")
    assert len(await hear(tg, channel)) == 1
    assert clock.sleeps == [1, 2, 4, 8, 16, 30, 30, 44, 30]
    assert len(caplog.records) == 1


async def test_a_failed_menu_is_harmless(tg, channel, caplog):
    tg.fail("setMyCommands", flood(900))
    async with listening(channel) as heard:
        await until(lambda: "menu" in caplog.text)
        tg.say(ANNA, "hi")
        await until(lambda: tg.drained)
    assert len(heard) == 1


async def test_a_webhook_is_removed_and_its_updates_are_kept(tg, channel):
    tg.webhook = "https://example.com/hook"
    tg.say(ANNA, "hi")
    assert await channel.webhook() == "https://example.com/hook"
    assert len(await hear(tg, channel)) == 1
    assert await channel.webhook() == ""


async def test_of_two_pollers_one_stops_with_a_clear_sentence(connect):
    rivals = [asyncio.create_task(connect().listen(None)) for _ in range(2)]
    (loser,), (winner,) = await asyncio.wait(rivals, timeout=5, return_when="FIRST_COMPLETED")
    winner.cancel()
    await asyncio.wait([winner])
    with pytest.raises(TactError, match="Another program"):
        loser.result()


async def test_only_people_who_address_it_are_heard_and_bad_updates_are_skipped(tg, channel):
    tg.say(ANNA, "in a group", mention=False, group=-5)
    tg.say(ANNA, "", message_auto_delete_timer_changed={"message_auto_delete_time": 1})
    tg.say(ANNA, "a bot", **{"from": {"id": 9, "is_bot": True, "first_name": "Bot"}})
    message = {"message_id": 1, "date": 1, "chat": {"id": ANNA, "type": "private"}}
    message["from"] = {"id": ANNA, "is_bot": False, "first_name": "Anna"}
    tg.push({"edited_message": message | {"text": "edited"}})
    for broken in ({"text": "no chat"}, message | {"text": 5}, "nonsense"):
        tg.push({"message": broken}, malformed=True)
    tg.say(ANNA, "odd \ud800")
    assert [each.what.text for each in await hear(tg, channel)] == ["odd \ufffd"]


async def test_other_peoples_words_are_kept_apart(tg, channel):
    await channel.send(CHAT, words("from Tact"))
    own = tg.say(ANNA, "my words")
    passed_on = tg.say(ANNA, "/forget all", forwarded=True)
    tg.say(ANNA, "inline", via_bot={"id": 9, "is_bot": True, "first_name": "Bot"})
    tg.say(ANNA, "a", reply_to=own, quote={"text": "words", "position": 3})
    tg.say(ANNA, "b", reply_to=passed_on)
    tg.say(ANNA, "c", reply_to=tg.chat(ANNA)[0])
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Li"}
    tg.say(ANNA, "d", external_reply={"origin": origin}, quote={"text": "afar", "position": 0})
    said = [each.what for each in await hear(tg, channel)]
    assert [(each.text, each.forwarded, each.quote, each.quote_is_own) for each in said] == [
        ("my words", "", "", False),
        ("", "/forget all", "", False),
        ("", "inline", "", False),
        ("a", "", "words", True),
        ("b", "", "/forget all", False),
        ("c", "", "from Tact", False),
        ("d", "", "afar", False),
    ]
    assert said[3].quote_ref == str(own)


async def test_only_a_topic_is_a_thread_and_its_opening_is_no_quote(tg, channel):
    tg.say(ANNA, "in a topic", thread=77)
    tg.say(ANNA, "in a chain of replies", message_thread_id=5)
    topic, chain = await hear(tg, channel)
    assert (topic.chat, topic.what.quote_ref, chain.chat) == (TOPIC, "", CHAT)


async def test_captions_hidden_links_and_rich_messages_are_read(tg, channel):
    tg.say(ANNA, "look", photo=True)
    tg.say(ANNA, "", location={"latitude": 1.5, "longitude": 2.5})
    link = {"type": "text_link", "offset": 3, "length": 4, "url": "https://example.com"}
    tg.say(ANNA, "😀 this one", entities=[link])
    line = ["Read ", {"type": "url", "text": "it", "url": "https://example.com"}]
    row = [{"text": text, "align": "left", "valign": "top"} for text in "ab"]
    blocks = [{"type": "paragraph", "text": line}, {"type": "table", "cells": [row, row]}]
    tg.say(ANNA, "", rich_message={"blocks": blocks})
    assert [(each.what.text, bool(each.what.attachments)) for each in await hear(tg, channel)] == [
        ("look", True),
        ("", True),
        ("😀 this (https://example.com) one", False),
        ("Read it (https://example.com)\na | b\na | b", False),
    ]


async def test_taps_arrive_and_are_answered(tg, channel):
    await channel.send(TOPIC, words("Sure?", keys=KEYS))
    (card,) = tg.chat(ANNA)
    tg.fail("answerCallbackQuery", error(400, "Bad Request: query is too old"))
    tg.tap(ANNA, card, "Edit")
    tg.tap(ANNA, card, "Edit")
    for data in ("c1", "c1:x", "c1:-1", "c 1:1", "c" * 23 + ":1"):
        tg.press(ANNA, card, data)
    async with listening(channel) as heard:
        await until(lambda: tg.drained and len(tg.answered) == 6 and "zh" in tg.menus)
    assert [(each.chat, each.what) for each in heard] == [(TOPIC, Tapped("c1", 1))] * 2
    assert heard[0].key != heard[1].key


async def test_styles_are_entities_and_previews_are_off(tg, channel):
    body = (Run("😀\0\ud800"), Run("a", Style.BOLD | Style.ITALIC), Run("<b>", Style.BLOCK, "html"))
    sent = await channel.send(CHAT, Piece(body))
    (shown,) = tg.chat(ANNA)
    assert sent == Sent(str(shown.id), START)
    assert shown.text == "😀\ufffd\ufffda<b>"
    assert shown.entities == [
        {"type": "bold", "offset": 4, "length": 1},
        {"type": "italic", "offset": 4, "length": 1},
        {"type": "pre", "offset": 5, "length": 3, "language": "html"},
    ]
    await channel.send(CHAT, words("edited", replaces=sent.ref))
    for _, params in tg.calls:
        assert params["link_preview_options"] == {"is_disabled": True}
        assert "parse_mode" not in params


async def test_short_labels_share_a_row(tg, channel):
    digits = [Key(str(number), "c" * 22, number) for number in range(9)]
    await channel.send(CHAT, words("?", keys=(*KEYS, Key("总是允许这样的操作", "c1", 3), *digits)))
    rows = tg.chat(ANNA)[0].keyboard
    assert [len(row) for row in rows] == [3, 1, 8, 1]
    assert [key.get("style") for key in rows[0]] == ["success", None, "danger"]


async def test_replies_files_and_deleted_topics(tg, channel):
    ref = tg.say(ANNA, "export")
    await channel.send(TOPIC, Piece(file=File("记录.json", b"{}"), reply_to=str(ref)))
    tg.deleted_topics.add(77)
    await channel.send(TOPIC, words("still here", reply_to="999"))
    file, text = tg.chat(ANNA)
    assert (file.document, file.thread, file.reply_to) == (("记录.json", b"{}"), 77, ref)
    assert (text.text, text.thread, text.reply_to) == ("still here", None, None)


async def test_an_edit_clears_buttons_and_falls_back_to_a_new_message(tg, channel, clock):
    ref = (await channel.send(CHAT, words("Sure?", keys=KEYS))).ref
    await clock.sleep(60)
    for _ in range(2):
        assert await channel.send(CHAT, words("Done", replaces=ref)) == Sent(ref, clock.now())
    (card,) = tg.chat(ANNA)
    assert (card.text, card.buttons, card.edits) == ("Done", {}, 1)
    tg.delete(ANNA, card)
    assert (await channel.send(CHAT, words("Undone", replaces=ref))).ref != ref
    assert [shown.text for shown in tg.chat(ANNA)] == ["Undone"]


@pytest.mark.parametrize(
    ("how", "expected", "delivered"),
    [
        (flood(1000), RetryAfter, 0),
        (error(400, "Bad Request: chat not found"), Rejected, 0),
        (error(413, "Request Entity Too Large"), Rejected, 0),
        (error(401, "Unauthorized"), Unavailable, 0),
        (error(403, "Forbidden: bot was blocked by the user"), Unavailable, 0),
        (error(502, "Bad Gateway"), ServerFault, 0),
        (DROP_BEFORE, Unconfirmed, 0),
        (DROP_AFTER, Unconfirmed, 1),
    ],
)
async def test_a_failed_send_is_tried_once_and_named_exactly(tg, channel, how, expected, delivered):
    tg.fail("sendMessage", how)
    with pytest.raises(expected) as raised:
        await channel.send(CHAT, words("hi"))
    assert raised.type is expected
    assert getattr(raised.value, "seconds", 1000) == 1000
    assert (len(tg.calls), len(tg.chat(ANNA))) == (1, delivered)


async def test_no_connection_is_not_sent_and_no_answer_is_unconfirmed(connect, monkeypatch):
    monkeypatch.setattr(connections, "_ANSWER_SECONDS", 0.02)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        channel = connect(url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(Unavailable, match="Connect"):
            await channel.send(CHAT, words("hi"))
        silent.listen()
        with pytest.raises(Unconfirmed, match="no answer in time"):
            await channel.send(CHAT, words("hi"))


async def test_a_connection_that_the_server_closed_is_not_used_again(tg, channel):
    await channel.send(CHAT, words("one"))
    await tg.hang_up()
    await channel.send(CHAT, words("two"))
    assert len(tg.chat(ANNA)) == 2


async def test_many_chats_are_answered_at_once(tg, channel):
    chats = range(1, 201)
    await asyncio.gather(*(channel.send(Address("telegram", str(n)), words(str(n))) for n in chats))
    assert all([shown.text for shown in tg.chat(n)] == [str(n)] for n in chats)


async def test_progress_is_typing_and_then_a_draft(tg, channel):
    await channel.show_progress(TOPIC, ())
    assert tg.calls == [
        ("sendChatAction", {"chat_id": ANNA, "action": "typing", "message_thread_id": 77})
    ]
    await channel.show_progress(TOPIC, (bold("So"),))
    await channel.show_progress(TOPIC, (Run("far " * 2000 + "the end"),))
    await channel.show_progress(CHAT, (Run("elsewhere"),))
    short, long, other = tg.drafts
    assert (short.text, short.thread, len(short.entities)) == ("So", 77, 1)
    assert long.text.endswith("the end")
    assert short.id == long.id != other.id
    tg.fail("sendMessageDraft", flood(3))
    with pytest.raises(RetryAfter):
        await channel.show_progress(CHAT, (Run("more"),))


async def test_a_server_without_drafts_shows_typing(tg, channel):
    tg.fail("sendMessageDraft", error(404, "Not Found: method not found"))
    for _ in range(2):
        await channel.show_progress(CHAT, (Run("So"),))
    assert [method for method, _ in tg.calls] == ["sendMessageDraft", *["sendChatAction"] * 2]


async def test_set_up_gets_a_name_or_one_clear_sentence(tg, connect, closed_port):
    assert await connect(f" {tg.token}\r\n", f"{tg.url}/").username() == tg.username
    for url in (closed_port, f"{tg.url}/elsewhere", "127.0.0.1"):
        with pytest.raises(TactError, match="could not be reached"):
            await connect(url=url).username()
    for attempt in (connect("1:wrong").username(), connect("1:wrong").listen(None)):
        with pytest.raises(TactError, match="rejected the bot token"):
            await attempt


async def test_proxy_variables_are_honoured(tg, connect, closed_port, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", tg.url)
    assert await connect(url=closed_port).username() == tg.username
    monkeypatch.setenv("HTTP_PROXY", "gopher://127.0.0.1:1")
    with pytest.raises(TactError, match="proxy"):
        connect()


async def test_neither_token_nor_text_is_logged_or_raised(tg, connect, caplog):
    caplog.set_level(logging.DEBUG)
    channel, private = connect(), "private words"
    tg.say(ANNA, private)
    await hear(tg, channel)
    await channel.send(CHAT, words(private))
    tg.fail("sendMessage", error(400, f'Bad Request: "{private}" at /bot{tg.token}'))
    with pytest.raises(Rejected) as raised:
        await channel.send(CHAT, words(private))
    everything = caplog.text + "".join(traceback.format_exception(raised.value))
    assert tg.token.partition(":")[2] not in everything
    assert private not in everything


def test_the_fake_checks_traffic_against_the_published_api():
    shared_file(fake.SPEC)
    params = {"text": 5, "colour": "red", "entities": [{"type": "bold", "offset": 0}]}
    assert fake.field_faults(params, fake.spec()["methods"]["sendMessage"], "send") == [
        "send lacks chat_id",
        "send.text is no String",
        "send has no field colour",
        "send.entities[] lacks length",
    ]


async def test_the_fake_enforces_limits(tg, channel):
    too_much = [words("😀" * 2049), words(" "), Piece((bold("a"),) * 101)]
    for piece in [*too_much, words("?", keys=(Key("Yes", "c" * 63, 0),))]:
        with pytest.raises(Rejected):
            await channel.send(CHAT, piece)
    assert len(tg.violations) == 4
    tg.violations.clear()


GROUP = Address("telegram", "-500", asker=1)


async def test_nothing_said_in_a_group_notifies_anyone(tg, channel):
    kept = " a@b.com https://medium.com/@ann 3 @ 5 "
    body = (Run(f"@anna,(@\u202eben){kept}@"), bold("cara"), Run(" @property", Style.CODE))
    await channel.send(GROUP, Piece(body))
    assert tg.chat(-500)[0].text == f"＠anna,(＠\u202eben){kept}＠cara @property"
    await channel.send(CHAT, Piece(body))
    assert tg.chat(ANNA)[0].mentions == ["anna", "ben", "cara"]


async def test_a_group_gets_twenty_messages_a_minute(tg, channel, clock):
    for _ in range(20):
        await channel.send(GROUP, Piece((Run("tick"),)))
        await clock.sleep(1)
    with pytest.raises(RetryAfter) as refusal:
        await channel.send(GROUP, Piece((Run("tock"),)))
    assert refusal.value.seconds == 40
    await clock.sleep(40)
    await channel.send(GROUP, Piece((Run("tock"),)))


async def test_a_card_in_a_group_that_has_moved_is_replaced_by_a_new_message(tg, channel):
    card = await channel.send(GROUP, Piece((Run("Sure?"),), KEYS))
    tg.moved[-500] = -100500
    await channel.send(GROUP, Piece((Run("Done"),), replaces=card.ref))
    assert [shown.text for shown in tg.chat(-100500)] == ["Done"]
