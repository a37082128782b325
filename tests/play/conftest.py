"""Real Chromium, or the program named in FIREFOX. REQUIRE_BROWSER=1 makes a skip a failure."""

import contextlib
import os

import pytest

from browsing import FIREFOX, chromium, launch, serving, start
from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs.registry import make_game


@pytest.fixture(scope="module")
def browser():
    if not (FIREFOX or chromium()):
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("no browser: install chromium, or name it in CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def page(browser):
    size, faults = {"width": 1280, "height": 720}, []
    context = browser.new_context(
        viewport=size, reduced_motion="reduce", locale="en-GB", has_touch=True
    )
    opened = context.new_page()
    opened.set_default_timeout(120_000)  # The first move may compile.
    opened.on("pageerror", lambda fault: faults.append(fault))
    opened.on("dialog", lambda fault: faults.append(fault))
    opened.on(
        "request",
        lambda each: each.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(each),
    )
    yield opened
    context.close()
    assert not faults


@pytest.fixture
def sit(page):
    with contextlib.ExitStack() as stack:

        def sit(game, *agents, record=None, seed=0, **choices):
            rules = {"deployment": "players"} if game == "junqi" else {}
            store = SessionStore(make_game(game, rules), agents, seat=0, seed=seed, record=record)
            page.goto(stack.enter_context(serving(store)))
            start(page, **choices)
            return next(iter(store._tables.values()))

        yield sit
