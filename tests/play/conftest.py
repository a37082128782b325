"""Real Chromium, or the program named in FIREFOX. REQUIRE_BROWSER=1 makes a skip a failure."""

import contextlib
import importlib.util
import os

import pytest

from browsing import FIREFOX, PATIENCE_MS, chromium, launch, serving, shown, start
from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs.registry import make_game


@pytest.fixture(autouse=True)
def _no_delays(monkeypatch):
    """The delays that hide an opponent's thinking have tests of their own, on a false clock."""
    monkeypatch.setattr("hiddenranks._play.constant_time.sleep", lambda seconds: None)
    if importlib.util.find_spec("fastapi"):
        monkeypatch.setattr("hiddenranks._play.web.turns.sleep", lambda seconds: None)


@pytest.fixture(scope="module")
def window():
    """One browser window, in which each test opens a tab."""
    if not (FIREFOX or chromium()):
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("no browser: install chromium, or name it in CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        context = launch(playwright).new_context(
            viewport={"width": 1280, "height": 720},
            reduced_motion="reduce",
            locale="en-GB",
            has_touch=True,
        )
        context.set_default_timeout(PATIENCE_MS)
        context.new_page()  # Or the window would close with each test's tab.
        yield context


@pytest.fixture
def page(window):
    faults = []
    opened = window.new_page()
    opened.on("pageerror", lambda fault: faults.append(fault))
    opened.on("dialog", lambda fault: faults.append(fault))
    opened.on(
        "request",
        lambda each: each.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(each),
    )
    yield opened
    if opened.url.startswith("http"):  # A later server may get the same port.
        opened.evaluate("localStorage.clear()")
    opened.close()
    assert not faults


@pytest.fixture
def serve():
    """Gives a new store for a game, and the address at which it is served until the test ends."""
    with contextlib.ExitStack() as stack:

        def serve(game, agents, **options):
            rules = {"deployment": "players"} if game == "junqi" else {}
            store = SessionStore(make_game(game, rules), agents, seat=0, **options)
            return store, stack.enter_context(serving(store))

        yield serve


@pytest.fixture
def sit(page, serve):
    """Starts a game from the lobby, with these choices, and gives its table."""

    def sit(game, *agents, record=None, seed=0, **choices):
        store, address = serve(game, agents, seed=seed, record=record)
        page.goto(address)
        start(page, **choices)
        return store.table(page.url.split("/")[-1])

    return sit


@pytest.fixture
def join(page, serve):
    """Like `sit`, but quicker: it skips the lobby. `prepare` may first play on at the table."""

    def join(game, agent, seed=0, prepare=lambda table: None, **rules):
        store, address = serve(game, [agent], seed=seed)
        if game == "junqi":
            rules = {"deployment": "players"} | rules
        key = store.open(rules, 0, [agent] * (make_game(game, rules).num_seats - 1))
        prepare(store.table(key))
        page.goto(f"{address}/#game/{key}")
        shown(page)
        return store.table(key)

    return join
