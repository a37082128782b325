"""What a network would do in the acting seat's place."""

from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.game import Game

_NEGLIGIBLE = 0.0025


class Choice(NamedTuple):
    actions: list[int]
    chance: float


def choices(agent: NeuralAgent, game: Game, states: Array) -> list[Choice]:
    """Its actions, the likeliest first."""
    chances = agent._policy(game, states, FIRST_GAME)[0]
    ranked = np.argsort(-chances, kind="stable").tolist()
    return [
        Choice([each], round(float(chances[each]), 4))
        for each in ranked
        if chances[each] >= _NEGLIGIBLE
    ]
