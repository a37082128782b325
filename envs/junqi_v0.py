"""Junqi with rock-paper-scissors armies: two players, 75 hidden pieces a side."""

from typing import Any

from hiddenranks._common.errors import suggests_keywords
from hiddenranks.envs.adapters.aec import Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.junqi.formats.setup import Setup
from hiddenranks.envs.junqi.game import Junqi

__all__ = ["Setup", "batch", "env", "raw_env"]


@suggests_keywords
def env(
    *,
    observation: str = "planes",
    illegal: str = "raise",
    render_mode: str | None = None,
    viewer: str | None = None,
    **rules: Any,
) -> Env:
    """Make one game of Junqi.

    Args:
        observation: `"planes"`, the raw state; `"features"`, a row for each legal action; or
            `"features_v1"` or `"features_v2"`, which have longer rows.
        illegal: `"raise"` refuses an illegal action. With `"forfeit"` it loses the game.
        render_mode: `"ansi"`, `"rgb_array"`, `"human"` or None.
        viewer: The agent, or `"referee"`, whose view `render()` shows. By default the agent to act,
            or in a window `player_0`.
        **rules: A `preset`, and options of the rulebook that override it.

    Returns:
        A PettingZoo AEC environment. Call its `reset` to deal.

    Example:
        game = junqi_v0.env(preset="classic")
        game.reset(seed=0)
    """
    return Env(Junqi(rules), observation, illegal, render_mode, viewer)


raw_env = env
"""PettingZoo's name for an environment without wrappers. Ours needs none, so this is `env`."""


@suggests_keywords
def batch(
    num_games: int,
    seed: int | None = None,
    *,
    observation: str = "planes",
    illegal: str = "raise",
    threads: int = 1,
    autoreset: bool = True,
    skip_forced: bool = False,
    **rules: Any,
) -> Batch:
    """Make many games of Junqi, which are stepped together.

    Args:
        num_games: The number of games.
        seed: Decides every deal. By default, a random one.
        observation: `"planes"`, the raw state; `"features"`, a row for each legal action; or
            `"features_v1"` or `"features_v2"`, which have longer rows.
        illegal: `"raise"` refuses an illegal action. With `"forfeit"` it loses the game.
        threads: The number of threads to step in. More than one helps only with thousands of games,
            and never changes a result.
        autoreset: A game that ends restarts in the same step. If false, it stays as it ended.
        skip_forced: Play the decisions that have only one legal action, without asking.
        **rules: A `preset`, and options of the rulebook that override it.

    Returns:
        The batch, with its games already dealt.

    Example:
        games = junqi_v0.batch(256, seed=0)
        rewards, done = games.step(games.random_actions())
    """
    return Batch(
        Junqi(rules), num_games, seed, observation, illegal, threads, autoreset, skip_forced
    )
