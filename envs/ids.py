"""Game ids. They are hashes of a count, so that they say nothing about a deal or a seating."""

import itertools
import os
import secrets
from collections.abc import Callable

from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import kernel

new_key: Callable[[], int]  # for a set of new ids


def _count_afresh() -> None:
    """Each process counts from its own random start, so that no two give out the same id."""
    global new_key
    new_key = itertools.count(secrets.randbits(62)).__next__


_count_afresh()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_count_afresh)


@kernel
def game_id(key: int, index: int) -> int:
    return prng.fold_in(prng.fold_in(key, -1), index) & (2**63 - 1)
