"""The opponents that a user lists, and the draw of one for each seat."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, whole
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.jit import prng
from hiddenranks.envs.jit.decorators import entry

# One agent, several equally likely, or (agent, weight) pairs.
Opponents: TypeAlias = Agent | Sequence[Agent | tuple[Agent, float]]
_MOST_OPPONENTS = 1000


def weighted(opponents: Any) -> list[tuple[Any, float]]:
    """Any form of `Opponents`, or a mapping to weights, as (opponent, weight) pairs."""
    if isinstance(opponents, Mapping):
        opponents = list(opponents.items())
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    whole("the number of opponents", len(listed), 1, _MOST_OPPONENTS)
    pairs = [each if isinstance(each, tuple) and len(each) == 2 else (each, 1) for each in listed]
    for _, weight in pairs:
        if not (isinstance(weight, int | float | np.number) and 0 <= weight <= sys.float_info.max):
            raise InputError(
                f"an opponent's weight must be finite, and 0 or more, not {brief(weight)}"
            )
    if not any(weight for _, weight in pairs):
        raise InputError("at least one opponent needs a weight above 0")
    return [(opponent, float(weight)) for opponent, weight in pairs]


def thresholds_for(weights: Sequence[float] | Array) -> Array:
    """What `draw_opponents` takes, to draw in proportion to these weights."""
    running = np.cumsum(np.divide(weights, max(weights)))  # Their plain sum may overflow.
    thresholds: Array = running / running[-1]
    return thresholds


@entry
def draw_opponents(
    streams: Array, episodes: Array, thresholds: Array, alike: float, out: Array
) -> None:
    for game in range(len(streams)):
        key = prng.fold_in(prng.fold_in(streams[game], -2), episodes[game])
        apart = prng.uniform(prng.fold_in(key, -1)) >= alike
        for seat in range(out.shape[1]):
            drawn = prng.uniform(prng.fold_in(key, seat * apart))
            opponent = 0
            while opponent < len(thresholds) - 1 and drawn >= thresholds[opponent]:
                opponent += 1
            out[game, seat] = opponent
