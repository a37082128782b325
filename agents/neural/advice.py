"""What a network would do in the acting seat's place, and how it rates that seat's chances."""

from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.neural.agent import NeuralAgent
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.layout import ONE

_SAMPLES = 400


class Choice(NamedTuple):
    actions: list[int]
    chance: float


def choices(agent: NeuralAgent, game: Game, states: Array) -> list[Choice]:
    """Its actions, the likeliest first. Asking the agent itself shows just what it would play."""
    salts = np.arange(_SAMPLES, dtype=np.int64)
    actions, counts = np.unique(agent._choose(game, states, 0 * salts, salts), return_counts=True)
    ranked = sorted(zip((-counts).tolist(), actions.tolist(), strict=True))
    return [Choice([action], -count / _SAMPLES) for count, action in ranked]


def value(agent: NeuralAgent, game: Game, states: Array) -> float:
    """The value network's estimate: the final reward, plus any shaping that it was trained with."""
    weights, seats = agent._weights_for(game), states["actor"].astype(np.int64)
    layers, tensors = weights.architecture, weights.tensors
    summary = Encoder(game, "features").observe(states, FIRST_GAME, seats)["summary"][0] / ONE
    signal = layers.summary.weight(tensors) @ summary + layers.summary.bias(tensors)
    for layer in layers.value:
        signal = layer.weight(tensors) @ np.maximum(signal, 0) + layer.bias(tensors)
    return float(signal[0])
