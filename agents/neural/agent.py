"""Trained networks as agents."""

from typing import Any

from hiddenranks._common.errors import InputError
from hiddenranks.agents.compiled import CompiledAgent, Player
from hiddenranks.agents.neural import inference
from hiddenranks.agents.neural.weights import Weights
from hiddenranks.envs.game import Game

TOP_ACTION = "top action"


class NeuralAgent(CompiledAgent):
    """It samples from its network's policy, or if `deterministic` takes the top action."""

    def __init__(self, name: str, seed: int, deterministic: bool) -> None:
        super().__init__(name, seed)
        self.mode, self._deterministic = TOP_ACTION if deterministic else "sampled", deterministic

    def _weights_for(self, game: Game) -> Weights:
        raise NotImplementedError


class NetworkAgent(NeuralAgent):
    def __init__(self, name: str, weights: Weights, seed: int, deterministic: bool = False) -> None:
        super().__init__(name, seed, deterministic)
        self._adopt(weights)

    def _adopt(self, weights: Weights) -> None:
        self._weights, self._flat = weights, inference.flatten(weights, self._deterministic)

    def _content(self) -> object:
        return sorted(self._weights.tensors.items()), self.mode, self._key

    def _check(self, game: Game) -> None:
        if game.name != self._weights.game:
            raise InputError(
                f"the weights in {self.name} play {self._weights.game}, not {game.name}"
            )

    def _player(self, game: Game) -> tuple[Player, Any]:
        return inference.player(type(game)), self._flat

    def _weights_for(self, game: Game) -> Weights:
        return self._weights
