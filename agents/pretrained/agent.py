"""The `pretrained` agent: the package's own network for whichever game it is given."""

import functools
from pathlib import Path
from typing import Any

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import Player
from hiddenranks.agents.neural import inference
from hiddenranks.agents.neural.agent import NeuralAgent
from hiddenranks.agents.neural.weights import Weights, read_weights
from hiddenranks.agents.registry import PRETRAINED, Pretrained, agents_of, not_offered
from hiddenranks.envs.game import Game


class PretrainedAgent(NeuralAgent):
    def __init__(self, seed: int, deterministic: bool) -> None:
        super().__init__(PRETRAINED, seed, deterministic)

    def _check(self, game: Game) -> None:
        self._weights_for(game)

    def _player(self, game: Game) -> tuple[Player, Any]:
        shipped = _shipped_for(game)
        player = shipped.helped(game) or inference.player(type(game))
        return player, _flat(shipped.weights, self._deterministic)

    def _weights_for(self, game: Game) -> Weights:
        return _read(_shipped_for(game).weights)


def _shipped_for(game: Game) -> Pretrained:
    if (shipped := agents_of(game.name).pretrained) is None:
        raise not_offered(PRETRAINED, game)
    return shipped


_read = functools.cache(read_weights)


@functools.cache
def _flat(path: Path, deterministic: bool) -> Array:
    return inference.flatten(_read(path), deterministic)
