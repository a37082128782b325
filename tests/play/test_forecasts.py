"""What a person is told will happen is what happens, and no rule is named that is not in force."""

import io
import re

import numpy as np
import pytest
from hypothesis import given, settings

from browsing import a_turn, follow_hint, hinted_until, key, post, reload, to_impeachment
from hiddenranks import agents
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.session_store import SessionStore
from hiddenranks.envs.notation import legal_moves
from hiddenranks.envs.registry import make_game
from hiddenranks.text import Prompter
from playing import RULES, SEEDS, legal, play, started

DISMISS, SETTLE, IMPEACH, SUPPORT, OPPOSE, CHALLENGE, PASS = 324, *range(378, 384)
OF_ARMS = r"(?i)\b(arms?|rock|scissors|paper|mobile|MFlag)\b|, mixed|兵种|石头|剪刀|混编|可移动"


def forecast_in(env):
    view = env.view(env.agent_selection)
    public = env.raw_states[0]["public"]
    forecast = presenter_of(env.game).forecast(env.game, public, view, legal(env))
    for english, chinese in forecast.lines:
        assert sorted(re.findall(r"\d+", english)) == sorted(re.findall(r"\d+", chinese))
    return " ".join(line.en for line in forecast.lines), forecast.figures


def random_game(env, seed, most=400):
    player = agents.load("random", seed)
    for _ in range(most):
        if env.in_play:
            yield env
            env.step(player.act(env))


def check_motion(env, said):
    """From the moment before the impeachment, with every number of supporters."""
    before = env.view("referee")
    mover = before["mover"]
    pattern = r"at least (\d) in favour.*takes (\d+).*pays? (\d+)( and go(?:es)? bankrupt)?\.$"
    if "cannot fail" in said:
        needed, reward, cost, ruin = 0, re.search(r"takes? (\d+)", said)[1], 0, None
    else:
        needed, reward, cost, ruin = re.search(pattern, said).groups()
        assert int(needed) > 0
    for supporters in range(before["out"].count(False)):
        twin = play(env.clone(), IMPEACH)
        expected = np.array(before["chips"])
        for vote in range(before["out"].count(False) - 1):
            if int(needed) <= supporters and vote < supporters:
                expected[twin.actor()] += int(reward)
            twin.step(SUPPORT if vote < supporters else OPPOSE)
        has_failed = supporters < int(needed)
        expected[mover] -= has_failed * int(cost)
        after = twin.view("referee")
        assert after["chips"] == expected.clip(0).tolist()
        assert after["out"][mover] == (has_failed and bool(ruin)) == (expected[mover] < 0)


def check_settling(env, said, figures):
    seat = env.actor()
    chips = env.view("referee")["chips"][seat] + figures["net"]
    after = play(env.clone(), SETTLE).view("referee")
    assert figures["net"] == figures["bonus"] - figures["fine"]
    assert after["chips"][seat] == max(chips, 0)
    assert after["out"][seat] == figures["bankrupt"] == (chips < 0)
    assert ("bankrupts you" if chips < 0 else f"leaves you with {chips}.") in said


@settings(max_examples=25)
@given(rules=RULES["republic"], seed=SEEDS)
def test_republics_forecasts_come_true_under_every_option(rules, seed):
    last_dismissal = None
    for env in random_game(started("republic", seed, **rules), seed, most=120):
        said, figures = forecast_in(env)
        assert (said, figures) == forecast_in(env.resample(env.agent_selection, 0))
        if SETTLE in legal(env):
            check_settling(env, said, figures)
        if IMPEACH in legal(env):
            check_motion(env, said)
            last_dismissal = env.clone()
        if SUPPORT in legal(env):
            check_motion(last_dismissal, said)
        for card, cost in list(figures.get("costs", {}).items())[:2]:
            _, then = forecast_in(play(env.clone(), DISMISS + card))
            assert then["fine"] == figures["fine"] + cost


