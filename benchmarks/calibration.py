"""Do the intervals and tests keep their promises? Simulated players of known strength say."""

import argparse
import collections
from collections.abc import Sequence

import numpy as np
from scipy import stats

from hiddenranks._common.arrays import Array
from hiddenranks.eval.api import deals_until_next_look
from hiddenranks.eval.stats.intervals import across_seeds
from hiddenranks.eval.stats.ratings import ELO, WHOLE, Deals, rate
from hiddenranks.eval.stats.sequential import SequentialTest, anytime_interval
from hiddenranks.eval.tournaments.schedule import Schedule

# Seats, true ratings, games.
FIELDS = [
    (2, [0, 100, 200, 400], 120),
    (2, [0, 100, 200, 400], 2000),
    (2, [0, 900], 100),
    (4, [0, 80], 400),
    (4, [0, 50, 150], 2000),
    (4, [0, 30, 60, 100, 200, -300], 2000),
    (6, list(range(0, 300, 25)), 3000),
    # Sparse: most pairs meet once or never.
    (2, list(range(0, 4000, 200)), 380),
    (2, list(range(0, 2100, 70)), 870),
    (4, list(range(0, 1500, 125)), 400),
    (4, list(range(0, 800, 20)), 400),
    (6, list(range(0, 600, 10)), 720),
]


def winners(strengths: Array, rng: np.random.Generator) -> Array:
    """For (deals, rotations, seats) of strengths. Half of the deals' luck is the same each time."""
    gumbel = rng.gumbel(size=strengths.shape)
    repeated = rng.random(len(gumbel)) < 0.5
    gumbel[repeated] = gumbel[repeated, :1]
    seats: Array = (strengths + gumbel).argmax(axis=2)
    return seats


def rating_coverage(
    seats: int, truth: Sequence[float], games: int, trials: int, resamples: int = 1000
) -> float:
    rng, elo, covered = np.random.default_rng(0), np.array(truth, float), []
    for trial in range(trials):
        schedule = Schedule(len(truth), seats, games, trial)
        owners = schedule.owners(np.arange(schedule.deals))
        places = (winners(elo[owners] / ELO, rng) - np.arange(seats)) % seats
        deals = Deals(len(truth), seats)
        deals.add(owners[:, 0], WHOLE * (places[:, :, None] == np.arange(seats)).sum(axis=1))
        ratings = rate(deals, 0, trial, resamples)[0]
        covered += ((ratings.low <= elo) & (elo <= ratings.high))[1:].tolist()
    return float(np.mean(covered))


def verdicts(seats: int, score: float, trials: int, most: int = 100_000) -> dict[str, float]:
    """The share of each verdict, how often the interval held the score, and the mean games."""
    rng, test = np.random.default_rng(0), SequentialTest(0.05, 0.02)
    edge = np.eye(seats) * np.log(score * (seats - 1) / (1 - score))
    totals: collections.Counter[str] = collections.Counter()
    for _ in range(trials):
        scores, verdict = np.empty(0), None
        while not verdict and len(scores) * seats < most:
            strengths = np.tile(edge, (deals_until_next_look(len(scores)), 1, 1))
            scores = np.append(scores, (winners(strengths, rng) == np.arange(seats)).mean(axis=1))
            verdict = test.verdict(scores, 1 / seats)
        low, high = anytime_interval(scores)
        totals.update({verdict or "undecided": 1, "covered": int(low <= score <= high)})
        totals["games"] += len(scores) * seats
    return collections.defaultdict(float, {key: each / trials for key, each in totals.items()})


def seed_coverage(seeds: int, trials: int, skewed: bool) -> float:
    rng, scores = np.random.default_rng(0), stats.beta(*((9, 2) if skewed else (30, 30)))
    truth = scores.ppf(np.linspace(0.25, 0.75, 1001)).mean()
    covered = 0
    for _ in range(trials):
        _, low, high = across_seeds(scores.rvs(seeds, random_state=rng), np.zeros(seeds))
        covered += bool((low or 0) <= truth <= (high or 1))
    return covered / trials


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    print("| seats | true ratings | games | intervals that cover |\n|---|---|---|---|")
    for seats, truth, games in FIELDS:
        covered = rating_coverage(seats, truth, games, trials)
        shown = ", ".join(map(str, truth))
        if len(truth) > 6:
            shown = f"{len(truth)} agents, from {truth[0]:,} to {truth[-1]:,}"
        print(f"| {seats} | {shown} | {games:,} | {covered:.1%} |", flush=True)
    print("\n| seats | true score | better | worse | even | interval covers | mean games |")
    print("|---" * 7 + "|")
    for seats, score in [(2, 0.5), (2, 0.52), (2, 0.6), (4, 0.23), (4, 0.25), (4, 0.27), (4, 0.35)]:
        found = verdicts(seats, score, 3 * trials)
        shares = " | ".join(f"{found[key]:.1%}" for key in ("better", "worse", "even", "covered"))
        print(f"| {seats} | {score:.0%} | {shares} | {found['games']:,.0f} |", flush=True)
    print("\n| seeds | symmetric scores | skewed scores |\n|---|---|---|")
    for seeds in (3, 5, 10, 20):
        even, skewed = (seed_coverage(seeds, 10 * trials, each) for each in (False, True))
        print(f"| {seeds} | {even:.1%} | {skewed:.1%} |")


if __name__ == "__main__":
    main()
