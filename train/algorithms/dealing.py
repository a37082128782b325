"""The numbered games in which teachers play every seat."""

from collections.abc import Sequence

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.opponents import draw_opponents, thresholds_for
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Start


def deal_to(
    players: Sequence[Player],
    key: int,
    numbers: Array,
    start: Start | None,
    weights: Sequence[float] = (1.0,),
) -> Lineup:
    """Games that are about to begin. `key` and a game's number decide its deal and its seating."""
    game = players[0].game
    every = np.arange(len(numbers))
    states = game.new_states(len(numbers))
    game.loops.seed(states, key, numbers)
    game.loops.deal(states, every)
    if start is not None:
        start(states, every)
    lineup = Lineup(game, players, states, logged=True)
    thresholds = thresholds_for(weights)
    draw_opponents(
        states["stream"][every], states["episode"][every], thresholds, 0.0, lineup.owners
    )
    lineup.begin(every)
    return lineup


def in_groups(numbers: Array, players: Sequence[Player]) -> list[Array]:
    """As many games at a time as every player can tell apart."""
    at_once = min(player.traits.games_at_once for player in players)
    return [numbers[first : first + at_once] for first in range(0, len(numbers), at_once)]
