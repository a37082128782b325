"""The best response to a policy over a tree, in every seat at once."""

import dataclasses
from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._reports.shown import Shown
from hiddenranks.envs.trees.tree import Tree, pieces


@dataclasses.dataclass(frozen=True)
class Exploitability(Shown):
    """What `exploitability` returns: exact figures for an agent that plays every seat.

    The figures are in the rulebook's rewards.

    Attributes:
        nash_conv: The sum of `gains`, which is 0 at an equilibrium.
        gains: How much more each seat would get, if it alone played a best response.
        values: Each seat's expected reward.
    """

    nash_conv: float
    gains: list[float]
    values: list[float]

    def main_rows(self) -> list[dict[str, Any]]:
        parts = enumerate(zip(self.values, self.gains, strict=True))
        return [{"seat": seat, "value": value, "gain": gain} for seat, (value, gain) in parts]

    def notes(self) -> list[str]:
        return [f"nash_conv: {self.nash_conv:.6f}"]

    def as_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            A dict of every attribute.
        """
        return dataclasses.asdict(self)


def respond(tree: Tree, policy: Array, overwrite: bool = False) -> tuple[Exploitability, Array]:
    """A policy's exploitability, and a best response. Both policies are [sequences].

    Of equally good actions the response takes the lowest. With `overwrite` it works in the memory
    of `policy`.
    """
    seats = tree.game.num_seats
    rewards = tree.rewards / len(tree.deals)
    reach = policy if overwrite else policy.copy()
    reach[:seats] = 1
    for level in tree.levels:
        part = tree.sequences(level)
        reach[part] *= reach[tree.earlier[level]].repeat(tree.choices(level))

    # What a seat gets from the games that end with each sequence, if it plays that for sure.
    worth = np.zeros(len(policy))
    values = np.zeros(seats)
    for part in pieces(len(tree.winners), 1 << 20):
        played = tree.played[part].T
        probabilities = reach[played]
        for seat in range(seats):
            others = np.delete(probabilities, seat, axis=0).prod(axis=0)
            gets = others * rewards[seat, tree.winners[part]]
            values[seat] += (gets * probabilities[seat]).sum()
            np.add.at(worth, played[seat], gets)

    response = reach  # Its memory is free now.
    response[:] = 0
    for level in reversed(tree.levels):
        part = tree.sequences(level)
        choices = tree.choices(level)
        starts = tree.first[level] - part.start
        best = np.maximum.reduceat(worth[part], starts)
        np.add.at(worth, tree.earlier[level], best)
        tops = np.flatnonzero(worth[part] == best.repeat(choices))
        response[part.start + tops[tops.searchsorted(starts)]] = 1
    gains = (worth[:seats] - values).clip(0)  # Rounding may leave it just below.
    return Exploitability(float(gains.sum()), gains.tolist(), values.tolist()), response
