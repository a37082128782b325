"""What a game supplies to the adapters, training and evaluation."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from hiddenranks._common import memory
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import (
    IllegalActionError,
    InputError,
    as_integer,
    brief,
    one_of,
    unknown,
)
from hiddenranks._common.settings import Settings
from hiddenranks.envs.jit.loops import Loops
from hiddenranks.envs.jit.structs import NOBODY

GAMES = ("republic", "junqi")
STARTS = ("deck", "position", "setups")
OBSERVATIONS = ("planes", "features")

REFEREE = "referee"

Observation = dict[str, Array]
View = dict[str, Any]
Start = Callable[[Array, Array], None]  # restarts these states' games `which`

INT64 = np.dtype(np.int64)


class Results(NamedTuple):
    rewards: Array  # (games, seats)
    shares: Array  # (games, seats): 1 for a sole winner, split evenly in a draw or shared win
    endings: Array  # indices into `Game.endings`
    lengths: Array  # turns


class Game(ABC):
    """One game under one set of rules. It holds no state."""

    name: ClassVar[str]
    endings: ClassVar[tuple[str, ...]]
    state_dtype: ClassVar[np.dtype[Any]]
    start_options: ClassVar[tuple[str, ...]]  # the keys of `reset(options=...)` that fix the start
    seat_names: ClassVar[tuple[str, ...]] = ()
    turn_name: ClassVar[str]  # what a game's length counts
    typical_decisions: ClassVar[int]  # in one game, to size a share of work
    loops: ClassVar[Loops]

    options: Settings
    num_seats: int
    num_actions: int

    @abstractmethod
    def __init__(self, rules: Mapping[str, Any]) -> None: ...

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

    def unseen(self, state: Any, seat: int | None) -> bool:
        """Whether showing `seat` this moment would tell it that a secret decision is being made."""
        return False

    def view_from(self, state: Any, seat: int | None) -> View:
        """A seat's view, or with None the referee's."""
        if seat is None:
            return self.referee_view(state)
        return self.view(state["public"], state["seats"][seat])

    def seat_name(self, seat: int) -> str:
        return self.seat_names[seat] if self.seat_names else f"seat {seat}"

    @abstractmethod
    def why_illegal(self, public: Any, me: Any, action: int) -> str:
        """The rule that an action within range breaks."""

    def scatter(self, states: Array, which: Array) -> None:
        """Restart these games from random positions that no set-up would give."""
        raise InputError(f"{self.name} has no scattered starts")

    def new_states(self, count: int) -> Array:
        states = np.zeros(count, self.state_dtype)
        for name, value in self.rule_values().items():
            states["rules"][name] = value
        states["actor"] = NOBODY
        return states

    def observation_space(self, observation: str) -> spaces.Dict:
        mask = spaces.Box(0, 1, (self.num_actions,), np.int8)
        return spaces.Dict({**self.boxes(observation), "action_mask": mask})

    def start_in(self, options: object) -> Start | None:
        """The start that `reset(options=...)` fixes, or None. Other keys are ignored."""
        if options is None:
            return None
        if not isinstance(options, Mapping):
            raise InputError(f"options must be a dict, not {brief(options)}")
        given, ours = [], self.start_options
        for key, value in options.items():
            if key in ours:
                given += [] if value is None else [(key, value)]
            elif key in STARTS or get_close_matches(str(key).lower()[:80], ours, 1, 0.75):
                # PettingZoo requires unknown options to pass, but a typo must not deal at random.
                raise InputError(unknown(f"{self.name} reset option", key, ours))
        if len(given) > 1:
            raise InputError(f"give {' or '.join(ours)}, not both")
        return self.checked_start(*given[0]) if given else None

    def require_room(self, observation: str, count: int) -> None:
        """For this many games with an observation each."""
        boxes = self.observation_space(observation).values()
        each = self.state_dtype.itemsize + sum(math.prod(box.shape or ()) for box in boxes)
        memory.require(count * each, f"{count:,} games with their observations")

    def blank(self, observation: str, count: int) -> Observation:
        """Unfilled arrays for `count` observations."""
        if observation not in self._shapes:
            boxes = self.observation_space(observation).items()
            self._shapes[observation] = {key: (box.shape, box.dtype) for key, box in boxes}
        shapes = self._shapes[observation].items()
        return {key: np.empty((count, *shape), dtype) for key, (shape, dtype) in shapes}

    @functools.cached_property
    def _shapes(self) -> dict[str, dict[str, Any]]:
        return {}

    def observe(self, observation: str, states: Array, which: Array, seats: Array) -> Observation:
        """Fresh, stacked observations: game `which[i]` as `seats[i]` sees it."""
        seen = self.blank(observation, len(which))
        rows, masks = seen["observation"], seen["action_mask"]
        if observation == "planes":
            self.loops.planes(states, which, seats, rows, masks)
        else:
            self.loops.features(states, which, seats, rows, seen["summary"], masks)
        return seen

    def results(self, states: Array, which: Array) -> Results:
        """How these games, all finished, came out."""
        rewards, lengths = np.empty((len(which), self.num_seats)), np.empty(len(which), np.int64)
        self.loops.results(states, which, rewards, lengths)
        won = states["public"]["winners"][which, None] >> np.arange(self.num_seats) & 1
        shares = won / won.sum(axis=1, keepdims=True)
        return Results(rewards, shares, states["public"]["ending"][which] - 1, lengths)

    def forfeit(self, states: Array) -> None:
        """End the first game as its actor's loss."""
        self.loops.play(states, np.zeros(1, np.int64), np.full(1, -1, np.int64))

    def refusal(self, state: Any, action: object, where: str = "") -> IllegalActionError:
        """The error for an action that the actor of `state` may not play."""
        seat, reason = int(state["actor"]), self.why_not(state, action)
        return IllegalActionError(
            f"{where}player_{seat} cannot play {brief(action)}: {reason}. "
            f"Legal actions: {self.legal_actions(state)}"
        )

    def why_not(self, state: Any, action: object) -> str:
        if (number := as_integer(action)) is None:
            return "an action is a whole number"
        if not 0 <= number < self.num_actions:
            return f"actions run from 0 to {self.num_actions - 1}"
        return self.why_illegal(state["public"], state["seats"][state["actor"]], number)

    def legal_actions(self, state: Any) -> list[int]:
        words = state["legal"].tolist()
        return [each for each in range(self.num_actions) if words[each >> 6] >> (each & 63) & 1]


