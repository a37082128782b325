import collections
import itertools

import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mstats

from benchmarks import calibration
from hiddenranks.envs import InputError
from hiddenranks.eval import evaluate
from hiddenranks.eval.stats.cycles import cycles, nash
from hiddenranks.eval.stats.intervals import Running, across_seeds, interval
from hiddenranks.eval.stats.ratings import ELO, WHOLE, Deals, rate
from hiddenranks.eval.tournaments.schedule import Schedule

ROCK_PAPER_SCISSORS = np.array([[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]])


@given(st.integers(2, 14), st.integers(2, 6), st.integers(1, 500), st.integers(0, 99))
def test_every_agent_sits_in_every_seat_equally_often(agents, seats, games, seed):
    schedule = Schedule(agents, seats, games, seed)
    owners = schedule.owners(np.arange(schedule.deals))
    assert owners.shape[0] * owners.shape[1] == schedule.games >= games
    for seat in range(seats):
        assert set(np.bincount(owners[:, :, seat].ravel())) == {schedule.games // agents}
    for table in owners[:, 0]:
        assert np.ptp(np.bincount(table, minlength=agents)) <= 1
    assert (schedule.owners(np.array([schedule.deals - 1])) == owners[-1]).all()


def test_pairs_meet_equally_often_and_sit_in_every_order():
    tables = Schedule(6, 4, 12_000, 0).tables(np.arange(3000))
    pairs = collections.Counter(p for t in tables for p in itertools.combinations(sorted(t), 2))
    assert set(pairs.values()) == {1200}
    follows = np.bincount((6 * tables + np.roll(tables, 1, axis=1)).ravel())
    assert np.allclose(follows[follows > 0], 400, rtol=0.15)


def test_ratings_are_choixs_on_the_elo_scale():
    dice, deals, games = np.random.default_rng(0), Deals(3, 2), []
    for pair, chance in {(0, 1): 0.6, (0, 2): 0.8, (1, 2): 0.6}.items():
        wins = dice.binomial(2, chance, 2000)
        deals.add(np.tile(pair, (2000, 1)), WHOLE * np.stack([wins, 2 - wins], axis=1))
        games += [pair] * wins.sum() + [pair[::-1]] * (4000 - wins.sum())
    ratings, shares = rate(deals, 1, 0, 50)
    theirs = ELO * choix.ilsr_pairwise(3, games)
    assert ratings.value == pytest.approx(theirs - theirs[1], abs=0.1)
    assert (ratings.low[1], ratings.high[1]) == (0, 0)
    assert shares.low[0, 2] < 0.8 < shares.high[0, 2]


@given(st.integers(2, 7), st.sampled_from([1, 10, 5000]))
def test_ratings_stay_finite_and_open_when_the_better_agent_always_wins(agents, repeats):
    deals, pairs = Deals(agents, 2), np.array([*itertools.combinations(range(agents), 2)] * repeats)
    deals.add(pairs, np.tile([2 * WHOLE, 0], (len(pairs), 1)))
    ratings = rate(deals, 0, 0, 20)[0]
    assert np.isfinite(ratings).all()
    assert (np.diff(ratings.value) < 0).all()
    assert (ratings.high - ratings.low)[1:].min() > 100


@pytest.mark.parametrize("field", [calibration.FIELDS[0], calibration.FIELDS[4]], ids=str)
def test_rating_intervals_cover_the_truth(field):
    assert 0.89 <= calibration.rating_coverage(*field, trials=50, resamples=100) <= 0.99


@pytest.mark.parametrize(
    ("seats", "score", "wrong"), [(2, 0.5, "better worse"), (4, 0.27, "even worse")]
)
def test_a_sequential_verdict_is_seldom_wrong(seats, score, wrong):
    found = calibration.verdicts(seats, score, 100)
    assert sum(found[each] for each in wrong.split()) <= 0.05
    assert found["undecided"] == 0
    assert found["covered"] >= 0.95


@pytest.mark.parametrize(
    ("agent", "games", "verdict", "most"),
    [
        ("heuristic", None, "better", 1000),
        ("random", None, "worse", 200),
        ("opposer", None, "even", 20_000),
        ("opposer", 40, "undecided", 40),
    ],
)
def test_eval_stops_once_it_has_decided(agent, games, verdict, most):
    result = evaluate("republic", agent, "greedy", games, until_decided=True)
    assert result.decision == {"verdict": verdict, "error": 0.05, "margin": 0.02}
    assert result.games <= most
    plain = evaluate("republic", agent, "greedy", result.games)
    assert (plain.score, plain.decision) == (result.score, None)
    assert result.low <= plain.low < plain.high <= result.high


@pytest.mark.parametrize("bad", [{"error": 0}, {"error": "x"}, {"margin": float("nan")}])
def test_a_bad_error_rate_or_margin_is_refused(bad):
    with pytest.raises(InputError, match=f"{next(iter(bad))} must be from"):
        evaluate("republic", "greedy", "greedy", until_decided=True, **bad)


def test_cycles_are_found_once_each_and_in_order():
    beats = np.zeros((6, 6), bool)
    beats[[0, 1, 2, 2, 3, 5], [1, 2, 0, 3, 0, 0]] = True
    assert cycles(beats) == [[0, 1, 2], [0, 1, 2, 3]]
    assert cycles(np.triu(np.ones((4, 4), bool), 1)) == []


def test_nash_averaging_ignores_copies_and_weak_agents():
    field = [0, 1, 2, 2, 2]
    shares = np.full((6, 6), 0.5)
    shares[:5, :5] = ROCK_PAPER_SCISSORS[np.ix_(field, field)]
    shares[:5, 5], shares[5, :5] = 1, 0
    weights, scores = nash(shares)
    assert weights == pytest.approx([1 / 3, 1 / 3, 1 / 9, 1 / 9, 1 / 9, 0], abs=1e-4)
    assert scores == pytest.approx([0.5] * 5 + [0], abs=1e-5)


@given(st.integers(2, 7), st.integers(0, 2**32), st.sampled_from([2, 4, 1000]))
def test_no_agent_beats_the_nash_mixture(agents, seed, grain):
    upper = np.triu(np.random.default_rng(seed).integers(0, grain + 1, (agents, agents)), 1) / grain
    weights, scores = nash(upper + np.tril(1 - upper.T, -1) + np.diag([np.nan] * agents))
    assert weights.sum() == pytest.approx(1, abs=1e-4)
    assert scores.max() == pytest.approx(0.5, abs=1e-5)


def test_across_seeds_gives_the_interquartile_mean():
    scores = np.array([0.0, 0.41, 0.44, 0.45, 0.47, 0.52, 0.53, 0.99])
    mean, low, high = across_seeds(scores, np.zeros(8))
    assert mean == pytest.approx(mstats.trimmed_mean(scores, (0.25, 0.25)))
    assert 0.3 < low < mean < high < 0.65
    assert across_seeds(scores[:1], np.zeros(1)) == (0, None, None)
    assert across_seeds(np.ones(4), np.full(4, 0.02)) == (1, 0.99, 1)
    assert calibration.seed_coverage(5, 500, skewed=False) > 0.9


def test_running_means_agree_with_kept_samples():
    samples, running = np.random.default_rng(0).random(100), Running()
    running.add(samples[:30])
    running.add(samples[30:])
    assert list(running.as_share().values()) == pytest.approx([samples.mean(), *interval(samples)])
