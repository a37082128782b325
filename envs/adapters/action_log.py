"""Every action of many games, in arrays that kernels can add to."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.copying import Copyable
from hiddenranks.envs.jit.decorators import entry

_FIRST_ROOM = 64  # actions of one game


@entry
def _any_full(lengths: Array, room: int) -> bool:
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    return longest == room


@entry
def _append(log: Array, lengths: Array, which: Array, actions: Array) -> None:
    for index in range(len(which)):
        game = which[index]
        log[game, lengths[game]] = actions[index]
        lengths[game] += 1


class ActionLog(Copyable):
    """A row of actions for each game. One that is not `kept` has no room, and stays empty.

    Attributes:
        actions: (games, room). A kernel that finds a row full must return without playing on.
        lengths: (games,): how much of each row is used.
    """

    def __init__(self, games: int, kept: bool) -> None:
        self.kept = kept
        self.actions = np.zeros((games, _FIRST_ROOM if kept else 0), np.int16)
        self.lengths = np.zeros(games, np.int64)

    def make_room(self) -> bool:
        """For at least one more action in every row. Returns whether any was full."""
        room = self.actions.shape[1]
        if not (self.kept and _any_full(self.lengths, room)):
            return False
        self.actions = np.pad(self.actions, ((0, 0), (0, room)))
        return True

    def add(self, which: Array, actions: Array) -> None:
        """One action for each of these games."""
        _append(self.actions, self.lengths, which, actions)
        self.make_room()

    def of(self, game: int, start: int = 0) -> list[int]:
        found: list[int] = self.actions[game, start : self.lengths[game]].tolist()
        return found
