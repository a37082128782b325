"""The aids of a real board, and what outlasts a game, in a real browser."""

import threading

import pytest

from browsing import (
    a_turn,
    back,
    centre,
    follow_hint,
    hinted_until,
    is_over,
    key,
    post,
    reload,
    serving,
    shown,
    start,
    to_dismissals,
)
from hiddenranks._play.looking_back import Shelf
from hiddenranks._play.republic.presenter import RepublicPresenter
from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from own_agents import Seeded
from republic_table import PAY
from setups import jql

CLASSIC = {"preset": "classic", "deployment": "random"}


def test_a_dismissal_is_taken_back_and_the_past_can_be_stepped_through(page, sit):
    table = sit("republic", "opposer", seed=2)
    to_dismissals(table)
    reload(page)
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
    back(page)
    key(page, "history").click()
    key(page, "previous").click()
    key(page, "carry-on").click()
    key(page, "resign").wait_for()
    back(page)
    key(page, "start").wait_for()


@pytest.mark.parametrize("may_go", [False, True])
def test_the_fines_and_the_dotted_repair_know_whether_the_new_card_may_go(page, sit, may_go):
    table = sit("republic", "opposer", seed=2, dismiss_new_card=may_go)

    def worst():
        """Where keeping the new card costs most, beside dismissing it."""
        fines = (
            RepublicPresenter()
            .aids(make_game("republic"), table.view, table.legal())
            .get("fines", {})
        )
        return max(((x - PAY[at % 6], x, at) for at, x in fines.items()), default=(0, 0, 0))

    while table.view["phase"] != "appoint" or worst()[0] <= 0:
        table.act(table.hint()["choices"][0]["actions"])
    _, kept, action = worst()
    card, row = divmod(action, 6)
    reload(page)
    key(page, f"card-{card}").click()
    fine = PAY[row] if may_go else kept
    assert key(page, f"office-{row}").locator("small").inner_text() == f"fine {fine}"
    with a_turn(page):
        key(page, f"office-{row}").click()
    dotted = page.locator(".cheapest").evaluate_all("all => all.map((x) => +x.dataset.card)")
    assert (dotted == [card]) == may_go
    for each in dotted:
        with a_turn(page):
            key(page, f"dismiss-{each}").click()
    assert page.locator("#fine b").inner_text() == str(fine)
    assert key(page, "settle").is_enabled()


def test_r17_the_lobby_sets_pay_and_chips_and_the_table_shows_them(page, sit):
    table = sit("republic", "greedy", **{"pay-0": 99, "pay-5": 0, "chips": 25})
    assert table.game.options.chosen() == {"pay": [99, 30, 20, 10, 6, 0], "chips": 25}
    pay = page.locator(".office .title small").all_inner_texts()
    assert pay == [f"pays {each}" for each in (99, 30, 20, 10, 6, 0)]
    assert page.locator(".player .chips").all_inner_texts() == ["25"] * 4
    assert "King, pay 99" in page.locator("#rules").text_content()
    page.locator("#language").click()
    assert "俸禄 99" in page.locator("#rules").text_content()


def test_each_start_deals_afresh_and_the_seed_shown_at_the_end_deals_it_again(page, sit):
    def hand():
        return page.locator(".hand").inner_text()

    tables = []
    hands = []
    for _ in range(2):
        tables.append(sit("republic", "greedy", seed=None))
        hands.append(hand())
    assert tables[0].seed != tables[1].seed
    assert str(tables[1].seed) not in page.evaluate(
        "fetch(`/api/games/${location.hash.slice(6)}`).then((reply) => reply.text())"
    )
    key(page, "resign").click()
    key(page, "confirm").click()
    sit("republic", "greedy", seed=int(page.locator("#seed").inner_text().split()[-1]))
    assert hand() == hands[1]


@pytest.mark.parametrize("seat", [0, 1])
def test_the_page_stays_alive_while_an_opponent_thinks(page, monkeypatch, seat):
    done = threading.Event()
    act = Seeded.act
    monkeypatch.setattr(Seeded, "act", lambda *given: done.wait(100) and act(*given))
    with serving(
        SessionStore(make_game("republic"), ["own_agents:Seeded"], seat=seat, seed=0)
    ) as address:
        try:
            page.goto(address)
            key(page, "start").click()
            if not seat:
                page.locator(".hand button").first.click()
                page.locator(".offer").first.click()
                page.locator("#log li", has_text="You appointed").wait_for()
            page.get_by_text("The others are playing").wait_for()
            page.locator("#language").click()
            page.get_by_text("对手行动中").wait_for()
            key(page, "new").click()
            key(page, "carry-on").click()
            assert not done.is_set()
        finally:
            done.set()
        shown(page)
        assert page.locator("#log li", has_text=f"{1 - seat} 号玩家任命").count() == 1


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
    page.locator("#mistakes").wait_for()
    assert len(page.locator("#advice polyline").get_attribute("points").split()) == 6
    assert "champion" in page.locator("#advice").inner_text()
    key(page, "viewer").select_option("0")
    page.locator(".hand .card").first.wait_for()
    back(page)
    key(page, "rematch").click()
    page.locator(".hand button").first.wait_for()
    assert page.locator(".player small").all_inner_texts() == ["random", "expert"]


