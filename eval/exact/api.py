"""Measuring an agent exactly."""

from collections.abc import Mapping
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import whole
from hiddenranks._common.progress import progress_bar
from hiddenranks.agents.loading import load
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.sizing import require_small
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval.exact.policies import policy_of, require_policy
from hiddenranks.eval.exact.responses import Exploitability, respond
from hiddenranks.eval.match import OPPONENT, seed_of


def exploitability(
    game: str,
    agent: Any,
    *,
    rules: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: bool = False,
    allow_imports: bool = False,
) -> Exploitability:
    """Work out exactly how much a best response gains against an agent, in a small game.

    No file is written.

    Args:
        game: The game's name.
        agent: Anything that `agents.load` takes, if it has a `policy`.
        rules: Options of the rulebook, such as `{"preset": "tiny"}`.
        seed: Decides the draws of an agent that looks ahead.
        progress: Show a progress bar on stderr.
        allow_imports: Let a weights file import the class that it names.

    Returns:
        The agent's NashConv, with each seat's part of it.

    Example:
        print(exploitability("junqi", "random", rules={"preset": "tiny"}).nash_conv)
    """
    return solved(make_game(game, rules), agent, seed, progress, allow_imports)[0]


def solved(
    game: Game, agent: Any, seed: int, progress: bool, allow_imports: bool = False
) -> tuple[Exploitability, Tree, Array]:
    """With the tree, and the best response."""
    require_small(game)  # Before the agent, whose own refusal would mislead.
    # As `evaluate` seeds an opponent, so that the response meets the same strategy there.
    own = seed_of(OPPONENT, whole("seed", seed, 0, 2**63 - 1))
    loaded = load(agent, own, allow_imports=allow_imports)
    require_policy(loaded, game)
    with progress_bar("Solving", progress) as show:
        tree = grow(game, lambda share: show(share / 2, "listing the games"))
        policy = policy_of(tree, loaded, lambda share: show((1 + share) / 2, "asking the agent"))
    figures, response = respond(tree, policy, overwrite=True)
    return figures, tree, response
