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


def interleave(shards: Sequence[Array]) -> Array:
    """The reverse of every worker's `take`. Rows are padded with zeros to the longest."""
    games = sum(len(shard) for shard in shards)
    row_shape = np.max([shard.shape for shard in shards], axis=0)[1:]
    whole = np.zeros((games, *row_shape), shards[0].dtype)
    for rank, shard in enumerate(shards):
        rows = whole[rank :: len(shards)]
        unpadded = tuple(slice(size) for size in shard.shape)
        rows[unpadded] = shard
    return whole
