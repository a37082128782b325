"""What recurrent agents remember of each game. The games own it, so a copy can carry it along."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array

# One game's, by agent and seat. A value is replaced and never changed, since copies share it.
Remembered: TypeAlias = dict[tuple[Hashable, int], Any]


class Memories:
    """For an array of states. When another game takes a place there, its memory starts empty."""

    def __init__(self) -> None:
        self._by_place: dict[int, tuple[int, Remembered]] = {}  # with the game's id

    def __bool__(self) -> bool:
        return bool(self._by_place)

    def of(self, states: Array, number: int) -> Remembered:
        """The memory of one game, to read or add to."""
        game_id = int(states["id"][number])
        if self._by_place.get(number, (None,))[0] != game_id:
            self._by_place[number] = game_id, self._inherited(states, number)
        return self._by_place[number][1]

    def _inherited(self, states: Array, number: int) -> Remembered:
        return {}

    def lent(self, states: Array, which: Array) -> "Memories":
        """For stand-ins of these games."""
        return _Lent(self, states, which)

    def copied(
        self, states: Array, which: Array, copies: Array, seat: int | None = None
    ) -> "Memories":
        """For `copies` of the games `which`. With a `seat`, the others' memories stay behind."""
        carried = Memories()
        for place, number in enumerate(which.tolist() if self else ()):
            remembered = self.of(states, number).items()
            kept = {key: value for key, value in remembered if seat in (None, key[1])}
            carried.of(copies, place).update(kept)
        return carried


class _Lent(Memories):
    """What an agent notes in a stand-in, the real game keeps, until the two go different ways."""

    def __init__(self, owner: Memories, real: Array, which: Array) -> None:
        super().__init__()
        self._owner = owner
        self._real = real
        self._which = which

    def __bool__(self) -> bool:
        return super().__bool__() or bool(self._owner)

    def of(self, states: Array, number: int) -> Remembered:
        place = int(self._which[number])
        if _position(states, number) == _position(self._real, place):
            return self._owner.of(self._real, place)
        return super().of(states, number)

    def _inherited(self, states: Array, number: int) -> Remembered:
        place = int(self._which[number])
        is_same_game = states["id"][number] == self._real["id"][place]
        return dict(self._owner.of(self._real, place)) if is_same_game else {}


def _position(states: Array, number: int) -> bytes:
    """A state from its id on. What comes before follows from that, or is only a counter."""
    assert states.dtype.fields is not None
    return states[number : number + 1].view(np.uint8)[states.dtype.fields["id"][1] :].tobytes()
