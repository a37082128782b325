"""An interval counts only independent evidence."""

import dataclasses
import threading
import uuid

import numpy as np
import pytest

from hiddenranks import agents
from hiddenranks.envs import records
from hiddenranks.eval import analyse, evaluate, tournament
from hiddenranks.eval.stats.cycles import clear_wins, cycles
from hiddenranks.eval.stats.intervals import interval
from hiddenranks.eval.stats.ratings import ELO, WHOLE, Deals, rate
from own_agents import Seeded

TINY = {"preset": "tiny"}
DECKS = [np.random.default_rng(seed).permutation(54).tolist() for seed in range(5)]


class Mine:
    def __init__(self, script):
        self.inner, self.calls, self.lock = agents.load(script), 0, threading.Lock()

    def act_batch(self, games):
        self.calls += 1
        return self.inner.act_batch(games)


def scores_in(source):
    return {x["agent"]: x for x in analyse(source).measures if x["measure"] == "score"}


def test_two_agents_of_one_class_get_two_names(tmp_path):
    result = evaluate("republic", Mine("heuristic"), Mine("random"), 20, record=tmp_path / "it")
    assert (result.agent, result.opponent) == ("Mine", "Mine (2)")
    assert scores_in(tmp_path / "it")["Mine"]["share"] == pytest.approx(result.score)
    assert evaluate("republic", "greedy", "greedy", 4).opponent == "greedy"


def test_agents_that_two_commands_gave_one_name_are_kept_apart(tmp_path):
    played = [
        evaluate("republic", Mine(script), "greedy", 20, record=tmp_path / name).score
        for name in ("both", "again")
        for script in ("heuristic", "random")
    ]
    found = scores_in(tmp_path / "both")
    assert [found[name]["share"] for name in ("Mine", "Mine (2)")] == pytest.approx(played[:2])
    assert {*records.table(tmp_path / "both", "games").read_pandas()["agent_0"]} == {*found}
    joined = [*records.read(tmp_path / "both"), *records.read(tmp_path / "again")]
    assert scores_in(joined) == found


def test_a_network_is_another_agent_once_it_takes_its_top_action(tmp_path):
    for top in (False, True):
        evaluate("republic", "pretrained", "greedy", 4, deterministic=top, record=tmp_path / "it")
    assert [*scores_in(tmp_path / "it")] == ["greedy", "pretrained", "pretrained (2)"]


def test_one_agent_keeps_its_name_across_seeds_commands_and_its_own_counting(tmp_path):
    counting, file = Mine("greedy"), tmp_path / "it"
    for seed in range(2):
        evaluate("republic", counting, "pretrained", 4, seed=seed, record=file)
        evaluate("republic", Seeded(seed), agents.load("greedy", seed), 4, record=file)
    tournament("republic", ["greedy", "pretrained", Seeded], 4, record=file)
    assert [*scores_in(file)] == ["Mine", "Seeded", "greedy", "pretrained"]


class Stamped(Seeded):
    def __init__(self, seed=0):
        super().__init__(seed)
        self.token = uuid.uuid4()


def test_a_class_that_never_builds_the_same_agent_is_known_by_its_code(tmp_path, monkeypatch):
    monkeypatch.setattr("own_agents.Stamped", Stamped, raising=False)
    for _ in range(2):
        evaluate("republic", "own_agents:Stamped", "greedy", 4, record=tmp_path / "it")
    assert analyse(tmp_path / "it").repeats == 4


def test_a_game_that_was_first_recorded_without_an_id_counts_once(tmp_path):
    def run(name):
        tournament("republic", ["greedy", "heuristic"], 8, record=tmp_path / name)
        return list(records.read(tmp_path / name))

    new = run("new")
    old = [dataclasses.replace(x, id=None, deal=None, fingerprints=None) for x in new]
    records.write(tmp_path / "old", old)
    assert len(run("old")) == 8
    assert analyse(old + new).repeats == analyse(new + old).repeats == 8


@pytest.mark.parametrize("rules", [{}, TINY])
def test_an_analysis_has_the_evaluations_interval_however_often_that_was_run(game, rules, tmp_path):
    games = 12 if game == "junqi" and not rules else 240
    for _ in range(3):
        result = evaluate(game, "random", "greedy", games, rules=rules, record=tmp_path / "it")
    found, row = analyse(tmp_path / "it"), scores_in(tmp_path / "it")["random"]
    assert (found.games, found.repeats, found.deals) == (games, 2 * games, result.deals)
    assert result.deals == games // len(result.by_seat)
    assert (row["low"], row["high"]) == pytest.approx((result.low, result.high))


