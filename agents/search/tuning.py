"""The numbers that decide how a network looks ahead in one game."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from hiddenranks._common.errors import InputError, brief, whole

_MOST = {"worlds": 100_000, "candidates": 64, "depth": 1000}
_COLDEST = 1e-6


class Tuning(NamedTuple):
    """`Lookahead` documents the first six."""

    worlds: int = 128
    candidates: int = 4
    depth: int = 2
    pull: float = 0.01
    temperature: float = 0.004
    shaping: float = 0.0
    # The weight of a final reward. With much shaping a value can pass 1, and a win must not lose.
    result: float = 1.0
    # From what the actor knows: the actions in a candidate, 1 or 2, or 0 for no search.
    actions: Callable[[Any, Any], int] = lambda public, me: 1


def checked_changes(sizes: Mapping[str, object], **weights: Any) -> dict[str, Any]:
    """A user's values for a `Tuning`, without those that are None."""
    changes: dict[str, Any] = {
        name: whole(name, size, 1, _MOST[name]) for name, size in sizes.items() if size is not None
    }
    for name, weight in weights.items():
        low = _COLDEST if name == "temperature" else 0
        if weight is not None:
            if not (isinstance(weight, Real) and low <= float(weight) <= 10):
                raise InputError(f"{name} must be a number from {low} to 10, not {brief(weight)}")
            changes[name] = float(weight)
    return changes
