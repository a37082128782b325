"""What a recipe can ask of a game in order to teach it faster."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.envs.parts.base import GamePart


class TrainingAids(GamePart):
    def quiet_moves(self, states: Array) -> Array:
        """(games, seats, 2): from and to where each seat last moved, if it could take that back.

        Otherwise two zeros.
        """
        return np.zeros((len(states), self.num_seats, 2), np.int16)

    def scatter(self, states: Array, which: Array) -> None:
        """Restart these games from random positions that no set-up would give."""
        raise InputError(f"{self.name} has no scattered starts")
