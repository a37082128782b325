import collections

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiddenranks import agents
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.registry import make_game
from hiddenranks.eval import evaluate
from junqi_board import BLUE_FRONT, RED_FRONT, TO_MOBILE_FLAG, Board, duel
from playing import MODULES, RULES, SEEDS, over, play, quick_agents, started
from republic_table import (
    BISHOP,
    IMPEACH,
    KNIGHT,
    OPPOSE,
    SETTLE,
    SOLDIER,
    SUPPORT,
    appoint,
    dealt,
    dismiss,
)


@pytest.mark.parametrize("name", MODULES)
@settings(max_examples=15)
@given(data=st.data(), seed=SEEDS)
def test_every_style_plays_legally_under_any_options(name, data, seed):
    rules = data.draw(RULES[name])
    styles = [agents.load(style, seed) for style in quick_agents(name)]
    games, dice = MODULES[name].batch(4, seed, **rules), np.random.default_rng(seed)
    for _ in range(500):
        choices = np.array([style.act_batch(games) for style in styles])
        assert games.observe()["action_mask"][np.arange(4), choices].all()
        games.step(choices[dice.integers(len(styles), size=4), np.arange(4)])


def test_an_agent_acts_alike_alone_and_in_a_batch_and_its_seed_matters(game):
    env, games, differs = started(game, 3), MODULES[game].batch(5, 3), False
    while not over(env):
        actions = agents.load("heuristic", 1).act_batch(games)
        assert agents.load("heuristic", 1).act(env) == actions[0]
        differs |= agents.load("random", 1).act(env) != agents.load("random", 2).act(env)
        games.step(actions)
        env.step(actions[0])
    assert differs


@pytest.mark.parametrize(
    ("name", "games", "target"), [("republic", 4000, 0.32), ("junqi", 100, 0.7)]
)
def test_heuristic_beats_greedy_which_beats_random(name, games, target):
    assert evaluate(name, "heuristic", "greedy", games).score >= target
    assert evaluate(name, "greedy", "random", 100).score >= 0.9


def republic_actions(*table):
    """How often the first style took each action, at 200 tables."""
    games, styles = MODULES["republic"].batch(200, 0), [agents.load(name) for name in table]
    counts = collections.Counter()
    for _ in range(100):
        first, other = (style.act_batch(games) for style in styles)
        counts.update(first[games.seats == 0].tolist())
        games.step(np.where(games.seats == 0, first, other))
    return counts


def test_republics_styles_contrast():
    assert republic_actions("impeacher", "greedy")[IMPEACH] > 150
    assert republic_actions("greedy", "greedy")[IMPEACH] < 10
    opposer, heuristic = (republic_actions(name, "impeacher") for name in ("opposer", "heuristic"))
    assert opposer[SUPPORT] == 0 < opposer[OPPOSE]
    assert min(heuristic[SUPPORT], heuristic[OPPOSE]) > 20


