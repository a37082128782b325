"""The collector for any torch network: whole observations, and a memory for each seat."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.inference import keys_for, sample_legal
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.algorithms.ppo.batch import JoinedBatch, Learning, TrainingBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.collector import EPSILON, Collector, Cutting, Decided, new_key
from hiddenranks.train.algorithms.ppo.critic import WithCritic
from hiddenranks.train.algorithms.ppo.network_batch import NetworkBatch, Played, WaitingSeats
from hiddenranks.train.algorithms.ppo.observation_store import ObservationStore
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import RolloutEnv, Waiting


class _Waited(NamedTuple):
    step: int
    waiting: Waiting
    observation: Observation  # each (n, ...)
    memory: Array  # (n, memory size)


class _AllWaited(NamedTuple):
    """All the waiting seats that a rollout kept on one board."""

    store: ObservationStore
    observation: Observation  # each (n, ...)
    memory: Array  # (n, memory size)
    returns: Array  # (n,)


class _Sample(NamedTuple):
    """Some of a rollout's decisions. Each field is (steps, columns), and a column is one game's."""

    steps: Array
    envs: Array
    advantages: Array  # normalised over the minibatch
    weights: Array  # in the policy's loss

    def columns(self, which: Array) -> "_Sample":
        return _Sample(*(field[:, which] for field in self))


class NetworkCollector(Collector):
    """The collector for any network that keeps the contract in `agents/networks/contract.py`.

    Args:
        pass_sizes: How many observations a processor takes at once, by a board's number of actions.
        steps_so_far: For the message if the network diverges.
    """

    def __init__(
        self,
        recipe: Recipe,
        env: RolloutEnv,
        device: str,
        learning: Learning,
        *,
        pass_sizes: Mapping[int, int],
        steps_so_far: Callable[[], int],
    ) -> None:
        super().__init__(recipe, env, device, learning)
        network = learning.network
        critic = learning.critic
        self._actor = network if critic is None else WithCritic(network, critic).eval()
        self._network_name = type(network).__name__
        self._steps_so_far = steps_so_far
        self.stores = [
            ObservationStore(
                env,
                num_actions=num_actions,
                steps=recipe.ppo.rollout_steps + 1,  # One more, for the values at the end.
                with_state=critic is not None,
                pass_size=pass_size,
            )
            for num_actions, pass_size in pass_sizes.items()
        ]
        shape = (env.num_envs, env.trajectories, contract.memory_size(network))
        self.memory: Array = np.zeros(shape, np.float32)
        self._memory_at_start = self.memory.copy()
        self._all = np.arange(env.num_envs)
        self._waited: list[_Waited] = []

    def tensors(self) -> Tensors:
        return {"memory": self.memory.reshape(self.env.num_envs, -1).copy()}

    def restore(self, saved: Tensors) -> None:
        memory = self.env.shard.take(saved["memory"])
        if memory.any():
            if memory.size != self.memory.size:
                raise InputError("its memory does not fit the network's")
            self.memory[:] = memory.reshape(self.memory.shape)

    # Playing

    def begin_rollout(self) -> None:
        self._memory_at_start = self.memory.copy()
        self._waited = []

    def decide(self, step: int) -> Decided:
        decided, next_memory = self._act(step)
        self.memory[self._all, self.env.acting()] = next_memory
        return decided

    def end_games(self, done: Array) -> None:
        self.memory[done] = 0

    def keep_waiting(self, step: int, waiting: Waiting) -> None:
        observation = self._store_of(waiting).observe_waiting(waiting)
        memory = self.memory[waiting.envs, waiting.seats]
        self._waited.append(_Waited(step, waiting, observation, memory))

    def acting_values(self) -> Array:
        decided, _ = self._act(self._settings.rollout_steps)
        return decided.values

    def waiting_values(self, waiting: Waiting) -> Array:
        store = self._store_of(waiting)
        observation = store.observe_waiting(waiting)
        memory = self.memory[waiting.envs, waiting.seats]
        values = runner.run(self._actor, observation, memory, store.pass_size).values
        self._require_finite(values, "values for a waiting seat, which has no legal action,")
        return values

    def _act(self, step: int) -> tuple[Decided, Array]:
        """The decisions, and the memory (games, memory size) that they would leave."""
        actions = np.empty(self.env.num_envs, np.int64)
        log_probs = np.empty(self.env.num_envs, np.float32)
        values = np.empty(self.env.num_envs, np.float32)
        memory = self.memory[self._all, self.env.acting()]
        key = new_key()
        for store in self.stores:
            envs = store.envs
            turn = store.observe(step)
            answers = runner.run(self._actor, turn.observation, memory[envs], store.pass_size)
            actions[envs], log_probs[envs] = _sample_actions(answers.logits, turn.legal, key, envs)
            values[envs] = answers.values
            memory[envs] = answers.memory
        self._require_finite(log_probs, "logits")
        self._require_finite(values, "values")
        self._require_finite(memory, "memory")
        return Decided(actions, log_probs, values), memory

    def _store_of(self, waiting: Waiting) -> ObservationStore:
        return next(store for store in self.stores if waiting.part in store.parts)

    def _require_finite(self, numbers: Array, what: str) -> None:
        if not np.isfinite(numbers).all():
            raise DivergenceError(
                f"network {self._network_name} returned NaN or infinite {what} "
                f"at step {self._steps_so_far():,}; if it has diverged, lower ppo.learning_rate"
            )

    # Cutting the rollout into minibatches

    def minibatches(self, buffer: SeatBuffer, cutting: Cutting) -> Iterator[TrainingBatch]:
        """It shuffles columns: single decisions or, for a network with memory, whole games."""
        recurrent = self.memory.size > 0
        decisions = np.arange(buffer.values.size).reshape(-1, self.env.num_envs)
        columns = decisions if recurrent else decisions.reshape(1, -1)
        splits = self._minibatches_per_epoch(cutting.batch_size, whole_games=recurrent)
        all_waited = self._all_waited(buffer)
        for _ in range(cutting.epochs):
            column_splits = _shuffled(columns.shape[1], splits)
            waiting_splits = [_shuffled(len(seats.returns), splits) for seats in all_waited]
            for index in range(splits):
                chosen = columns[:, column_splits[index]]
                parts = list(self._batches(buffer, chosen, cutting.normalises))
                parts[-1].waiting = [
                    self._waiting_seats(seats, rows)
                    for seats, split in zip(all_waited, waiting_splits, strict=True)
                    for rows in self._passes(seats.store, split[index])
                ]
                yield parts[0] if len(parts) == 1 else JoinedBatch(parts)

    def _batches(
        self, buffer: SeatBuffer, decisions: Array, normalises: bool
    ) -> Iterator[NetworkBatch]:
        """`decisions` is (steps, columns), each numbered as in the flattened buffer."""
        steps, envs = np.divmod(decisions, self.env.num_envs)
        advantages = buffer.advantages[steps, envs]
        if normalises:
            advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + EPSILON)
        sample = _Sample(steps, envs, advantages, self._weights(advantages))
        for store in self.stores:
            on_this_board = np.flatnonzero(np.isin(envs[0], store.envs))
            for columns in self._passes(store, on_this_board):
                share = len(columns) / decisions.shape[1]
                yield self._batch(buffer, store, sample.columns(columns), share)

    def _weights(self, advantages: Array) -> Array:
        """A decision that is filtered out weighs 0, since the values and memory still need it."""
        weights = torch.zeros(advantages.size)
        weights[self._filter(torch.from_numpy(advantages.ravel()))] = 1
        return (weights / weights.mean()).numpy().reshape(advantages.shape)

    def _batch(
        self, buffer: SeatBuffer, store: ObservationStore, sample: _Sample, share: float
    ) -> NetworkBatch:
        steps, envs, advantages, weights = sample
        observation = store.gather(steps, envs)
        legal_actions, is_legal = _list_legal(observation["action_mask"])
        actions = buffer.actions[steps, envs].ravel().astype(np.int64)
        fields = {
            "legal_actions": legal_actions,
            "is_legal": is_legal,
            "memory": self._memory_at_start[envs[0]],
            "starts": buffer.done[steps - 1, envs] & (steps > 0),
            "acting": buffer.acting[steps, envs],
            "actions": actions,
            "slots": (legal_actions == actions[:, None]).argmax(axis=1),
            "values": buffer.values[steps, envs].ravel(),
            "log_probs": buffer.log_probs[steps, envs].ravel(),
            "advantages": advantages.ravel(),
            "weights": weights.ravel(),
            "returns": buffer.returns[steps, envs].ravel(),
        }
        tensors = runner.to_device(observation | fields, self.device)  # in one transfer
        played = Played(**{name: tensors.pop(name) for name in fields})
        numbers = (steps * self.env.num_envs + envs).ravel()
        return NetworkBatch(self.learning, tensors, played, numbers=numbers, share=share)

    def _all_waited(self, buffer: SeatBuffer) -> list[_AllWaited]:
        by_store: dict[ObservationStore, list[_Waited]] = {}
        for waited in self._waited:
            by_store.setdefault(self._store_of(waited.waiting), []).append(waited)
        return [_join(store, waited, buffer) for store, waited in by_store.items()]

    def _waiting_seats(self, seats: _AllWaited, rows: Array) -> WaitingSeats:
        observation = {key: each[rows] for key, each in seats.observation.items()}
        fields = {"memory": seats.memory[rows], "returns": seats.returns[rows]}
        tensors = runner.to_device(observation | fields, self.device)
        return WaitingSeats(
            memory=tensors.pop("memory"), returns=tensors.pop("returns"), observation=tensors
        )

    def _passes(self, store: ObservationStore, items: Array) -> list[Array]:
        """Even pieces that fit a processor's cache. A GPU takes them all at once."""
        if not len(items):
            return []
        if not runner.is_host(self.device):
            return [items]
        return np.array_split(items, math.ceil(len(items) / store.pass_size))


