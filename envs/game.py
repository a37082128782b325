"""The description that a game fills in. Adapters, agents and training are written against it."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks._common.errors import whole
from hiddenranks._common.settings import Settings
from hiddenranks.envs import ids, start_files
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.jit.loops import Loops
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import MOST_ACTIONS, MOST_SEATS, NOBODY, StateRecord, dtype_of
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.parts.chance import Chance
from hiddenranks.envs.parts.search import SearchAids
from hiddenranks.envs.parts.tables import Tables
from hiddenranks.envs.parts.text import Text
from hiddenranks.envs.parts.training import TrainingAids

REFEREE = "referee"
_OWN_FIELDS = ("stream", "episode", "random_actions", "id", "keys")

Start = Callable[[Array, Array], None]  # restarts these states' games `which`


class Game(Text, Tables, Chance, SearchAids, TrainingAids):
    """One game under one set of rules. It holds no state, and pays only at its end."""

    endings: ClassVar[tuple[str, ...]]  # one of them is "forfeit"
    state: ClassVar[type[StateRecord]]
    kernels: ClassVar[Kernels]
    start_options: ClassVar[tuple[str, ...]]  # the keys of `reset(options=...)` that fix the start
    turn_name: ClassVar[str]  # what a game's length counts

    opening_keys: ClassVar[tuple[str, ...]] = ()  # of a view, in information states, or all
    rule_keys: ClassVar[tuple[str, ...]] = ()  # of a view, which only repeat an option

    # These follow from the above.
    state_dtype: ClassVar[np.dtype[Any]]
    loops: ClassVar[Loops]

    options: Settings

    def __init_subclass__(cls) -> None:
        if "kernels" in vars(cls):
            cls.state_dtype = dtype_of(cls.state)
            cls.loops = Loops(cls.name, cls.kernels)

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self.options = self.parse_options(rules)
        self.num_seats, self.num_actions = self.sizes()
        # Kernels trust these, and would write outside their arrays.
        seats = min(MOST_SEATS, self.state_dtype["seats"].shape[0])
        whole(f"{self.name}'s number of seats", self.num_seats, 2, seats)
        whole(f"{self.name}'s number of actions", self.num_actions, 1, MOST_ACTIONS)

    @abstractmethod
    def parse_options(self, rules: Mapping[str, Any]) -> Settings:
        """A user's rules, checked, with every option that they leave out filled in."""

    @abstractmethod
    def sizes(self) -> tuple[int, int]:
        """The numbers of seats and of actions under `options`."""

    @abstractmethod
    def rule_values(self) -> Mapping[str, int | list[int]]:
        """The options as the fields of the state's `rules` record."""

    @abstractmethod
    def checked_start(self, option: str, value: object) -> Start:
        """A user's value for one of `start_options`, ready to begin games from."""

    @abstractmethod
    def start_of(self, state: Any) -> dict[str, Any]:
        """For a game just begun, the reset options that begin it again exactly."""

    @abstractmethod
    def snapshot(self, state: Any) -> dict[str, Any]:
        """The referee's view, as JSON data."""

    @abstractmethod
    def view(self, public: Any, me: Any) -> View:
        """What one seat knows, as JSON data."""

    @abstractmethod
    def referee_view(self, state: Any) -> View:
        """In the same form, what all seats know together."""

    @abstractmethod
    def picture(self, view: View) -> Array:
        """A view, as height x width x RGB. Import pygame only here."""

    def boxes(self, observation: str) -> dict[str, spaces.Box]:
        """The spaces of an observation, less its mask."""
        return self.kernels.observations[observation].boxes(self.num_actions)

    def most_legal(self, observation: str) -> int:
        """The most legal actions in one decision. Features nearly always have a row for each."""
        return int(self.boxes(observation)["observation"].shape[0])

    def state_space(self) -> spaces.Box:
        """Of `referee_planes`."""
        high = np.concatenate([self.boxes("planes")["observation"].high] * self.num_seats)
        return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)

    def referee_planes(
        self, states: Array, seats: Array, planes: Callable[[Array], Array]
    ) -> Array:
        """What all seats know together, counted from `seats`. `planes` gives any seats' own."""
        turns = range(self.num_seats)
        return np.concatenate([planes((seats + turn) % self.num_seats) for turn in turns], axis=1)

    def unseen(self, state: Any, seat: int | None) -> bool:
        """Whether showing `seat` this moment would tell it that a secret decision is being made."""
        return False

    def events(self, before: Any, action: int, after: Any, seat: int | None) -> Iterator[Event]:
        """What a seat, or with None the referee, sees of one decision.

        Stored policies are keyed on the values, so a released game's must not change.
        """
        if seat in (before["actor"], None):
            yield {"event": "action", "action": action}
        if (view := self.view_from(after, seat)) != self.view_from(before, seat):
            yield {"event": "view", "view": view}

    def starts_in_files(self, paths: Sequence[Path]) -> Iterator[dict[str, Any]]:
        """Reset options. A file is JSON, or JSON Lines with a start or a record on each line."""
        return (start for path in paths for start in start_files.read(path, self.start_options))

    def require_explicit(self, option: str, value: list[Any] | dict[str, Any]) -> None:
        """Refuse a record's start that leaves anything to chance, or names a file to open."""

    def view_from(self, state: Any, seat: int | None) -> View:
        """A seat's view, or with None the referee's."""
        if seat is None:
            return self.referee_view(state)
        return self.view(state["public"], state["seats"][seat])

    def new_states(self, count: int) -> Array:
        states = np.frombuffer(bytearray(self._undealt) * count, self.state_dtype)
        self.loops.identify(states, ids.new_key())
        return states

    @functools.cached_property
    def _undealt(self) -> bytes:
        states = np.zeros(1, self.state_dtype)
        for name, value in self.rule_values().items():
            states["rules"][name] = value
        states["actor"] = NOBODY
        return states.data.tobytes()

    def blank_states(self, count: int) -> Array:
        """Unfilled. `np.empty` would take microseconds to look through the fields."""
        dtype = self.state_dtype
        return np.ndarray(count, dtype, np.empty(count * dtype.itemsize, np.uint8))

    def leads(self, states: Array, seats: Array) -> Array:
        """How far one seat of each game is ahead on material, for reward shaping."""
        leads = np.empty(len(states), np.int64)
        self.loops.leads(states, seats, leads)
        return leads

    def copies(self, states: Array, which: Array) -> Array:
        """They keep their ids. NumPy would copy a field at a time."""
        out = self.blank_states(len(which))
        self.loops.copy(states, which, out)
        return out

    def worlds(self, states: Array, seat: int, count: int, seed: object) -> Array:
        """Determinisations of the first game, from what `seat` knows."""
        key = derive_key(seed, "resampling")
        out = np.zeros(count, self.state_dtype)
        self.loops.seed(out, key, np.arange(count))  # The old run of deals would tell this one.
        self.loops.resample(states, seat, key, out)
        self.loops.identify(out, ids.new_key())
        return out


def copies_of(fixed: Array) -> Start:
    """Begin every game as `fixed[0]`. Each keeps its own run of deals."""

    def start(states: Array, which: Array) -> None:
        kept = {name: states[name][which] for name in _OWN_FIELDS}
        as_bytes(states)[which] = as_bytes(fixed)
        for name, values in kept.items():
            states[name][which] = values

    return start
