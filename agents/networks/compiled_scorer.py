"""The scorer as an agent that needs no torch, and the package's own networks, which are scorers."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.compiled import AgentLoops, CompiledAgent
from hiddenranks.agents.networks import inference
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.agents.networks.architecture import feature_widths
from hiddenranks.agents.networks.weights import Weights, aid_for, as_shown, read_weights
from hiddenranks.agents.registry import agents_of, not_offered
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.game import Game
from hiddenranks.envs.registry import GAMES, make_game

if TYPE_CHECKING:
    from torch import nn


class _Features(NamedTuple):
    """Of some decisions. The legal actions of them all lie end to end."""

    rows: Array  # (legal actions, features)
    actions: Array  # (legal actions,)
    counts: Array  # (games,): how many are each one's
    summaries: Array  # (games, features)


class _Runnable:
    """Weights, and the same as the kernel reads them."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._flat: dict[bool, Array] = {}

    def flat(self, top_action: bool) -> Array:
        if top_action not in self._flat:
            layers = self.weights.architecture
            self._flat[top_action] = inference.flatten(layers, self.weights.tensors, top_action)
        return self._flat[top_action]

    @functools.cached_property
    def _flat_values(self) -> Array:
        return inference.flatten_values(self.weights.architecture, self.weights.tensors)

    def values(self, summaries: Array) -> Array:
        values = np.empty(len(summaries))
        inference.write_values(self._flat_values, summaries, values)
        return values


class _CompiledScorer(NetworkAgent, CompiledAgent):
    def weights_for(self, game: Game) -> Weights:
        return self._runnable(game).weights

    def check_game(self, game: Game) -> None:
        self._runnable(game)

    def _runnable(self, game: Game) -> _Runnable:
        raise NotImplementedError

    def _loops(self, game: Game) -> AgentLoops:
        weights = self.weights_for(game)
        aid = aid_for(weights.design, game)
        return aid.loops if aid else inference.loops_for(type(game), weights.observation)

    def _settings(self, game: Game, in_sequence: bool) -> Array:
        return self._runnable(game).flat(self.deterministic)

    def _features(self, games: HoldsGames) -> _Features:
        game = games.game
        weights = self.weights_for(game)
        states = as_shown(weights.design, game, games.raw_states)
        row_width, summary_width = feature_widths(game.name, weights.observation)
        room = len(states) * game.num_actions
        found = _Features(
            rows=np.empty((room, row_width), np.int8),
            actions=np.empty(room, np.int16),
            counts=np.empty(len(states), np.int64),
            summaries=np.empty((len(states), summary_width), np.int8),
        )
        used = game.loops.features[weights.observation].packed(states, *found)
        return found._replace(rows=found.rows[:used], actions=found.actions[:used])

    def _probabilities(self, games: HoldsGames) -> Array:
        rows, actions, counts, summaries = self._features(games)
        slots = np.empty(len(counts), np.int64)
        log_probs = np.empty(len(rows))
        flat = self._runnable(games.game).flat(top_action=False)
        inference.sample_packed(flat, rows, counts, summaries, 0, slots, log_probs)
        self._require(bool((slots >= 0).all()))
        probabilities = np.zeros((len(counts), games.game.num_actions))
        probabilities[np.arange(len(counts)).repeat(counts), actions] = np.exp(log_probs)
        return probabilities

    def _values(self, games: HoldsGames) -> Array:
        return self._runnable(games.game).values(self._features(games).summaries)


class ScorerAgent(_CompiledScorer):
    """A scorer's weights, for one game under any rules."""

    def __init__(self, name: str, weights: Weights, seed: int, deterministic: bool = False) -> None:
        super().__init__(name, seed, deterministic)
        self.set_weights(weights)

    @property
    def flat_weights(self) -> Array:
        """For the kernels of `inference`, which sample by them."""
        return self._own.flat(top_action=False)

    def values_of(self, summaries: Array) -> Array:
        """(n,): from the `summary` of n observations."""
        return self._own.values(summaries)

    def network(self, game: str | None = None) -> "nn.Module":
        from hiddenranks.agents.networks.building import rebuild

        return rebuild(self._own.weights, self.name)

    def set_weights(self, weights: Weights) -> None:
        self._own = _Runnable(weights)

    def _content(self) -> tuple[object, ...]:
        weights = self._own.weights
        aids = [weights.design.aid] if weights.design.aid else []
        return sorted(weights.tensors.items()), *aids, self.traits.mode

    def _runnable(self, game: Game) -> _Runnable:
        plays = self._own.weights.game
        if game.name != plays:
            raise InputError(f"the weights in {self.name} play {plays}, not {game.name}")
        return self._own


class ShippedAgent(_CompiledScorer):
    """One of the package's networks, such as `expert`, for whichever game it gets."""

    def network(self, game: str | None = None) -> "nn.Module":
        from hiddenranks.agents.networks.building import rebuild
        from hiddenranks.agents.networks.scorer import ScorerForEachGame

        if game is not None:
            return rebuild(self.weights_for(make_game(game)), self.name)
        games = [each for each in GAMES if self.name in agents_of(each).networks]
        return ScorerForEachGame({each: self.network(each) for each in games}).eval()

    def _runnable(self, game: Game) -> _Runnable:
        path = agents_of(game.name).networks.get(self.name)
        if path is None:
            raise not_offered(self.name, game)
        return _shipped(path)


@functools.cache
def _shipped(path: Path) -> _Runnable:
    return _Runnable(read_weights(path))
