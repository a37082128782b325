"""Copying and pickling objects that hold games."""

import functools
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.memories import Memories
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
    """An environment or a batch, as the engine sees it. A copy's games get ids of their own."""

    game: Game
    raw_states: Array  # (games,): the engine's records, secrets included
    _memories: Memories | None = None  # Most games never meet an agent that remembers.

    @property
    def memories(self) -> Memories:
        """What recurrent agents remember of these games."""
        if self._memories is None:
            self._memories = Memories()
        return self._memories

    def _memories_for(
        self, which: Array, copies: Array, seat: int | None = None
    ) -> Memories | None:
        """For `copies` of the games `which`, which have their new ids."""
        if not self._memories:
            return None
        return self._memories.copied(self.raw_states, which, copies, seat)

    def __getstate__(self) -> dict[str, Any]:
        """Without ids, so that equal games give equal bytes."""
        every = np.arange(len(self.raw_states))
        states = self.game.copies(self.raw_states, every)
        states["id"] = 0
        own = {"raw_states": states, "_memories": self._memories_for(every, states)}
        return super().__getstate__() | own

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        every = np.arange(len(self.raw_states))
        renamed = self.game.copies(self.raw_states, every)
        self.game.loops.identify(renamed, ids.new_key())
        self._memories = self._memories_for(every, renamed)
        self.raw_states = renamed
