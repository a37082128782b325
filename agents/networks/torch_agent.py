"""Any torch network as an agent."""

import copy
import secrets
from typing import NamedTuple

import numpy as np
from torch import nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks.agents.networks import building, contract, inference, runner, storing
from hiddenranks.agents.networks.agent import NetworkAgent, softmax
from hiddenranks.agents.networks.weights import Reward, Weights, as_shown
from hiddenranks.envs.actions import legal_masks
from hiddenranks.envs.adapters.copying import HoldsGames
from hiddenranks.envs.adapters.memories import Remembered
from hiddenranks.envs.encoder import Encoder
from hiddenranks.envs.game import Game

_ODD = np.arange(1, 13, 2) * 0x2545F4914F6CDD1D  # to fold a set of actions into a hash


class _Board(NamedTuple):
    """How the network is run under rules of one size."""

    encoder: Encoder
    at_once: int  # observations in one pass on a processor


class _Decisions(NamedTuple):
    """Some games as the network is shown them."""

    games: HoldsGames
    states: Array  # (games,)
    hashes: Array  # (games,): they tell one of a seat's decisions from the next
    open: Array  # the games whose actor has a choice. A forced action is played without asking.


class _Memory(NamedTuple):
    """A seat's, round its last decision. To be asked twice about that one advances it once."""

    decision: int | None
    before: Array  # (memory_size,)
    after: Array


