"""A game's observations of one kind: their space, and arrays of them."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from hiddenranks._common import memory
from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, one_of
from hiddenranks.envs.game import Game

Observation = dict[str, Array]


class Encoder:
    def __init__(self, game: Game, kind: object) -> None:
        self._game = game
        self.kind = one_of("observation", kind, game.kernels.observations)

    @staticmethod
    @functools.lru_cache(64)
    def of_planes(game: Game) -> "Encoder":
        return Encoder(game, "planes")

    def space(self) -> spaces.Dict:
        """A new one each time, since a space has a random generator of its own."""
        mask = spaces.Box(0, 1, (self._game.num_actions,), np.int8)
        return spaces.Dict({**self._game.boxes(self.kind), "action_mask": mask})

    @functools.cached_property
    def forms(self) -> dict[str, tuple[Any, Any]]:
        """The shape and type of each array."""
        return {key: (box.shape, box.dtype) for key, box in self.space().items()}

    @functools.cached_property
    def size(self) -> int:
        """The bytes of one observation."""
        return sum(math.prod(shape) for shape, _ in self.forms.values())

    def require_room(self, count: int) -> None:
        """For this many games with an observation each."""
        each = self._game.state_dtype.itemsize + self.size
        memory.require(count * each, f"{count:,} games with their observations")

    def blank(self, count: int) -> Observation:
        """Unfilled arrays for `count` observations."""
        forms = self.forms.items()
        return {key: np.empty((count, *shape), dtype) for key, (shape, dtype) in forms}

    def observe(self, states: Array, which: Array, seats: Array) -> Observation:
        """Fresh, stacked observations: game `which[i]` as `seats[i]` sees it."""
        return self.write(states, which, seats, self.blank(len(which)))

    def write(self, states: Array, which: Array, seats: Array, seen: Observation) -> Observation:
        loops, rows, masks = self._game.loops, seen["observation"], seen["action_mask"]
        if self.kind == "planes":
            loops.planes(states, which, seats, rows, masks)
        else:
            loops.features[self.kind].of_seats(states, which, seats, rows, seen["summary"], masks)
        if self.may_lack_rows:
            self.require_rows(seen)
        return seen

    @functools.cached_property
    def may_lack_rows(self) -> bool:
        """Whether these rules allow more legal actions than the observation has rows for."""
        rows = self.forms["observation"][0][0]
        return self.kind != "planes" and self._game.most_legal(self.kind) > rows

    def require_rows(self, seen: Observation) -> None:
        rows = seen["observation"].shape[1]
        legal = seen["action_mask"].sum(axis=1).max(initial=0)
        if legal > rows:
            raise InputError(
                f"a decision has {legal} legal actions, and {self.kind} has rows for {rows}; under "
                "these rules use planes, or the compiled scorer, which has no such limit"
            )

    def referee_planes(self, states: Array, seats: Array) -> Array:
        """Fresh, stacked arrays of all that is known about each game, counted from its seat."""
        which = np.arange(len(states))
        raw = self if self.kind == "planes" else self.of_planes(self._game)
        return self._game.referee_planes(
            states, seats, lambda at: raw.observe(states, which, at)["observation"]
        )


def unstack(seen: Observation, index: int) -> Observation:
    return {key: stacked[index] for key, stacked in seen.items()}
