"""A rollout's observations, kept together where they have one shape, and in their own types."""

from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.algorithms.ppo.critic import STATE
from hiddenranks.train.rollout_env import RolloutEnv, Waiting


class Turn(NamedTuple):
    """What the seats that are to act are shown, in each of a store's games."""

    observation: Observation  # each (games, ...)
    legal: Array  # (games, words): the legal actions, as sets of bits


class ObservationStore:
    """The observations of those games of a run that are played on one board, or with one deck.

    A board is known by its number of actions. `with_state` adds the true game under the key
    `STATE`, for a central critic.
    """

    def __init__(
        self, env: RolloutEnv, *, num_actions: int, steps: int, with_state: bool, pass_size: int
    ) -> None:
        self._env = env
        self._with_state = with_state
        self.pass_size = pass_size  # how many of them a processor should be given at once
        self.parts = [part for part in env.parts if part.seating.game.num_actions == num_actions]
        # (games,): their numbers in the environment, ascending
        self.envs = np.concatenate([np.arange(env.num_envs)[part.games] for part in self.parts])
        seating = self.parts[0].seating
        forms = dict(seating.encoder.forms)
        if with_state:
            forms[STATE] = (seating.game.state_space().shape, np.uint8)
        self.observations = {
            key: np.empty((steps, len(self.envs), *shape), dtype)
            for key, (shape, dtype) in forms.items()
        }

    def observe(self, step: int) -> Turn:
        """Encode the games as they stand, and keep that as this step's."""
        observation = {key: each[step] for key, each in self.observations.items()}
        legal = []
        first = 0
        for part in self.parts:
            encoder = part.seating.encoder
            states = self._env.visible_states(part)
            actors = states["actor"].astype(np.int64)
            games = slice(first, first + len(states))
            out = {key: each[games] for key, each in observation.items()}
            encoder.write(states, np.arange(len(states)), actors, out)
            if self._with_state:
                out[STATE][:] = encoder.referee_planes(part.seating.states, actors)
            legal.append(states["legal"])
            first = games.stop
        return Turn(observation, np.concatenate(legal))

    def observe_waiting(self, waiting: Waiting) -> Observation:
        """Encode what these seats see. It is not kept."""
        part, games, seats = waiting
        encoder = part.seating.encoder
        observation = encoder.observe(self._env.visible_states(part), games, seats)
        if self._with_state:
            observation[STATE] = encoder.referee_planes(part.seating.states[games], seats)
        return observation

    def gather(self, steps: Array, envs: Array) -> Observation:
        """The decisions at these steps of these games of the environment, flattened."""
        games = np.searchsorted(self.envs, envs.ravel())
        return {key: each[steps.ravel(), games] for key, each in self.observations.items()}
