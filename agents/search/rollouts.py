"""Playing candidates out in worlds, and scoring where they lead."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.agents.search.tuning import Tuning
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import entry, named
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.results import results_of

_OWN, _RIVALS, _LEAF, _OVER = range(4)


@functools.cache
def _sorter(game: type[Game]) -> Callable[[Array, Array, int, int, Array], None]:
    rules = game.kernels.rules

    @named(f"{game.loops.name}_lookahead", entry)
    def sort(states: Array, root: Array, seat: int, turns: int, out: Array) -> None:
        """Who is to play on in each game, unless it has ended or gone `turns` past the root."""
        horizon = rules.length(root[0].public) + turns
        for index in range(len(states)):
            state = states[index]
            if state.actor != seat:
                out[index] = _OVER if state.actor == NOBODY else _RIVALS
            else:
                out[index] = _OWN if rules.length(state.public) < horizon else _LEAF

    return sort


class Rollouts(NamedTuple):
    """From one decision. Of the real game, `root`, they read only who acts, and in which turn."""

    game: Game
    root: Array
    network: NeuralAgent
    rival: BatchedAgent
    tuning: Tuning

    @property
    def _seat(self) -> int:
        return int(self.root["actor"][0])

    def _begin(self, worlds: Array, which: Array) -> Array:
        states = self.game.copies(worlds, which)
        self.game.loops.identify(states, ids.new_key())
        self.network._branch(int(self.root["id"][0]), self._seat, states["id"])
        return states

    def _end(self, states: Array) -> None:
        for agent in (self.network, self.rival):
            agent._forget(states["id"])

    def policies_after(self, world: Array, actions: Array) -> Array:
        """The network's policy after each of these actions, which only begin a move."""
        states, every = self._begin(world, FIRST_GAME.repeat(len(actions))), np.arange(len(actions))
        self.game.loops.play(states, every, actions)
        policies = self.network._probabilities(self.game, states, every)
        self._end(states)
        return policies

    def returns(self, worlds: Array, salts: Array, candidates: Array) -> Array:
        """(candidates, worlds). A candidate is a row of actions."""
        game, seat, tuning = self.game, self._seat, self.tuning
        world_of = np.tile(np.arange(len(worlds)), len(candidates))
        states, every = self._begin(worlds, world_of), np.arange(len(world_of))
        for step, actions in enumerate(candidates.T):
            if step and self.network.remembers:
                self.network._probabilities(game, states, every)
            game.loops.play(states, every, actions.repeat(len(worlds)))

        sort, standing = _sorter(type(game)), np.empty(len(states), np.int8)
        salts = salts[world_of]
        while True:
            sort(states, self.root, seat, tuning.depth * game.num_seats, standing)
            if standing.min() >= _LEAF:
                break
            for whose, agent in ((_OWN, self.network), (_RIVALS, self.rival)):
                if len(which := np.flatnonzero(standing == whose)):
                    agent._decide(game, states, which, salts)

        leads = np.empty(len(states), np.int64)
        game.loops.leads(states, np.full(len(states), seat), leads)
        returns: Array = tuning.shaping * leads
        if len(leaves := np.flatnonzero(standing == _LEAF)):
            returns[leaves] += self.network._values(game, states, leaves)
        if len(over := np.flatnonzero(standing == _OVER)):
            returns[over] += tuning.result * results_of(game, states, over).rewards[:, seat]
        self._end(states)
        return returns.reshape(len(candidates), len(worlds))
