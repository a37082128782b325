"""The description that a game fills in. Adapters, agents and training are written against it."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks._common.errors import InputError, one_of, whole
from hiddenranks._common.settings import Settings
from hiddenranks.envs import ids, start_files
from hiddenranks.envs.jit.kernels import Kernels
from hiddenranks.envs.jit.loops import Loops
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.jit.structs import MOST_ACTIONS, MOST_SEATS, NOBODY, StateRecord, dtype_of

REFEREE = "referee"
_OWN_FIELDS = ("stream", "episode", "random_actions", "id")

View = dict[str, Any]
Event = dict[str, Any]  # JSON data, whose first key is "event"
# A table's columns, as whole numbers, truth values, or indices into a list of words.
Columns = Mapping[str, type | Sequence[str | None]]
# Some games of a batch, and for each a row of such numbers. -1, or no entry, is an empty cell.
Rows = tuple[Array, dict[str, Any]]
Start = Callable[[Array, Array], None]  # restarts these states' games `which`


class Game(ABC):
    """One game under one set of rules. It holds no state, and pays only at its end."""

    name: ClassVar[str]
    endings: ClassVar[tuple[str, ...]]  # one of them is "forfeit"
    state: ClassVar[type[StateRecord]]
    kernels: ClassVar[Kernels]
    start_options: ClassVar[tuple[str, ...]]  # the keys of `reset(options=...)` that fix the start
    seat_names: ClassVar[tuple[str, ...]] = ()
    turn_name: ClassVar[str]  # what a game's length counts
    typical_decisions: ClassVar[int]  # in one game, to size a share of work

    small_presets: ClassVar[tuple[str, ...]] = ()  # that can be solved exactly
    opening_keys: ClassVar[tuple[str, ...]] = ()  # of a view, in information states, or all

    notation_help: ClassVar[str] = "An action is typed as its number."
    phase_names: ClassVar[tuple[str, ...]] = ("play",)
    event_columns: ClassVar[Columns] = {"event": ()}  # of its table, besides `seat`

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
    def rule_values(self) -> dict[str, int]:
        """The options as the fields of the state's `rules` record."""

    @abstractmethod
    def boxes(self, observation: str) -> dict[str, spaces.Box]:
        """The spaces of an observation, less its mask."""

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
    def describe(self, view: View) -> str:
        """A view, as text."""

    @abstractmethod
    def picture(self, view: View) -> Array:
        """A view, as height x width x RGB. Import pygame only here."""

    @abstractmethod
    def why_illegal(self, public: Any, me: Any, action: int) -> str:
        """The rule that an action within range breaks."""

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

    def event_rows(
        self, before: Array, actions: Array, after: Array, seat: int | None
    ) -> Iterator[Rows]:
        """For a table: what a seat, or with None the referee, learns of a decision in each game."""
        return iter(())

    def opening_rows(self, states: Array, seat: int | None) -> Iterator[Rows]:
        """The same for games that have just been dealt."""
        return iter(())

    def phases(self, states: Array) -> Array:
        """The kind of decision that each actor faces, as an index into `phase_names`."""
        return np.zeros(len(states), np.int8)

    def action_name(self, seat: int, action: int) -> str:
        return str(action)

    def parse(self, view: View, words: list[str]) -> list[int]:
        """The actions that some words name, legal or not."""
        names = [self.action_name(view["seat"], each) for each in range(self.num_actions)]
        return [names.index(one_of("action", " ".join(words), names))]

    def begins_move(self, state: Any) -> bool:
        """Whether the next decision shows nothing, and makes one move with the one after it."""
        return False

    def tell(self, event: Event) -> str:
        """An event of a history, with names in place of numbers."""
        _, *facts = (f"{key}={value}" for key, value in event.items() if value is not None)
        return " ".join([event["event"], *facts])

    def short_rules(self) -> str:
        """For a language model."""
        return ""

    def starts_in_files(self, paths: Sequence[Path]) -> Iterator[dict[str, Any]]:
        """Reset options. A file is JSON, or JSON Lines with a start or a record on each line."""
        return (start for path in paths for start in start_files.read(path, self.start_options))

    def chance_outcomes(self, drawn: Sequence[int]) -> list[int]:
        """The equally likely outcomes of the deal's next draw, or none once it is complete.

        How many there are must depend only on how many have been drawn.
        """
        raise InputError(f"{self.name} does not list its chance outcomes")

    def start_after(self, drawn: Sequence[int]) -> dict[str, Any]:
        """The reset options for a complete deal from `chance_outcomes`."""
        raise NotImplementedError

    @property
    def most_decisions(self) -> int:
        """No game has more."""
        return 32 * self.typical_decisions

    @property
    def small(self) -> bool:
        """Whether it has so few information states that they recur from deal to deal."""
        return False

    def unsalted(self, states: Array, which: Array) -> Array:
        """Copies whose `information_hash` does not vary with the seed of the deal."""
        return self.copies(states, which)

    def quiet_moves(self, states: Array) -> Array:
        """(games, seats, 2): from and to where each seat last moved, if it could take that back.

        Otherwise two zeros.
        """
        return np.zeros((len(states), self.num_seats, 2), np.int16)

    def scatter(self, states: Array, which: Array) -> None:
        """Restart these games from random positions that no set-up would give."""
        raise InputError(f"{self.name} has no scattered starts")

    def require_explicit(self, option: str, value: list[Any] | dict[str, Any]) -> None:  # noqa: B027
        """Refuse a record's start that leaves anything to chance, or names a file to open."""

    def view_from(self, state: Any, seat: int | None) -> View:
        """A seat's view, or with None the referee's."""
        if seat is None:
            return self.referee_view(state)
        return self.view(state["public"], state["seats"][seat])

    def seat_name(self, seat: int) -> str:
        return self.seat_names[seat] if self.seat_names else f"seat {seat}"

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

    def copies(self, states: Array, which: Array) -> Array:
        """They keep their ids. NumPy would copy a field at a time."""
        out = self.blank_states(len(which))
        self.loops.copy(states, which, out)
        return out

    def worlds(self, states: Array, seat: int, count: int, seed: object) -> Array:
        """Determinisations of the first game, from what `seat` knows."""
        key, out = derive_key(seed, "resampling"), np.zeros(count, self.state_dtype)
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
