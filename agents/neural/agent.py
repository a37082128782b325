"""Trained networks as agents."""

import functools
from pathlib import Path
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.compiled import CompiledAgent, Player
from hiddenranks.agents.neural import inference, weights
from hiddenranks.envs.game import Game

_SHIPPED = Path(__file__).parents[1] / "pretrained"


def _mode(deterministic: bool) -> str:
    return "top action" if deterministic else "sampled"


class NetworkAgent(CompiledAgent):
    def __init__(
        self, name: str, network: weights.Network, seed: int, deterministic: bool = False
    ) -> None:
        super().__init__(name, seed)
        self.mode, self._deterministic = _mode(deterministic), deterministic
        self._adopt(network)

    def _adopt(self, network: weights.Network) -> None:
        self._network, self._flat = network, inference.flatten(network, self._deterministic)

    def _check(self, game: Game) -> None:
        if game.name != self._network.game:
            raise InputError(
                f"the weights in {self.name} play {self._network.game}, not {game.name}"
            )

    def _player(self, game: Game) -> tuple[Player, Any]:
        return inference.player(game.name), self._flat

    def _network_for(self, game: Game) -> weights.Network:
        return self._network


class PretrainedAgent(CompiledAgent):
    """The package's own network for whichever game it is given."""

    def __init__(self, seed: int, deterministic: bool) -> None:
        super().__init__("pretrained", seed)
        self.mode, self._deterministic = _mode(deterministic), deterministic

    def _check(self, game: Game) -> None:
        _shipped(game.name, self._deterministic)

    def _player(self, game: Game) -> tuple[Player, Any]:
        network = _shipped(game.name, self._deterministic)
        if getattr(game.options, "challenges", False):
            from hiddenranks.agents.pretrained import own_referee as _republic_referee

            return _republic_referee.PLAYER, network
        return inference.player(game.name), network

    def _network_for(self, game: Game) -> weights.Network:
        return _shipped_network(game.name)


@functools.cache
def _shipped_network(game: str) -> weights.Network:
    return weights.read(_SHIPPED / f"{game}.safetensors")


@functools.cache
def _shipped(game: str, deterministic: bool) -> Array:
    return inference.flatten(_shipped_network(game), deterministic)
