"""The `search` agent: it tries a few plans in determinised games, by successive halving."""

import functools
from collections.abc import Callable

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import whole
from hiddenranks.agents.agent import BatchedAgent
from hiddenranks.agents.registry import SEARCH, agents_of, not_offered
from hiddenranks.agents.search import halving
from hiddenranks.agents.search.lookahead import SEARCH_TRAITS
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, named
from hiddenranks.envs.jit.intrinsics.memory import overwrite, scratch
from hiddenranks.envs.jit.structs import Record, dtype_of

MOST_ROLLOUTS = 1_000_000


class Planner(BatchedAgent):
    """A search that needs no network: its game's `Evaluator` proposes plans and plays them out."""

    traits = SEARCH_TRAITS
    is_pure = True

    def __init__(self, seed: int = 0, rollouts: int | None = None) -> None:
        """`rollouts` is the most that it plays for one decision, or None for the game's default."""
        super().__init__(SEARCH if rollouts is None else f"{SEARCH}:{rollouts}", seed)
        self.rollouts = None if rollouts is None else whole("rollouts", rollouts, 1, MOST_ROLLOUTS)

    def check_game(self, game: Game) -> None:
        if agents_of(game.name).evaluator is None:
            raise not_offered(SEARCH, game)

    def _choose(self, games: HoldsGames) -> Array:
        game = games.game
        choose = _compile(type(game))
        rollouts = self.rollouts or agents_of(game.name).search.rollouts
        keys = self._randomness(game).keys_in(games).tolist()
        # One call a game, so that Ctrl-C need not wait for a whole batch.
        actions = [choose(games.raw_states, at, key, rollouts) for at, key in enumerate(keys)]
        return np.array(actions, np.int64)


@functools.cache
def _compile(game: type[Game]) -> Callable[[Array, int, int, int], int]:
    """Build the loop that hands an evaluator the public record and its seat's, and no more."""
    load = agents_of(game.name).evaluator
    assert load is not None
    plans_record, prior, prepare, evaluate = load()
    resampler = game.kernels.resampler
    plans_dtype = dtype_of(plans_record)

    class Games(Record):
        __annotations__ = {"world": game.state, "copy": game.state}

    games_dtype = dtype_of(Games)

    @named(f"{game.name}.search", entry)
    def choose(states: Array, number: int, key: int, rollouts: int) -> int:
        state = states[number]
        if bits.size(state.legal) == 1:
            return bits.any_member(state.legal, 0)
        public = state.public
        me = state.seats[state.actor]
        bracket = scratch(halving.BRACKET)
        plans = scratch(plans_dtype)
        games = scratch(games_dtype)
        bracket.survivors = 0
        prior(public, me, state.legal, key, bracket, plans)
        halving.start(bracket, rollouts)
        while not halving.decided(bracket):
            for _ in range(halving.worlds_this_round(bracket)):
                # All plans meet the same world and the same key, so that chance cancels out.
                world_key = prng.fold_in(key, bracket.worlds)
                resampler.resample(games.world, public, me, True, prng.fold_in(world_key, -1))
                prepare(games.world, plans, prng.fold_in(world_key, -2))
                for slot in bracket.order[: bracket.survivors]:
                    overwrite(games.copy, games.world)
                    bracket.total[slot] += evaluate(games.copy, plans, slot, world_key)
                bracket.worlds += 1
            halving.drop_worse_half(bracket)
        return int(bracket.action[bracket.order[0]])

    return choose