def outcome(public: Any, endings: tuple[str, ...], seats: int) -> dict[str, Any]:
    ending, winners = int(public.ending), int(public.winners)
    return {
        "ending": endings[ending - 1] if ending else None,
        "winners": [seat for seat in range(seats) if winners >> seat & 1],
    }


def copies_of(fixed: Array) -> Start:
    """Begin every game as `fixed[0]`. Each keeps its own run of deals."""

    def start(states: Array, which: Array) -> None:
        kept = {name: states[name][which] for name in ("stream", "episode", "random_actions")}
        states[which] = fixed
        for name, values in kept.items():
            states[name][which] = values

    return start


def make_game(name: object, rules: Mapping[str, Any] | None = None) -> Game:
    if not isinstance(rules, Mapping | None):
        raise InputError(f"rules must be a table of options and values, not {brief(rules)}")
    name = one_of("game", name, GAMES)
    module = import_module(f"hiddenranks.envs.{name}.game")
    game: Game = getattr(module, name.title())(rules or {})
    return game


def action_array(actions: Any, count: int) -> Array:
    """A user's actions as `count` int64s that a kernel can take. They may yet be illegal."""
    if type(actions) is not np.ndarray:
        try:
            actions = np.asarray(actions)
        except (TypeError, ValueError, RuntimeError):
            raise InputError(f"actions must be an array, not {brief(actions)}") from None
    given: Array = actions
    if given.shape != (count,):
        raise InputError(f"actions must have shape ({count},), not {given.shape}")
    if given.dtype is INT64 and given.flags.carray:
        return given
    if given.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be whole numbers, not {given.dtype}")
    return given.astype(np.int64)
