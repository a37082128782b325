"""What the built-in agents have in common."""

from typing import Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.adapters.aec import FIRST_GAME, Env
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.jit.prng import derive_key


class BuiltInAgent(BatchedAgent):
    """It keeps no memory: its action depends on its seed and the acting seat's knowledge alone."""

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self._key = derive_key(seed, "agent")

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    def _content(self) -> object:
        """All that decides how it plays."""
        return self.name, self.mode, self._key

    def act(self, env: Any) -> int:
        """The action for the seat whose turn it is.

        Args:
            env: From `republic_v0.env` or `junqi_v0.env`, wrapped or not.
        """
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, Env):
            raise InputError(f"act() takes republic_v0.env() or junqi_v0.env(), not {brief(env)}")
        inner._require_start()
        if not inner._playing:
            raise InputError("the game is over, so no one is to act: call step(None) or reset()")
        self._check(inner._game)
        return int(self._choose(inner._game, inner._states, FIRST_GAME, FIRST_GAME)[0])

    def act_batch(self, games: Batch) -> Array:
        """An action for the acting seat of every game.

        Args:
            games: From `republic_v0.batch` or `junqi_v0.batch`.
        """
        if not isinstance(games, Batch):
            raise InputError(f"act_batch() takes a batch of games, not {brief(games)}")
        self._check(games._game)
        return self._choose(games._game, games._states, games._all, np.zeros_like(games._all))