def test_a_motion_that_needs_no_supporter_is_said_to_be_sure():
    def at_two_players(seed):
        env = started("republic", seed, num_players=3, majority="with_proposer")
        for each in random_game(env, seed):
            if IMPEACH in legal(each) and any(each.view("referee")["out"]):
                return each
        return None

    env = next(filter(None, map(at_two_players, range(50))))
    for asked in env, play(env.clone(), IMPEACH):
        said, _ = forecast_in(asked)
        assert "cannot fail" in said
        assert "It cannot fail." in Prompter().prompt(asked)
        check_motion(env, said)


@pytest.mark.parametrize("field", ["tiny", "small"])
def test_a_small_fields_rules_name_no_piece_that_it_lacks(field):
    game = make_game("junqi", {"preset": field})
    text = " ".join(game.narrator(language).rules() for language in ("en", "zh"))
    assert not re.search("engineer|mine|mobile|decline|工兵|地雷|转化", text + game.notation_help())
    assert ("bomb" in text, "炸弹" in text) == (field == "small",) * 2


def quiet_move(env):
    """One that is no attack, if there is any."""
    for move in legal_moves(env.game, env.raw_states):
        if not play(env.clone(), *move).view("referee")["last"][-1]["fight"]:
            return move
    return None


def without_a_fight(env):
    """The game played out quietly, and the moves that its actor made. None if it cannot be."""
    twin = env.clone()
    made = 0
    while twin.in_play:
        if not (move := quiet_move(twin)):
            return None
        made += twin.actor() == env.actor()
        play(twin, *move)
    return twin.view("referee"), made


@settings(max_examples=25)
@given(rules=RULES["junqi"], seed=SEEDS)
def test_junqis_idle_warning_comes_true_under_every_option(rules, seed):
    rules = rules | {"deployment": "random", "idle_limit": 1 + seed % 5}
    for env in random_game(started("junqi", seed, **rules), seed, most=30):
        is_move = not env.view(env.agent_selection)["choice"]
        if not is_move or not (played_out := without_a_fight(env)):
            continue
        end, moves = played_out
        said, figures = forecast_in(env)
        assert bool(said) == (moves <= 3)
        assert (said in Prompter().prompt(env) and bool(said)) == (moves == 1)
        if said and end["ending"] == "idle":
            assert re.findall(r"\d", said) == ([] if moves == 1 else [str(moves)])
            results = {(0, 1): "is drawn", (env.actor(),): "the enemy loses"}
            assert results.get(tuple(end["winners"]), "you lose") in said
            assert figures["must_attack"] == (end["winners"] != [env.actor()])


@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("republic", {"challenges": True, "chips": 500}),
        ("junqi", {"preset": "total"}),
        ("junqi", {"preset": "small"}),
    ],
)
def test_every_decision_of_the_persons_has_a_line_in_the_log(game, rules):
    made = make_game(game, rules)
    opponents = ["random"] * (made.num_seats - 1)
    table = SessionStore(made, ["random"], seat=0, seed=1).new_table(rules, 0, opponents)
    rng = np.random.default_rng(0)
    while not table.over and table.turn < 150:
        actions = [int(rng.choice(table.legal()))]
        if table.moves():
            actions = table.hint()["choices"][0]["actions"]
        (frame,) = table.act(actions, stepwise=True)
        assert frame.lines[0].en.startswith("You")
        table.play_on()


def test_the_page_tells_all_that_an_impeachment_does(page, join):
    table = join("republic", "impeacher", seed=2, chips=100, prepare=to_impeachment)
    said = page.locator("#forecast").inner_text()
    bonus, fine = (int(page.locator(f"#{x} b").inner_text()) for x in ("bonus", "fine"))
    assert said.endswith(
        "If you impeach, you get no bonus. With at least 2 in favour you pay no fine, and each "
        f"supporter takes {bonus}. With fewer, you pay {2 * fine}."
    )
    chips = table.view["chips"]
    with page.expect_response(lambda reply: "carried" in reply.text()) as count:
        key(page, "impeach").click()
    assert count.value.json()["view"]["chips"] == [chips[0], *(x + bonus for x in chips[1:])]


