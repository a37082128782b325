"""Who takes the other seats in an evaluation: a draw from a mixture, or a fixed table."""

import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.agents.populations import with_members
from hiddenranks.envs.adapters.opponents import draw_opponents, thresholds_for, weighted
from hiddenranks.envs.game import Game


class Mixture(NamedTuple):
    """Each seat draws its own rival."""

    weights: tuple[float, ...]  # by rival

    @property
    def cycle(self) -> int:
        return 1

    def seated(self, key: int, samples: Array, seats: int) -> Array:
        """(samples, seats): the rival in each, counted from the one after the agent's."""
        return _drawn(self.weights, key, samples, seats)

    def describe(self, names: Sequence[str]) -> str:
        if len(set(self.weights)) == 1:
            return " or ".join(names)
        shares = np.array(self.weights) / max(self.weights)
        shares /= shares.sum()
        return " or ".join(f"{name} ({x:.0%})" for name, x in zip(names, shares, strict=True))


class Table(NamedTuple):
    """The same rivals in every game. The samples take their orders in turn, unless `shuffled`."""

    rivals: tuple[int, ...]
    shuffled: bool = False  # A sequential test needs each sample to be drawn like every other.

    @property
    def orders(self) -> list[tuple[int, ...]]:
        return sorted(set(itertools.permutations(self.rivals)))

    @property
    def cycle(self) -> int:
        """The number of samples in which every order comes up once."""
        return 1 if self.shuffled else len(self.orders)

    def seated(self, key: int, samples: Array, seats: int) -> Array:
        orders = np.array(self.orders)
        if self.shuffled:
            samples = _drawn([1.0] * len(orders), key, samples, 1)[:, 0]
        found: Array = orders[samples % len(orders)]
        return found

    def describe(self, names: Sequence[str]) -> str:
        return ", ".join(names[rival] for rival in self.rivals)


Seating = Mixture | Table
ALONE = Mixture((1.0,))  # One rival takes every other seat.


def rivals_in(game: Game, opponent: Any, table: Any) -> tuple[list[Any], Seating]:
    """The distinct agents that a caller has given in one of the two ways, and how they sit."""
    if (opponent is None) == (table is None):
        raise InputError("give either an opponent or a table of rivals, and not both")
    if table is None:
        pairs = [pair for pair in with_members(weighted(opponent), game.name) if pair[1]]
        agents, places = distinct([agent for agent, _ in pairs])
        weights = np.array([weight for _, weight in pairs])
        return agents, Mixture(tuple(np.bincount(places, weights / weights.max()).tolist()))
    others = game.num_seats - 1
    if not isinstance(table, list | tuple):
        raise InputError(f"table must be a list of {others} agents, not {brief(table)}")
    if len(table) != others:
        raise InputError(
            f"these rules have {game.num_seats} seats, so a table needs exactly {others} "
            f"{'rival' if others == 1 else 'rivals'}, not {len(table)}"
        )
    agents, places = distinct(table)
    return agents, Table(tuple(places)) if len(agents) > 1 else ALONE


def distinct(given: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """Without repeats, and the place among those of each that was given."""
    agents: list[Any] = []
    places = []
    for each in given:
        place = next((at for at, agent in enumerate(agents) if is_same(agent, each)), len(agents))
        places.append(place)
        if place == len(agents):
            agents.append(each)
    return agents, places


def is_same(first: Any, second: Any) -> bool:
    """Whether the very same agent was given twice."""
    return bool(first == second) if isinstance(first, str | os.PathLike) else first is second


def _drawn(weights: Sequence[float], key: int, samples: Array, seats: int) -> Array:
    thresholds = thresholds_for(weights)
    drawn = np.zeros((len(samples), seats), np.int16)
    if len(weights) > 1:
        draw_opponents(np.full(len(samples), key), samples, thresholds, 0.0, drawn)
    return drawn
