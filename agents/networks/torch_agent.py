"""Any torch network as an agent."""

import copy
from typing import Any

import numpy as np
from torch import nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks.agents.networks import building, contract, inference, runner
from hiddenranks.agents.networks.agent import NeuralAgent, softmax
from hiddenranks.agents.networks.memories import Memories
from hiddenranks.agents.networks.scorer import ScorerForEachGame
from hiddenranks.agents.networks.weights import ModuleWeights
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game

_ODD = np.arange(1, 13, 2) * 0x2545F4914F6CDD1D  # to fold a set of actions into a hash


class TorchAgent(NeuralAgent):
    """It plays `network` itself, and so follows its training."""

    def __init__(self, name: str, network: nn.Module, seed: int, deterministic: bool) -> None:
        super().__init__(name, seed, deterministic)
        self._network, self._memory_size = network, contract.memory_size(network)
        self.remembers = self._memory_size > 0
        self._memories = Memories(self._memory_size)
        self._boards: dict[tuple[str, int], tuple[Encoder, int]] = {}

    def network(self, game: str | None = None) -> nn.Module:
        return self._network

    def _content(self) -> object:
        parts = [
            (type(part), {k: v for k, v in vars(part).items() if type(v) in (int, float, str)})
            for part in self._network.modules()
        ]
        return parts, dict(self._network.state_dict()), self.mode, self._key

    def _check(self, game: Game) -> None:
        if (game.name, game.num_actions) not in self._boards:
            building.require_fit(self.name, self._network, game)
            encoder = Encoder(game, contract.observation_of(self._network))
            at_once = runner.try_out(self._network, game, encoder).at_once
            self._boards[game.name, game.num_actions] = encoder, at_once

    def _ask(
        self, game: Game, states: Array, which: Array, hashes: Array, advance: bool
    ) -> runner.Answers:
        encoder, at_once = self._boards[game.name, game.num_actions]
        seats = states["actor"][which].astype(np.int64)
        memory, seen = np.zeros((len(which), 0), np.float32), encoder.observe(states, which, seats)
        if self.remembers:
            asked = states["id"][which], seats, hashes + states["legal"][which] @ _ODD
            memory = self._memories.before(*asked)
        answers = runner.run(self._network, seen, memory.copy(), at_once)
        if self.remembers and advance:
            self._memories.keep(*asked, memory, answers.memory)
        return answers

    def _logits(self, game: Game, states: Array, which: Array, hashes: Array) -> Array:
        if not len(which):
            return np.empty((0, game.num_actions), np.float32)
        return self._ask(game, states, which, hashes, True).logits

    def _choose(self, game: Game, states: Array, which: Array, salts: Array) -> Array:
        hashes, real = _decisions(game, states, which)
        logits, legal = (
            self._logits(game, states, which[real], hashes[real]),
            states["legal"][which],
        )
        actions, log_probs = np.empty(len(which), np.int64), np.empty(len(which), np.float32)
        inference.sample_legal(
            logits, legal, salts + self._key, hashes, self._deterministic, actions, log_probs
        )
        self._require_finite(log_probs, "logits")
        return actions

    def _probabilities(self, game: Game, states: Array, which: Array) -> Array:
        (hashes, real), masks = _decisions(game, states, which), legal_masks(game, states, which)
        found = masks.astype(np.float64)
        found[real] = softmax(self._logits(game, states, which[real], hashes[real]), masks[real])
        self._require_finite(found, "logits")
        return found

    def _values(self, game: Game, states: Array, which: Array) -> Array:
        hashes, real = _decisions(game, states, which)
        values = np.empty(len(which))
        for part, advance in ((real, True), (~real, False)):
            if part.any():
                values[part] = self._ask(game, states, which[part], hashes[part], advance).values
        self._require_finite(values, "values")
        return values

    def _observation(self, game: Game) -> str:
        return contract.observation_of(self._network)

    def _shaping(self, game: Game) -> float | None:
        network = self._network
        return building.shaping_of(
            network[game.name] if isinstance(network, ScorerForEachGame) else network
        )

    def _branch(self, game: int, seat: int, ids: Array) -> None:
        self._memories.branch(game, seat, ids)

    def _forget(self, ids: Array) -> None:
        self._memories.forget(ids)

    def _require_finite(self, numbers: Array, what: str) -> None:
        if not np.isfinite(numbers).all():
            raise AgentError(f"the network of {self.name} returned NaN or infinite {what}")


class StoredAgent(TorchAgent):
    """It builds its own network from weights."""

    def __init__(self, name: str, weights: ModuleWeights, seed: int, deterministic: bool) -> None:
        super().__init__(name, building.rebuild(weights, name).eval(), seed, deterministic)
        self._weights = weights

    def network(self, game: str | None = None) -> nn.Module:
        return copy.deepcopy(self._network)

    def _adopt(self, weights: Any) -> None:
        building.load_tensors(self._network, weights.tensors, self.name)
        self._weights = weights

    def _move_to(self, device: str) -> None:
        self._network.to(device)

    def _shaping(self, game: Game) -> float | None:
        return self._weights.shaping

    def _weights_for(self, game: Game) -> ModuleWeights:
        return self._weights


def _decisions(game: Game, states: Array, which: Array) -> tuple[Array, Array]:
    """Information hashes, and which decisions have a choice. Only those are shown to a network."""
    hashes, choices = np.empty((2, len(which)), np.int64)
    game.loops.decisions(states, which, hashes, choices)
    return hashes, choices > 1