def _sample_actions(logits: Array, legal: Array, key: int, envs: Array) -> tuple[Array, Array]:
    """An action and its log-probability for each game, whose number gives it a draw of its own."""
    actions = np.empty_like(envs)
    log_probs = np.empty(len(envs), np.float32)
    keys = np.empty_like(envs)
    keys_for(key, envs, keys)
    sample_legal(logits, legal, keys, False, actions, log_probs)
    return actions, log_probs


def _shuffled(count: int, splits: int) -> list[Array]:
    """The numbers below `count` in a random order, in even pieces."""
    return [piece.numpy() for piece in torch.randperm(count).tensor_split(splits)]


def _list_legal(masks: Array) -> tuple[Array, Array]:
    """Each decision's legal actions in order, padded with 0; and where they are not padding."""
    decision, action = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    counts = np.bincount(decision, minlength=len(masks))
    is_legal = np.arange(counts.max()) < counts[:, None]
    legal_actions = np.zeros(is_legal.shape, np.int64)
    legal_actions[is_legal] = action
    return legal_actions, is_legal


def _join(store: ObservationStore, waited: list[_Waited], buffer: SeatBuffer) -> _AllWaited:
    observation = {
        key: np.concatenate([each.observation[key] for each in waited])
        for key in waited[0].observation
    }
    return _AllWaited(
        store=store,
        observation=observation,
        memory=np.concatenate([each.memory for each in waited]),
        returns=np.concatenate([buffer.returns_of(each.step, each.waiting) for each in waited]),
    )
