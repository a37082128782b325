"""The judge blames a move for what it cost, and never for how it turned out."""

import numpy as np
import pytest

from benchmarks.judge import played
from hiddenranks import agents
from hiddenranks.envs.records import GameRecord
from hiddenranks.eval import analyse
from hiddenranks.eval.analysis.one_game import Judge
from own_networks import Tally, built
from playing import legal, started


def test_a_planted_blunder_comes_first(game):
    record, blunder = played(game, seed=3, blunder_from=10, short=True)
    first, *_ = analyse([record]).turning_points
    assert first["decision"] == blunder
    assert first["cost"] > max(0.1, 3 * first["error"])
    assert first["best"] != first["played"]


def test_a_planted_blunder_comes_before_a_weaker_players_own_mistakes():
    record, blunder = played("republic", seed=3, blunder_from=10, agent="heuristic")
    first, *others = analyse([record]).turning_points
    assert first["decision"] == blunder
    assert others
    assert [x["cost"] for x in others] == sorted((x["cost"] for x in others), reverse=True)


@pytest.mark.parametrize("player", ["champion", "champion+search"])
def test_the_judges_own_best_moves_are_no_mistakes_however_unlucky(game, player):
    record, _ = played(game, seed=1, agent=player, short=True)
    found = analyse([record])
    assert found.turning_points == []
    assert min(row["luck"] for row in found.luck) < -0.1
    searched = [row for row in found.values if row["played"] != row["preferred"]]
    assert bool(searched) == (player != "champion")


def test_luck_is_nil_where_nothing_intervenes_and_averages_out():
    judge = Judge("champion")
    certain = []
    rest = []
    for seed in range(6):
        record, _ = played("republic", seed)
        for verdict in judge.verdicts(record):
            is_dismissal = 324 <= verdict.played[0] < 378  # The same seat decides next.
            (certain if is_dismissal else rest).append(verdict.luck)
    assert len(certain) > 10
    assert not any(certain)
    assert abs(np.mean(rest)) < 3 * np.std(rest) / np.sqrt(len(rest)) < 0.05


def test_a_verdicts_cost_rests_on_what_its_seat_knew():
    """The other hands are exchanged, and the first move is as bad in one deal as in the other."""
    deck = list(range(54))
    other = deck[:5] + deck[10:15] + deck[5:10] + deck[15:]
    costs = []
    for order in deck, other:
        env = started("republic", options={"deck": order}, challenges=True)
        for name in "as soldier", "settle", "pass", "pass", "pass":
            env.step(*env.parse_action(name))
        env.resign(list("abcd"))
        verdicts = Judge("champion").verdicts(GameRecord.of(env, list("abcd")), only=0)
        costs.append([(x.value, x.preferred, x.mistake) for x in verdicts])
    assert costs[0] == costs[1]


def test_a_junqi_game_that_is_given_up_halfway_through_a_move_is_judged():
    env = started("junqi", preset="classic")
    env.step(legal(env)[-1])
    env.resign(["a", "b"])
    found = analyse([GameRecord.of(env, ["a", "b"])])
    assert ([row["played"] for row in found.values], found.luck) == (
        [env.game.action_name(0, env.log.actions[0])],
        [],
    )


def test_a_recurrent_network_judges_with_each_seats_memory():
    env = started("republic", 2)
    network = agents.load(built(Tally, env))  # Its value counts the decisions that it has seen.
    player = agents.load("random")
    values = []
    while env.in_play:
        values.append(float(network.value(env)))
        network.policy(env)
        env.step(player.act(env))
    found = analyse([GameRecord.of(env, list("abcd"))], agent=network)
    assert [row["value"] for row in found.values] == values
    assert max(values) > 5
