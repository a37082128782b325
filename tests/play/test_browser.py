"""The page and the reports in a real browser."""

import pytest

from browsing import FIREFOX, a_turn, follow_hint, is_over, key, post, reload, serving
from hiddenranks._play.looking_back import Shelf
from hiddenranks.envs import records
from hiddenranks.eval import evaluate, tournament
from setups import jql

STATE_KEYS = {"turn", "frames", "view", "arranging", "legal", "moves", "aids", "end", "seed"}
STATE_KEYS |= {"thinking", "may_take_back", "guesses", "logged", "forecast", "saved"}
STATE_KEYS |= {"may_undo", "may_redo", "rulebook"}
OTHER_KEYS = {"id", "game", "rules", "players", "board", "log", "setup_dropped", "hint_spoils"}


def overhear(page):
    """Gives every reply about the game so far. Ask before a reload, which discards them."""
    pending = []
    heard = []
    page.on("response", lambda reply: "/api/games" in reply.url and pending.append(reply))

    def replies():
        while pending:
            heard.append(pending.pop(0).json())
        return heard

    return replies


def views_in(replies):
    for reply in replies:
        assert set(reply) <= STATE_KEYS | OTHER_KEYS or set(reply) in (
            {"agent", "choices", "value", "turn"},
            {"named"},
        )
        yield from [*reply.get("frames", []), reply] if "view" in reply else []


def views_of(record, agent):
    """All that a seat knew, before the first decision and after each."""
    env = record.env(0)
    views = [env.view(agent)]
    for action in record.actions:
        env.step(action)
        views.append(env.view(agent))
    return views


def reloads_whole(page):
    page.locator("#answer, .callout").evaluate_all("news => news.forEach((x) => x.remove())")
    before = page.locator("main").inner_text()
    reload(page)
    return page.locator("main").inner_text() == before


@pytest.mark.parametrize("challenges", [False, True])
def test_a_whole_game_of_republic_by_clicking(page, sit, tmp_path, challenges):
    replies = overhear(page)
    path = tmp_path / "games.jsonl"
    choices = {"num_players": 3, "seat": 1, "cards": 27, "challenges": challenges}
    table = sit("republic", "impeacher", record=path, seed=1, **choices)
    phases = set()
    while not is_over(page):
        phases.add(table.view["phase"])
        if table.turn == 6:
            replies()
            assert reloads_whole(page)
        if table.view["phase"] in ("dismiss", "repair"):
            fine = table.view["fine"] * (1 + (table.view["phase"] == "repair"))
            assert page.locator("#fine b").inner_text() == str(fine)
        action = table.hint(anyway=True)["choices"][0]["actions"][0]
        with a_turn(page):
            if action < 324:
                key(page, f"card-{action // 6}").click()
                key(page, f"office-{action % 6}").click()
            else:
                answers = ("settle", "impeach", "support", "oppose", "challenge", "pass")
                key(
                    page, f"dismiss-{action - 324}" if action < 378 else answers[action - 378]
                ).click()
    assert phases >= {"appoint", "dismiss", "vote", *["challenge"] * challenges}
    assert page.locator("#reason").inner_text() == table.log[-2].en
    assert list(records.read(path)) == [table.record()]

    views = [each["view"] for each in views_in(replies())]
    assert len(views) > 50
    for view in views:
        assert (view["hands"][0], view["hands"][2], view["kings"] is None) == (
            None,
            None,
            challenges,
        )
        assert view["phase"] != "vote" or view["ballots"][0] is view["ballots"][2] is None
    known = views_of(table.record(), "player_1")
    assert all(view in known for view in views)

    page.locator('dialog [data-key="review"]').click()
    page.locator(".player .card").first.wait_for()
    assert page.locator(".player .card").count() == 16
    key(page, "viewer").select_option("2")
    page.locator(".hand .card").first.wait_for()
    page.keyboard.press("Tab")
    key(page, "last").click()
    page.locator("#log li", has_text=" won.").first.wait_for()
    assert page.locator(".player .card").count() == 0


def test_a_whole_game_of_junqi_by_clicking(page, sit):
    replies = overhear(page)
    table = sit("junqi", "greedy", arms=1, seat=1)
    first = table.setup.rows[0]
    with a_turn(page):
        post(page, 29).click()
        post(page, 28).click()
    assert table.setup.rows[0][:2] == (first[1], first[0])
    replies()
    assert reloads_whole(page)
    with a_turn(page):
        key(page, "begin").click()
    phases = set()
    while not is_over(page):
        phases.add((table.view["choice"] or {}).get("phase"))
        if table.turn == 12:
            replies()
            assert reloads_whole(page)
        actions = table.hint()["choices"][0]["actions"]
        with a_turn(page):
            if actions[0] >= 60:
                key(page, ("bomb", "mine", "mobile_flag", "decline")[actions[0] - 60]).click()
                continue
            post(page, 59 - actions[0]).click()
            if actions[1:]:
                lit = page.locator(".target").evaluate_all(
                    "all => all.map((each) => 59 - each.dataset.post)"
                )
                assert sorted(lit) == table.moves()[actions[0]]
                post(page, 59 - actions[1]).click()
    assert phases >= {None, "promote"}
    assert page.locator("#reason").inner_text() == table.log[-2].en

    views = [each["view"] for each in views_in(replies())]
    known = views_of(table.record(), "player_1")[1:]
    assert len(views) > 50
    for view in views:
        enemies = [piece for piece in view["pieces"] if piece["side"] == "red"]
        assert not any(
            piece["kind"] or (piece["arm"] and not piece["revealed"]) for piece in enemies
        )
        assert not enemies if view["deploying"] else view in known


