"""Observation layouts, declared once for the encoder, the space and the docs."""

from enum import IntEnum
from typing import Self

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.intrinsics.lanes import convert, load, maximum, minimum, store

ONE = 64  # Features are int8 fixed-point numbers, and this stands for 1.0.
_AT_ONCE = 8


class Layout(IntEnum):
    """Named parts, laid end to end. A part's value is its first index."""

    size: int
    meaning: str
    highest: int

    def __new__(cls, size: int, meaning: str, highest: int = 1) -> Self:
        start = sum(part.size for part in cls.__members__.values())
        part = int.__new__(cls, start)
        part._value_ = start
        part.size, part.meaning, part.highest = size, meaning, highest
        return part

    @classmethod
    def width(cls) -> int:
        return sum(part.size for part in cls)

    @classmethod
    def planes_space(cls, *plane: int) -> spaces.Box:
        highs = np.array([part.highest for part in cls for _ in range(part.size)], np.uint8)
        high = np.multiply.outer(highs, np.ones(plane, np.uint8))
        return spaces.Box(np.zeros_like(high), high, dtype=np.uint8)

    @classmethod
    def features_space(cls, *rows: int, first: int = 0) -> spaces.Box:
        """With `first`, that many other features come before these."""
        return spaces.Box(-127, 127, (*rows, first + cls.width()), np.int8)


@kernel
def put(features: Array, index: int, value: float) -> None:
    """Store a feature, saturating just short of -2 and 2."""
    features[index] = int(min(max(value * ONE, -127.0), 127.0) + 128.5) - 128


@inline
def put_all(features: Array, values: Array, count: int) -> None:
    """`put` for the first `count` of some float64 values, of which there are at least 8."""
    for block in range(0, count, _AT_ONCE):
        first = min(block, count - _AT_ONCE)
        steps = minimum(maximum(load(values, first, _AT_ONCE) * ONE, -127), 127)
        store(features, first, convert(convert(steps + 128.5, np.int32) - 128, np.int8))


def as_features(values: Array) -> Array:
    """What `put` would store, for tables that are made before compiling."""
    steps: Array = (np.clip(values * ONE, -127, 127) + 128.5).astype(int) - 128
    return steps.astype(np.int8)


@kernel
def put_steps(features: Array, index: int, steps: int) -> None:
    """`put` for `steps / ONE`, which needs no rounding."""
    features[index] = min(max(steps, -127), 127)


@kernel
def hundreds_and_units(number: int) -> tuple[int, int]:
    """`divmod(number, 100)` for 0 to 40,000, by the multiplication that needs no sign."""
    hundreds = number * 5243 >> 19
    return hundreds, number - 100 * hundreds
