"""What all networks have as agents, and the scorer's compiled form."""

import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.compiled import CompiledAgent, Player
from hiddenranks.agents.networks import inference
from hiddenranks.agents.networks.architecture import feature_widths
from hiddenranks.agents.networks.weights import AnyWeights, Weights
from hiddenranks.envs.game import Game

if TYPE_CHECKING:
    from torch import nn

TOP_ACTION = "top action"


class NeuralAgent(BuiltInAgent):
    """It samples from its network's policy, or if `deterministic` takes the top action."""

    def __init__(self, name: str, seed: int, deterministic: bool) -> None:
        super().__init__(name, seed)
        self._deterministic = bool(deterministic)
        self.mode = TOP_ACTION if deterministic else "sampled"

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
            game: For `pretrained` and `expert`, which have a network for each. By default they
                give one module that holds them all.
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

    def _observation(self, game: Game) -> str:
        return self._weights_for(game).observation

    def _shaping(self, game: Game) -> float | None:
        """The `ppo.shaping` that its values include, if its weights say."""
        return self._weights_for(game).shaping

    def _taking_top_action(self) -> Self:
        """A twin that shares its network, and any memories."""
        twin = copy.copy(self)
        twin.mode, twin._deterministic = TOP_ACTION, True
        return twin

    def _branch(self, game: int, seat: int, ids: Array) -> None:
        """The games with these ids go on from that one, and `seat` remembers it."""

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

    def _features(self, game: Game, states: Array, which: Array) -> tuple[Array, ...]:
        """The legal actions' rows and numbers, end to end; each game's count and summary."""
        room, observation = len(which) * game.num_actions, self._observation(game)
        row_width, summary_width = feature_widths(game.name, observation)
        rows, actions = np.empty((room, row_width), np.int8), np.empty(room, np.int16)
        counts = np.empty(len(which), np.int64)
        summaries = np.empty((len(which), summary_width), np.int8)
        shown = self._as_shown(game, states, which)
        used = game.loops.features[observation].packed(shown, rows, actions, counts, summaries)
        return rows[:used], actions[:used], counts, summaries

    def _probabilities(self, game: Game, states: Array, which: Array) -> Array:
        rows, actions, counts, summaries = self._features(game, states, which)
        slots, log_probs = np.empty(len(which), np.int64), np.empty(len(rows))
        inference.sample_packed(self._player(game)[1], rows, counts, summaries, 0, slots, log_probs)
        self._require(bool((slots >= 0).all()))
        probabilities = np.zeros((len(which), game.num_actions))
        probabilities[np.arange(len(which)).repeat(counts), actions] = np.exp(log_probs)
        return probabilities

    def _values(self, game: Game, states: Array, which: Array) -> Array:
        weights = self._weights_for(game)
        layers, tensors = weights.architecture, weights.tensors
        summaries = self._features(game, states, which)[-1]
        value = [
            (each.weight(tensors), each.bias(tensors)) for each in (layers.summary, *layers.value)
        ]
        return inference.run_layers(value, summaries)[:, 0].astype(np.float64)


class ScorerAgent(CompiledScorer):
    def __init__(self, name: str, weights: Weights, seed: int, deterministic: bool = False) -> None:
        super().__init__(name, seed, deterministic)
        self._adopt(weights)

    def network(self, game: str | None = None) -> "nn.Module":
        from hiddenranks.agents.networks.building import rebuild

        return rebuild(self._weights, self.name).eval()

    def _taking_top_action(self) -> Self:
        twin = super()._taking_top_action()
        twin._adopt(self._weights)
        return twin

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
        return inference.player(type(game), self._weights.observation), self._flat

    def _weights_for(self, game: Game) -> Weights:
        return self._weights
