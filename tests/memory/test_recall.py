"""Recall by words, neighbours and dates, which needs no embedder."""

import asyncio
from datetime import UTC, date, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import pytest

import memory
from memory.recall import RELEVANT, Passage, Recall, dates
from memory.store import Database
from memory.store.cipher import new_key

NOW = datetime(2027, 1, 13, 12, tzinfo=UTC)  # a Wednesday
KEY = new_key()


class Shelf:
    def __init__(self, db, models=None):
        self.db, self.now, self.items = db, NOW, count(1)
        self.recall = Recall(db, lambda: self.now, models)

    async def add(self, *texts, owner=1, days_ago=0, is_message=True, thread=None, **more):
        """Each stands alone, unless they share a `thread`. Returns the last one's item."""
        at = NOW - timedelta(days=days_ago)
        async with self.db.transaction():
            for text, item in zip(texts, self.items, strict=False):
                passage = Passage(is_message, item, text, at, thread or str(item), **more)
                await self.recall.add(owner, passage)
        return item

    async def finds(self, query, limit=10, owner=1, **filters):
        return [h.passage.text for h in await self.recall.search(owner, query, limit, **filters)]

    async def offers(self, query, owner=1):
        return await self.finds(query, owner=owner, least=RELEVANT)


@pytest.fixture
async def open_shelf(tmp_path):
    """Each has a connection of its own, as another process would."""
    opened = []

    async def open_one(models=None):
        opened.append(await Database.open(tmp_path / "tact.db", KEY, memory.MIGRATIONS))
        return Shelf(opened[-1], models)

    yield open_one
    for db in opened:
        await db.close()


@pytest.fixture
async def shelf(open_shelf):
    return await open_shelf()


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("tea", "I have switched to green TEA"),
        ("adopting", "We adopted a puppy"),
        ("skoda", "José drives a Škoda"),
        ("电影", "昨天和朋友看了一部很棒的电影"),
        ("茶", "我改喝绿茶了"),
        ('tea" NOT (x* OR ^', "tea, x or not"),
    ],
)
async def test_a_keyword_is_relevant(shelf, query, text):
    await shelf.add(text, "The car needs new tyres", "电脑坏了")
    assert await shelf.offers(query) == [text]


@pytest.mark.parametrize("query", ["hi", "Thanks a lot!", "谢谢", "capital of Peru?", "", "?!"])
async def test_small_talk_and_other_matters_find_nothing_relevant(shelf, query):
    await shelf.add("hi", "thanks a lot", "谢谢你", "I like tea")
    assert await shelf.offers(query) == []


async def test_nothing_of_one_person_reaches_another(shelf):
    await shelf.add("I like tea", owner=1)
    await shelf.add("tea gives me a headache", owner=17)
    assert await shelf.finds("tea", owner=17) == ["tea gives me a headache"]
    assert await shelf.finds("tea", owner=2) == []


async def test_an_answer_is_found_by_its_question(shelf):
    await shelf.add("Where did you go on holiday?", "Lisbon", thread="a")
    await shelf.add("The rent is due", thread="b")
    await shelf.add("Back at work", thread="a", days_ago=-1)
    assert await shelf.finds("holiday") == ["Where did you go on holiday?", "Lisbon"]


async def test_recency_only_breaks_ties(shelf):
    await shelf.add("The plumber was late", days_ago=1)
    await shelf.add("The plumber was early", days_ago=30)
    await shelf.add("The plumber is called Novak", days_ago=730)
    assert (await shelf.finds("plumber"))[0] == "The plumber was late"
    assert (await shelf.finds("what is the plumber called?"))[0] == "The plumber is called Novak"


async def test_a_date_or_a_speaker_in_the_question_decides(shelf):
    await shelf.add("I cooked risotto", days_ago=1, speaker="Ben")
    await shelf.add("I cooked curry", days_ago=40, speaker="Anna")
    await shelf.add("I cooked soup")
    assert (await shelf.finds("what was cooked yesterday?"))[0] == "I cooked risotto"
    assert (await shelf.finds("what was cooked in December?"))[0] == "I cooked curry"
    assert (await shelf.finds("Anna's cooking"))[0] == "I cooked curry"


