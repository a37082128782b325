"""What a game supplies for its scripted agents."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.structs import Record


class Script(NamedTuple):
    """One kernel plays them all. A style is a record of the coefficients that tell them apart.

    A style with a field `in_sequence` has it set when its seat's next decision, if that comes at
    once, will also be its own, so that it may keep notes from one to the next.
    """

    style: type[Record]
    styles: Mapping[str, Mapping[str, float]]  # by the agent's name; other fields are zero
    choose: Callable[[Any, Any, Any, Array, int], int]  # (style, public, me, legal, key)
