"""A game outlasts a failed request and its server, and two servers never both write it."""

import re
import subprocess
import sys

import pytest

from browsing import FIREFOX, a_turn, key, post, serving, shown, start
from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs.registry import make_game


def appoint(page):
    page.locator(".hand button").first.click()
    page.locator(".offer").first.click()


def is_in_step(page, table):
    return page.locator("#log li").all_inner_texts() == [line.en for line in table.log]


def lose_the_reply(route):
    route.fetch()
    route.abort()


FAILURES = {
    "unsent": lambda route: route.abort(),
    "unanswered": lose_the_reply,
    "fault": lambda route: route.fulfill(status=500, body="Internal Server Error"),
}


@pytest.mark.parametrize("request_name", ["actions", "play-on"])
@pytest.mark.parametrize("failure", FAILURES)
def test_after_a_failed_request_the_page_says_so_and_goes_on(page, join, request_name, failure):
    if FIREFOX and failure == "unanswered":
        pytest.skip("Playwright cannot pass on a request of Firefox's")
    table = join("republic", "greedy")
    page.route(f"**/{request_name}", FAILURES[failure], times=1)
    with a_turn(page):
        appoint(page)
        page.locator("#connection", has_text="does not answer").wait_for()
    assert (table.turn, table.thinking, is_in_step(page, table)) == (1, False, True)
    assert not page.locator("#connection, #toast").filter(visible=True).count()


def test_start_pressed_again_while_the_server_is_away_makes_one_game(page, serve):
    store, address = serve("republic", ["greedy"], seed=0)
    page.goto(address)
    page.route("**/api/games", FAILURES["unsent"])
    for _ in range(3):
        page.mouse.move(0, 0)
        key(page, "start").click()
    page.unroute("**/api/games")
    shown(page)
    page.locator("#connection").wait_for(state="hidden")
    assert len(store.unfinished()) == 1


def test_marks_made_while_the_server_is_away_all_arrive(page, join):
    table = join("junqi", "greedy", deployment="random")
    page.route("**/guess", FAILURES["unsent"], times=1)
    post(page, 75).hover()
    for name in "r", "5":
        page.keyboard.press(name)
    page.locator(".guessed.kind-brigadier").wait_for()
    assert table.guesses == {75: {"arm": "rock", "kind": "brigadier"}}


def test_a_tab_that_is_behind_catches_up_before_it_shows_a_hint(page, join):
    table = join("republic", "greedy")
    table.act(table.legal()[:1])
    key(page, "hint").click()
    page.locator("#hint").wait_for()
    assert is_in_step(page, table)


def test_a_fault_that_stays_is_told_and_can_be_tried_again(page, join):
    table = join("republic", "greedy")
    page.route("**/play-on", FAILURES["fault"], times=3)
    appoint(page)
    page.locator("#problem", has_text="ran into a fault").wait_for()
    key(page, "retry").click()
    page.locator(".hand button, #prompt [data-next]").first.wait_for()
    assert (table.thinking, is_in_step(page, table)) == (False, True)


def test_a_killed_server_comes_back_at_its_address_and_the_game_goes_on(page):
    def launch():
        line = [sys.executable, "-m", "hiddenranks", "play", "republic", "greedy", "--no-browser"]
        return subprocess.Popen([*line, "--seed", "0"], stdout=subprocess.PIPE, text=True)

    with launch() as first:
        try:
            address = first.stdout.readline().split()[1]
            page.goto(address)
            start(page)
            with a_turn(page):
                appoint(page)
        finally:
            first.kill()
    log = page.locator("#log li").all_inner_texts()
    appoint(page)
    page.locator("#connection").wait_for()
    with launch() as second:
        try:
            assert second.stdout.readline().split()[1] == address
            page.locator('main[data-turn="2"]').wait_for()
            shown(page)
        finally:
            second.kill()
    now = page.locator("#log li").all_inner_texts()
    assert now[: len(log)] == log
    assert now[len(log)].startswith("You appointed")


def test_a_second_server_is_told_and_takes_over_only_when_the_first_has_gone(page, tmp_path):
    first, second = (
        SessionStore(make_game("republic"), ["greedy"], seat=0, seed=0, unfinished=tmp_path)
        for _ in range(2)
    )
    game = first.open({}, 0, ["greedy"] * 3)
    table = first.table(game)
    with serving(second) as address:
        page.goto(address)
        assert "Another running server" in page.locator("#unfinished").inner_text()
        key(page, "carry-on").click()
        page.locator("#toast", has_text="has this game open").wait_for()
        page.wait_for_url(re.compile("#$"))
        table.act(table.legal()[:1])
        first.save(game)
        first.close()
        key(page, "carry-on").click()
        shown(page)
        assert is_in_step(page, table)


def test_the_person_is_told_if_the_game_cannot_be_saved(page, serve, tmp_path):
    (tmp_path / "a file").touch()
    _, address = serve("republic", ["greedy"], seed=0, unfinished=tmp_path / "a file" / "games")
    page.goto(address)
    start(page)
    with a_turn(page):
        appoint(page)
    assert "could not be saved" in page.locator("#toast").inner_text()
