"""A game as rows of a tidy table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.parts.base import GamePart

# A table's columns, as whole numbers, truth values, or indices into a list of words.
Columns = Mapping[str, type | Sequence[str | None]]
# Some games of a batch, and for each a row of such numbers. -1, or no entry, is an empty cell.
Rows = tuple[Array, dict[str, Any]]


class Tables(GamePart):
    phase_names: ClassVar[tuple[str, ...]] = ("play",)
    event_columns: ClassVar[Columns] = {"event": ()}  # of its table, besides `seat`

    def event_rows(
        self, before: Array, actions: Array, after: Array, seat: int | None
    ) -> Iterator[Rows]:
        """For a table: what a seat, or with None the referee, learns of a decision in each game."""
        return iter(())

    def opening_rows(self, states: Array, seat: int | None) -> Iterator[Rows]:
        """The same for games that have just been dealt."""
        return iter(())

    def phases(self, states: Array) -> Array:
        """The kind of decision that each actor faces, as an index into `phase_names`."""
        return np.zeros(len(states), np.int8)