def test_republics_heuristic_keeps_a_joker_for_a_richer_row():
    env = play(dealt("3h joker1"), appoint("3h", SOLDIER))
    assert all(agents.load("heuristic", seed).act(env) // 6 < 52 for seed in range(20))


def test_republics_heuristic_impeaches_when_the_fine_outweighs_the_risk():
    choices = []
    for more in ([], [dismiss("joker1")]):
        env = dealt("3h joker1 10d 10c", majority="with_proposer")
        play(env, appoint("3h", SOLDIER), appoint("joker1", KNIGHT), appoint("10d", BISHOP))
        play(env, appoint("10c", SOLDIER), dismiss("10d"), *more)
        choices.append(agents.load("heuristic").act(env))
    assert choices == [SETTLE, IMPEACH]


def next_move(board, name="heuristic"):
    for _ in range(2):
        board.env.step(agents.load(name).act(board.env))
    return board


def test_junqis_heuristic_answers_a_revealed_arm_with_the_one_that_beats_it():
    others = {(5, 1): "red scissors marshal", (4, 0): "red paper lieutenant"}
    board = duel("scissors major", "rock major", others).attack().wait()
    assert next_move(board)[BLUE_FRONT] == "red paper lieutenant"


def test_junqis_heuristic_clears_a_known_mine_with_an_engineer():
    others = {(5, 1): "red rock marshal", (4, 0): "red paper engineer", (11, 4): None}
    board = duel("paper marshal", "rock mine", others).attack().wait()
    assert next_move(board)[BLUE_FRONT] == "red paper engineer"


def test_junqis_heuristic_attacks_an_intruder_by_its_flag():
    pieces = {(10, 1): "blue paper major", (10, 2): "red rock marshal", (11, 4): None}
    assert next_move(Board(pieces))[10, 2] is None


def test_junqis_heuristic_seldom_lets_its_clock_run_out():
    assert evaluate("junqi", "heuristic", "heuristic", 60).endings.get("idle", 0) < 20


def test_junqis_heuristic_makes_a_mobile_flag():
    board = duel("paper marshal", "rock major", {(9, 12): "red paper marshal"}).attack()
    assert agents.load("heuristic").act(board.env) == board.posts + TO_MOBILE_FLAG


@pytest.mark.parametrize(("idle_limit", "attacks"), [(1, True), (10, False)])
def test_junqis_hider_attacks_only_when_the_clock_forces_it(idle_limit, attacks):
    board = next_move(duel("rock bomb", "rock major", idle_limit=idle_limit), "hider")
    assert (board[RED_FRONT] is None and board[BLUE_FRONT] is None) == attacks


def test_junqis_rusher_runs_down_the_railway_for_the_flag():
    board = Board({(10, 0): "red rock major", (6, 9): "blue scissors major"})
    assert next_move(board, "rusher")[1, 0] == "red rock major"
    for _ in range(2):
        next_move(board.wait(), "rusher")
    assert board.result == ("flags", [1, -1])


def test_junqis_heuristic_deploys_sensibly_and_differently_each_game():
    games, player = MODULES["junqi"].batch(20, 0, deployment="players"), agents.load("heuristic")
    placed = []
    for _ in range(75):
        placed.append(player.act_batch(games))
        games.step(placed[-1])
    placed = np.array(placed).T
    in_headquarters = (placed >= 165) & np.isin(placed % 5, (1, 3))
    assert len({tuple(each) for each in placed}) == 20
    assert not in_headquarters[:, 12:57].any()  # No bomb, and no officer above lieutenant.
    for flags, mines in zip(placed[:, :3], placed[:, 3:12], strict=True):
        assert sum(np.isin(np.abs(mine - flags), (1, 15)).any() for mine in mines) >= 7


@pytest.mark.parametrize(
    "name", ["greedy", "heuristic", "hider", "rusher", "search:16", "pretrained"]
)
@pytest.mark.parametrize("first_to_run_out", [0, 1])
def test_no_junqi_agent_that_is_ahead_lets_either_clock_draw_the_game(name, first_to_run_out):
    for seed in range(6):
        env = started("junqi", seed, idle_result="draw")
        state, agent = env.raw_states[0], agents.load(name, seed)
        state.seats[0].enemy_count -= 30
        state.public.idle[:] = 9 - first_to_run_out, 9
        for _ in ("pick", "move"):
            env.step(agent.act(env))
        assert state.public.attacks[0] == 1


def test_the_junqi_heuristic_beats_random_when_idleness_draws():
    assert evaluate("junqi", "heuristic", "random", 40, rules={"idle_result": "draw"}).score > 0.85


@pytest.mark.parametrize("name", ["heuristic", "pretrained"])
def test_the_fast_path_plays_and_logs_what_act_batch_would(game, name):
    class Slow:
        traits = agents.Traits(stateless=True)

        def __init__(self, agent):
            self.act_batch = agent.act_batch

    made = make_game(game, {"deployment": "players"} if game == "junqi" else {})
    played = []
    for agent in agents.load(name), Slow(agents.load(name)):
        games = MODULES[game].batch(4, seed=0, **made.options.model_dump())
        lineup = Lineup(made, [Player(agent, made)], games.raw_states, logged=True)
        lineup.owners[:] = 0  # In every seat, so that its log fills up in the middle of a move.
        lineup.begin(np.arange(4))
        lineup.play(np.arange(4), games.random_actions())
        lineup.play_on()
        played.append([lineup.log.of(number) for number in range(4)])
    assert played[0] == played[1]
