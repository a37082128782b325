"""What the package's own agents have in common. They are asked exactly as a user's agent is."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.protocol import Traits
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key


class Randomness(NamedTuple):
    """What an agent's draws depend on, besides the information state of the seat to act."""

    key: int  # from the agent's seed
    private: bool  # whether the seat's private key counts too, so that each game draws afresh

    def keys_in(self, games: HoldsGames) -> Array:
        """(games,): the key for each actor's decision."""
        keys = np.empty(len(games.raw_states), np.int64)
        games.game.loops.draw_keys(games.raw_states, self.key, self.private, keys)
        return keys


def draw(policies: Array, keys: Array) -> Array:
    """(games,): an action from each row of `policies`, which is (games, actions)."""
    running = policies.cumsum(axis=1)
    uniforms = (keys & 2**53 - 1) / 2**53
    actions: Array = (running <= uniforms[:, None] * running[:, -1:]).sum(axis=1)
    return actions


def unwrapped(env: Any, wanted: str) -> Env:
    """The environment inside any wrappers. `wanted` begins the error."""
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, Env):
        raise InputError(f"{wanted}, not {brief(env)}")
    return inner


def env_in_play(env: Any, wanted: str) -> Env:
    """The same, if a seat is to act there."""
    inner = unwrapped(env, wanted)
    inner.require_start()
    if not inner.in_play:
        raise InputError("the game is over, so no one is to act: call step(None) or reset()")
    return inner


def for_each(games: Any, answer: Callable[[HoldsGames], Array]) -> Array:
    """For an environment, or for each game of a batch, with zeros for those that are finished.

    `answer` gets only games in which a seat is to act, and gives a row for each.
    """
    if not isinstance(games, Batch):
        only: Array = answer(env_in_play(games, "give an environment or a batch of games"))[0]
        return only
    done = games.done
    if not np.count_nonzero(done):
        return answer(games)
    in_play = np.flatnonzero(~done)
    found = answer(games.lend(in_play))
    padded = np.zeros((len(games), *found.shape[1:]), found.dtype)
    padded[in_play] = found
    return padded


class BuiltInAgent:
    """One of the package's own."""

    name: str
    traits: Traits

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def check_game(self, game: Game) -> None:
        """Refuse a game that it cannot play.

        Args:
            game: An environment's `game`.
        """
        raise NotImplementedError

    def content(self, with_seed: bool) -> object:
        """All that decides how it plays. Stored experiments know it by a hash of this.

        Args:
            with_seed: Whether another seed makes it another agent.
        """
        raise NotImplementedError


class SeededAgent(BuiltInAgent):
    """It has no random generator: each draw is a hash of its seed and of what its seat knows."""

    # Its draws only break ties or feed a search, so in a small game it can be one pure strategy.
    is_pure = False

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self._key = derive_key(seed, "agent")

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on.

        Args:
            seed: The new seed, as for `load`.
        """
        self._key = derive_key(seed, "agent")

    def content(self, with_seed: bool) -> object:
        return (*self._content(), self._key) if with_seed else self._content()

    def _content(self) -> tuple[object, ...]:
        return self.name, self.traits.mode

    def _randomness(self, game: Game) -> Randomness:
        if self.is_pure and game.small:  # There an exact best response must know it completely.
            return Randomness(key=0, private=False)
        return Randomness(self._key, private=True)


class BatchedAgent(SeededAgent):
    """It needs no history, so one environment and a batch are the same to it."""

    def act(self, env: Any) -> int:
        """Choose an action for the seat whose turn it is.

        Args:
            env: An environment from `republic_v0.env` or `junqi_v0.env`, wrapped or not.

        Returns:
            The number of a legal action.
        """
        inner = env_in_play(env, "act() takes republic_v0.env() or junqi_v0.env()")
        self.check_game(inner.game)
        return int(self._choose(inner)[0])

    def act_batch(self, games: Batch) -> Array:
        """Choose an action for the seat to act in every game of a batch.

        Args:
            games: A batch from `republic_v0.batch` or `junqi_v0.batch`.

        Returns:
            An action for each game, which is 0 for a finished one.
        """
        if not isinstance(games, Batch):
            raise InputError(f"act_batch() takes a batch of games, not {brief(games)}")
        return self._answer(games, self._choose)

    def policy(self, games: Any) -> Array:
        """Give the probability with which the agent would choose each action.

        Args:
            games: An environment, or a batch. A finished game of a batch gets zeros.

        Returns:
            An array of shape (actions,), or for a batch (games, actions).
        """
        return self._answer(games, self._policy)

    def _answer(self, games: Any, answer: Callable[[HoldsGames], Array]) -> Array:
        def checked(in_play: HoldsGames) -> Array:
            self.check_game(in_play.game)
            return answer(in_play)

        return for_each(games, checked)

    def _choose(self, games: HoldsGames) -> Array:
        """(games,): a legal action for each actor."""
        raise NotImplementedError

    def _policy(self, games: HoldsGames) -> Array:
        """(games, actions). Unless it says otherwise, an agent is sure of what it would choose."""
        return np.eye(games.game.num_actions)[self._choose(games)]
