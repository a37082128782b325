"""Do the intervals of comparisons, series, AIVAT and benchmarks hold the truth 95 times in 100?"""

import numpy as np
import pytest
from scipy import stats

from hiddenranks.eval.stats.control_variates import without_luck
from hiddenranks.eval.stats.intervals import (
    across_seeds,
    difference_across_seeds,
    difference_of,
    interval,
    mean_interval,
    paired_interval,
    stratified_interval,
)

TRIALS = 1500


def coverage(trial, truth):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for low, high in (trial(rng) for _ in range(TRIALS))])


@pytest.mark.parametrize(
    ("chances", "deals", "shared", "most"),
    [
        ((0.3, 0.25), 250, 0.5, 0.97),
        ((0.5, 0.5), 20, 0.5, 0.99),
        ((0.28, 0.25), 250, 0.99, 0.99),
        ((0.99, 0.97), 50, 1, 1),
    ],
)
def test_a_paired_difference(chances, deals, shared, most):
    """`shared` is the chance that the two agents have the same luck in a game."""

    def trial(rng):
        luck = rng.random((2, deals, 4))
        luck[1] = np.where(rng.random((deals, 4)) < shared, luck[0], luck[1])
        ours, theirs = (luck < np.reshape(chances, (2, 1, 1))).mean(axis=2)
        return paired_interval(ours - theirs, step=1 / 4)

    assert 0.935 <= coverage(trial, chances[0] - chances[1]) <= most


@pytest.mark.parametrize("series", [10, 100])
def test_a_series_whose_games_hang_together(series):
    def trial(rng):
        form = rng.beta(1.5, 3.5, (series, 1))
        return interval((rng.random((series, 40)) < form).mean(axis=1))

    assert 0.935 <= coverage(trial, 0.3) <= 0.975


@pytest.mark.parametrize(
    ("chance", "deals", "noise", "most"),
    [(0.28, 500, 0.05, 0.97), (0.28, 25, 0.05, 1), (0.28, 100, 2, 0.97), (0.98, 50, 0.01, 1)],
)
def test_a_score_without_its_luck(chance, deals, noise, most):
    def trial(rng):
        wins = rng.random((deals, 4)) < chance
        luck = (wins - chance) * (rng.random(wins.shape) < 0.8) + rng.normal(0, noise, wins.shape)
        scores = without_luck(wins.mean(axis=1), luck.mean(axis=1), np.arange(deals))
        return mean_interval(scores, step=1 / 4)

    assert 0.935 <= coverage(trial, chance) <= most


@pytest.mark.parametrize(
    ("chances", "deals", "most"),
    [
        (np.linspace(0.2, 0.5, 16), [200] * 14 + [20] * 2, 0.97),
        (np.linspace(0.1, 0.9, 16), [10] * 15 + [2], 0.98),
        ([0.995] * 15 + [0.9], [10] * 16, 1),
        ([0.002, 0.99], [50, 50], 1),
    ],
)
def test_the_mean_of_scenarios(chances, deals, most):
    def trial(rng):
        strata = [rng.binomial(2, x, count) / 2 for x, count in zip(chances, deals, strict=True)]
        mean = np.mean([scores.mean() for scores in strata])
        return stratified_interval(mean, strata, [1 / 2] * len(strata))

    assert 0.935 <= coverage(trial, np.mean(chances)) <= most


def test_the_worst_scenario_needs_its_own_deals():
    def trial(rng, again):
        scores = rng.binomial(2, 0.5, (16, 100)) / 2
        lowest = scores[scores.mean(axis=1).argmin()]
        return interval(rng.binomial(2, 0.5, 200) / 2 if again else lowest)

    assert 0.935 <= coverage(lambda rng: trial(rng, again=True), 0.5) <= 0.97
    assert coverage(lambda rng: trial(rng, again=False), 0.5) < 0.75


@pytest.mark.parametrize(("seeds", "spread"), [(3, 0.02), (5, 0.02), (5, 0.0005), (10, 0.004)])
def test_runs_that_share_their_deals(seeds, spread):
    def trial(rng):
        games = rng.normal(0, 0.002) + rng.normal(0, 0.001, seeds)
        scores = 0.3 + rng.normal(0, spread, seeds) + games
        return across_seeds(scores, np.full(seeds, 1.96 * 0.00224), same_deals=True)[1:]

    assert coverage(trial, 0.3) >= 0.935


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("shared", [0, 0.04])
def test_two_cases_across_seeds(seeds, shared):
    def trial(rng):
        scores = rng.normal([[0.4], [0.35]], 0.02, (2, seeds)) + rng.normal(0, shared, seeds)
        return difference_across_seeds(*scores, np.full((2, seeds), 0.005))[1:]

    assert 0.93 <= coverage(trial, 0.05) <= 0.98


def test_with_nothing_added_or_trimmed_they_are_students_and_welchs():
    first, second = np.random.default_rng(0).uniform(0.3, 0.7, (2, 30))
    expected = stats.ttest_1samp(first, 0).confidence_interval()
    assert mean_interval(first, step=0) == pytest.approx(expected)

    expected = stats.ttest_ind(first, -second[:9], equal_var=False).confidence_interval()
    mean = (first.mean() + second[:9].mean()) / 2
    found = stratified_interval(mean, [first, second[:9]], [0, 0])
    assert found == pytest.approx(np.array(expected) / 2)

    expected = stats.ttest_rel(first[:3], second[:3]).confidence_interval()
    found = difference_across_seeds(first[:3], second[:3], np.zeros((2, 3)))
    assert found[1:] == pytest.approx(expected)


def test_the_margins_of_a_difference_add_as_squares():
    assert difference_of([50, 47, 55], [30, 18, 34]) == (20, 20 - 5, 20 + 13)


@pytest.mark.parametrize("seeds", [(3, 3), (3, 10), (10, 10)])
def test_a_difference_between_methods_holds_the_truth(seeds):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(TRIALS):
        first = across_seeds(rng.normal(0.6, 0.04, seeds[0]), np.zeros(seeds[0]))
        other = across_seeds(rng.normal(0.5, 0.01, seeds[1]), np.zeros(seeds[1]))
        _, low, high = difference_of(first, other)
        covered.append(low <= 0.1 <= high)
    assert 0.93 < np.mean(covered) < 0.99
