"""The `search` agent: it tries a few plans in determinised games, by successive halving."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import whole
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.registry import SEARCH, agents_of, not_offered
from hiddenranks.agents.search import halving
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, named
from hiddenranks.envs.jit.intrinsics.memory import overwrite, scratch
from hiddenranks.envs.jit.structs import Record, dtype_of

MOST_ROLLOUTS = 1_000_000


class _Searcher(NamedTuple):
    choose: Callable[..., int]
    rollouts: int  # the game's default budget


@functools.cache
def _searcher(game: type[Game]) -> _Searcher:
    """Build the loop that hands an evaluator the public record and its seat's, and no more."""
    load = agents_of(game.name).evaluator
    assert load is not None
    plans_record, prior, prepare, evaluate, default_rollouts = load()
    rules, resampler = game.kernels.rules, game.kernels.resampler
    plans_dtype = dtype_of(plans_record)

    class Games(Record):
        __annotations__ = {"world": game.state, "copy": game.state}

    games_dtype = dtype_of(Games)

    @named(f"{game.loops.name}.search", entry)
    def choose(states: Array, number: int, key: int, rollouts: int) -> int:
        actor, legal = states[number].actor, states[number].legal
        public, me = states[number].public, states[number].seats[actor]
        if bits.size(legal) == 1:
            return bits.any_member(legal, 0)
        subkey = prng.fold_in(key, rules.information_hash(public, me))
        bracket, plans, games = scratch(halving.BRACKET), scratch(plans_dtype), scratch(games_dtype)
        bracket.survivors = 0
        prior(public, me, legal, subkey, bracket, plans)
        halving.start(bracket, rollouts)
        while not halving.decided(bracket):
            for _ in range(halving.worlds_this_round(bracket)):
                # All plans meet the same world and the same key, so that chance cancels out.
                world_key = prng.fold_in(subkey, bracket.worlds)
                resampler.resample(games.world, public, me, True, prng.fold_in(world_key, -1))
                prepare(games.world, plans, prng.fold_in(world_key, -2))
                for slot in bracket.order[: bracket.survivors]:
                    overwrite(games.copy, games.world)
                    bracket.total[slot] += evaluate(games.copy, plans, slot, world_key)
                bracket.worlds += 1
            halving.drop_worse_half(bracket)
        return int(bracket.action[bracket.order[0]])

    return _Searcher(choose, default_rollouts)


class SearchAgent(BuiltInAgent):
    """`rollouts` is the most that it plays for one decision, or None for the game's default."""

    mode, _pure = "search", True

    def __init__(self, seed: int = 0, rollouts: int | None = None) -> None:
        super().__init__("search" if rollouts is None else f"search:{rollouts}", seed)
        self.rollouts = None if rollouts is None else whole("rollouts", rollouts, 1, MOST_ROLLOUTS)

    def _check(self, game: Game) -> None:
        if agents_of(game.name).evaluator is None:
            raise not_offered(SEARCH, game)

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        choose, default = _searcher(type(game))
        states, which, salts = self._keyed(game, states, which, salts)
        rollouts, asked = self.rollouts or default, zip(which, salts + self._key, strict=True)
        # One call a game, so that Ctrl-C need not wait for a whole batch.
        return np.array([choose(states, *each, rollouts) for each in asked], np.int64)
