import collections
import itertools

import choix
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import mstats

from benchmarks import calibration
from hiddenranks.envs import InputError
from hiddenranks.eval import evaluate
from hiddenranks.eval.stats.cycles import cycles, nash
from hiddenranks.eval.stats.intervals import Running, across_seeds, interval
from hiddenranks.eval.stats.ratings import ELO, WHOLE, Deals, rate
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval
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


def test_in_a_field_too_large_to_list_pairs_meet_equally_often_on_average():
    schedule = Schedule(12, 4, 24_000, 0)
    tables = schedule.tables(np.arange(schedule.deals)).tolist()
    pairs = collections.Counter(p for t in tables for p in itertools.combinations(sorted(t), 2))
    assert list(pairs.values()) == pytest.approx([6000 * 6 / 66] * 66, rel=0.3)


def test_the_seed_decides_the_order_of_seating():
    first, again, other = (Schedule(4, 4, 400, seed).tables(np.arange(100)) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert (first == other).mean() == pytest.approx(1 / 4, abs=0.1)


def duels(agents, *results):
    """Deals of two games, from rows of (agent, opponent, the agent's wins, how many such deals)."""
    deals = Deals(agents, 2)
    for agent, opponent, wins, count in results:
        parts = WHOLE * np.array([wins, 2 - wins])
        deals.add(np.tile([agent, opponent], (count, 1)), np.tile(parts, (count, 1)))
    return deals


def test_400_points_mean_winning_ten_times_as_often():
    ratings = rate(duels(2, (0, 1, 2, 10_000), (0, 1, 0, 1000)), 1, 0, 2)[0]
    assert ratings.value == pytest.approx([400, 0], abs=0.1)


@pytest.mark.parametrize("agents", [2, 3, 6])
def test_a_pair_on_which_a_rating_hangs_gets_one_drawn_game_in_a_field_of_any_size(agents):
    unbeaten = duels(agents, *[(0, other, 2, 5) for other in range(1, agents)])
    assert rate(unbeaten, 1, 0, 2)[0].value[0] == pytest.approx(ELO * np.log(10.5 / 0.5), abs=0.5)


def test_the_prior_does_not_pull_a_long_chain_together():
    """Each agent met only its neighbours, and won three games in four against the next."""
    chain = duels(30, *[(at, at + 1, wins, 10) for at in range(29) for wins in (1, 2)])
    ratings = rate(chain, 29, 0, 200)[0]
    assert ratings.low[0] < 29 * ELO * np.log(3) < ratings.high[0]


def test_bootstrap_intervals_widen_as_students_t_would_for_the_agent_with_fewest_deals():
    shares = rate(duels(3, (0, 1, 2, 4), (0, 1, 0, 2), (0, 2, 1, 500)), 0, 0, 2000)[1]
    rng = np.random.default_rng(0)
    won, lost = (2 * rng.gamma(n, size=10**5) + rng.gamma(0.5, size=10**5) for n in (4, 2))
    tail = stats.norm.cdf(stats.t.ppf(0.025, 5) * (6 / 5) ** 0.5)
    expected = np.quantile(won / (won + lost), [tail, 1 - tail])
    assert (shares.low[0, 1], shares.high[0, 1]) == pytest.approx(expected, abs=0.05)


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


def test_looking_after_every_toss_of_a_fair_coin_keeps_the_error_rate():
    """Exactly: `going[heads]` is the chance of that many heads with no verdict yet."""
    test, going = SequentialTest(0.05, 0), np.ones(1)
    for tosses in range(1, 301):
        going = np.convolve(going, [0.5, 0.5])
        for heads in np.flatnonzero(going)[[0, -1]]:  # Only the extremes can be newly decided.
            going[heads] *= test.verdict(1.0 * (np.arange(tosses) < heads), 0.5) is None
    assert 0 < 1 - going.sum() <= 0.05


@pytest.mark.parametrize(("wins", "verdict"), [(10_000, "even"), (10_150, None), (9850, None)])
def test_even_needs_both_ends_of_the_margin_ruled_out(wins, verdict):
    scores = (np.arange(20_000) < wins).astype(float)
    assert SequentialTest(0.05, 0.015).verdict(scores, 0.5) == verdict


def test_the_anytime_interval_holds_what_a_test_at_5_percent_does_not_rule_out():
    scores = np.random.default_rng(0).binomial(4, 0.3, 200) / 4
    (low, high), test = anytime_interval(scores), SequentialTest(0.05, 0)
    verdicts = [test.verdict(scores, end + step) for end in (low, high) for step in (-1e-4, 1e-4)]
    assert verdicts == ["better", None, None, "worse"]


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


def test_the_shortest_cycles_come_first():
    beats = np.zeros((7, 7), bool)
    beats[range(7), [1, 2, 3, 0, 5, 6, 4]] = True
    assert cycles(beats) == [[4, 5, 6], [0, 1, 2, 3]]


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
    weights, scores = nash(upper + np.tril(1 - upper.T, -1) + np.eye(agents) / 2)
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


def test_across_seeds_gives_tukey_and_mclaughlins_interval():
    scores = np.array([0.99, 0.41, 0.52, 0.45, 0.47, 0.44, 0.53, 0.0])
    winsorised, kept = np.array([0.44, 0.44, 0.44, 0.45, 0.47, 0.52, 0.52, 0.52]), 4
    error = np.sqrt(((winsorised - winsorised.mean()) ** 2).sum() / (kept * (kept - 1)))
    expected = stats.t.interval(0.95, kept - 1, 0.47, error)
    assert across_seeds(scores, np.zeros(8))[1:] == pytest.approx(expected)


@given(st.lists(st.integers(0, 4), min_size=2, max_size=30).filter(np.ptp))
def test_the_interval_is_wilsons_with_students_t(wins):
    """Each end lies t standard errors from the mean, with the error that it would have itself."""
    scores = np.array(wins) / 4
    mean, t = scores.mean(), stats.t.ppf(0.975, len(scores) - 1)
    flips = mean * (1 - mean) / stats.sem(scores) ** 2
    ends = np.array(interval(scores))
    assert (ends - mean) / np.sqrt(ends * (1 - ends) / flips) == pytest.approx([-t, t])


def test_running_means_agree_with_kept_samples():
    samples, running = np.random.default_rng(0).random(100), Running()
    running.add(samples[:30])
    running.add(samples[30:])
    assert list(running.as_share().values()) == pytest.approx([samples.mean(), *interval(samples)])


def test_a_running_mean_has_students_interval():
    samples, running = np.array([31.0, 34, 12, 34, 25]), Running()
    running.add(samples[:1])
    assert running.as_mean() == {"mean": 31, "low": None, "high": None}
    running.add(samples[1:])
    low, high = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    assert running.as_mean() == pytest.approx({"mean": 27.2, "low": low, "high": high})
