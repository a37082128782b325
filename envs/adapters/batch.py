"""Many games of one kind, stepped together."""

import functools
import secrets
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks._common.errors import InputError, brief, one_of, true_or_false, whole
from hiddenranks.envs import ids
from hiddenranks.envs.actions import (
    ILLEGAL,
    INT64,
    action_array,
    chosen_games,
    refusal,
    whole_numbers,
)
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.memories import Memories
from hiddenranks.envs.adapters.thread_pool import ThreadPool
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.decorators import direct
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.starts import start_in

if TYPE_CHECKING:
    from hiddenranks.envs.adapters.aec import Env

MOST_GAMES = 1 << 20
_MOST_THREADS = 256
_FLOAT32 = np.dtype(np.float32)
_BOOL = np.dtype(np.bool_)


class Batch(HoldsGames):
    """Many games that are stepped together, each by one decision a step.

    Make one with `republic_v0.batch` or `junqi_v0.batch`. Game *i* depends only on the seed, on *i*
    and on its own actions.
    """

    def __init__(
        self,
        game: Game,
        num_games: int,
        seed: int | None = None,
        observation: str = "planes",
        illegal: str = "raise",
        threads: int = 1,
        autoreset: bool = True,
        skip_forced: bool = False,
    ) -> None:
        size = whole("the number of games", num_games, 1, MOST_GAMES)
        encoder = Encoder(game, observation)
        self._threads = whole("threads", threads, 1, _MOST_THREADS)
        self._autoreset = true_or_false("autoreset", autoreset)
        self._skip_forced = true_or_false("skip_forced", skip_forced)
        checks = one_of("value of illegal", illegal, ILLEGAL) == "raise"
        encoder.require_room(size)
        self._hold(game, encoder, game.new_states(size), checks)
        self.reset(secrets.randbits(64) if seed is None else seed)

    @classmethod
    def of(
        cls,
        game: Game,
        states: Array,
        memories: Memories | None = None,
        encoder: Encoder | None = None,
        *,
        checks: bool = True,
    ) -> Self:
        """Games of the engine's that are under way, without autoreset.

        Args:
            game: Their rules.
            states: The batch plays on this very array.
            memories: What recurrent agents remember of them.
            encoder: Of what `observe` gives. By default, of planes.
            checks: Whether an illegal action raises. Otherwise it forfeits.
        """
        batch = object.__new__(cls)
        batch._threads = 1
        batch._autoreset = batch._skip_forced = False
        batch._memories = memories
        batch._hold(game, encoder or Encoder.of_planes(game), states, checks)
        return batch

    def _hold(self, game: Game, encoder: Encoder, states: Array, checks: bool) -> None:
        self.game = game
        self.encoder = encoder
        self.raw_states = states
        self._checks = checks
        self._size = len(states)
        self._all = np.arange(self._size, dtype=np.int64)
        self._rewards_shape = (self._size, game.num_seats)

    def lend(self, which: Array, encoder: Encoder | None = None) -> "Batch":
        """Stand-ins for some games, to show to an agent. They share only ids and memories.

        Args:
            which: The games' numbers.
            encoder: Of the observation that the agent reads. By default, this batch's.
        """
        states = self.game.copies(self.raw_states, which)
        memories = self.memories.lent(self.raw_states, which)
        return Batch.of(self.game, states, memories, encoder or self.encoder)

    @functools.cached_property
    def observation_space(self) -> spaces.Dict:
        """The space of one game's observation."""
        return self.encoder.space()

    @functools.cached_property
    def action_space(self) -> "spaces.Discrete[Any]":
        """The space of one game's action."""
        return spaces.Discrete(self.game.num_actions)

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's `state`."""
        return self.game.state_space()

    def __len__(self) -> int:
        return self._size

    @property
    def num_seats(self) -> int:
        """The number of seats in each game."""
        return self.game.num_seats

    @property
    def rules(self) -> dict[str, Any]:
        """Every option of the rulebook, with the value that it has in these games."""
        return self.game.options.model_dump()

    @property
    def seats(self) -> Array:
        """The seat to act in each game, or -1 in a finished one."""
        return self.raw_states["actor"].astype(np.int64)

    @property
    def done(self) -> Array:
        """Which games are finished. With autoreset, none ever is."""
        finished: Array = self.raw_states["actor"] == NOBODY
        return finished

    @property
    def ids(self) -> Array:
        """Each game's id, which tells it from every other and says nothing else about it."""
        return self.raw_states["id"].copy()

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None, where: Any = None
    ) -> None:
        """Deal games afresh.

        Args:
            seed: Decides these deals and those after them. Without one, each game gets the next
                that its last seed gives.
            options: A fixed start: `deck` in Republic, and `position` or `setups` in Junqi. It
                holds for this deal only.
            where: A boolean for each game, which says whether to deal it. By default all are dealt.
        """
        loops = self.game.loops
        start = start_in(self.game, options)
        which = self._all if where is None else chosen_games(where, self._size, "where", False)
        states = self.raw_states if where is None else self.game.copies(self.raw_states, which)
        every = self._all[: len(which)]
        if seed is not None:
            loops.seed(states, derive_key(seed, "deals"), which)
        if start is None:
            loops.deal(states, every)
        else:
            start(states, every)
            loops.renew(states, ids.new_key())
        if self._skip_forced:
            loops.skip_opening(states, every, np.empty_like(states[:1]))
        if where is not None:
            as_bytes(self.raw_states)[which] = as_bytes(states)

    def observe(self, seats: Any = None) -> Observation:
        """Encode each game as a seat sees it, for a network.

        Args:
            seats: One seat, or one for each game, and then the arrays are fresh. By default each
                game is shown to its seat to act, and the next such call overwrites the arrays. A
                finished game has no seat to act, and is shown from seat 0.

        Returns:
            A dict of arrays whose first axis is the games. A game's `action_mask` is all zeros
            unless the observing seat is to act.
        """
        if seats is not None:
            return self.encoder.observe(self.raw_states, self._all, self._viewers(seats))
        self._observe()
        return self._shown.copy()

    def state(self, seats: Any = None) -> Array:
        """Encode each whole game, secrets included, for a central critic.

        Args:
            seats: The seat that the other seats are counted from, given as for `observe`.

        Returns:
            A uint8 array whose first axis is the games.
        """
        viewers = self._viewers(self.seats if seats is None else seats)
        return self.encoder.referee_planes(self.raw_states, viewers)

    def leads(self, seats: Any = None) -> Array:
        """Count how far a seat is ahead, which is what reward shaping pays for.

        A lead is in chips over the richest rival in Republic, and in pieces in Junqi.

        Args:
            seats: Whose lead to count, given as for `observe`.

        Returns:
            An integer for each game.
        """
        viewers = self._viewers(self.seats if seats is None else seats)
        return self.game.leads(self.raw_states, viewers)

    def _viewers(self, seats: Any) -> Array:
        last = self.num_seats - 1
        if (given := whole_numbers(seats)) is None or given.shape not in ((), (self._size,)):
            raise InputError(
                f"seats must be a whole number, or {self._size} of them, not {brief(seats)}"
            )
        viewers = np.where((given == NOBODY) & self.done, 0, given)
        for seat in viewers[(viewers < 0) | (viewers > last)][:1]:
            whole("a seat", seat, 0, last)
        return viewers

    def take(self, games: Any) -> "Batch":
        """Copy some of the games exactly.

        Args:
            games: The games' numbers, which may repeat, or a boolean for each game.

        Returns:
            A new batch, with this one's options.
        """
        which = chosen_games(games, self._size, "games", True)
        self.encoder.require_room(whole("the number of games", len(which), 0, MOST_GAMES))
        states = self.game.copies(self.raw_states, which)
        self.game.loops.identify(states, ids.new_key())
        memories = self._memories_for(which, states)
        batch: Batch = Batch.of(self.game, states, memories, self.encoder, checks=self._checks)
        batch._autoreset = self._autoreset
        batch._skip_forced = self._skip_forced
        return batch

    def env(self, game: int, *, render_mode: str | None = "ansi") -> "Env":
        """Copy one of the games exactly.

        Args:
            game: The game's number in the batch.
            render_mode: As for `env()`.

        Returns:
            The copy, as a PettingZoo environment.
        """
        which = self._all[[whole("the game's number", game, 0, self._size - 1)]]
        env = self._blank_env.clone()
        env.render_mode = render_mode
        states = self.game.copies(self.raw_states, which)
        self.game.loops.identify(states, ids.new_key())
        env.adopt(states, memories=self._memories_for(which, states))
        return env

    @functools.cached_property
    def _blank_env(self) -> "Env":
        from hiddenranks.envs.adapters.aec import Env  # Each of the two can make the other.

        return Env(self.game, self.encoder.kind, "raise" if self._checks else "forfeit")

    def random_actions(self) -> Array:
        """Draw a legal action for each game, uniformly.

        Returns:
            An action for each game, which is 0 for a finished one.
        """
        actions = np.empty(self._size, INT64)
        self._random_actions(actions)
        return actions

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Play one action in each game. With autoreset, games that end restart at once.

        Args:
            actions: A whole number for each game. If any is refused, no game moves. A finished
                game's is ignored.

        Returns:
            Two fresh arrays: the rewards, of shape (games, seats), and which games are done, of
            shape (games,). Without autoreset a game pays once, and stays done.
        """
        numbers = action_array(actions, self._size)
        rewards = np.empty(self._rewards_shape, _FLOAT32)
        done = np.empty(self._size, _BOOL)
        if self._play(numbers, self._checks, rewards, done):
            return rewards, done
        game = self.game.loops.first_illegal(self.raw_states, self._all, numbers)
        raise refusal(self.game, self.raw_states[game], np.asarray(actions)[game], f"game {game}: ")

    @functools.cached_property
    def _seen(self) -> Observation:
        blank = self.encoder.blank(self._size)
        return {key: _aligned_like(array) for key, array in blank.items()}

    @functools.cached_property
    def _shown(self) -> Observation:
        """Users get views, so that nothing done to a shape can reach a kernel."""
        return {key: array.view() for key, array in self._seen.items()}

    @functools.cached_property
    def _pool(self) -> ThreadPool:
        return ThreadPool(self.game, self.encoder.kind, self.raw_states, self._seen, self._threads)

    @functools.cached_property
    def _observe(self) -> Callable[[], Any]:
        write = self._writer()
        if not self.encoder.may_lack_rows:
            return write

        def checked() -> None:
            write()
            self.encoder.require_rows(self._seen)

        return checked

    def _writer(self) -> Callable[[], Any]:
        if self._threads > 1:
            return self._pool.observe
        loops = self.game.loops
        kind = self.encoder.kind
        write = loops.planes_all if kind == "planes" else loops.features[kind].of_actors
        keys = [key for key in ("observation", "summary", "action_mask") if key in self._seen]
        arrays = self.raw_states, *(self._seen[key] for key in keys)
        return functools.partial(direct(write, *arrays), *arrays)

    @functools.cached_property
    def _random_actions(self) -> Callable[[Array], Any]:
        if self._threads > 1:
            return self._pool.random_actions
        draw = direct(self.game.loops.random_all, self.raw_states, self._all)
        return functools.partial(draw, self.raw_states)

    @functools.cached_property
    def _play(self) -> Callable[[Array, bool, Array, Array], bool]:
        if self._skip_forced or not self._autoreset:
            return functools.partial(
                _play_with_options,
                self.game,
                self.raw_states,
                self._all,
                self._autoreset,
                self._skip_forced,
            )
        if self._threads > 1:
            return self._pool.play
        examples = self._all, True, np.empty((0, 0), _FLOAT32), np.empty(0, _BOOL)
        return functools.partial(
            direct(self.game.loops.play_all, self.raw_states, *examples), self.raw_states
        )


def _play_with_options(
    game: Game,
    states: Array,
    every: Array,
    restart: bool,
    skip: bool,
    actions: Array,
    check: bool,
    rewards: Array,
    done: Array,
) -> bool:
    if check and game.loops.first_illegal(states, every, actions) >= 0:
        return False
    game.loops.step(states, actions, restart, skip, rewards, done)
    return True


def _aligned_like(array: Array) -> Array:
    """An array of bytes that starts on a cache line, so that fewer stores straddle two."""
    room = np.empty(array.size + 64, array.dtype)
    return room[-room.ctypes.data % 64 :][: array.size].reshape(array.shape)
