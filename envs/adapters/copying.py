"""Copying and pickling objects that hold games."""

import functools
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs import ids
from hiddenranks.envs.game import Game


class Copyable:
    """Copies and pickles with its own writable arrays, and no `cached_property`'s compiled call."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # Arrays may arrive read-only, or shared with a twin.
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)


class HoldsGames(Copyable):
    """A copy's games get ids of their own."""

    _game: Game
    _states: Array

    def __getstate__(self) -> dict[str, Any]:
        """Without them, so that equal games give equal bytes."""
        states = self._game.copies(self._states, np.arange(len(self._states)))
        states["id"] = 0
        return super().__getstate__() | {"_states": states}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._game.loops.identify(self._states, ids.new_key())
