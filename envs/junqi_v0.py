"""Junqi with rock-paper-scissors armies: two players, 75 hidden pieces a side."""

from typing import Any

from hiddenranks._common.errors import suggests_keywords
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.junqi.game import Junqi

__all__ = ["Setup", "batch", "env"]


@suggests_keywords
def env(
    *,
    observation: str = "planes",
    illegal: str = "raise",
    render_mode: str | None = None,
    viewer: str | None = None,
    **rules: Any,
) -> Env:
    """A PettingZoo AEC environment. `rules` are a `preset`, and options that override it."""
    return Env(Junqi(rules), observation, illegal, render_mode, viewer)


@suggests_keywords
def batch(
    num_games: int,
    seed: int | None = None,
    *,
    observation: str = "planes",
    illegal: str = "raise",
    threads: int = 1,
    **rules: Any,
) -> Batch:
    """Many games stepped together. `rules` are a `preset`, and options that override it."""
    return Batch(Junqi(rules), num_games, seed, observation, illegal, threads)
