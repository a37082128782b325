"""A network's outputs on a few fixed observations, by which to know it again.

Weights alone do not make a policy: its class's code and options do too. A file keeps these outputs,
so that the same weights in a class that has changed are refused, and not played.
"""

import functools
import json
from collections.abc import Sequence

import numpy as np
from torch import nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.weights import Design
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.registry import make_game

# Stored files depend on these, and on all else that decides the observations.
_GAMES = 8
_STRIDE = 7  # through the legal actions, from one step to the next
_LOGITS = 8  # of each observation

SAME_MACHINE = 1e-5
# Another processor rounds otherwise. Half precision and a GPU's matrix units do so far more.
OTHER_MACHINE = 1e-3
OTHER_PRECISION = 5e-2


def probe(network: nn.Module, design: Design) -> list[float]:
    """Some legal actions' logits, less the largest, and the values. With memory, for two steps."""
    seen = _observations(design.game, json.dumps(design.rules), contract.observation_of(network))
    memory = np.zeros((_GAMES, contract.memory_size(network)), np.float32)
    outputs = []
    with seeded_globals(0):  # It may add noise.
        for _ in range(2 if memory.size else 1):
            logits, values, memory = runner.run(network, seen, memory, _GAMES)
            for row, mask in zip(logits, seen["action_mask"], strict=True):
                legal = row[mask != 0]
                outputs.append(legal[:_LOGITS] - legal.max())
            outputs.append(values)
    finite = np.nan_to_num(np.concatenate(outputs), posinf=1e9, neginf=-1e9)
    return [float(f"{each:.7g}") for each in finite]


def repeatable_probe(network: nn.Module, design: Design) -> list[float] | None:
    """None for a network that answers otherwise each time, as with a generator of its own."""
    first = probe(network, design)
    return first if agree(first, probe(network, design), SAME_MACHINE) else None


def agree(one: Sequence[float], other: Sequence[float], tolerance: float) -> bool:
    return len(one) == len(other) and np.allclose(one, other, rtol=tolerance, atol=tolerance / 4)


@functools.lru_cache(16)
def _observations(name: str, rules: str, observation: str) -> Observation:
    """Game n is stopped n eighths of the way through a typical one, or just before its end."""
    game = make_game(name, json.loads(rules))
    every = np.arange(_GAMES)
    states = game.new_states(_GAMES)
    game.loops.seed(states, 0, every)
    game.loops.deal(states, every)
    for step in range(game.typical_decisions):
        which = every[every * game.typical_decisions > step * _GAMES]
        actions = _nth_legal(legal_masks(game, states, which), step * _STRIDE + which)
        tried = game.copies(states, which)
        game.loops.play(tried, np.arange(len(which)), actions)
        going_on = tried["actor"] >= 0
        game.loops.play(states, which[going_on], actions[going_on])
    return Encoder(game, observation).observe(states, every, states["actor"].astype(np.int64))


def _nth_legal(masks: Array, places: Array) -> Array:
    """(games,): each one's legal action at that place, counting round."""
    wanted = places % masks.sum(axis=1)
    actions: Array = (masks.cumsum(axis=1) <= wanted[:, None]).sum(axis=1)
    return actions
