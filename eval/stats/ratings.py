"""Bradley-Terry ratings and the pairwise matrix, with bootstrap intervals over deals.

The winner of a game beats each other seat. Where one of many seats wins, that estimates the
strengths of the Plackett-Luce model for first place.
"""

import collections
import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import MOST_SEATS

ELO = 400 / math.log(10)
WHOLE = math.lcm(*range(1, MOST_SEATS + 1))  # parts of a win, so that any seats can share it
_RESAMPLES = 1000
_PRIOR_ROUNDS = 50
_MOST_STEPS = 200
_LONGEST_STEP = 4.0  # in log-odds, since Newton's method overshoots far from the answer
_WINS_RADIX = 512  # more than the wins of one deal, in parts
_FAR = 100  # a gap in strength across which no game is ever won
ALONE = -1


class Estimate(NamedTuple):
    """Values with their 95% intervals. All three are [agents], or all are [agents, agents]."""

    value: Array
    low: Array
    high: Array


class Comparisons(NamedTuple):
    """Independent samples, by kind. The matrices are (winner x agents + loser, kinds)."""

    counts: Array  # (kinds,): how many samples are of each kind
    wins: sparse.csr_array  # in one such sample's games that were played to their end
    forfeits: sparse.csr_array  # in those that the loser gave up
    dealt: Array  # (agents,): the samples in which each took part


class Deals:
    """The results of a tournament's deals, as the ratings need them.

    Deals with the same table and the same results are alike to a rating, so they are only counted.
    """

    def __init__(self, agents: int, seats: int) -> None:
        self.agents = agents
        self.seats = seats
        self._counts: collections.Counter[tuple[int, bytes]] = collections.Counter()

    def add(
        self,
        tables: Array,
        wins: Array,
        forfeits: Array | int = 0,
        samples: Array | None = None,
    ) -> None:
        """The first three are (deals, seats), with a column for each place at the table.

        They hold its agent; its wins in parts, over the rotations that were played to their end;
        and the rotations that it forfeited. Deals with the same number in `samples` are one
        sample together, and those with ALONE are each their own.
        """
        codes = np.sort((forfeits * self.agents + tables) * _WINS_RADIX + wins, axis=1)
        samples = np.full(len(codes), ALONE) if samples is None else samples
        rows = np.column_stack([samples, codes]).astype(np.int32)
        kinds, counts = np.unique(rows, axis=0, return_counts=True)
        for kind, count in zip(kinds, counts.tolist(), strict=True):
            self._counts[int(kind[0]), kind[1:].tobytes()] += count

    def comparisons(self) -> Comparisons:
        keys = sorted(self._counts)
        counts = np.array([self._counts[key] for key in keys], float)
        samples = np.array([sample for sample, _ in keys])
        codes = np.frombuffer(b"".join(kind for _, kind in keys), np.int32).reshape(-1, self.seats)
        codes, wins = np.divmod(codes, _WINS_RADIX)
        forfeits, tables = np.divmod(codes, self.agents)
        columns, weights, sizes = _pooled(samples, tables, counts)

        rivals = tables[:, :, None] != tables[:, None, :]
        row, winner, loser = np.nonzero(rivals)
        cells = tables[row, winner] * self.agents + tables[row, loser]
        # A forfeit is a loss for each of that agent's seats, to all the other seats equally.
        given_up = (~rivals * forfeits[:, None, :]).sum(axis=2)[row, loser]
        lost = given_up / rivals.sum(axis=2)[row, loser]

        def matrix(values: Array) -> sparse.csr_array:
            entries = values * weights[row], (cells, columns[row])
            return sparse.csr_array(entries, shape=(self.agents**2, len(sizes)))

        present = (np.unique(columns[(tables == x).any(axis=1)]) for x in range(self.agents))
        dealt = np.array([sizes[each].sum() for each in present])
        won = wins[row, winner] / WHOLE
        return Comparisons(counts=sizes, wins=matrix(won), forfeits=matrix(lost), dealt=dealt)


