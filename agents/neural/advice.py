"""What a network would do in the acting seat's place, and how it rates that seat's chances."""

from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.neural.agent import NetworkAgent, PretrainedAgent
from hiddenranks.envs.adapters.aec import FIRST_GAME
from hiddenranks.envs.game import Game
from hiddenranks.envs.layout import ONE

Adviser = NetworkAgent | PretrainedAgent

_SAMPLES = 400


class Choice(NamedTuple):
    actions: list[int]
    chance: float


def choices(agent: Adviser, game: Game, states: Array) -> list[Choice]:
    """Its actions, the likeliest first. Asking the agent itself shows just what it would play."""
    salts = np.arange(_SAMPLES, dtype=np.int64)
    actions, counts = np.unique(agent._choose(game, states, 0 * salts, salts), return_counts=True)
    ranked = sorted(zip((-counts).tolist(), actions.tolist(), strict=True))
    return [Choice([action], -count / _SAMPLES) for count, action in ranked]


def value(agent: Adviser, game: Game, states: Array) -> float:
    """The value network's estimate: the final reward, plus any shaping that it was trained with."""
    network, seats = agent._network_for(game), states["actor"].astype(np.int64)
    signal = game.observe("features", states, FIRST_GAME, seats)["summary"][0] / ONE
    layers = ["summary", *(f"value.{2 * each + 1}" for each in range(len(network.value_hidden)))]
    for name in layers:
        signal = signal if name == "summary" else np.maximum(signal, 0)
        signal = network.tensors[f"{name}.weight"] @ signal + network.tensors[f"{name}.bias"]
    return float(signal[0])
