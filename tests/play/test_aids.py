"""What keeps a person from slips, and the aids of a real board, in real Chromium."""

import pytest

from browsing import a_turn, follow_hint, is_over, key, post, serving, start
from hiddenranks._play.room import Room, Shelf
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from setups import jql

CLASSIC = {"preset": "classic", "deployment": "random"}


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def dismissing(page, table):
    """Play on until several cards may be dismissed."""
    while not (table.view["phase"] == "dismiss" and sum(x < 378 for x in table.legal()) > 2):
        table.act(table.legal()[-1:])
    page.reload()
    page.wait_for_selector('main.table[aria-busy="false"]')


@pytest.mark.parametrize("how", ["mouse", "touch", "keyboard"])
def test_a_double_gesture_is_one_decision_even_if_the_reply_comes_between(page, sit, how):
    table = sit("republic", "opposer", seed=2)
    dismissing(page, table)
    card, turn = page.locator(".court button.card").first, table.turn
    card.focus()
    x, y = centre(card)
    press = {
        "mouse": lambda: page.mouse.click(x, y),
        "touch": lambda: page.touchscreen.tap(x, y),
        "keyboard": lambda: page.keyboard.press("Enter"),
    }[how]
    page.evaluate("performance.now = () => 1")  # However slow the machine, no time passes.
    with a_turn(page):
        press()
    page.evaluate("addEventListener('click', () => (window.pressed = true))")
    press()
    assert (page.evaluate("window.pressed"), table.turn) == (None, turn + 1)
    page.evaluate("performance.now = () => 5000")
    press()
    assert page.evaluate("window.pressed")


def test_a_dismissal_is_taken_back_and_the_past_can_be_stepped_through(page, sit):
    table = sit("republic", "opposer", seed=2)
    dismissing(page, table)
    before = page.locator("main").inner_text(), table._env.snapshot()
    for _ in range(2):
        with a_turn(page):
            page.locator(".court button.card").first.click()
    for _ in range(2):
        with a_turn(page):
            key(page, "take-back").click()
    assert (page.locator("main").inner_text(), table._env.snapshot()) == before
    key(page, "history").click()
    key(page, "first").click()
    page.locator("#counter", has_text="0 /").wait_for()
    assert key(page, "viewer").count() == page.locator(".player .card").count() == 0
    game = page.url.split("/")[-3]
    for path in f"reviews/{game}/referee/0", f"reviews/{game}/1/0", f"advice/{game}/0":
        assert page.evaluate("(path) => fetch(`/api/${path}`).then((x) => x.status)", path) == 400
    page.go_back()
    key(page, "resign").wait_for()


def test_under_challenges_a_hint_says_what_it_does_and_is_off_until_accepted(page, sit):
    sit("republic", "greedy", challenges=True)
    key(page, "hint").click()
    assert "works that out for you" in page.locator("dialog").inner_text()
    assert page.locator("#hint").count() == 0
    key(page, "confirm").click()
    page.locator("#hint").wait_for()


def test_the_end_shows_the_seed_a_graph_and_a_rematch(page, sit):
    table = sit("republic", "random", "expert", seed=7, num_players=3, opponent_2="expert")
    for _ in range(6):
        table.act(table.legal()[:1])
    table.resign()
    page.reload()
    assert "--seed 7" in page.locator("#seed").inner_text()
    page.locator('dialog [data-key="review"]').click()
    assert len(page.locator("#advice polyline").get_attribute("points").split()) == 6
    key(page, "loss-0").click()
    key(page, "viewer").select_option("0")
    page.locator(".hand .card").first.wait_for()
    page.go_back()
    key(page, "rematch").click()
    page.locator(".hand button").first.wait_for()
    assert page.locator(".player small").all_inner_texts() == ["random", "expert"]


def test_unfinished_junqi_games_outlast_the_server_and_a_dropped_setup_is_told(page, tmp_path):
    made, army = make_game("junqi", {"deployment": "players"}), Setup.from_jql([jql()] * 3)
    rooms = [Room(made, ["greedy", "master"], 0, 0, None, army, False, tmp_path) for _ in "ab"]
    with serving(rooms[0]) as address:
        page.goto(address)
        assert key(page, "opponent-1").inner_text().endswith("Level 6: master")
        start(page, preset="classic")
        assert "for another board" in page.locator("#toast").inner_text()
        with a_turn(page):
            key(page, "begin").click()
        follow_hint(page)
        before = page.locator("#stage").inner_text(), page.locator("#log").inner_text()
        key(page, "new").click()
        start(page)
    with serving(rooms[1]) as address:
        page.goto(address)
        key(page, "carry-on").nth(1).click()
        page.wait_for_selector('main.table[aria-busy="false"]')
        assert (page.locator("#stage").inner_text(), page.locator("#log").inner_text()) == before
        page.go_back()
        key(page, "discard").first.click()
        key(page, "confirm").click()
        key(page, "discard").nth(1).wait_for(state="detached")
    assert len([*tmp_path.iterdir()]) == 1


