"""Many games of one kind, stepped together."""

import functools
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import one_of, whole
from hiddenranks.envs.actions import INT64, action_array, refusal
from hiddenranks.envs.adapters.aec import ILLEGAL
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.adapters.thread_pool import ThreadPool
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import direct
from hiddenranks.envs.jit.prng import derive_key

MOST_GAMES = 1 << 20
_MOST_THREADS = 256
_FLOAT32, _BOOL = np.dtype(np.float32), np.dtype(np.bool_)


class Batch(Copyable):
    """Games that advance one decision each a step. Make one with `republic_v0.batch` or
    `junqi_v0.batch`.

    Game *i* depends only on the seed, on *i* and on its own actions.
    """

    def __init__(
        self,
        game: Game,
        num_games: int,
        seed: int | None = None,
        observation: str = "planes",
        illegal: str = "raise",
        threads: int = 1,
    ) -> None:
        self._size = whole("the number of games", num_games, 1, MOST_GAMES)
        self._threads = whole("threads", threads, 1, _MOST_THREADS)
        self._game = game
        self._encoder = Encoder(game, observation)
        self._checks = one_of("value of illegal", illegal, ILLEGAL) == "raise"
        self.observation_space = self._encoder.space()
        self.action_space: spaces.Discrete[Any] = spaces.Discrete(game.num_actions)
        self._encoder.require_room(self._size)
        self._states = game.new_states(self._size)
        self._all = np.arange(self._size, dtype=np.int64)
        self._rewards_shape = (self._size, game.num_seats)
        self.reset(secrets.randbits(64) if seed is None else seed)

    def __len__(self) -> int:
        return self._size

    @property
    def num_seats(self) -> int:
        return self._game.num_seats

    @property
    def rules(self) -> dict[str, Any]:
        """Every option of the rulebook, with its value here."""
        return self._game.options.model_dump()

    @property
    def seats(self) -> Array:
        """The seat to act in each game."""
        return self._states["actor"].astype(np.int64)

    def reset(self, seed: int | None = None) -> None:
        """Deal every game afresh.

        Args:
            seed: Decides these deals and those after them. Without one, each game gets the next
                that the last seed gives.
        """
        if seed is not None:
            self._game.loops.seed(self._states, derive_key(seed, "deals"), self._all)
        self._game.loops.deal(self._states, self._all)

    def observe(self) -> Observation:
        """Each game as its actor sees it. The next call overwrites these arrays."""
        self._observe()
        return self._shown.copy()

    def random_actions(self) -> Array:
        """A uniformly drawn legal action for each game."""
        actions = np.empty(self._size, INT64)
        self._random_actions(actions)
        return actions

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Play one action in each game. Games that end restart at once.

        Args:
            actions: A whole number for each game. If any is refused, no game moves.

        Returns:
            Fresh arrays: rewards (games, seats) and done (games,).
        """
        numbers = action_array(actions, self._size)
        rewards, done = np.empty(self._rewards_shape, _FLOAT32), np.empty(self._size, _BOOL)
        if self._play(numbers, self._checks, rewards, done):
            return rewards, done
        game = self._game.loops.first_illegal(self._states, self._all, numbers)
        raise refusal(self._game, self._states[game], np.asarray(actions)[game], f"game {game}: ")

    @functools.cached_property
    def _seen(self) -> Observation:
        blank = self._encoder.blank(self._size)
        return {key: _aligned_like(array) for key, array in blank.items()}

    @functools.cached_property
    def _shown(self) -> Observation:
        """Users get views, so that nothing done to a shape can reach a kernel."""
        return {key: array.view() for key, array in self._seen.items()}

    @functools.cached_property
    def _pool(self) -> ThreadPool:
        return ThreadPool(self._game, self._encoder.kind, self._states, self._seen, self._threads)

    @functools.cached_property
    def _observe(self) -> Callable[[], Any]:
        if self._threads > 1:
            return self._pool.observe
        loops = self._game.loops
        write = loops.planes_all if self._encoder.kind == "planes" else loops.features_all
        keys = [key for key in ("observation", "summary", "action_mask") if key in self._seen]
        arrays = self._states, *(self._seen[key] for key in keys)
        return functools.partial(direct(write, *arrays), *arrays)

    @functools.cached_property
    def _random_actions(self) -> Callable[[Array], Any]:
        if self._threads > 1:
            return self._pool.random_actions
        draw = direct(self._game.loops.random_all, self._states, self._all)
        return functools.partial(draw, self._states)

    @functools.cached_property
    def _play(self) -> Callable[[Array, bool, Array, Array], bool]:
        if self._threads > 1:
            return self._pool.play
        examples = self._all, True, np.empty((0, 0), _FLOAT32), np.empty(0, _BOOL)
        return functools.partial(
            direct(self._game.loops.play_all, self._states, *examples), self._states
        )


def _aligned_like(array: Array) -> Array:
    """An array of bytes that starts on a cache line, so that fewer stores straddle two."""
    room = np.empty(array.size + 64, array.dtype)
    return room[-room.ctypes.data % 64 :][: array.size].reshape(array.shape)
