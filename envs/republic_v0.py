"""Republic: 3 to 6 players appoint cards to offices, dismiss contradictions and vote."""

from typing import Any

from hiddenranks._common.errors import suggests_keywords
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.republic.game import Republic

__all__ = ["batch", "env"]


@suggests_keywords
def env(
    *,
    observation: str = "planes",
    illegal: str = "raise",
    render_mode: str | None = None,
    viewer: str | None = None,
    **rules: Any,
) -> Env:
    """A PettingZoo AEC environment. `rules` are the rulebook's options."""
    return Env(Republic(rules), observation, illegal, render_mode, viewer)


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
    """Many games stepped together. `rules` are the rulebook's options."""
    return Batch(Republic(rules), num_games, seed, observation, illegal, threads)