def test_the_rules_panel_says_adjacent_and_follows_the_lobby(page, serve):
    _, address = serve("republic", ["greedy"], seed=0)
    page.goto(address)
    rules = page.locator(".rules")
    rules.get_by_text("Queen, pay 30: the King's suit, and an adjacent value.").wait_for()
    assert "Bishop, pay 10: another suit, and an adjacent value." in rules.inner_text()
    assert "challenge" not in rules.inner_text()
    page.locator("summary").click()
    key(page, "challenges").check()
    rules.get_by_text("A wrong challenge costs nothing.").wait_for()


@pytest.mark.parametrize(
    ("answer", "line"),
    [("challenge", "You challenged, but the court fits."), ("pass", "You did not challenge.")],
)
def test_a_wrong_challenge_and_a_pass_are_answered_and_logged(page, join, answer, line):
    def to_a_challenge(table):
        while table.view["phase"] != "challenge":
            table.act([SETTLE] if SETTLE in table.legal() else table.legal()[-1:])

    join("republic", "greedy", challenges=True, prepare=to_a_challenge)
    with a_turn(page):
        key(page, answer).click()
    assert page.locator("#answer").inner_text() == line
    reload(page)
    assert line in page.locator("#log li").all_inner_texts()


def test_the_idle_warning_counts_the_clock_that_is_ahead(page, serve, monkeypatch):
    monkeypatch.setattr("own_agents.Seeded.act", lambda self, env: quiet_move(env)[0])
    store, address = serve("junqi", ["own_agents:Seeded"], seed=0)
    game = store.open({"preset": "classic", "idle_limit": 4}, 1, list(store.agents))
    table = store.table(game)
    table.play_on()
    page.goto(f"{address}/#game/{game}")
    for warning in "within 3 moves of each", "within 2 moves of each", "or the enemy's reply":
        assert warning in page.locator("#idle").inner_text()
        with a_turn(page):
            for action in quiet_move(table._env):
                post(page, 59 - action).click()
    assert page.locator("#result").inner_text() == "The game is drawn."


def test_classic_never_speaks_of_arms_on_the_page(page, sit):
    def check():
        for _ in range(2):
            page.locator("#language").dispatch_event("click")
            assert not re.findall(OF_ARMS, page.locator("body").inner_html())

    table = sit("junqi", "greedy", preset="classic")
    check()
    table.begin()
    hinted_until(lambda view: any(x["revealed"] for x in view["pieces"]) and view["losses"])(table)
    reload(page)
    follow_hint(page)
    page.locator(".post:has(.blue)").first.click()
    page.locator("#palette").wait_for()
    check()
    assert "the flags of its side are shown" in page.locator("#rules").text_content()


def test_the_terminal_says_the_same(cli, monkeypatch):
    def typing(line, *typed):
        monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
        return cli(f"play {line} --terminal --seed 1")[1]

    rules = "--rule preset=classic --rule deployment=players --rule idle_limit=2"
    out = typing(f"junqi greedy {rules}", "b1 a6", "d1 a6", "start", "a6 a7", "e6 e7", "hint")
    assert "No: the flag on row 1, column 1 must stand in a headquarters (J4)." in out
    assert ("attacked" in out, "the game is drawn" in out) == (True, True)
    assert not re.findall(OF_ARMS, out)
    cards = [value + suit for value in "A23456789TJQK" for suit in "shdc"]
    tries = [f"{card} soldier" for card in cards] + cards + ["settle", "oppose"]
    out = typing("republic impeacher --rule chips=100", *tries * 6)
    assert "If you impeach, you get no bonus." in out
    assert "has impeached. With at least 2 in favour" in out
