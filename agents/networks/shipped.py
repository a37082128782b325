"""`pretrained` and `expert`: the package's own networks, each for whichever game it is given."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hiddenranks._common.arrays import Array
from hiddenranks.agents.compiled import Player
from hiddenranks.agents.networks import inference
from hiddenranks.agents.networks.agent import CompiledScorer
from hiddenranks.agents.networks.weights import Weights, read_weights
from hiddenranks.agents.registry import Pretrained, agents_of, not_offered
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import GAMES, make_game

if TYPE_CHECKING:
    from torch import nn


class PretrainedAgent(CompiledScorer):
    def network(self, game: str | None = None) -> "nn.Module":
        from hiddenranks.agents.networks.building import rebuild
        from hiddenranks.agents.networks.scorer import ScorerForEachGame

        if game is not None:
            return rebuild(self._weights_for(make_game(game)), self.name).eval()
        games = [each for each in GAMES if agents_of(each).networks()[self.name]]
        return ScorerForEachGame({each: self.network(each) for each in games}).eval()

    def _as_shown(self, game: Game, states: Array, which: Array) -> Array:
        shown = game.copies(states, which)
        if helped := self._shipped_for(game).helped(game):
            helped.disguise_all(shown)
        return shown

    def _check(self, game: Game) -> None:
        self._weights_for(game)

    def _player(self, game: Game) -> tuple[Player, Any]:
        shipped = self._shipped_for(game)
        helped = shipped.helped(game)
        observation = _read(shipped.weights).observation
        player = helped.player if helped else inference.player(type(game), observation)
        return player, _flat(shipped.weights, self._deterministic)

    def _weights_for(self, game: Game) -> Weights:
        return _read(self._shipped_for(game).weights)

    def _shipped_for(self, game: Game) -> Pretrained:
        if (shipped := agents_of(game.name).networks()[self.name]) is None:
            raise not_offered(self.name, game)
        return shipped


@functools.cache
def _read(path: Path) -> Weights:
    weights = read_weights(path)
    assert isinstance(weights, Weights)
    return weights


@functools.cache
def _flat(path: Path, deterministic: bool) -> Array:
    return inference.flatten(_read(path), deterministic)
