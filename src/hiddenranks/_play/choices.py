"""What a network would do in the acting seat's place."""

from typing import NamedTuple

import numpy as np

from hiddenranks._play.presenter import States
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.game import Game

_NEGLIGIBLE = 0.0025  # a probability


class Choice(NamedTuple):
    """An action, or both halves of a move, and how likely the network is to play it."""

    actions: list[int]
    probability: float


def choices(agent: NeuralAgent, game: Game, states: States) -> list[Choice]:
    """Its actions, the likeliest first."""
    probabilities = agent._policy(game, states, FIRST_GAME)[0]
    ranked = np.argsort(-probabilities, kind="stable").tolist()
    return [
        Choice([each], round(float(probabilities[each]), 4))
        for each in ranked
        if probabilities[each] >= _NEGLIGIBLE
    ]
