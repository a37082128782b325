"""Games in which the learner also plays every seat that is drawn for its current policy."""

from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.lineup import CALLER
from hiddenranks.envs.adapters.single_seat import Seating


class AllSeats(Seating):
    """A `Seating` whose learner takes every seat that is drawn for the opponent `current`.

    A step's rewards and gains are (games, seats). Its shares are still one seat's.
    """

    def __init__(self, *, current: int, **seating: Any) -> None:
        super().__init__(**seating)
        self._current = current
        self._each_seat = [np.full_like(self._all, seat) for seat in range(self.game.num_seats)]

    def waiting(self) -> tuple[Array, Array]:
        """The games and numbers of the learner's seats that are not to act."""
        ours = self.lineup.owners == CALLER
        ours[self._all, self.states["actor"]] = False
        games, seats = ours.nonzero()
        return np.ascontiguousarray(games), np.ascontiguousarray(seats)

    def _seat_learner(self, owners: Array, seats: Array) -> None:
        super()._seat_learner(owners, seats)
        owners[owners == self._current] = CALLER

    def of_learners(self, by_seat: Array, seats: Array) -> Array:
        return by_seat

    def _leads(self) -> Array:
        leads = np.empty((self.game.num_seats, len(self._all)), np.int64)
        for seats, out in zip(self._each_seat, leads, strict=True):
            self.game.loops.leads(self.states, seats, out)
        return leads.T
