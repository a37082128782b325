"""What a search can ask of a game: chiefly, to take back decisions that have shown nothing yet."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.parts.base import GamePart


class SearchAids(GamePart):
    def begins_move(self, state: Any) -> bool:
        """Whether the next decision shows nothing, and makes one move with the one after it."""
        return False

    def return_to_start_of_move(self, states: Array) -> Array:
        """Take back the first half of any such move. Both halves then have the same state.

        Returns (games,): the action that was taken back, or NOBODY.
        """
        return np.full(len(states), NOBODY)

    def take_back_secret_decisions(self, states: Array) -> None:
        """Those that other seats have made in effect at the same time as the actor's next.

        When they have been made again, the actor faces the same decision as before.
        """

    def sure_choice(self, state: Any, outcomes_of: Callable[[int], Array]) -> int:
        """An action that the rules show to be best, so that no estimate is needed, or NOBODY.

        `outcomes_of` plays an action in many worlds, and gives them at the actor's next decision.
        """
        return NOBODY
