"""A recurrent network's memory for each seat of each game that it is asked about."""

import collections

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import MOST_SEATS

_MOST_GAMES = 1 << 15  # Beyond these, and those in one call, the longest unseen is forgotten.


class Memories:
    """A seat keeps its last decision, with the memory before and after it. So to be asked twice
    about one decision, as by `policy` and then `act`, advances it once."""

    def __init__(self, size: int) -> None:
        self._blank = np.zeros(size, np.float32)
        self._games: collections.OrderedDict[int, list[tuple[int | None, Array, Array]]]
        self._games, self._room = collections.OrderedDict(), _MOST_GAMES

    def before(self, ids: Array, seats: Array, decisions: Array) -> Array:
        found = np.zeros((len(ids), len(self._blank)), np.float32)
        for index, (game, seat, decision) in enumerate(
            zip(ids.tolist(), seats.tolist(), decisions.tolist(), strict=True)
        ):
            if game in self._games:
                last, before, after = self._games[game][seat]
                found[index] = before if last == decision else after
        return found

    def keep(self, ids: Array, seats: Array, decisions: Array, before: Array, after: Array) -> None:
        rows = zip(ids.tolist(), seats.tolist(), decisions.tolist(), before, after, strict=True)
        for game, seat, decision, old, new in rows:
            table = self._games.setdefault(game, [(None, self._blank, self._blank)] * MOST_SEATS)
            table[seat] = decision, old.copy(), new.copy()  # A view would keep its whole batch.
            self._games.move_to_end(game)
        self._room = max(self._room, 8 * len(ids))
        while len(self._games) > self._room:
            self._games.popitem(last=False)

    def branch(self, game: int, seat: int, ids: Array) -> None:
        """Give one seat's memory to other games. What the other seats remember is their secret."""
        if game in self._games:
            self._room = max(self._room, 8 * len(ids))
            for other in ids.tolist():
                self._games[other] = [(None, self._blank, self._blank)] * MOST_SEATS
                self._games[other][seat] = self._games[game][seat]

    def forget(self, ids: Array) -> None:
        for game in ids.tolist():
            self._games.pop(game, None)