def _pooled(samples: Array, tables: Array, counts: Array) -> tuple[Array, Array, Array]:
    """For each kind of deal, its kind of sample and its weight there; and how many of those exist.

    However often a table repeats a deal, it weighs as one: the mean of its repeats.
    """
    alone = samples == ALONE
    own_numbers = np.arange(len(samples)) - len(samples)
    _, columns = np.unique(np.where(alone, own_numbers, samples), return_inverse=True)
    _, meetings = np.unique(np.column_stack([columns, tables]), axis=0, return_inverse=True)
    weights = counts / np.bincount(meetings.ravel(), counts)[meetings.ravel()]
    sizes = np.ones(columns.max() + 1)
    sizes[columns[alone]] = counts[alone]
    return columns, weights, sizes


def rate(deals: Deals, anchor: int, seed: int, resamples: int = _RESAMPLES) -> tuple[Estimate, ...]:
    """Elo ratings, and each agent's share of the wins that it or one other took.

    The bootstrap is Bayesian: samples get exponential weights, beside the prior's imaginary games.
    """
    agents = deals.agents
    found = deals.comparisons()

    def totals(weights: Array) -> tuple[Array, Array]:
        wins = found.wins @ weights
        forfeits = found.forfeits @ weights
        return wins.reshape(agents, agents), forfeits.reshape(agents, agents)

    wins, forfeits = totals(found.counts)
    prior = _prior(wins, deals.seats, anchor)
    strengths = _fit(wins + prior, tolerance=1e-9)
    with np.errstate(invalid="ignore"):
        shares = _shares(wins + forfeits)

    rng = np.random.default_rng(derive_key(seed, "bootstrap") % 2**64)
    drawn_strengths = np.empty((resamples, agents))
    drawn_shares = np.empty((resamples, agents, agents), np.float32)
    for draw in range(resamples):
        won, given_up = totals(rng.standard_gamma(found.counts))
        imagined = np.maximum(rng.standard_gamma(prior), 1e-4 * prior)
        fitted = _fit(won + imagined, start=strengths, tolerance=1e-3)
        drawn_strengths[draw] = _less_forfeits(fitted, won + imagined, given_up)
        drawn_shares[draw] = _shares(won + given_up + rng.standard_gamma(0.5, wins.shape))

    # A lopsided game tells little, so an agent's evidence is counted in even games.
    even_games = 4 * _information(wins, strengths).sum(axis=1) / (deals.seats - 1)
    evidence = np.minimum(found.dealt, even_games)
    strengths = _less_forfeits(strengths, wins + prior, forfeits)
    best = ELO * (strengths - strengths[anchor])
    ratings = ELO * (drawn_strengths - drawn_strengths[:, [anchor]])
    ends = [
        _around(best[agent], ratings[:, agent], min(evidence[agent], evidence[anchor]))
        for agent in range(agents)
    ]
    low = _around(shares, drawn_shares, found.dealt.min())[0]
    return Estimate(best, *np.transpose(ends)), Estimate(shares, low, 1 - low.T)


def _shares(wins: Array) -> Array:
    shares: Array = wins / (wins + wins.T)
    return shares


def _less_forfeits(strengths: Array, wins: Array, forfeits: Array) -> Array:
    """Fit each forfeiter again with its forfeits as losses, and with all the others held still.

    Anyone can be handed a game, so a forfeit must not raise a rival, nor bring two rivals closer.
    """

    def unexplained_wins(strength: float, agent: int) -> float:
        games = wins[agent] + wins[:, agent] + forfeits[:, agent]
        return float(wins[agent].sum() - games @ special.expit(strength - strengths))

    lowered = strengths.copy()
    bounds = strengths.min() - _FAR, strengths.max() + _FAR
    for agent in np.flatnonzero(forfeits.any(axis=0)).tolist():
        lowered[agent] = optimize.brentq(unexplained_wins, *bounds, args=(agent,))
    return lowered


