"""What a game supplies to the adapters, training and evaluation."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from hiddenranks.envs._errors import (
    IllegalActionError,
    InputError,
    as_integer,
    brief,
    one_of,
    unknown,
)
from hiddenranks.envs._loops import Loops
from hiddenranks.envs._settings import Settings
from hiddenranks.envs._structs import NOBODY, Array

GAMES = ("republic", "junqi")
STARTS = ("deck", "position")
OBSERVATIONS = ("planes", "features")

Observation = dict[str, Array]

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
    start_option: ClassVar[str]  # the key of `reset(options=...)` that fixes the start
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
    def start_from(self, states: Array, start: object) -> None:
        """Check a user's deck or position, and begin the first game from it."""

    @abstractmethod
    def snapshot(self, state: Any) -> dict[str, Any]:
        """The referee's view, as JSON data."""

    @abstractmethod
    def describe(self, table: Any, me: Any) -> str:
        """One seat's view, as text."""

    @abstractmethod
    def why_illegal(self, table: Any, me: Any, action: int) -> str:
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

    def start_in(self, options: object) -> object:
        """The start that `reset(options=...)` fixes, or None. Other keys are ignored."""
        if options is None:
            return None
        if not isinstance(options, Mapping):
            raise InputError(f"options must be a dict, not {brief(options)}")
        start = None
        for key, value in options.items():
            if key == self.start_option:
                start = value
            elif key in STARTS or get_close_matches(str(key).lower(), [self.start_option], 1, 0.7):
                # PettingZoo requires unknown options to pass, but a typo must not deal at random.
                raise InputError(unknown(f"{self.name} reset option", key, [self.start_option]))
        return start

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

    def refusal(self, state: Any, action: object, where: str = "") -> IllegalActionError:
        """The error for an action that the actor of `state` may not play."""
        seat, number = int(state["actor"]), as_integer(action)
        if number is None:
            reason = "an action is a whole number"
        elif not 0 <= number < self.num_actions:
            reason = f"actions run from 0 to {self.num_actions - 1}"
        else:
            reason = self.why_illegal(state["public"], state["seats"][seat], number)
        words = state["legal"].tolist()
        legal = [each for each in range(self.num_actions) if words[each >> 6] >> (each & 63) & 1]
        return IllegalActionError(
            f"{where}player_{seat} cannot play {brief(action)}: {reason}. Legal actions: {legal}"
        )


def make_game(name: object, rules: Mapping[str, Any] | None = None) -> Game:
    if not isinstance(rules, Mapping | None):
        raise InputError(f"rules must be a table of options and values, not {brief(rules)}")
    name = one_of("game", name, GAMES)
    module = import_module(f"hiddenranks.envs.{name}._game")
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