def test_junqi_warns_of_the_idle_clock_and_lights_the_attacks(page, sit):
    table = sit("junqi", "greedy", **CLASSIC, idle_limit=3)
    assert "within 3 moves, or the game is drawn" in page.locator("#idle").inner_text()
    enemies = {x["post"] for x in table.view["pieces"] if x["side"] == "blue"}
    lit = page.locator(".attacker").evaluate_all("all => all.map((x) => Number(x.dataset.post))")
    assert lit == [pick for pick, targets in table.moves().items() if enemies & {*targets}] != []


def test_junqi_pieces_are_dragged_guessed_at_and_lost(page, sit):
    table = sit("junqi", "greedy", **CLASSIC)
    for place in 25, 27, 29:
        post(page, place).tap()
        key(page, "guess-bomb").tap()
        page.locator(f'[data-post="{place}"] .guessed').wait_for()
        key(page, "prove").tap()
        page.locator("#proof", has_text="marshal").wait_for()
        assert "bomb" not in page.locator("#proof").inner_text()  # It stands in the front row.
        key(page, "close").tap()
    source, (target, *_) = next(iter(table.moves().items()))
    with a_turn(page):
        page.mouse.move(*centre(post(page, source)))
        page.mouse.down()
        page.mouse.move(*centre(post(page, target)), steps=4)
        page.mouse.up()
    assert table.actions[:2] == [source, target]
    while not (is_over(page) or table.view["losses"]):
        follow_hint(page)
    assert page.locator("#tray .piece").count() == len(table.view["losses"]) > 0
    assert page.locator(".guessed").count() == len(table.guesses)


def test_junqis_guesses_follow_their_pieces():
    table = Room(make_game("junqi"), ["greedy"], 1, 0).new_table({}, 1, ["greedy"])
    table.play_on()
    truth = table._env.view("referee")["pieces"]
    for piece in truth[len(truth) // 2 :]:
        if piece["side"] == "red":
            table.guess(piece["post"], {"arm": piece["arm"]})
    for _ in range(30):
        table.act(table.hint()["choices"][0]["actions"])
        red = {x["post"]: x for x in table._env.view("referee")["pieces"] if x["side"] == "red"}
        assert all(red[at]["arm"] == guess["arm"] for at, guess in table.guesses.items())
        assert all(red[at]["kind"] in table.proof(at) for at in table.guesses)
    assert len(table.guesses) > len(red) - 3
    assert any(red[at]["moved"] for at in table.guesses)


def test_junqis_widest_board_zooms_and_pans_on_a_tablet(page, sit):
    page.set_viewport_size({"width": 820, "height": 1180})
    sit("junqi", "greedy", preset="double", deployment="random")
    assert page.evaluate("document.documentElement.scrollWidth") <= 820
    width = post(page, 165).bounding_box()["width"]
    for _ in range(3):
        key(page, "zoomIn").click()
    assert post(page, 165).bounding_box()["width"] > 3 * width
    x, y = centre(post(page, 165))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 200, y, steps=4)
    page.mouse.up()
    assert centre(post(page, 165))[0] == pytest.approx(x - 200, abs=3)
    assert not page.locator("dialog").is_visible()


def test_a_small_junqi_is_set_up_piece_by_piece(page, sit):
    table = sit("junqi", "greedy", preset="tiny")
    assert page.locator("[data-post]").count() == 10
    for _ in range(3):
        with a_turn(page):
            page.locator(".candidate").first.click()
    assert not table.view["deploying"]


def test_refusals_are_in_chinese_and_a_files_games_are_always_in_reach(page, tmp_path):
    evaluate("republic", "greedy", "random", 4, record=tmp_path / "a")
    with serving(Shelf(tmp_path / "a")) as address:
        page.goto(address)
        page.locator("#language").click()
        key(page, "game-2").click()
        assert "皇后" in page.locator(".court").inner_text()
        key(page, "new").click()
        key(page, "game-3").wait_for()
        page.goto(f"{address}/#review/9/referee/0")
        page.locator("#toast", has_text="文件中只有 4 局").wait_for()
        key(page, "game-4").wait_for()
