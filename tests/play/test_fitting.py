"""Every screen, at each size and in both languages: no control or text is cut off or covered.

With SCREENSHOTS set to a folder, they also leave a picture of each there.
"""

import os
from pathlib import Path

import pytest

from browsing import a_turn, hinted_until, key, post, reload, serving, to_impeachment
from hiddenranks._play.looking_back import Shelf
from hiddenranks.eval import evaluate
from playing import legal

SIZES = (1280, 720), (960, 720), (900, 720), (390, 844)
FIND_FAULTS = (Path(__file__).parents[1] / "support" / "fitting.js").read_text(encoding="utf-8")
LONGEST_AGENT = "champion+search"


def faults_on(page):
    return page.evaluate(FIND_FAULTS)


@pytest.fixture
def check(page, request):
    """Looks at what `opening` brings up, or at the page as it is."""
    faults = {}

    def look(name, opening):
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            opening()
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{request.node.name}-{name}-{width}.png")
            if found := faults_on(page):
                faults[name, width] = found[:8]
            page.evaluate("document.querySelector('dialog').close()")

    def check(screen, opening=lambda: None):
        for language in "en", "zh":
            look(f"{screen}-{language}", opening)
            page.locator("#language").dispatch_event("click")

    yield check
    assert faults == {}


def press(page, name):
    return lambda: key(page, name).dispatch_event("click")


@pytest.mark.parametrize(
    ("markup", "fault"),
    [
        ("<button>fine</button>", None),
        ("<p style='width:2000px'>wide</p>", "the page scrolls sideways"),
        ("<p style='width:20px;overflow:hidden'>unbreakable</p>", "cut off"),
        ("<p style='height:9px;width:9em;background:red'><br>two</p>", "cut off"),
        ("<button>a</button><p style='position:fixed;inset:0'></p>", "covered"),
        ("<button style='position:fixed;top:100%'>a</button>", "covered"),
        ("<select style='width:40px'><option>a long choice</select>", "too narrow"),
    ],
)
def test_the_check_finds_what_is_wrong(page, markup, fault):
    page.set_content(f"<!doctype html>{markup}")
    assert [each.split(":")[0] for each in faults_on(page)] == ([fault] if fault else [])


def test_the_lobby_fits(page, serve, check, game):
    store, address = serve(game, [LONGEST_AGENT, "random"], seed=0)
    store.open({}, 0, [LONGEST_AGENT] * (store.game.num_seats - 1))
    page.goto(address)
    page.locator(".rules h3").first.wait_for()
    check("lobby")
    page.locator("summary").click()
    key(page, {"republic": "cards", "junqi": "idle_limit"}[game]).fill("0")
    page.locator("#problem").wait_for()
    check("options")
    check("discard", press(page, "discard"))


def look_back(page, table, check):
    table.resign()
    reload(page)
    page.locator("#result").wait_for()
    page.keyboard.press("Escape")
    check("end", press(page, "result"))
    key(page, "review").first.click()
    page.locator("#advice button").first.click()
    page.locator('#advice [aria-pressed="true"]').first.wait_for()
    check("look-back")


def play_badly(table, decisions):
    for _ in range(decisions):
        moves = table.moves()
        attacks = [[pick, targets[0]] for pick, targets in moves.items()]
        table.act(attacks[0] if moves else table.legal()[:1])


@pytest.mark.parametrize("players", [4, 6])
def test_republics_screens_fit(page, join, check, players):
    def to(phase, turn):
        hinted_until(lambda view: view["phase"] == phase and view["turn"] >= turn)(table)
        reload(page)

    table = join("republic", "impeacher", seed=1, num_players=players, chips=1000, open_ballot=True)
    play_badly(table, 6)
    to("appoint", 12)
    page.locator(".hand button").first.click()
    key(page, "hint").click()
    page.locator("#hint").wait_for()
    check("appoint")
    to("vote", 13)
    check("vote")
    to_impeachment(table)
    table.take_back()
    reload(page)
    with a_turn(page):
        page.locator(".cheapest").click(position={"x": 4, "y": 9})
    check("impeach")
    check("resign", press(page, "resign"))
    look_back(page, table, check)


def test_a_crowded_court_fits(page, join, check, monkeypatch):
    def soldier(actions):
        """Without a referee everyone may appoint Soldiers, settle, and pass."""
        return 378 if 378 in actions else actions[-1]

    def crowd(table):
        while table.view["phase"] != "dismiss" or len(table.view["board"][5]) < 15:
            table.act([soldier(table.legal())])

    monkeypatch.setattr("own_agents.Seeded.act", lambda self, env: soldier(legal(env)))
    join("republic", "own_agents:Seeded", challenges=True, prepare=crowd)
    check("dismiss")
    check("consent", press(page, "hint"))


@pytest.mark.parametrize("preset", ["standard", "double", "classic"])
def test_junqis_screens_fit(page, serve, check, preset, tmp_path):
    store, address = serve("junqi", [LONGEST_AGENT], seed=0, setups=tmp_path)
    rules = {"preset": preset, "deployment": "players", "idle_limit": 3, "idle_result": "draw"}
    game = store.open(rules, 0, [LONGEST_AGENT])
    table = store.table(game)
    for name in "W" * 40, "left flank", "左翼":
        store.setups.save(name, table.setup, replace=False)
    page.goto(f"{address}/#game/{game}")
    check("set-up", key(page, "begin").wait_for)
    check("save-as", press(page, "save-as"))

    table.begin()
    play_badly(table, 8)
    hinted_until(lambda view: view["losses"] and not view["choice"])(table)
    reload(page)
    key(page, "hint").click()
    page.locator("#hint").wait_for()
    check("battle")
    corner = min(x["post"] for x in table.view["pieces"] if x["side"] == "blue")
    check("palette", lambda: post(page, corner).click())
    for _ in range(3):
        press(page, "zoomIn")()
    check("zoomed")
    look_back(page, table, check)


def test_a_small_field_fits(page, join, check):
    join("junqi", "greedy", preset="small")
    check("placing")


def test_a_record_file_fits(page, check, tmp_path):
    path = tmp_path / "a file of games with a rather long name.jsonl"
    evaluate("republic", "greedy", "random", 4, record=path)
    with serving(Shelf(path)) as address:
        page.goto(address)
        check("shelf", key(page, "game-1").wait_for)
        key(page, "game-1").click()
        check("review", page.locator("#mistakes").wait_for)
