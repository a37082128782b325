"""What a game supplies for `search`, which knows no game by itself."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hiddenranks._common.arrays import Array
from hiddenranks.agents.search.halving import Bracket
from hiddenranks.envs.jit.structs import Record


class Evaluator(NamedTuple):
    """Three kernels, and the record in which they keep the details of each slot's plan."""

    plans: type[Record]
    # (public, me, legal, key, bracket, plans): enter the plans worth trying, each with its prior.
    prior: Callable[[Any, Any, Array, int, Bracket, Any], None]
    # (world, plans, key): adjust a determinised game, once for all plans.
    prepare: Callable[[Any, Any, int], None]
    # (world, plans, slot, key): roll a plan out in a copy of it, and give the actor's value.
    evaluate: Callable[[Any, Any, int, int], float]