@pytest.mark.parametrize(
    ("query", "first", "days"),
    [
        ("yesterday", "2027-01-12", 1),
        ("last week", "2027-01-04", 7),
        ("last Friday", "2027-01-08", 1),
        ("two months ago", "2026-11-01", 30),
        ("a year ago", "2026-01-01", 365),
        ("on 3rd of May, 2023", "2023-05-03", 1),
        ("May 3 2023", "2023-05-03", 1),
        ("in Feb 2024", "2024-02-01", 29),
        ("2025-06-07", "2025-06-07", 1),
        ("前天", "2027-01-11", 1),
        ("上个月", "2026-12-01", 31),
        ("三天前", "2027-01-10", 1),
        ("二〇二三年十二月二十五号", "2023-12-25", 1),
        ("2023 年 5 月 4 日", "2023-05-04", 1),
    ],
)
def test_dates_are_read_on_the_persons_clock(query, first, days):
    zone = ZoneInfo("Asia/Shanghai")
    [(start, end)] = dates.spans(query, NOW.astimezone(zone))
    assert (start.date(), start.tzinfo) == (date.fromisoformat(first), zone)
    assert (end - start).days == days


@pytest.mark.parametrize("query", ["may I march on?", "a day in Rome", "30 February", "99月"])
def test_other_words_are_no_dates(query):
    assert dates.spans(query, NOW) == []


async def test_messages_crowd_out_no_memory_and_filters_come_before_the_limit(shelf):
    await shelf.add("Prefers tea", is_message=False, days_ago=300)
    await shelf.add("my tea is cold", days_ago=200)
    await shelf.add(*["green tea sale"] * 30, thread="shop", outside=True)
    assert "Prefers tea" in await shelf.finds("tea", 3)
    assert await shelf.finds("green tea", 1, messages=False) == ["Prefers tea"]
    assert set(await shelf.finds("green tea", 2, outside=False)) == {
        "Prefers tea",
        "my tea is cold",
    }


async def test_messages_in_view_crowd_out_no_earlier_one(shelf):
    fact = await shelf.add("Prefers green tea", is_message=False)
    await shelf.add("my green tea comes from Uji", days_ago=200)
    last = await shelf.add(*["green tea"] * 30, thread="now")
    in_view = {fact, *range(last - 29, last + 1)}  # a memory's number can also be a message's
    assert set(await shelf.finds("green tea", 3, but=in_view)) == {
        "Prefers green tea",
        "my green tea comes from Uji",
    }


async def test_what_is_removed_leaves_no_trace_even_for_another_process(shelf, open_shelf):
    other = await open_shelf()
    item = await shelf.add("Biscuits", "I saw a zebra", thread="a")
    assert await other.finds("zebra") == ["I saw a zebra", "Biscuits"]
    await shelf.recall.remove(1, True, [item])
    assert await other.finds("zebra") == await shelf.finds("zebra") == []
    blocks = await shelf.db.run("SELECT block FROM passage_words_data")
    assert not any(b"zebra" in block for (block,) in blocks)
    await shelf.add("Another zebra")
    assert await other.finds("zebra") == ["Another zebra"]


async def test_a_rollback_is_reflected(shelf):
    item = await shelf.add("I like tea")
    for change in (shelf.recall.remove(1, True, [item]), shelf.add("tea ad", outside=True)):
        with pytest.raises(ZeroDivisionError):
            async with shelf.db.transaction():
                await change
                assert await shelf.finds("tea") != ["I like tea"]
                raise ZeroDivisionError
    await shelf.add("more tea")  # under the id that the advert had
    assert await shelf.finds("tea", outside=False) == ["more tea", "I like tea"]


async def test_a_search_within_a_transaction_waits_for_no_other(shelf):
    await shelf.add("I like tea")
    async with asyncio.timeout(10), shelf.db.transaction():
        waiting = asyncio.create_task(shelf.finds("tea"))
        await asyncio.sleep(0)
        assert await shelf.finds("tea") == ["I like tea"]
    assert await waiting == ["I like tea"]


@pytest.mark.parametrize(("minutes", "room", "kept"), [(1, 1, 1), (60, 1, 0), (1, 0, 0)])
async def test_an_index_is_dropped_when_idle_or_for_room(shelf, monkeypatch, minutes, room, kept):
    monkeypatch.setattr("memory.recall.search.MAX_SMALL", room)
    await shelf.add("I like tea")
    await shelf.finds("tea")
    shelf.now += timedelta(minutes=minutes)
    running = asyncio.create_task(shelf.recall.run())
    await asyncio.sleep(0.01)
    running.cancel()
    assert len(shelf.recall._indexes) == kept
    assert await shelf.finds("tea") == ["I like tea"]
