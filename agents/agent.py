"""What the built-in agents have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key


class Consulted:
    """Something that answers about an environment, or about each game of a batch."""

    def _check(self, game: Game) -> None:
        raise NotImplementedError

    def _for_each(self, games: Any, answer: Callable[[Game, Array, Array], Array]) -> Array:
        if not isinstance(games, Batch):
            inner = self._in_play(games, "give an environment or a batch of games")
            only: Array = answer(inner.game, inner.raw_states, FIRST_GAME)[0]
            return only
        self._check(games.game)
        which = games._all if games._autoreset else np.flatnonzero(~games.done)
        found = answer(games.game, games.raw_states, which)
        if len(which) == len(games):
            return found
        padded = np.zeros((len(games), *found.shape[1:]), found.dtype)
        padded[which] = found
        return padded

    def _in_play(self, env: Any, wanted: str) -> Env:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, Env):
            raise InputError(f"{wanted}, not {brief(env)}")
        inner.require_start()
        if not inner.in_play:
            raise InputError("the game is over, so no one is to act: call step(None) or reset()")
        self._check(inner.game)
        return inner


class BuiltInAgent(BatchedAgent, Consulted):
    """Its action depends on its seed, and on what the acting seat knows and has seen, alone."""

    _pure = False  # It is sure of its action, and its draws only break ties or feed a search.

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self._key = derive_key(seed, "agent")

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def _content(self) -> object:
        """All that decides how it plays."""
        return self.name, self.mode, self._key

    def act(self, env: Any) -> int:
        """The action for the seat whose turn it is.

        Args:
            env: From `republic_v0.env` or `junqi_v0.env`, wrapped or not.
        """
        inner = self._in_play(env, "act() takes republic_v0.env() or junqi_v0.env()")
        return int(self._choose(inner.game, inner.raw_states, FIRST_GAME, FIRST_GAME)[0])

    def act_batch(self, games: Batch) -> Array:
        """An action for the acting seat of every game, and 0 for a finished one.

        Args:
            games: From `republic_v0.batch` or `junqi_v0.batch`.
        """
        if not isinstance(games, Batch):
            raise InputError(f"act_batch() takes a batch of games, not {brief(games)}")
        return self._for_each(
            games, lambda game, states, which: self._choose(game, states, which, 0 * which)
        )

    def policy(self, games: Any) -> Array:
        """The probability of every action: (actions,), or for a batch (games, actions).

        Args:
            games: An environment, or a batch. A finished game of a batch gets zeros.
        """
        return self._for_each(games, self._policy)

    def _keyed(
        self, game: Game, states: Array, which: Array, salts: Array
    ) -> tuple[Array, Array, Array]:
        """In a small game a pure agent is one strategy, whatever the deal and its seed."""
        if self._pure and game.small:
            return game.copies(states, which), np.arange(len(which)), 0 * salts - self._key
        return states, which, salts

    def _policy(self, game: Game, states: Array, which: Array) -> Array:
        """Unless it says otherwise, an agent is sure of the action that its seed gives."""
        return np.eye(game.num_actions)[self._choose(game, states, which, 0 * which)]
