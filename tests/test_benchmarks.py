"""The benchmarks' own arithmetic, on cases whose answers are known."""

import itertools

import pytest

from benchmarks import beside, strangers
from benchmarks.checkouts import in_turns, ratios
from benchmarks.exchange import Exchange
from benchmarks.setups import guessed, setups_of
from benchmarks.text import regrets_of, steps_of
from hiddenranks import agents
from hiddenranks.envs import republic_v0
from hiddenranks.envs.junqi_v0 import Setup
from hiddenranks.eval import evaluate
from hiddenranks.text import Coach, TextEnv


def test_a_machine_that_slows_down_favours_neither_side():
    speeds = iter([1, 1, *(0.9**call for call in range(8))])
    sides = [lambda: 100 * next(speeds), lambda: 300 * next(speeds)]
    assert ratios(sides, rounds=4) == [pytest.approx(3, rel=0.01)]
    assert in_turns([lambda: 1, lambda: 2], rounds=2) == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("checksum", "verdict"), [(7, "the same bytes"), (8, "OTHER bytes")])
def test_features_are_compared_in_speed_and_in_bytes(checksum, verdict):
    sides = [lambda name, **_: (1000, 7), lambda name, **_: (2500, checksum)]
    for row in beside.features(sides, rounds=3):
        assert row.endswith(f"| 1,000 | 2,500 | 2.50x (2.50 to 2.50) | {verdict}")


def test_an_exchange_among_many_follows_the_ring():
    cost = Exchange(latency=1, whole=5)
    assert [cost.among(workers) for workers in (1, 2, 4)] == [0, 5, 3 + 6]


def test_a_setup_is_guessed_from_the_earlier_half_alone():
    (usual,) = setups_of("random", 1, seed=0)
    rows = [list(row) for row in usual.rows]
    other = next(column for column, piece in enumerate(rows[0]) if piece != rows[0][0])
    rows[0][0], rows[0][other] = rows[0][other], rows[0][0]
    swapped = Setup(tuple(map(tuple, rows)))
    assert guessed([usual, usual, swapped, usual, swapped, swapped]) == [1, 23 / 25, 23 / 25]


@pytest.mark.parametrize("raider", strangers.RAIDERS)
def test_a_raider_takes_the_flag_of_a_random_player(raider):
    result = evaluate("junqi", raider(), "random", 20, rules={"preset": "classic"})
    assert result.wins >= 16
    assert result.endings["flags"] >= 16


def test_the_careful_stranger_never_trusts_a_vote():
    env, careful, impeacher = republic_v0.env(), strangers.Careful(), agents.load("impeacher")
    env.reset(seed=0)
    while not env.view("player_0")["winners"]:
        env.step((careful if env.agent_selection == "player_0" else impeacher).act(env))
    own = [event for event in env.history("player_0") if event.get("seat") == 0]
    assert {event["ballot"] for event in own if event["event"] == "vote"} == {"oppose"}
    assert "impeach" not in {event["event"] for event in own}
    assert evaluate("republic", careful, "random", 40).low > 0.25


def test_a_text_step_is_timed_alone_and_numbered_within_its_game():
    ticks = itertools.count()
    steps = list(steps_of(TextEnv("republic"), 2, clock=lambda: next(ticks)))
    assert {step.seconds for step in steps} == {1}
    assert [step.number for step in steps].count(0) == 2
    assert all("Legal actions: " in step.prompt for step in steps)


def test_a_regret_is_that_of_the_agents_own_move():
    env = republic_v0.env()
    env.reset(seed=0)
    found = Coach().judge(env)
    move = env.action_name(agents.load("random").act(env))
    assert regrets_of(["random"], [env], Coach()) == found.regrets[found.moves.index(move)] > 0
