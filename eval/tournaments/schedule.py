"""Who sits where in each deal of a tournament."""

import itertools
import math

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.prng import derive_key

_MOST_TABLES = 70  # in a round of more than two seats


class Schedule:
    """The table for each deal.

    Deals come in rounds, and in each round every agent takes the same number of seats.
    A deal belongs to one table, which plays it once in each rotation. It depends on its number
    alone, so a longer tournament begins with the shorter one.
    """

    def __init__(self, agents: int, seats: int, games: int, seed: int) -> None:
        self.agents = agents
        self.seats = seats
        self.rotations = seats if agents > 1 else 1
        each, spare = divmod(seats, agents)
        self._relabels = seats > 2 and math.comb(agents, spare) > _MOST_TABLES
        if self._relabels:  # Too many to list: neighbours in a circle that changes every round.
            self._round = (np.arange(agents)[:, None] + np.arange(seats)) % agents
        else:
            extras = itertools.combinations(range(agents), spare)
            self._round = np.array([[*range(agents)] * each + [*extra] for extra in extras])
        games_a_round = len(self._round) * self.rotations
        rounds = (games + games_a_round - 1) // games_a_round
        self.deals = rounds * len(self._round)
        self.games = self.deals * self.rotations
        self._seed = seed

    def tables(self, deals: Array) -> Array:
        """(deals, seats): the agents, in the order in which they sit round the table."""
        rounds, places = np.divmod(deals, len(self._round))
        order = self._shuffles("seating", deals, self.seats)
        tables = np.take_along_axis(self._round[places], order, 1)
        if self._relabels:
            return np.take_along_axis(self._shuffles("circles", rounds, self.agents), tables, 1)
        return tables

    def owners(self, deals: Array) -> Array:
        """(deals, rotations, seats): the agent in each seat of each game."""
        turned = (np.arange(self.seats) - np.arange(self.rotations)[:, None]) % self.seats
        return self.tables(deals)[:, turned]

    def _shuffles(self, purpose: str, numbers: Array, size: int) -> Array:
        """A permutation for each number, from a hash: NumPy's generators may change."""
        cells = (numbers[:, None] * size + np.arange(size)).astype(np.uint64)
        key = np.uint64(derive_key(self._seed, purpose) % 2**64)
        keys = cells * np.uint64(0x9E3779B97F4A7C15) + key
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
        return np.argsort(keys, axis=1)