def test_unfinished_junqi_games_outlast_the_server_and_a_dropped_setup_is_told(page, tmp_path):
    made = make_game("junqi", {"deployment": "players"})
    army = Setup.from_jql([jql()] * 3)
    stores = [
        SessionStore(made, ["greedy", "master"], seat=0, seed=0, setup=army, unfinished=tmp_path)
        for _ in "ab"
    ]
    with serving(stores[0]) as address:
        page.goto(address)
        assert key(page, "opponent-1").text_content().endswith("Level 6: master")
        start(page, preset="classic")
        assert "for another board" in page.locator("#toast").inner_text()
        with a_turn(page):
            key(page, "begin").click()
        follow_hint(page)
        before = page.locator(".post").all_inner_texts(), page.locator("#log").inner_text()
        key(page, "new").click()
        start(page)
    stores[0].close()
    with serving(stores[1]) as address:
        page.goto(address)
        key(page, "carry-on").nth(1).click()
        shown(page)
        assert (
            page.locator(".post").all_inner_texts(),
            page.locator("#log").inner_text(),
        ) == before
        back(page)
        key(page, "discard").first.click()
        key(page, "confirm").click()
        key(page, "discard").nth(1).wait_for(state="detached")
    assert len([*tmp_path.glob("*.json")]) == 1


def test_junqi_warns_of_the_idle_clock_and_lights_the_attacks(page, sit):
    table = sit("junqi", "greedy", **CLASSIC, idle_limit=3)
    assert "your next 3 moves, the game is drawn" in page.locator("#idle").inner_text()
    enemies = {x["post"] for x in table.view["pieces"] if x["side"] == "blue"}
    lit = page.locator(".attacker").evaluate_all("all => all.map((x) => Number(x.dataset.post))")
    assert lit == [pick for pick, targets in table.moves().items() if enemies & {*targets}] != []


def test_junqi_pieces_are_dragged_guessed_at_and_lost(page, sit):
    table = sit("junqi", "greedy", **CLASSIC)
    for place in 25, 27, 29:
        post(page, place).click()
        key(page, "guess-bomb").click()
        page.locator(f'[data-post="{place}"] .guessed').wait_for()
        page.mouse.move(0, 0)
        post(page, place).click()
        key(page, "prove").click()
        page.locator("#proof", has_text="marshal").wait_for()
        assert "bomb" not in page.locator("#proof").inner_text()  # It stands in the front row.
        key(page, "close").click()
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
    table = SessionStore(make_game("junqi"), ["greedy"], seat=1, seed=0).new_table(
        {}, 1, ["greedy"]
    )
    table.play_on()
    tags = {"rock": "bomb", "scissors": "mine", "paper": "flag"}  # A piece's arm never changes.
    truth = table._env.view("referee")["pieces"]
    for piece in truth[len(truth) // 2 :]:
        if piece["side"] == "red":
            table.guess(piece["post"], {"kind": tags[piece["arm"]]})
    for _ in range(30):
        table.act(table.hint()["choices"][0]["actions"])
        red = {x["post"]: x for x in table._env.view("referee")["pieces"] if x["side"] == "red"}
        assert all(tags[red[at]["arm"]] == guess["kind"] for at, guess in table.guesses.items())
        assert all(red[at]["kind"] in table.proof(at) for at in table.guesses)
    assert len(table.guesses) > len(red) - 3
    assert any(red[at]["moved"] for at in table.guesses)


def test_the_widest_junqi_board_leaves_room_for_the_tray(page, sit):
    table = sit("junqi", "greedy", preset="double", deployment="random")
    hinted_until(lambda view: view["losses"])(table)
    reload(page)
    piece, panel = (page.locator(x).first.bounding_box() for x in ("#tray .piece", "#info"))
    assert page.locator("#tray").bounding_box()["height"] >= piece["height"]
    assert piece["y"] + piece["height"] < panel["y"] + panel["height"]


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
