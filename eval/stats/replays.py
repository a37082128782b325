"""Finding the tables whose players only ever replay the same games.

Where nothing is dealt, all luck comes from the players' own draws. If any of them draws, the games
differ sooner or later, and each is an independent sample, even when it equals another by chance.
If they never differ, playing them again has added no evidence.
"""

import collections
from collections.abc import Hashable

NO_TRACE = -1


class Replays:
    """A table is some agents, and a seating is one order in which they sit."""

    def __init__(self) -> None:
        self._games: dict[Hashable, Hashable] = {}  # the first of each seating
        self._varied: collections.defaultdict[Hashable, bool] = collections.defaultdict(bool)

    def add(self, table: Hashable, seating: Hashable, game: Hashable) -> None:
        """`game` is anything that is equal just for equal games."""
        self._varied[table] |= self._games.setdefault((table, seating), game) != game

    def tables(self) -> list[Hashable]:
        """Those at which each seating always gave the same game."""
        return [table for table, varied in self._varied.items() if not varied]
