"""A trained network as an agent."""

from pathlib import Path

import numpy as np
import torch

from hiddenranks.agents import _weights as weights
from hiddenranks.agents._base import BuiltInAgent
from hiddenranks.agents._scorer import Choices, action_in, sample, torch_threads
from hiddenranks.envs._errors import InputError
from hiddenranks.envs._game import Game
from hiddenranks.envs._records import Array

_AT_ONCE = 1024  # decisions, to bound memory


class NetworkAgent(BuiltInAgent):
    def __init__(self, path: Path, seed: int, deterministic: bool) -> None:
        super().__init__(str(path), seed)
        self._scorer, game = weights.read(path)
        self._plays = game.name
        self.mode = "top action" if deterministic else "sampled"

    def _check(self, game: Game) -> None:
        if game.name != self._plays:
            raise InputError(f"the weights in {self.name} play {self._plays}, not {game.name}")

    def _choose(self, game: Game, states: Array, which: Array) -> Array:
        with torch.inference_mode(), torch_threads(1):
            parts = np.split(which, range(_AT_ONCE, len(which), _AT_ONCE))
            return np.concatenate([self._choose_some(game, states, part) for part in parts])

    def _choose_some(self, game: Game, states: Array, which: Array) -> Array:
        seen = game.observe("features", states, which, states["actor"][which].astype(np.int64))
        tensors = {key: torch.from_numpy(array) for key, array in seen.items()}
        log_chances = self._scorer.log_chances(Choices.of(tensors))
        if self.mode == "sampled":
            fractions = np.empty(len(which))
            game.loops.fractions(states, which, self._noise, fractions)
            slots = sample(log_chances, torch.from_numpy(fractions))
        else:
            slots = log_chances.argmax(1)
        actions = action_in(tensors["action_mask"], slots).numpy()
        if log_chances.isnan().any() or game.loops.first_illegal(states, which, actions) >= 0:
            raise InputError(f"the weights in {self.name} are damaged: their scores overflow")
        return actions
