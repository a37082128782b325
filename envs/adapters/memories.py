"""What recurrent agents remember of each game. The games own it, so a copy can carry it along."""

from collections.abc import Hashable
from typing import Any, TypeAlias

from hiddenranks._common.arrays import Array

# One game's, by agent and seat. A value is replaced and never changed, since copies share it.
Remembered: TypeAlias = dict[tuple[Hashable, int], Any]


class Memories:
    """For an array of games. When another game takes a place there, its memory starts empty."""

    def __init__(self) -> None:
        self._by_place: dict[int, tuple[int, Remembered]] = {}  # with the game's id
        self._places: Array | None = None  # in the owner's array, if these games are lent

    def __bool__(self) -> bool:
        return bool(self._by_place)

    def of(self, number: int, game_id: int) -> Remembered:
        """The memory of one game, to read or add to."""
        place = self._place_of(number)
        if self._by_place.get(place, (None,))[0] != game_id:
            self._by_place[place] = game_id, {}
        return self._by_place[place][1]

    def lent(self, which: Array) -> "Memories":
        """For stand-ins of these games. What an agent notes there, the games themselves keep."""
        view = Memories()
        view._by_place = self._by_place
        view._places = which if self._places is None else self._places[which]
        return view

    def copied(
        self, which: Array, ids: Array, new_ids: Array, seat: int | None = None
    ) -> "Memories":
        """For copies of the games `which`. With a `seat`, the others' memories stay behind."""
        copy = Memories()
        if self:
            games = zip(which.tolist(), ids[which].tolist(), new_ids.tolist(), strict=True)
            for place, (number, game_id, new_id) in enumerate(games):
                remembered = self.of(number, game_id).items()
                kept = {key: value for key, value in remembered if seat in (None, key[1])}
                copy.of(place, new_id).update(kept)
        return copy

    def _place_of(self, number: int) -> int:
        return number if self._places is None else int(self._places[number])
