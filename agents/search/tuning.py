"""The numbers that decide how a game is searched. Their values are in `configs/defaults/`."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from pydantic import Field

from hiddenranks._common.errors import InputError, brief, whole
from hiddenranks._common.settings import Settings

_MOST = {"worlds": 100_000, "candidates": 64, "depth": 1000}
_COLDEST = 1e-6


class Tuning(Settings):
    """How a network looks ahead. `Lookahead` documents the first six."""

    worlds: int = 128
    candidates: int = 4
    depth: int = 2
    pull: float = 0.01
    temperature: float = 0.004
    shaping: float = 0.0
    result: float = 1.0  # the weight of a final reward
    worlds_at_once: int = 48  # the most in one round
    errors: float = 1.5  # the standard errors behind the leader at which a candidate drops out
    skipped_phases: list[str] = Field(default_factory=list)  # where the network decides alone


class SearchDefaults(Settings):
    """One game's."""

    rollouts: int = 1000  # the budget of `search` for one decision
    exploiter_games: int = 1000  # that a searching exploiter plays
    lookahead: Tuning = Tuning.parse({})
    # Changes to `lookahead`, by what the network reads.
    by_observation: dict[str, dict[str, Any]] = Field(default_factory=dict)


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
