"""How often a network's top action is its teacher's."""

from typing import NamedTuple

import numpy as np
from torch import nn

from hiddenranks.agents.networks import contract, runner
from hiddenranks.envs.encoder import Encoder
from hiddenranks.train.algorithms.imitation.demonstrations import Demonstrations

_AT_ONCE = 1024  # decisions, for a network without memory


class Agreement(NamedTuple):
    agreement: float  # the share of decisions in which its top action was the teacher's
    chance: float  # the share that a uniform guess would get
    held_out: int  # decisions


def agreement(
    network: nn.Module, held_out: Demonstrations, encoder: Encoder, pass_size: int
) -> Agreement:
    """It follows all the trajectories side by side, each with its own memory."""
    firsts = held_out.firsts
    lengths = held_out.lengths
    memory_size = contract.memory_size(network)
    if not memory_size:  # Then any run of decisions will do as a trajectory.
        lengths = np.array([len(each) for each in np.array_split(range(len(held_out)), _AT_ONCE)])
        firsts = lengths.cumsum() - lengths
    memory = np.zeros((len(firsts), memory_size), np.float32)
    agreed = 0.0
    guessed = 0.0
    for turn in range(lengths.max(initial=0)):
        going = np.flatnonzero(lengths > turn)
        examples = held_out.examples(firsts[going] + turn, encoder)
        answers = runner.run(network, examples.observation, memory[going], pass_size)
        memory[going] = answers.memory
        legal = examples.observation["action_mask"]
        top_actions = np.where(legal, answers.logits, -np.inf).argmax(axis=1)
        agreed += float((top_actions == examples.targets.argmax(axis=1)).sum())
        guessed += float((1 / legal.sum(axis=1)).sum())
    decisions = max(len(held_out), 1)
    return Agreement(agreed / decisions, guessed / decisions, len(held_out))
