"""Equilibria of the small games, from OpenSpiel's CFR+.

Its C++ solver gets the tree in Gambit's format, which is hundreds of times quicker than the bridge.
"""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyspiel

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, whole
from hiddenranks._common.progress import progress_bar
from hiddenranks.agents.networks.weights import TABLE, design_for
from hiddenranks.agents.saving import replacing_weights, write_weights
from hiddenranks.envs.registry import make_game
from hiddenranks.envs.trees.growing import grow
from hiddenranks.envs.trees.sizing import require_small
from hiddenranks.envs.trees.tree import Tree
from hiddenranks.eval.exact.policies import table_of
from hiddenranks.eval.exact.responses import Exploitability, respond

_MOST_NODES = 3_000_000  # OpenSpiel takes about a kilobyte for each.


def solve(
    game: str,
    out: str | os.PathLike[str],
    *,
    rules: Mapping[str, Any] | None = None,
    iterations: int = 1000,
    progress: bool = True,
) -> Exploitability:
    """Solve a small game with CFR+, and store the average policy as an agent.

    Args:
        game: The game's name.
        out: A file, which `agents.load` then takes. It replaces only a tabular policy for the
            same rules.
        rules: Options of the rulebook, such as `{"preset": "tiny", "idle_result": "draw"}`.
        iterations: The number of iterations of CFR+.
        progress: Show a progress bar on stderr.

    Returns:
        How exploitable the stored policy is.
    """
    made = make_game(game, rules)
    iterations = whole("iterations", iterations, 1, 10**7)
    if (size := require_small(made)) > _MOST_NODES:
        raise InputError(
            f"solve takes at most {_MOST_NODES:,} positions, and these rules give about "
            f"{size:.0e}; preset={made.small_presets[0]} fits"
        )
    with replacing_weights(out, design_for(TABLE, {}, made)) as file:
        tree = grow(made, whole=True)
        policy = _average_policy(tree, iterations, progress)
        write_weights(file, table_of(tree, policy, everywhere=True))
    return respond(tree, policy.astype(np.float32).astype(np.float64))[0]


def _average_policy(tree: Tree, iterations: int, progress: bool) -> Array:
    solver = pyspiel.CFRPlusSolver(pyspiel.load_efg_game("\n".join(_gambit(tree))))
    with progress_bar("Solving", progress) as show:
        for done in range(1, iterations + 1):
            solver.evaluate_and_update_policy()
            show(done / iterations, f"{done:,} iterations")
    choices = np.diff(tree.first)
    policy = np.append(np.ones(tree.game.num_seats), (1 / choices).repeat(choices))
    for name, by_action in solver.tabular_average_policy().policy_table().items():
        place = int(name.rpartition("-")[2])
        policy[tree.options(place)] = [probability for _, probability in sorted(by_action)]
    return policy


def _gambit(tree: Tree) -> Iterator[str]:
    """Without forced decisions, and ending wherever no decision can change who wins."""
    seats = tree.game.num_seats
    deals = len(tree.deals)
    rewards = tree.rewards
    children, settled = _children(tree)
    yield 'EFG 2 R "" { ' + " ".join(f'"{seat}"' for seat in range(seats)) + " }"
    yield 'c "" 1 "" { ' + " ".join(f'"{deal}" 1/{deals}' for deal in range(deals)) + " } 0"
    numbers: list[dict[int, int]] = [{} for _ in range(seats)]
    waiting = list(range(deals))[::-1]
    ends = 0
    while waiting:
        if winners := settled[node := waiting.pop()]:
            ends += 1
            yield f't "" {ends} "" {{ {" ".join(map(repr, rewards[:, winners].tolist()))} }}'
            continue
        if len(after := children[node]) > 1:
            seat = tree.seat[place := int(tree.information[node])]
            number = numbers[seat].setdefault(place, len(numbers[seat]) + 1)
            slots = " ".join(f'"{slot}"' for slot in range(len(after)))
            yield f'p "" {seat + 1} {number} "{place}" {{ {slots} }} 0'
        waiting += after[::-1]


def _children(tree: Tree) -> tuple[list[list[int]], list[int]]:
    """Of each decision, in order; and of each node its winners if they are certain, or else 0.

    Finished games are numbered after the decisions.
    """
    count = len(tree.information)
    parents: Array = np.append(tree.nodes.parent, tree.ends.parent)
    order = np.argsort(np.append(tree.nodes.action, tree.ends.action), kind="stable")
    children: list[list[int]] = [[] for _ in range(count)]
    for node in order[order >= len(tree.deals)].tolist():
        children[parents[node]].append(node)
    settled = [0] * count + tree.winners.tolist()
    for node in reversed(range(count)):
        outcomes = {settled[child] for child in children[node]}
        settled[node] = outcomes.pop() if len(outcomes) == 1 else 0
    return children, settled
