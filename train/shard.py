"""How a run's games are shared out among its workers: in turn, as cards are dealt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError


class Shard(NamedTuple):
    """One worker's games: those numbered `rank`, `rank + workers` and so on, out of `total`."""

    rank: int
    workers: int
    total: int

    def within(self, first: int, count: int) -> range:
        """Ours among the `count` games that begin at number `first`, counted from there."""
        return range((self.rank - first) % self.workers, count, self.workers)

    def take(self, saved: Array) -> Array:
        """Our rows of a checkpoint's array, which is (total, ...)."""
        if saved.shape[:1] != (self.total,):
            raise self.misfit()
        return saved[self.rank :: self.workers]

    def misfit(self) -> InputError:
        return InputError(f"its games do not fit {self.total} environments")


def end_to_end(arrays: Sequence[Array]) -> Array:
    """Joined along their first axis. Rows are padded with zeros to the longest."""
    widest = np.max([each.shape for each in arrays], axis=0)
    padded = []
    for each in arrays:
        _, *lacking = widest - each.shape
        padded.append(np.pad(each, [(0, 0), *((0, size) for size in lacking)]))
    return np.concatenate(padded)


def interleave(shards: Sequence[Array]) -> Array:
    """The reverse of every worker's `take`, padded as by `end_to_end`."""
    numbers = [rank + len(shards) * np.arange(len(shard)) for rank, shard in enumerate(shards)]
    whole: Array = end_to_end(shards)[np.concatenate(numbers).argsort()]
    return whole
