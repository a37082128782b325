"""The `search` agent: it races a few plans against each other in resampled games.

Each game's module proposes the plans and plays one out. The race is written once, here.
"""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hiddenranks.agents import _race as racing
from hiddenranks.agents._base import BuiltInAgent
from hiddenranks.envs import _bits as bits
from hiddenranks.envs._errors import whole
from hiddenranks.envs._game import Game
from hiddenranks.envs._intrinsics import scratch
from hiddenranks.envs._kernel import entry, kernel, named
from hiddenranks.envs._records import Array

MOST_ROLLOUTS = 1_000_000


class _Searcher(NamedTuple):
    choose: Callable[..., int]
    rollouts: int  # the game's default budget


@functools.cache
def _searcher(game: str) -> _Searcher:
    """Build the loop that hands a game's search the public record and its own, and no more."""
    player: Any = import_module(f"hiddenranks.agents._{game}_search")
    rules: Any = import_module(f"hiddenranks.envs.{game}._rules")
    resampler: Any = import_module(f"hiddenranks.envs.{game}._resample")
    state_dtype = import_module(f"hiddenranks.envs.{game}._state").STATE

    @named(f"{game}.search", kernel)
    def decide(public: Any, me: Any, legal: Array, dice: int, rollouts: int) -> int:
        race, plans, world = scratch(racing.RACE), scratch(player.PLANS), scratch(state_dtype)
        race.runners = 0
        player.propose(public, me, legal, dice, race, plans)
        racing.start(race, rollouts)
        while not racing.decided(race):
            for _ in range(racing.worlds_this_round(race)):
                # All plans meet the same deal and the same dice, so that luck cancels out.
                noise = bits.mix(dice, race.worlds)
                resampler.resample(world, public, me, True, bits.mix(noise, -1))
                for place in range(race.runners):
                    plan = race.order[place]
                    race.total[plan] += player.roll_out(world, plans, plan, noise)
                race.worlds += 1
            racing.drop_worse_half(race)
        return int(race.action[race.order[0]])

    @named(f"{game}.search", entry)
    def choose(states: Array, number: int, noise: int, rollouts: int) -> int:
        state = states[number]
        if bits.size(state.legal) == 1:
            return bits.any_member(state.legal, 0)
        public, me = state.public, state.seats[state.actor]
        dice = bits.mix(noise, rules.fingerprint(public, me))
        return decide(public, me, state.legal, dice, rollouts)

    return _Searcher(choose, player.ROLLOUTS)


class SearchAgent(BuiltInAgent):
    """`rollouts` is the most that it plays for one decision, or None for the game's default."""

    def __init__(self, seed: int = 0, rollouts: int | None = None) -> None:
        super().__init__("search", seed)
        self.rollouts = None if rollouts is None else whole("rollouts", rollouts, 1, MOST_ROLLOUTS)
        self.mode = "search" if rollouts is None else f"search, {self.rollouts} rollouts"

    def _check(self, game: Game) -> None:
        """It plays both games, under any options."""

    def _choose(self, game: Game, states: Array, which: Array) -> Array:
        choose, default = _searcher(game.name)
        rollouts = self.rollouts or default
        # One call a game, so that Ctrl-C need not wait for a whole batch.
        actions = [choose(states, number, self._noise, rollouts) for number in which.tolist()]
        return np.array(actions, np.int64)