class TorchAgent(NetworkAgent):
    """It plays `network` itself, and so follows its training."""

    def __init__(self, name: str, network: nn.Module, seed: int, deterministic: bool) -> None:
        self._network = network
        self._memory_size = contract.memory_size(network)
        super().__init__(name, seed, deterministic, recurrent=self._memory_size > 0)
        self._memory_owner = secrets.randbits(64)  # Games keep its memories under this.
        self._boards: dict[tuple[str, int], _Board] = {}

    def reseed(self, seed: int) -> None:
        """Forget everything, and draw from this seed from now on.

        Args:
            seed: As for `load`.
        """
        super().reseed(seed)
        self._memory_owner = secrets.randbits(64)

    def network(self, game: str | None = None) -> nn.Module:
        return self._network

    def weights_for(self, game: Game) -> Weights:
        return storing.weights_of(self._network, game.name, game.options.chosen())

    def observation_in(self, game: Game) -> str:
        return contract.observation_of(self._network)

    def reward_in(self, game: Game) -> Reward:
        origin = building.origin_of(self._network, game.name)
        return origin.reward if origin else Reward()

    def _content(self) -> tuple[object, ...]:
        parts = [(type(part), _plain_attributes(part)) for part in self._network.modules()]
        origin = building.origin_of(self._network)
        shaping = origin.reward.shaping if origin else None
        if shaping is not None:  # Stored experiments hashed it under this name.
            parts[0][1]["_hiddenranks_shaping"] = shaping
        return parts, dict(self._network.state_dict()), self.traits.mode

    def check_game(self, game: Game) -> None:
        if (game.name, game.num_actions) not in self._boards:
            building.require_fit(self.name, self._network, game)
            encoder = Encoder(game, contract.observation_of(self._network))
            at_once = runner.try_out(self._network, game, encoder).at_once
            self._boards[game.name, game.num_actions] = _Board(encoder, at_once)

    def recall(self, remembered: Remembered, seat: int) -> Array:
        """(memory_size,): what a seat will bring to its next decision in a game."""
        last = remembered.get((self._memory_owner, seat))
        return np.zeros(self._memory_size, np.float32) if last is None else last.after

    def remember(self, remembered: Remembered, seat: int, memory: Array) -> None:
        """The reverse of `recall`."""
        remembered[self._memory_owner, seat] = _Memory(None, memory, memory)

    def _choose(self, games: HoldsGames) -> Array:
        decisions = self._decisions(games)
        logits = np.zeros((len(decisions.states), games.game.num_actions), np.float32)
        logits[decisions.open] = self._ask(decisions, decisions.open).logits
        keys = self._randomness(games.game).keys_in(games)
        actions = np.empty(len(keys), np.int64)
        log_probs = np.empty(len(keys), np.float32)
        legal = np.ascontiguousarray(decisions.states["legal"])
        inference.sample_legal(logits, legal, keys, self.deterministic, actions, log_probs)
        self._require_finite(log_probs, "logits")
        return actions

    def _probabilities(self, games: HoldsGames) -> Array:
        decisions = self._decisions(games)
        masks = legal_masks(games.game, decisions.states, slice(None))
        logits = self._ask(decisions, decisions.open).logits
        probabilities = masks.astype(np.float64)
        probabilities[decisions.open] = softmax(logits, masks[decisions.open])
        self._require_finite(probabilities, "logits")
        return probabilities

    def _values(self, games: HoldsGames) -> Array:
        decisions = self._decisions(games)
        forced = np.setdiff1d(np.arange(len(decisions.states)), decisions.open)
        values = np.empty(len(decisions.states))
        values[decisions.open] = self._ask(decisions, decisions.open).values
        values[forced] = self._ask(decisions, forced, advance=False).values
        self._require_finite(values, "values")
        return values

    def _decisions(self, games: HoldsGames) -> _Decisions:
        game = games.game
        states = games.raw_states
        origin = building.origin_of(self._network, game.name)
        if origin:
            states = as_shown(origin.design, game, states)
        hashes, choices = np.empty((2, len(states)), np.int64)
        game.loops.decisions(states, np.arange(len(states)), hashes, choices)
        return _Decisions(
            games, states, hashes + states["legal"] @ _ODD, np.flatnonzero(choices > 1)
        )

    def _ask(self, decisions: _Decisions, which: Array, advance: bool = True) -> runner.Answers:
        game = decisions.games.game
        states = decisions.states
        encoder, at_once = self._boards[game.name, game.num_actions]
        seats = states["actor"][which].astype(np.int64)
        seen = encoder.observe(states, which, seats)
        memory = np.zeros((len(which), self._memory_size), np.float32)
        if not self.traits.recurrent:
            return runner.run(self._network, seen, memory, at_once)

        games = decisions.games
        kept = [games.memories.of(games.raw_states, number) for number in which.tolist()]
        keys = [(self._memory_owner, seat) for seat in seats.tolist()]
        hashes = decisions.hashes[which].tolist()
        for row, key in enumerate(keys):
            last = kept[row].get(key)
            if last is not None:
                memory[row] = last.before if last.decision == hashes[row] else last.after
        answers = runner.run(self._network, seen, memory.copy(), at_once)
        if advance:
            for row, key in enumerate(keys):  # A view of a row would keep its whole batch alive.
                kept[row][key] = _Memory(
                    hashes[row], memory[row].copy(), answers.memory[row].copy()
                )
        return answers

    def _require_finite(self, numbers: Array, what: str) -> None:
        if not np.isfinite(numbers).all():
            raise AgentError(f"the network of {self.name} returned NaN or infinite {what}")


class StoredAgent(TorchAgent):
    """It builds its own network from weights."""

    def __init__(self, name: str, weights: Weights, seed: int, deterministic: bool) -> None:
        super().__init__(name, building.rebuild(weights, name), seed, deterministic)
        self._weights = weights

    def network(self, game: str | None = None) -> nn.Module:
        return copy.deepcopy(self._network)

    def weights_for(self, game: Game) -> Weights:
        return self._weights

    def set_weights(self, weights: Weights) -> None:
        building.load_tensors(self._network, weights.tensors, self.name)
        self._weights = weights

    def move_to(self, device: str) -> None:
        self._network.to(device)


def _plain_attributes(module: nn.Module) -> dict[str, object]:
    return {name: value for name, value in vars(module).items() if type(value) in (int, float, str)}
