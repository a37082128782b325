"""Bradley-Terry ratings and the pairwise matrix, with bootstrap intervals over deals.

The winner of a game beats each other seat. Where one of many seats wins, that estimates the
strengths of the Plackett-Luce model for first place.
"""

import collections
import math
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import MOST_SEATS

ELO = 400 / math.log(10)
WHOLE = math.lcm(*range(1, MOST_SEATS + 1))  # parts of a win, so that any seats can share it
_RESAMPLES = 1000
_PRIOR_ROUNDS, _MOST_STEPS = 50, 200
_ROOM = 512  # for the wins of one deal, in parts


class Estimate(NamedTuple):
    value: Array
    low: Array
    high: Array


class Deals:
    """Deals with the same table and the same wins are alike to a rating, so they are counted."""

    def __init__(self, agents: int, seats: int) -> None:
        self.agents, self.seats = agents, seats
        self._counts: collections.Counter[bytes] = collections.Counter()

    def add(self, tables: Array, wins: Array) -> None:
        """Both (deals, seats): an agent, and its wins over all the rotations in parts."""
        codes = np.sort(tables * _ROOM + wins, axis=1).astype(np.int32)
        kinds, counts = np.unique(codes, axis=0, return_counts=True)
        for kind, count in zip(kinds, counts.tolist(), strict=True):
            self._counts[kind.tobytes()] += count

    def comparisons(self) -> tuple[Array, sparse.csr_array, Array]:
        """How many deals are of each kind; the flattened win matrix of one; each agent's deals."""
        kinds = sorted(self._counts)
        counts = np.array([self._counts[kind] for kind in kinds], float)
        codes = np.frombuffer(b"".join(kinds), np.int32).reshape(-1, self.seats)
        tables, wins = np.divmod(codes, _ROOM)
        kind, winner, loser = np.nonzero(tables[:, :, None] != tables[:, None, :])
        cells = tables[kind, winner] * self.agents + tables[kind, loser]
        shape = self.agents**2, len(kinds)
        matrix = sparse.csr_array((wins[kind, winner] / WHOLE, (cells, kind)), shape=shape)
        dealt = np.array([counts[(tables == each).any(1)].sum() for each in range(self.agents)])
        return counts, matrix, dealt


def rate(deals: Deals, anchor: int, seed: int, resamples: int = _RESAMPLES) -> tuple[Estimate, ...]:
    """Elo ratings, and each agent's share of the wins that it or one other took.

    The bootstrap is Bayesian: deals get exponential weights, beside the prior's imaginary games.
    """
    agents = deals.agents
    counts, matrix, dealt = deals.comparisons()
    wins = (matrix @ counts).reshape(agents, agents)
    prior, strengths = _prior_and_strengths(wins, deals.seats)
    with np.errstate(invalid="ignore"):
        shares = wins / (wins + wins.T)

    rng = np.random.default_rng(derive_key(seed, "bootstrap") % 2**64)
    drawn_strengths = np.empty((resamples, agents))
    drawn_shares = np.empty((resamples, agents, agents), np.float32)
    for draw in range(resamples):
        weighted = (matrix @ rng.standard_gamma(counts)).reshape(agents, agents)
        imagined = np.maximum(rng.standard_gamma(prior), 1e-4 * prior)
        drawn_strengths[draw] = _fit(weighted + imagined, strengths, 1e-3)
        weighted += rng.standard_gamma(0.5, wins.shape)
        drawn_shares[draw] = weighted / (weighted + weighted.T)

    # A lopsided game tells little, so an agent's evidence is counted in even games.
    evidence = np.minimum(dealt, 4 * _information(wins, strengths).sum(axis=1) / (deals.seats - 1))
    best = ELO * (strengths - strengths[anchor])
    ratings = ELO * (drawn_strengths - drawn_strengths[:, [anchor]])
    ends = [
        _around(best[agent], ratings[:, agent], min(evidence[agent], evidence[anchor]))
        for agent in range(agents)
    ]
    low = _around(shares, drawn_shares, dealt.min())[0]
    return Estimate(best, *np.transpose(ends)), Estimate(shares, low, 1 - low.T)


def expected_shares(ratings: Array) -> Array:
    """Of each agent against each other, as these Elo ratings predict."""
    shares: Array = special.expit((ratings[:, None] - ratings) / ELO)
    return shares


def _information(wins: Array, strengths: Array) -> Array:
    """Fisher's, in each pair's games, about the gap between the two."""
    shares = expected_shares(ELO * strengths)
    information: Array = (wins + wins.T) * shares * shares.T
    return information


def _prior_and_strengths(wins: Array, seats: int) -> tuple[Array, Array]:
    """Imaginary drawn games, about one for each agent, and the strengths with those added.

    They keep a rating finite, and its interval open, when an agent never loses. Spread evenly they
    would pull a wide field together. So they go to each pair by its leverage, as in Firth's (1993)
    correction for bias: most to the pairs that met and are close, and on which a rating hangs.
    """
    agents = len(wins)
    even = (seats - 1) / (agents - 1) / 2 * (1 - np.eye(agents))
    size = max(even.sum() / (agents - 1), 1)  # The leverages add up to agents - 1 each way.
    prior, strengths = even, _fit(wins + even, None, 1e-6)
    for _ in range(_PRIOR_ROUNDS):
        information = _information(wins + 1e-3 * even, strengths)
        spread = np.linalg.pinv(np.diag(information.sum(axis=1)) - information, hermitian=True)
        gap_variances = spread.diagonal()[:, None] + spread.diagonal() - 2 * spread
        prior = size / 2 * information * np.maximum(gap_variances, 0)
        before, strengths = strengths, _fit(wins + prior, strengths, 1e-6)
        if np.abs(strengths - before).max() < 1e-4:
            break
    return prior, _fit(wins + prior, strengths, 1e-9)


def _around(value: Array, draws: Array, samples: float) -> tuple[Array, Array]:
    """Percentiles are too narrow on few samples: widen them as Student's t would."""
    samples = max(samples, 2)
    reach = math.sqrt(samples / (samples - 1)) * float(special.stdtrit(samples - 1, 0.025))
    tail = float(special.ndtr(reach))
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return np.minimum(low, value), np.maximum(high, value)


def _fit(wins: Array, start: Array | None, tolerance: float) -> Array:
    """Maximum likelihood, by Newton's method.

    The usual fixed-point iterations, such as choix's, can take minutes on a wide, sparse field.
    """
    strengths = np.zeros(len(wins)) if start is None else start
    games, likelihood = wins + wins.T, _log_likelihood(wins, strengths)
    for _ in range(_MOST_STEPS):
        shares = expected_shares(ELO * strengths)
        information = games * shares * shares.T
        # The constant pins the mean, which the games leave free.
        curvature = np.diag(information.sum(axis=1) + 1e-12) - information + 1 / len(wins)
        step = np.linalg.solve(curvature, (wins - games * shares).sum(axis=1))
        step /= max(np.abs(step).max() / 4, 1)
        while (reached := _log_likelihood(wins, strengths + step)) < likelihood and np.abs(
            step
        ).max() > tolerance:
            step /= 2
        strengths, likelihood = strengths + step, reached
        if np.abs(step).max() <= tolerance:
            break
    return strengths


def _log_likelihood(wins: Array, strengths: Array) -> float:
    return float((wins * special.log_expit(strengths[:, None] - strengths)).sum())