def test_junqis_widest_board_converts_in_chinese(page, sit):
    table = sit("junqi", "greedy", preset="double")
    page.locator("#language").click()
    with a_turn(page):
        key(page, "begin").click()
    assert page.locator(".piece.red", has_text="司令").count() == 6
    while (table.view["choice"] or {}).get("phase") != "offer":
        follow_hint(page)
    with a_turn(page):
        key(page, "mobile_flag").click()
    with a_turn(page):
        page.locator(".candidate").first.click()
    assert "变为可移动军旗" in page.locator("#log").inner_text()
    assert page.locator(".clock").count() == 2


def test_a_junqi_setup_is_loaded_on_the_page(page, sit, tmp_path):
    table = sit("junqi", "greedy")
    (tmp_path / "mine.jql").write_bytes(jql())
    key(page, "files").set_input_files(tmp_path / "mine.jql")
    with a_turn(page):
        key(page, "confirm").click()
    assert table.setup.to_jql()[2] == (jql(), "paper")
    post(page, 166).click()
    post(page, 90).click()
    assert page.locator("#toast").inner_text() == "A flag must stand in a headquarters."


@pytest.mark.skipif(bool(FIREFOX), reason="Playwright is not told of Firefox's downloads")
def test_a_junqi_setup_is_saved_from_the_page(page, sit):
    table = sit("junqi", "greedy")
    with page.expect_download() as saving:
        key(page, "save-grid").click()
    assert saving.value.path().read_text() == table.setup.to_text()


def test_the_keyboard_alone_plays(page, sit, game):
    table = sit(game, "greedy", **{"junqi": {"deployment": "random"}, "republic": {}}[game])
    presses = ["ArrowRight", "Enter", "ArrowDown", "Enter"]
    if game == "junqi":  # From the middle of the front row, straight across the river.
        across = (
            next(each for each in (97, 95, 99) if each - 15 in table.moves().get(each, [])) - 97
        )
        presses = ["ArrowRight"] * across + ["ArrowLeft"] * -across + ["Enter", "ArrowUp", "Enter"]
    with a_turn(page):
        for each in presses:
            page.keyboard.press(each)
    page.keyboard.press("h")
    assert "pretrained would play" in page.locator("#hint").inner_text()


@pytest.mark.skipif(bool(FIREFOX), reason="animation is off in Firefox's profile")
def test_skipping_the_animation_plays_nothing(page, sit):
    page.emulate_media(reduced_motion="no-preference")
    table = sit("republic", "impeacher", num_players=6)
    with a_turn(page):
        page.locator(".hand button").first.click()
        page.locator(".offer").first.click()
        page.get_by_text("The others are playing").wait_for()
        page.keyboard.press("Enter")
    page.wait_for_timeout(300)
    assert (table.turn, page.locator('[aria-pressed="true"].card').count()) == (1, 0)


def test_a_stale_tab_is_told_and_catches_up(page, sit):
    table = sit("republic", "greedy")
    table.act(table.legal()[:1], stepwise=True)
    page.locator(".hand button").first.click()
    with a_turn(page):
        page.locator(".offer").first.click()
    assert "had moved on" in page.locator("#toast").inner_text()
    assert (table.turn, table.thinking) == (1, False)


def test_moves_that_another_tab_asked_for_reach_the_log(page, sit):
    table = sit("republic", "greedy")
    page.route("**/play-on", lambda route: (table.play_on(stepwise=True), route.continue_()))
    page.locator(".hand button").first.click()
    with a_turn(page):
        page.locator(".offer").first.click()
    assert page.locator("#log li").all_inner_texts() == [line.en for line in table.log]


def test_a_record_file_is_scrubbed_and_its_names_stay_text(page, tmp_path):
    evaluate("republic", "greedy", "random", 4, record=tmp_path / "a")
    name = "<img src=x onerror=alert(1)>"
    (tmp_path / "a").write_text((tmp_path / "a").read_text().replace("greedy", name))
    with serving(Shelf(tmp_path / "a")) as address:
        page.goto(f"{address}/#review/2/1/3")
        assert page.locator("#counter").inner_text().startswith("3 /")
        page.keyboard.press("ArrowRight")
        page.wait_for_url("**/#review/2/1/4")
        assert page.locator(".player small").nth(1).inner_text() == name


def test_a_report_opens_alone_and_its_names_stay_text(page, tmp_path):
    names = {"<script>alert(1)</script>": "heuristic", '"><img src=x onerror=alert(1)>': "greedy"}
    tournament("republic", names, 200, out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("section").first.locator("tbody th").all_inner_texts() == list(names)
