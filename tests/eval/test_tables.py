"""Mixtures, fixed tables, comparisons and workers."""

import collections
import json

import numpy as np
import pytest

from hiddenranks.envs import InputError, records
from hiddenranks.eval import compare, evaluate
from own_agents import Careless, Seeded


def seatings(path):
    """For each game, its seats' agents from the one after `heuristic`'s."""
    for record in records.read(path):
        at = record.agents.index("heuristic")
        yield tuple(record.agents[at + 1 :] + record.agents[:at])


def test_a_table_sits_in_every_order_equally_often(tmp_path):
    table = ["greedy", "greedy", "opposer"]
    result = evaluate("republic", "heuristic", table=table, games=13, record=tmp_path / "games")
    assert (result.games, result.opponent) == (24, "greedy, greedy, opposer")
    assert collections.Counter(seatings(tmp_path / "games")) == {
        ("greedy", "greedy", "opposer"): 8,
        ("greedy", "opposer", "greedy"): 8,
        ("opposer", "greedy", "greedy"): 8,
    }


def test_each_seat_draws_from_a_mixture_by_its_weights(tmp_path):
    mixture = {"greedy": 3, "impeacher": 1, "random": 0}
    result = evaluate("republic", "heuristic", mixture, 1600, record=tmp_path / "games")
    assert result.opponent == "greedy (75%) or impeacher (25%)"
    by_deal = np.array([*seatings(tmp_path / "games")]).reshape(400, 4, 3)
    assert (by_deal == by_deal[:, :1]).all()
    is_greedy = by_deal[:, 0] == "greedy"
    assert is_greedy.mean(axis=0) == pytest.approx([0.75] * 3, abs=0.06)
    assert is_greedy.all(axis=1).mean() == pytest.approx(0.75**3, abs=0.07)


def test_one_rival_is_the_same_however_it_is_given():
    alone = evaluate("republic", "heuristic", "greedy", 40)
    assert evaluate("republic", "heuristic", ["greedy"], 40) == alone
    assert evaluate("republic", "heuristic", table=["greedy"] * 3, games=40) == alone


def test_a_sequential_test_can_have_a_table():
    table = ["greedy", "opposer", "random"]
    result = evaluate("republic", "heuristic", table=table, until_decided=True)
    assert result.decision["verdict"] == "better"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "either an opponent or a table"),
        ({"opponent": "greedy", "table": ["greedy"] * 3}, "and not both"),
        ({"table": ["greedy"] * 2}, "exactly 3 rivals, not 2"),
        ({"table": "greedy"}, "must be a list of 3"),
        ({"opponent": {"greedy": -1}}, "weight must be finite"),
        ({"opponent": []}, "number of opponents"),
        ({"opponent": "greedy", "series": 0}, "series must be a whole number"),
        ({"opponent": "greedy", "workers": 0}, "workers must be a whole number"),
    ],
)
def test_bad_rivals_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        evaluate("republic", "heuristic", **given)


def test_a_comparison_is_the_difference_of_two_evaluations_with_a_paired_interval():
    found = compare("republic", "greedy", "opposer", opponent="heuristic", games=2000)
    assert found.first == evaluate("republic", "greedy", "heuristic", 2000)
    assert found.other == evaluate("republic", "opposer", "heuristic", 2000)
    assert found.difference == pytest.approx(found.first.score - found.other.score)
    # These two differ only in their votes, so most of their games are the same.
    assert found.high - found.low < (found.first.high - found.first.low) / 2
    assert found.low < found.difference < found.high


def test_an_agent_differs_from_itself_by_nothing():
    found = compare("republic", "pretrained", "pretrained", ["greedy", "heuristic"], 200)
    assert (found.difference, found.paired) == (0, True)
    assert found.low == -found.high < 0


def test_a_comparison_shows_no_object_a_deal_twice():
    class Watcher:
        def __init__(self):
            self.decks = {}

        def act(self, env):
            self.decks[env.game_id] = env.raw_states["deck"].tobytes()
            return Seeded().act(env)

    rival = Watcher()
    assert not compare("republic", "greedy", "heuristic", rival, 8).paired
    assert len(set(rival.decks.values())) == len(rival.decks) == 16

    first, other = Watcher(), Watcher()
    other.reseed = lambda seed: None
    assert compare("republic", first, other, "greedy", 8).paired
    assert set(first.decks.values()) == set(other.decks.values())
    assert len(set(first.decks.values())) == 8


@pytest.mark.parametrize(
    "options",
    [
        {"agent": Seeded, "table": [Careless, "pretrained", "greedy"], "games": 72, "series": 3},
        {"agent": "heuristic", "opponent": ["greedy", "opposer"], "until_decided": True},
    ],
)
def test_workers_change_neither_the_result_nor_the_records(options, tmp_path):
    files = [tmp_path / "here", tmp_path / "there"]
    here = evaluate("republic", **options, record=files[0])
    assert evaluate("republic", **options, record=files[1], workers=2) == here
    assert files[0].read_bytes() == files[1].read_bytes()
    assert len(list(records.read(files[1]))) == here.games


def test_the_command_takes_a_table_and_a_series(cli):
    status, out, _ = cli(
        "eval republic heuristic greedy opposer greedy --series 2 --games 24 --json"
    )
    table = ["greedy", "opposer", "greedy"]
    expected = evaluate("republic", "heuristic", table=table, series=2, games=24)
    assert (status, json.loads(out)) == (0, expected.as_dict())
    assert "game by game" in cli("eval republic heuristic greedy --series 2 --games 8")[1]
    status, _, error = cli("eval republic heuristic greedy opposer")
    assert (status, "exactly 3 rivals" in error) == (2, True)
