"""What all networks have as agents, and the scorer's compiled form."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.base import BuiltInAgent
from hiddenranks.agents.compiled import CompiledAgent, Player
from hiddenranks.agents.neural import inference
from hiddenranks.agents.neural.weights import AnyWeights, Weights
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game
from hiddenranks.envs.layout import ONE

if TYPE_CHECKING:
    from torch import nn

TOP_ACTION = "top action"


class NeuralAgent(BuiltInAgent):
    """It samples from its network's policy, or if `deterministic` takes the top action."""

    def __init__(self, name: str, seed: int, deterministic: bool) -> None:
        super().__init__(name, seed)
        self.mode, self._deterministic = (
            TOP_ACTION if deterministic else "sampled",
            bool(deterministic),
        )

    def value(self, games: Any) -> Array:
        """The acting seat's expected return, with any shaping: (), or for a batch (games,).

        Args:
            games: An environment, or a batch. A finished game of a batch gets 0.
        """
        values: Array = self._for_each(games, self._values)
        return values

    def network(self, game: str | None = None) -> "nn.Module":
        """The torch module, to fine-tune or export. It is a copy, unless you gave it yourself.

        Args:
            game: For `pretrained`, which has a network for each. By default it gives one module
                that holds them all.
        """
        raise NotImplementedError

    def _policy(self, game: Game, states: Array, which: Array) -> Array:
        if self._deterministic:
            return super()._policy(game, states, which)
        return self._probabilities(game, states, which)

    def _probabilities(self, game: Game, states: Array, which: Array) -> Array:
        raise NotImplementedError

    def _values(self, game: Game, states: Array, which: Array) -> Array:
        raise NotImplementedError

    def _weights_for(self, game: Game) -> AnyWeights:
        raise NotImplementedError

    def _move_to(self, device: str) -> None:
        """Only a torch network that is the agent's own can move."""


def softmax(logits: Array, masks: Array) -> Array:
    with np.errstate(invalid="ignore"):  # The agent reports it.
        legal = np.where(masks, logits, -np.inf).astype(np.float64)
        odds = np.exp(legal - legal.max(axis=1, keepdims=True))
        probabilities: Array = odds / odds.sum(axis=1, keepdims=True)
    return probabilities


class CompiledScorer(NeuralAgent, CompiledAgent):
    """The scorer without torch."""

    def _weights_for(self, game: Game) -> Weights:
        raise NotImplementedError

    def _as_shown(self, game: Game, states: Array, which: Array) -> Array:
        """Copies of these games, as its network sees them."""
        return game.copies(states, which)

    def _features(self, game: Game, shown: Array) -> dict[str, Array]:
        seats = shown["actor"].astype(np.int64)
        return Encoder(game, "features").observe(shown, np.arange(len(shown)), seats)

    def _probabilities(self, game: Game, states: Array, which: Array) -> Array:
        seen = self._features(game, shown := self._as_shown(game, states, which))
        masks = legal_masks(game, shown, slice(None))
        counts = masks.sum(axis=1)
        rows = seen["observation"][np.arange(seen["observation"].shape[1]) < counts[:, None]]
        slots, log_probs = np.empty(len(which), np.int64), np.empty(len(rows))
        inference.sample_packed(
            self._player(game)[1], rows, counts, seen["summary"], 0, slots, log_probs
        )
        self._require(bool((slots >= 0).all()))
        probabilities = np.zeros(masks.shape)
        probabilities[masks] = np.exp(log_probs)
        return probabilities

    def _values(self, game: Game, states: Array, which: Array) -> Array:
        weights = self._weights_for(game)
        layers, tensors = weights.architecture, weights.tensors
        signal = self._features(game, self._as_shown(game, states, which))["summary"] / np.float32(
            ONE
        )
        for layer in (layers.summary, *layers.value):
            inputs = signal if layer is layers.summary else np.maximum(signal, 0)
            # Not `@`: BLAS's threads would go on spinning, and crowd torch's.
            signal = np.einsum("ni,oi->no", inputs, layer.weight(tensors)) + layer.bias(tensors)
        values: Array = signal[:, 0].astype(np.float64)
        return values


class ScorerAgent(CompiledScorer):
    def __init__(self, name: str, weights: Weights, seed: int, deterministic: bool = False) -> None:
        super().__init__(name, seed, deterministic)
        self._adopt(weights)

    def network(self, game: str | None = None) -> "nn.Module":
        from hiddenranks.agents.networks.building import rebuild

        return rebuild(self._weights, self.name).eval()

    def _adopt(self, weights: Any) -> None:
        self._weights: Weights = weights
        self._flat = inference.flatten(weights, self._deterministic)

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
