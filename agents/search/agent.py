"""The `search` agent: it races a few plans against each other in resampled games.

Each game's module proposes the plans and plays one out. The race is written once, here.
"""

import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import whole
from hiddenranks.agents.base import BuiltInAgent
from hiddenranks.agents.search import halving
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, named
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record, dtype_of

MOST_ROLLOUTS = 1_000_000


class _Searcher(NamedTuple):
    choose: Callable[..., int]
    rollouts: int  # the game's default budget


@functools.cache
def _searcher(game: str) -> _Searcher:
    """Build the loop that hands a game's search the public record and its own, and no more."""
    player: Any = import_module(f"hiddenranks.agents.search.{game}_prior")
    model: Any = import_module(f"hiddenranks.agents.search.{game}_rollout")
    rules: Any = import_module(f"hiddenranks.envs.{game}.rules" + ".turn" * (game == "junqi"))
    resampler: Any = import_module(
        f"hiddenranks.envs.{game}{'.beliefs' * (game == 'junqi')}.resample"
    )
    records: Any = import_module(f"hiddenranks.envs.{game}.state")

    class Games(Record):
        world: records.State
        copy: records.State

    games_dtype = dtype_of(Games)

    # One flat function: Numba optimises all the rules again at every level of calls above them.
    @named(f"{game}.search", entry)
    def choose(states: Array, number: int, key: int, rollouts: int) -> int:
        actor, legal = states[number].actor, states[number].legal
        public, me = states[number].public, states[number].seats[actor]
        if bits.size(legal) == 1:
            return bits.any_member(legal, 0)
        subkey = prng.fold_in(key, rules.information_hash(public, me))
        bracket, plans, games = scratch(halving.BRACKET), scratch(model.PLANS), scratch(games_dtype)
        bracket.survivors = 0
        player.propose(public, me, legal, subkey, bracket, plans)
        halving.start(bracket, rollouts)
        while not halving.decided(bracket):
            for _ in range(halving.worlds_this_round(bracket)):
                # All plans meet the same world and the same dice, so that luck cancels out.
                world_key = prng.fold_in(subkey, bracket.worlds)
                resampler.resample(games.world, public, me, True, prng.fold_in(world_key, -1))
                model.prepare(games.world, plans, prng.fold_in(world_key, -2))
                for slot in bracket.order[: bracket.survivors]:
                    games.copy = games.world
                    bracket.total[slot] += model.evaluate(games.copy, plans, slot, world_key)
                bracket.worlds += 1
            halving.drop_worse_half(bracket)
        return int(bracket.action[bracket.order[0]])

    return _Searcher(choose, player.ROLLOUTS)


class SearchAgent(BuiltInAgent):
    """`rollouts` is the most that it plays for one decision, or None for the game's default."""

    mode = "search"

    def __init__(self, seed: int = 0, rollouts: int | None = None) -> None:
        super().__init__("search" if rollouts is None else f"search:{rollouts}", seed)
        self.rollouts = None if rollouts is None else whole("rollouts", rollouts, 1, MOST_ROLLOUTS)

    def _check(self, game: Game) -> None:
        """It plays both games, under any options."""

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        choose, default = _searcher(game.name)
        rollouts, asked = self.rollouts or default, zip(which, salts + self._key, strict=True)
        # One call a game, so that Ctrl-C need not wait for a whole batch.
        return np.array([choose(states, *each, rollouts) for each in asked], np.int64)
