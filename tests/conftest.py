"""Every test runs apart from the user's own folders and settings, and runs the same each time."""

import asyncio
import gc
import os
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from huggingface_hub.constants import HF_HOME
from hypothesis import settings

from memory.recall import EmbedderError, Models
from tests.fakes.google import FakeGoogle
from tests.fakes.model import FakeModel, call
from tests.fakes.site import FakeSite
from tests.fakes.telegram import FakeTelegram
from tests.member import join
from tests.world import ANNA, BEN, Human, SimulatedClock, World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    for name in list(os.environ):
        ours = name.startswith(
            (
                "TACT_",
                "OPENAI_",
                "TELEGRAM_",
                "GOOGLE_",
                "SLACK_",
                "WECOM_",
                "WECHAT_",
                "XDG_",
                "HF_ENDPOINT",
            )
        )
        if ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TACT_EMBEDDER", "off")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def fetched():
    """Fetched before any test hides the real Hugging Face cache and the proxy settings."""
    try:
        for multilingual in (False, True):
            asyncio.run(Models().fetch(Models().name(multilingual)))
    except EmbedderError as error:
        pytest.skip(str(error))


@pytest.fixture
def embedders(fetched, isolated, monkeypatch):
    """The real embedding models, for the tests that ask for them."""
    monkeypatch.setenv("TACT_EMBEDDER", Models().english)
    monkeypatch.setenv("HF_HOME", HF_HOME)
    return Models()


@pytest.fixture
async def world(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.app.GRACE", 0)  # so a restart cuts work short, as a crash does
    monkeypatch.setattr("integrations.google.transport.FIRST_RETRY", 0)
    monkeypatch.setattr("bot.jobs.welcome.PAUSE", timedelta(days=999))
    clock = SimulatedClock()
    async with (
        FakeTelegram(now=clock.now) as telegram,
        FakeModel() as model,
        FakeGoogle(clock.now) as google,
    ):
        world = World(tmp_path, clock, telegram, model, google)
        await world.start()
        yield world
        await world.stop()


@pytest.fixture
async def channel_named(world):
    """Serves that channel beside Telegram, and returns its fake."""
    async with AsyncExitStack() as stack:
        yield lambda name, users=None: join(world, name, stack, users)


@pytest.fixture
def anna(world):
    """The owner."""
    return Human(world, ANNA)


@pytest.fixture
def ben(world):
    return Human(world, BEN)


@pytest.fixture
async def google(anna):
    return await anna.connects()


@pytest.fixture
def watch(world, anna, google):
    """Starts a mail watch, and returns the receipt."""

    async def start(query="from:bob", title="Bob", **terms):
        world.model.script(call("watch_mail", title=title, query=query, **terms))
        heard = await anna.says("tell me when that mail comes")
        return await anna.taps("Confirm") if "Confirm" in anna.last.buttons else heard

    return start


@pytest.fixture
async def site(world):
    async with FakeSite() as fake:
        await world.start(tact_web_allow="127.0.0.1")
        yield fake


def pytest_configure():
    gc.set_threshold(20_000)  # full collections of all that the tests import are slow
