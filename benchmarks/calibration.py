"""Do the intervals and tests keep their promises? Simulated players of known strength say."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from benchmarks.results import Row, parser_for, report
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
# Seats, and the true score.
_MATCHES = (2, 0.5), (2, 0.52), (2, 0.6), (4, 0.23), (4, 0.25), (4, 0.27), (4, 0.35)
_OUTCOMES = "better", "worse", "even", "covered"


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


def _ratings(trials: int) -> Iterator[Row]:
    for seats, truth, games in FIELDS:
        shown = ", ".join(map(str, truth))
        if len(truth) > 6:
            shown = f"{len(truth)} agents, from {truth[0]:,} to {truth[-1]:,}"
        yield [seats, shown, f"{games:,}", f"{rating_coverage(seats, truth, games, trials):.1%}"]


def _early_stops(trials: int) -> Iterator[Row]:
    for seats, score in _MATCHES:
        found = verdicts(seats, score, trials)
        shares = [f"{found[key]:.1%}" for key in _OUTCOMES]
        yield [seats, f"{score:.0%}", *shares, f"{found['games']:,.0f}"]


def _seeds(trials: int) -> Iterator[Row]:
    for seeds in (3, 5, 10, 20):
        yield [seeds, *(f"{seed_coverage(seeds, trials, skewed):.1%}" for skewed in (False, True))]


def main() -> None:
    parser = parser_for("calibration", __doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials = parser.parse_args().trials
    header = ["seats", "true ratings", "games", f"covered, in {trials:,} tournaments"]
    report("rating-coverage", header, _ratings(trials))
    header = ["seats", f"true score, in {3 * trials:,} matches", "`better`", "`worse`", "`even`"]
    report("early-stopping", [*header, "covered", "mean games"], _early_stops(3 * trials))
    header = [f"seeds, in {10 * trials:,} sweeps", "covered, symmetric scores", "skewed scores"]
    report("seed-coverage", header, _seeds(10 * trials))


if __name__ == "__main__":
    main()
