"""Game ids. They are hashes of a count, so that they say nothing about a deal or a seating."""

import itertools

from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import kernel

_COUNT = itertools.count()
new_key = _COUNT.__next__  # for a set of new ids


@kernel
def game_id(key: int, index: int) -> int:
    return prng.fold_in(prng.fold_in(key, -1), index) & (2**63 - 1)
