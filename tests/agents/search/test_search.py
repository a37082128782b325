import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks._common.errors import InputError
from hiddenranks.agents.search.planner import Planner
from hiddenranks.eval import evaluate
from junqi_board import BLUE_FRONT, Board, duel
from playing import MODULES, RULES, SEEDS, legal, over, play, started
from republic_table import (
    BISHOP,
    IMPEACH,
    KNIGHT,
    OPPOSE,
    SETTLE,
    SOLDIER,
    SUPPORT,
    about_to_impeach,
    appoint,
    dealt,
)


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=15)
@given(data=st.data(), seed=SEEDS, rollouts=st.sampled_from([100, 1, 9]))
def test_it_plays_legally_under_any_options(name, data, seed, rollouts):
    games = MODULES[name].batch(2, seed, **data.draw(RULES[name]))
    agent, dice = Planner(seed, rollouts), np.random.default_rng(seed)
    for _ in range(400):
        actions = agent.act_batch(games)
        assert games.observe()["action_mask"][np.arange(2), actions].all()
        # Random play reaches the positions that search would avoid.
        games.step(np.where(dice.random(2) < 0.3, games.random_actions(), actions))


@pytest.mark.parametrize(
    ("name", "rules", "rival"),
    [
        ("republic", {}, "impeacher"),
        ("republic", {"num_players": 5, "challenges": True}, "impeacher"),
        ("junqi", {"preset": "total"}, "greedy"),
    ],
)
def test_what_a_seat_cannot_know_does_not_change_its_action(name, rules, rival):
    env, agent, script = started(name, 5, **rules), Planner(1, 200), agents.load(rival)
    for step in range(150):
        if over(env):
            break
        assert agent.act(env) == agent.act(env.resample(env.agent_selection, step))
        env.step(script.act(env))


def test_it_acts_alike_alone_and_in_a_batch_and_its_seed_matters(game):
    env, games, differs = started(game, 3), MODULES[game].batch(2, 3), False
    for _ in range(30):
        actions = Planner(1, 200).act_batch(games)
        assert Planner(1, 200).act(env) == actions[0]
        differs |= Planner(2, 200).act(env) != actions[0]
        games.step(actions)
        env.step(actions[0])
    assert differs


@pytest.mark.parametrize(
    ("name", "rules", "opponent", "games", "target"),
    [
        ("republic", {}, "greedy", 200, 0.38),
        ("republic", {}, "opposer", 200, 0.32),
        ("junqi", {}, "greedy", 10, 0.9),
        ("junqi", {}, "heuristic", 16, 0.6),
        # Its own quick score, with no rollouts, is the hardest script: it beats those above too.
        ("junqi", {"arms": 1}, "search:1", 100, 0.58),
    ],
)
def test_a_small_budget_beats_the_scripts(name, rules, opponent, games, target):
    rollouts = 500 if name == "republic" else 100
    assert evaluate(name, Planner(0, rollouts), opponent, games, rules=rules).score >= target


@pytest.mark.parametrize(
    ("chips", "vote"), [([50, 0, 101, 100], SUPPORT), ([103, 0, 0, 100], OPPOSE)]
)
def test_in_republic_its_rollouts_find_the_casting_vote_that_wins_the_game(chips, vote):
    """`chips` are the mover's, a supporter's, an opposer's and its own."""

    def last_turn_with_a_bonus_of_2(seen):
        return not seen["deck"] and seen["new_card"] in seen["board"][SOLDIER]

    env = about_to_impeach(last_turn_with_a_bonus_of_2, topped_up=True, open_ballot=True)
    env.raw_states["public"]["chips"][:, :4] = np.roll(chips, env.snapshot()["actor"])
    seat = play(env, IMPEACH, SUPPORT, OPPOSE).snapshot()["actor"]
    assert Planner(0, 50).act(env) == vote
    assert play(env, vote).snapshot()["winners"] == [seat]


@pytest.mark.parametrize(("record", "ending"), [("supports", IMPEACH), ("opposes", SETTLE)])
def test_in_republic_it_impeaches_only_where_the_voters_have_supported(record, ending):
    env = dealt("3h joker1 10d 10c")
    play(env, appoint("3h", SOLDIER), appoint("joker1", KNIGHT), appoint("10d", BISHOP))
    play(env, appoint("10c", SOLDIER))
    env.raw_states["public"][record] = 5
    while (action := Planner().act(env)) < SETTLE:
        env.step(action)
    assert action == ending


def next_move(board):
    for _ in range(2):
        play(board.env, Planner().act(board.env))
    return board


def test_in_junqi_it_answers_a_revealed_arm_with_the_one_that_beats_it():
    others = {(5, 1): "red scissors marshal", (4, 0): "red paper lieutenant"}
    board = duel("scissors major", "rock major", others).attack().wait()
    assert next_move(board)[BLUE_FRONT] == "red paper lieutenant"


def test_in_junqi_it_takes_the_last_flag():
    assert next_move(Board({(1, 1): "red rock major"})).result == ("flags", [1, -1])


def test_in_junqi_it_attacks_when_the_clock_forces_it():
    board = next_move(duel("rock bomb", "rock major", idle_limit=1))
    assert board[BLUE_FRONT] is None
    assert legal(board.env)


@pytest.mark.parametrize("rollouts", [0, -1, 2.5, "many", 10**9])
def test_a_bad_budget_is_refused(rollouts):
    with pytest.raises(InputError, match="rollouts"):
        Planner(0, rollouts)


def test_its_name_may_carry_the_budget():
    assert agents.load(" Search:500 ").rollouts == 500
    assert agents.load("search").rollouts is None
    with pytest.raises(InputError, match="rollouts"):
        agents.load("search:0")


def test_importing_it_loads_no_torch_and_no_search_kernels():
    code = (
        "import sys, hiddenranks.agents.search.planner\n"
        "assert not {'torch', 'hiddenranks.agents.junqi.prior'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