def expected_shares(ratings: Array) -> Array:
    """Of each agent against each other, as these Elo ratings predict."""
    shares: Array = special.expit((ratings[:, None] - ratings) / ELO)
    return shares


def _information(wins: Array, strengths: Array) -> Array:
    """Fisher's, in each pair's games, about the gap between the two."""
    shares = expected_shares(ELO * strengths)
    information: Array = (wins + wins.T) * shares * shares.T
    return information


def _prior(wins: Array, seats: int, anchor: int) -> Array:
    """An agent that finished no game is tied to one other alone, so that it moves nobody else."""
    compared: Array = (wins + wins.T).sum(axis=1) > 0
    if not compared.any():
        return _imaginary_draws(wins, seats)
    prior = np.zeros_like(wins)
    among = np.ix_(compared, compared)
    prior[among] = _imaginary_draws(wins[among], seats)
    partner = anchor if compared[anchor] else compared.argmax()
    prior[partner, ~compared] = prior[~compared, partner] = 0.5
    return prior


def _imaginary_draws(wins: Array, seats: int) -> Array:
    """Drawn games to add to the real ones, about one for each agent.

    They keep a rating finite, and its interval open, when an agent never loses. Spread evenly they
    would pull a wide field together. So they go to each pair by its leverage, as in Firth's (1993)
    correction for bias: most to the pairs that met and are close, and on which a rating hangs.
    """
    agents = len(wins)
    even = (seats - 1) / (agents - 1) / 2 * (1 - np.eye(agents))
    size = max(even.sum() / (agents - 1), 1)  # The leverages add up to agents - 1 each way.
    prior = even
    strengths = _fit(wins + even, tolerance=1e-6)
    for _ in range(_PRIOR_ROUNDS):
        information = _information(wins + 1e-3 * even, strengths)
        spread = np.linalg.pinv(np.diag(information.sum(axis=1)) - information, hermitian=True)
        gap_variances = spread.diagonal()[:, None] + spread.diagonal() - 2 * spread
        prior = size / 2 * information * np.maximum(gap_variances, 0)
        before = strengths
        strengths = _fit(wins + prior, start=strengths, tolerance=1e-6)
        if np.abs(strengths - before).max() < 1e-4:
            break
    return prior


def _around(value: Array, draws: Array, samples: float) -> tuple[Array, Array]:
    """Percentiles are too narrow on few samples: widen them as Student's t would."""
    samples = max(samples, 2)
    reach = math.sqrt(samples / (samples - 1)) * float(special.stdtrit(samples - 1, 0.025))
    tail = float(special.ndtr(reach))
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return np.minimum(low, value), np.maximum(high, value)


def _fit(wins: Array, *, start: Array | None = None, tolerance: float) -> Array:
    """Strengths, [agents], from wins, [winner, loser]: maximum likelihood, by Newton's method.

    The usual fixed-point iterations, such as choix's, can take minutes on a wide, sparse field.
    """
    strengths = np.zeros(len(wins)) if start is None else start
    games = wins + wins.T
    likelihood = _log_likelihood(wins, strengths)
    for _ in range(_MOST_STEPS):
        shares = expected_shares(ELO * strengths)
        information = games * shares * shares.T
        # The constant pins the mean, which the games leave free.
        curvature = np.diag(information.sum(axis=1) + 1e-12) - information + 1 / len(wins)
        step = np.linalg.solve(curvature, (wins - games * shares).sum(axis=1))
        size = np.abs(step).max()
        if size > _LONGEST_STEP:
            step /= size / _LONGEST_STEP
            size = _LONGEST_STEP
        while size > tolerance:
            reached = _log_likelihood(wins, strengths + step)
            if reached >= likelihood:
                likelihood = reached
                break
            step /= 2
            size /= 2
        strengths = strengths + step
        if size <= tolerance:
            break
    return strengths


def _log_likelihood(wins: Array, strengths: Array) -> float:
    return float((wins * special.log_expit(strengths[:, None] - strengths)).sum())
