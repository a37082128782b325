"""Cycles and Nash averaging (Balduzzi and others, 2018): what a single rating hides."""

from typing import Any

import numpy as np
from scipy import linalg, optimize, special
from scipy.sparse import csgraph

from hiddenranks._common.arrays import Array

MOST_CYCLES = 20


def clear_wins(shares: Array, lows: Array) -> Array:
    """Which agents beat which, from their shares and the low ends of those 95% intervals.

    Among equals one pair in twenty would look clear, and a large field would be full of cycles. So
    the intervals are widened until they hold for all pairs at once (Bonferroni's correction).
    """
    comparisons = max(len(shares) * (len(shares) - 1), 2)
    widening = special.ndtri(0.05 / comparisons) / special.ndtri(0.025)
    beats: Array = shares - widening * (shares - lows) > 0.5
    return beats


def cycles(beats: Array) -> list[list[int]]:
    """The shortest cycle through each win that lies on one, shortest first. Each beats the next."""
    distances, before = csgraph.shortest_path(
        beats.astype(float), unweighted=True, return_predecessors=True
    )
    found = set()
    for winner, loser in np.argwhere(beats & np.isfinite(distances.T)).tolist():
        path = [winner]
        while path[-1] != loser:
            path.append(int(before[loser, path[-1]]))
        path.reverse()
        first = path.index(min(path))
        found.add((*path[first:], *path[:first]))
    shortest_first = sorted(found, key=lambda cycle: (len(cycle), cycle))
    return [list(cycle) for cycle in shortest_first[:MOST_CYCLES]]


def nash(shares: Array) -> tuple[Array, Array]:
    """The mixture of agents that none beats, and each agent's score against it.

    Of several such mixtures it is the one with the most entropy, so copies share their weight.
    """
    edges = shares - 0.5
    count = len(shares)
    total = np.ones((1, count))
    corners: list[Any] = [
        optimize.linprog(-goal, A_ub=edges, b_ub=np.zeros(count), A_eq=total, b_eq=[1]).x
        for goal in np.eye(count)
    ]
    inside = np.mean(corners, axis=0)
    mixture = inside if np.ptp(corners, axis=0).max() < 1e-9 else _most_entropy(edges, inside)
    mixture = np.maximum(mixture, 0) / np.maximum(mixture, 0).sum()
    return mixture.round(6) + 0.0, (0.5 + edges @ mixture).round(6) + 0.0  # Never -0.0.


def _most_entropy(edges: Array, inside: Array) -> Array:
    """Agents in any equilibrium score exactly even in all, which leaves a few free directions."""
    used = inside > 1e-9
    free = linalg.null_space(
        np.vstack([edges[used], np.ones(len(inside)), np.eye(len(inside))[~used]])
    )
    if not free.shape[1]:
        return inside
    limits = np.vstack([edges[~used], -np.eye(len(inside))[used]])

    def lack_of_entropy(step: Array, /, *_: Any, **__: Any) -> float:
        return -float(special.entr(np.maximum(inside + free @ step, 0)).sum())

    best = optimize.minimize(
        lack_of_entropy,
        np.zeros(free.shape[1]),
        method="SLSQP",
        constraints=[optimize.LinearConstraint(limits @ free, ub=-limits @ inside)],
        tol=1e-14,
    )
    mixture: Array = inside + free @ best.x
    return mixture if (limits @ mixture).max() < 1e-7 else inside
