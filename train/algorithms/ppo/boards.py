"""A rollout's observations, kept together where they have one shape and in their own types."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.algorithms.ppo.critic import STATE
from hiddenranks.train.rollout_env import Waiting
from hiddenranks.train.sb3.base_env import Part


class Board:
    """The games of a run that are played on one board, or with one deck."""

    def __init__(self, parts: list[Part], steps: int, with_state: bool, at_once: int) -> None:
        self._parts, self._with_state, self.at_once = parts, with_state, at_once
        self.envs = np.concatenate([np.arange(at.start, at.stop) for _, at in parts])
        forms = dict(parts[0].seating.encoder.forms)
        if with_state:
            forms[STATE] = parts[0].seating.game.state_space().shape, np.uint8
        self.seen = {
            key: np.empty((steps, len(self.envs), *shape), dtype)
            for key, (shape, dtype) in forms.items()
        }

    def observe(self, step: int) -> Observation:
        now, first = {key: each[step] for key, each in self.seen.items()}, 0
        for seating, _ in self._parts:
            states, seats = seating.states, seating.states["actor"].astype(np.int64)
            out = {key: each[first : first + len(states)] for key, each in now.items()}
            seating.encoder.write(states, np.arange(len(states)), seats, out)
            if self._with_state:
                out[STATE][:] = seating.encoder.referee_planes(states, seats)
            first += len(states)
        return now

    def holds(self, waiting: Waiting) -> bool:
        return waiting.part in self._parts

    def observe_waiting(self, waiting: Waiting) -> Observation:
        encoder, states = waiting.part.seating.encoder, waiting.part.seating.states
        seen = encoder.observe(states, waiting.games, waiting.seats)
        if self._with_state:
            seen[STATE] = encoder.referee_planes(states[waiting.games], waiting.seats)
        return seen

    def legal(self) -> Array:
        """As sets of bits. The learner is never asked about a decision with only one."""
        return np.concatenate([part.seating.states["legal"] for part in self._parts])

    def gather(self, steps: Array, envs: Array) -> Observation:
        """These decisions, flattened. `envs` are numbered among all of the run's."""
        places = steps.ravel(), np.searchsorted(self.envs, envs.ravel())
        return {key: each[places] for key, each in self.seen.items()}
