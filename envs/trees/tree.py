"""A game's tree, in sequence form.

A *sequence* is an information state with one of its actions, and stands for all that its seat has
chosen so far. Forced decisions are no part of it.
Each seat also has an empty sequence, whose number is the seat's.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.game import Game
from hiddenranks.envs.history import History
from hiddenranks.envs.results import results_of

Progress = Callable[[float], None]  # is told a share, from 0 to 1


class Nodes(NamedTuple):
    """How each was reached. A deal's first node has no parent."""

    parent: Array
    action: Array


@dataclasses.dataclass(frozen=True)
class Tree:
    game: Game
    deals: Array  # the first states, all equally likely, which are the first nodes too
    nodes: Nodes  # the decisions; a parent comes before its children
    # By information state, in order of how many choices their seats have made before.
    seat: Array
    example: Array  # one of its nodes
    earlier: Array  # the sequence that leads to it
    first: Array  # its first sequence; one more entry ends the last
    levels: list[slice]  # runs of them, each of which follows only earlier runs
    action: Array  # by sequence
    # By finished game.
    played: Array  # (games, seats): each seat's sequence
    winners: Array
    # These are empty unless it was grown `whole`.
    information: Array  # each decision's information state, or -1 if it is forced
    ends: Nodes  # the finished games

    @property
    def rewards(self) -> Array:
        """(seats, sets of winners)."""
        states = self.game.new_states(sets := 1 << self.game.num_seats)
        states["public"]["winners"] = np.arange(sets).clip(1)
        return results_of(self.game, states, np.arange(sets)).rewards.T

    def options(self, place: int) -> slice:
        """The sequences of one information state."""
        return slice(self.first[place], self.first[place + 1])

    def sequences(self, level: slice) -> slice:
        return slice(self.first[level.start], self.first[level.stop])

    def choices(self, level: slice) -> Array:
        return np.diff(self.first[level.start : level.stop + 1])

    def paths(self, nodes: Array) -> tuple[Array, Array]:
        """Each node's deal, and (steps, nodes): the actions to it, after any number of -1."""
        steps = []
        while (inner := nodes >= len(self.deals)).any():
            steps.append(np.where(inner, self.nodes.action[nodes], -1))
            nodes = np.where(inner, self.nodes.parent[nodes], nodes)
        return nodes.astype(np.int64), np.array(steps[::-1], np.int64).reshape(-1, len(nodes))

    def replay(self, nodes: Array, watch: Callable[[Array, Array], None] | None = None) -> Array:
        """Their states, with new ids. `watch` is told the states, and which are about to move."""
        deals, steps = self.paths(nodes)
        states = self.game.copies(self.deals, deals)
        self.game.loops.identify(states, ids.new_key())
        for actions in steps:
            which = np.flatnonzero(actions >= 0)
            if watch:
                watch(states, which)
            self.game.loops.play(states, which, actions[which])
        return states

    def replays(self, groups: Iterable[Array]) -> Iterator[Array]:
        """The states of each group of information states. A thread makes the next meanwhile."""
        with ThreadPoolExecutor(1) as helper:
            made = (helper.submit(self.replay, self.example[places]) for places in groups)
            for ready, _ in itertools.pairwise(itertools.chain(made, [None])):
                assert ready is not None
                yield ready.result()

    def visit(self, env: Env, places: Array) -> Iterator[int]:
        """Put `env` into each of these information states, with its history, and yield which."""
        for part in pieces(len(places), 1024):
            some = places[part][np.lexsort([self.example[places[part]], self.seat[places[part]]])]
            states = self.replay(self.example[some])
            deals, steps = self.paths(self.example[some])
            for index, actions in enumerate(steps.T):
                start = self.deals[deals[index] :][:1].data.tobytes()
                history = History(start, True, actions[actions >= 0].tolist())
                env.adopt(self.game.copies(states, np.array([index])), history)
                yield int(some[index])


def pieces(count: int, size: int = 1 << 22) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
