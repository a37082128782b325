"""How games came out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.game import Game


class Result(NamedTuple):
    """Of one game."""

    rewards: list[float]  # by seat
    ending: int  # an index into `Game.endings`


class Results(NamedTuple):
    rewards: Array  # (games, seats)
    shares: Array  # (games, seats): 1 for a sole winner, split evenly in a draw or shared win
    endings: Array  # indices into `Game.endings`
    lengths: Array  # turns

    def of_game(self, index: int) -> Result:
        return Result(self.rewards[index].tolist(), int(self.endings[index]))


def results_of(game: Game, states: Array, which: Array) -> Results:
    """These games must all be finished."""
    rewards = np.empty((len(which), game.num_seats))
    lengths = np.empty(len(which), np.int64)
    game.loops.results(states, which, rewards, lengths)
    won = states["public"]["winners"][which, None] >> np.arange(game.num_seats) & 1
    shares = won / won.sum(axis=1, keepdims=True)
    return Results(rewards, shares, states["public"]["ending"][which] - 1, lengths)


def deny_forfeiter(states: Array, seat: int, agents: Sequence[str]) -> None:
    """`seat` has just forfeited the first game. Take the win from its agent's other seats too.

    The rules know only seats, and give it to all who are still in. If none of those is another
    agent's, the other agents' seats share it although they are out.
    """
    rivals = sum(1 << at for at, agent in enumerate(agents) if agent != agents[seat])
    winners = states["public"]["winners"]
    if rivals:
        winners[0] = winners[0] & rivals or rivals


def outcome(public: Any, endings: tuple[str, ...], seats: int) -> dict[str, Any]:
    """The `ending` and `winners` of a view or snapshot."""
    ending = int(public.ending)
    winners = int(public.winners)
    return {
        "ending": endings[ending - 1] if ending else None,
        "winners": [seat for seat in range(seats) if winners >> seat & 1],
    }