def test_tiny_junqi_games_that_are_equal_by_chance_all_count(tmp_path):
    for seed in (0, 1, 1):
        tournament("junqi", ["random", "greedy"], 200, seed=seed, rules=TINY, record=tmp_path / "a")
    games = list(records.read(tmp_path / "a"))
    assert len({tuple(each.actions) for each in games}) < len(games) == analyse(games).games == 400
    bare = [dataclasses.replace(each, id=None, deal=None) for each in games]
    assert analyse(bare).deals == 400


def test_records_without_ids_are_grouped_by_their_starts(tmp_path):
    result = evaluate("republic", "heuristic", "greedy", 40, record=tmp_path / "it")
    bare = [dataclasses.replace(x, id=None, deal=None) for x in records.read(tmp_path / "it")]
    row = scores_in(bare * 2)["heuristic"]
    assert (row["games"], row["deals"], row["low"]) == (40, 10, pytest.approx(result.low))


@pytest.mark.parametrize("starts", [DECKS, DECKS * 40])
def test_a_start_that_is_used_again_is_one_deal(starts, tmp_path):
    once = evaluate("republic", "heuristic", "greedy", 20, starts=starts)
    often = evaluate("republic", "heuristic", "greedy", 400, starts=starts, record=tmp_path / "it")
    assert once.deals == often.deals == analyse(tmp_path / "it").deals == 5
    assert often.high - often.low > 0.1
    assert (once.notes(), len(often.notes())) == ([], 1)
    rated = tournament("republic", ["greedy", "heuristic"], 400, starts=starts)
    assert rated.deals == 5
    assert rated.ratings[0]["high"] - rated.ratings[0]["low"] > 100
    assert rated.seats[0]["high"] - rated.seats[0]["low"] > 0.1


def test_a_sequential_test_decides_nothing_from_repeats():
    repeated = evaluate("republic", "heuristic", "greedy", starts=DECKS, until_decided=True)
    replayed = evaluate("junqi", "greedy", "heuristic", rules=TINY, until_decided=True)
    for result, deals in (repeated, 5), (replayed, 1):
        assert (result.decision["verdict"], result.deals) == ("undecided", deals)
        assert result.games < 300


@pytest.mark.filterwarnings("error::UserWarning")
def test_junqi_players_that_only_replay_give_one_deal(tmp_path):
    given = {"rules": TINY, "deterministic": True}
    result = evaluate("junqi", "pretrained", "greedy", 40, **given, record=tmp_path / "it")
    assert (result.deals, result.low, result.high) == (1, 0, 1)
    drawing = evaluate("junqi", "random", "greedy", 40, rules=TINY, record=tmp_path / "it")
    found = scores_in(tmp_path / "it")
    assert (drawing.deals, found["random"]["deals"], found["pretrained"]["deals"]) == (20, 20, 1)

    rated = tournament("junqi", ["greedy", "pretrained", "random"], 120, **given)
    assert rated.deals == 1 + 20 + 20
    pair = next(x for x in rated.pairs if (x["agent"], x["opponent"]) == ("greedy", "pretrained"))
    assert pair["high"] - pair["low"] > 0.5


@pytest.mark.parametrize("starts", [5, 20])
def test_intervals_cover_the_truth_when_starts_repeat(starts):
    generator, scores, ratings = np.random.default_rng(0), 0, 0
    samples = np.arange(200) % starts
    truth = ELO * np.log(0.6 / 0.4)
    for trial in range(200):
        wins = generator.binomial(2, generator.beta(3, 2, starts)[samples])
        low, high = interval(wins / 2, samples)
        scores += low <= 0.6 <= high
        deals = Deals(2, 2)
        deals.add(np.tile([0, 1], (200, 1)), WHOLE * np.column_stack([wins, 2 - wins]), 0, samples)
        if trial < 60:
            found = rate(deals, 1, trial, 100)[0]
            ratings += found.low[0] <= truth <= found.high[0]
    assert scores / 200 > 0.9
    assert ratings / 60 > 0.88


def test_a_large_field_of_equals_shows_no_cycles():
    generator, plain, corrected = np.random.default_rng(0), 0, 0
    for _ in range(40):
        noise = np.triu(generator.normal(0, 0.02, (60, 60)), 1)
        shares = 0.5 + noise - noise.T
        lows = shares - 1.96 * 0.02
        plain += bool(cycles(lows > 0.5))
        corrected += bool(cycles(clear_wins(shares, lows)))
    assert (plain > 30, corrected) == (True, 0)
