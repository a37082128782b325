"""Bradley-Terry ratings and the pairwise matrix, with bootstrap intervals over deals.

The winner of a game beats each other seat. Where one of many seats wins, that estimates the
strengths of the Plackett-Luce model for first place.
"""

import collections
import math
from typing import NamedTuple

import choix
import numpy as np
from scipy import sparse, special

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import MOST_SEATS

ELO = 400 / math.log(10)
WHOLE = math.lcm(*range(1, MOST_SEATS + 1))  # parts of a win, so that any seats can share it
_RESAMPLES = 1000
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

    The bootstrap is Bayesian: deals get exponential weights, beside one imaginary drawn game for
    each agent. That keeps a rating finite, and its interval open, when an agent never loses.
    """
    agents = deals.agents
    counts, matrix, dealt = deals.comparisons()
    others = 1 - np.eye(agents)
    prior = (deals.seats - 1) / (agents - 1) / 2
    wins = (matrix @ counts).reshape(agents, agents)
    strengths = _fit(wins + prior * others, None, 1e-9)
    with np.errstate(invalid="ignore"):
        shares = wins / (wins + wins.T)

    rng = np.random.default_rng(derive_key(seed, "bootstrap") % 2**64)
    drawn_strengths = np.empty((resamples, agents))
    drawn_shares = np.empty((resamples, agents, agents), np.float32)
    for draw in range(resamples):
        weighted = (matrix @ rng.standard_gamma(counts)).reshape(agents, agents)
        imagined = np.maximum(rng.standard_gamma(prior, wins.shape), 1e-4 * prior)
        drawn_strengths[draw] = _fit(weighted + imagined * others, strengths, 1e-3)
        weighted += rng.standard_gamma(0.5, wins.shape)
        drawn_shares[draw] = weighted / (weighted + weighted.T)

    # Percentiles are too narrow on few deals: widen them as Student's t would.
    fewest = max(dealt.min(), 2)
    reach = math.sqrt(fewest / (fewest - 1)) * float(special.stdtrit(fewest - 1, 0.025))
    tail, best = float(special.ndtr(reach)), ELO * (strengths - strengths[anchor])
    ratings = ELO * (drawn_strengths - drawn_strengths[:, [anchor]])
    low = _around(shares, drawn_shares, tail)[0]
    return (
        Estimate(best, *_around(best, ratings, tail)),
        Estimate(shares, low, 1 - low.T),
    )


def _fit(wins: Array, start: Array | None, tolerance: float) -> Array:
    strengths: Array = choix.ilsr_pairwise_dense(
        wins, initial_params=start, max_iter=100_000, tol=tolerance
    )
    return strengths


def _around(value: Array, draws: Array, tail: float) -> tuple[Array, Array]:
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return np.minimum(low, value), np.maximum(high, value)
