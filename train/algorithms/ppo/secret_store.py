"""The true games of a rollout, for a loss that has asked for them. No policy reads these."""

from collections.abc import Callable

import numpy as np

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks.agents.search.beliefs import identities_in
from hiddenranks.envs.adapters.single_seat import Seating
from hiddenranks.train.rollout_env import RolloutEnv


class SecretStore:
    """It keeps the engine's states, and encodes only what a batch reads."""

    def __init__(self, env: RolloutEnv, steps: int) -> None:
        self._env = env
        self._states = env.parts[0].seating.game.new_states(steps * env.num_envs)

    def keep(self, step: int) -> None:
        """The games as they stand, as this step's."""
        row = self._states[step * self._env.num_envs :]
        for seating, games in self._env.parts:
            as_bytes(row)[games] = as_bytes(seating.states)

    def state(self, decisions: Array) -> Array:
        """(n, ...): `state()`, for decisions on one board that are numbered as in a batch."""

        def encode(seating: Seating, states: Array) -> Array:
            return seating.encoder.referee_planes(states, states["actor"].astype(np.int64))

        return self._encoded(decisions, encode)

    def secrets(self, decisions: Array) -> Array:
        """(n, items): the identity of each hidden card or piece, and -1 for the rest."""
        return self._encoded(decisions, lambda seating, states: identities_in(seating.game, states))

    def _encoded(self, decisions: Array, encode: Callable[[Seating, Array], Array]) -> Array:
        """Each by its own variant's rules."""
        envs = decisions % self._env.num_envs
        places = []
        encoded = []
        for seating, games in self._env.parts:
            here = np.flatnonzero((envs >= games.start) & (envs < games.stop))
            if len(here):
                places.append(here)
                encoded.append(encode(seating, seating.game.copies(self._states, decisions[here])))
        if len(encoded) == 1:
            return encoded[0]
        in_order: Array = np.concatenate(encoded)[np.concatenate(places).argsort()]
        return in_order
