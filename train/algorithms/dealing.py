"""The numbered games in which a teacher plays every seat."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Start


def deal_to(player: Player, key: int, numbers: Array, start: Start | None) -> Lineup:
    """Games that are about to begin. `key` and a game's number decide its deal."""
    game = player.game
    every = np.arange(len(numbers))
    states = game.new_states(len(numbers))
    game.loops.seed(states, key, numbers)
    game.loops.deal(states, every)
    if start is not None:
        start(states, every)
    lineup = Lineup(game, [player], states, logged=True)
    lineup.owners[:] = 0
    lineup.begin(every)
    return lineup


def in_groups(numbers: Array, player: Player) -> list[Array]:
    """As many games at a time as the player can tell apart."""
    at_once = player.traits.games_at_once
    return [numbers[first : first + at_once] for first in range(0, len(numbers), at_once)]
