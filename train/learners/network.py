"""Any torch network's learner: masked PPO, and with memory over each seat's own sequences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.agents.neural.inference import sample_legal
from hiddenranks.envs.adapters.user_agent import users_code
from hiddenranks.train.learners.boards import Board
from hiddenranks.train.learners.critic import STATE, WithCritic
from hiddenranks.train.ppo import LeaguePPO
from hiddenranks.train.rollout_env import RolloutEnv


class NetworkPolicy(MaskableActorCriticPolicy):
    """It holds the modules, and their optimiser."""

    def __init__(
        self, *args: Any, network: nn.Module, critic: nn.Module | None, **options: Any
    ) -> None:
        self._given = [network, critic]  # In a list, since torch is not ready for modules yet.
        options["features_extractor_class"] = CombinedExtractor
        super().__init__(*args, **options)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network: Any = self._given.pop(0)
        self.critic: Any = self._given.pop()
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)


class NumbersBuffer(RolloutBuffer):
    """SB3 keeps the rewards and values, and works out the advantages. Boards keep the rest."""

    def __init__(self, size: int, seen: Any, actions: Any, *args: Any, **options: Any) -> None:
        super().__init__(size, actions, actions, *args, **options)


class Piece(NamedTuple):
    """Decisions on one board, as (steps, games) flattened. Without memory there is one step."""

    seen: dict[str, Tensor]
    state: Tensor | None
    memory: Tensor  # before the first step
    starts: Tensor
    choices: Tensor  # each decision's legal actions, padded: far fewer than all its actions
    real: Tensor  # and which of them are not padding
    slots: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class NetworkPPO(LeaguePPO):
    """Each of its games has one learner's seat, so each column of a rollout is one seat's."""

    policy: Any  # a NetworkPolicy
    rollout_buffer: Any
    env: RolloutEnv

    def prepare(self, at_once: dict[int, int]) -> None:
        """`at_once` is the size of a pass, by a board's number of actions."""
        network, critic = self.policy.network, self.policy.critic
        self._actor = network if critic is None else WithCritic(network, critic)
        self._boards = [
            Board(
                [part for part in self.env._parts if part.seating.game.num_actions == actions],
                self.n_steps + 1,
                critic is not None,
                size,
            )
            for actions, size in at_once.items()
        ]
        self._memory: Array = np.zeros((self.n_envs, contract.memory_size(network)), np.float32)

    def tensors(self, afresh: bool) -> Tensors:
        return {"memory": self._memory * (not afresh)}

    def restore(self, saved: Tensors) -> None:
        if saved["memory"].shape != self._memory.shape:
            raise InputError("its memory does not fit the network's")
        self._memory = (saved["memory"] * self.env.under_way()[:, None]).astype(np.float32)

    def collect_rollouts(self, *given: Any, **more: Any) -> bool:
        buffer = self.rollout_buffer
        buffer.reset()
        self._first_memory, done = self._memory, np.zeros(self.n_envs, np.bool_)
        self._actor.eval()
        for step in range(self.n_steps):
            actions, buffer.log_probs[step], buffer.values[step], memory = self._play(step)
            buffer.actions[step, :, 0], buffer.episode_starts[step] = actions, done
            _, buffer.rewards[step], done, _ = self.env.step(actions)
            self._memory = memory * ~done[:, None]
            self.num_timesteps += self.n_envs
        buffer.compute_returns_and_advantage(torch.from_numpy(self._play(self.n_steps)[2]), done)
        return True

    def _play(self, step: int) -> tuple[Array, Array, Array, Array]:
        """Actions, their log-probabilities, values and the next memory. It moves nothing."""
        actions, memory = np.empty(self.n_envs, np.int64), np.empty_like(self._memory)
        log_probs, values = np.empty((2, self.n_envs), np.float32)
        key = int(torch.randint(2**62, ()))
        for board in self._boards:
            envs, seen = board.envs, board.observe(step)
            logits, values[envs], memory[envs] = runner.run(
                self._actor, seen, self._memory[envs], board.at_once
            )
            drawn = np.empty_like(envs), np.empty(len(envs), np.float32)
            sample_legal(logits, board.legal(), np.full_like(envs, key), envs, False, *drawn)
            actions[envs], log_probs[envs] = drawn
        for what, numbers in (("logits", log_probs), ("values", values), ("memory", memory)):
            if not np.isfinite(numbers).all():
                raise DivergenceError(
                    f"network {type(self.policy.network).__name__} returned NaN or infinite {what} "
                    f"at step {self.num_timesteps:,}; if it has diverged, lower ppo.learning_rate"
                )
        return actions, log_probs, values, memory

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        """Single decisions or, for a network with memory, whole columns."""
        self._actor.train()
        decisions = np.arange(self.n_steps * self.n_envs)
        columns = decisions.reshape(self.n_steps if self._memory.size else 1, -1)
        parts = np.clip(len(decisions) // self.batch_size, 1, columns.shape[1])
        for _ in range(self.n_epochs):
            for part in torch.randperm(columns.shape[1]).tensor_split(int(parts)):
                yield list(self._pieces(columns[:, part.numpy()]))

    def _pieces(self, decisions: Array) -> Iterator[tuple[Piece, float]]:
        buffer, (steps, envs) = self.rollout_buffer, np.divmod(decisions, self.n_envs)
        advantages = buffer.advantages[steps, envs]
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
        for board in self._boards:
            (mine,) = np.isin(envs[0], board.envs).nonzero()
            at_once = board.at_once if runner.is_host(self.device) else envs.size
            for part in np.array_split(mine, -(-len(mine) // at_once)) if len(mine) else ():
                at = steps[:, part], envs[:, part]
                observed = board.gather(*at)
                choices, counts = _listed(observed["action_mask"])
                numbers = {
                    "choices": choices,
                    "real": np.arange(choices.shape[1]) < counts[:, None],
                    "memory": self._first_memory[envs[0, part]],
                    "starts": buffer.episode_starts[at] != 0,
                    "slots": (choices == buffer.actions[at].reshape(-1, 1)).argmax(axis=1),
                    "log_probs": buffer.log_probs[at].ravel(),
                    "advantages": advantages[:, part].ravel(),
                    "returns": buffer.returns[at].ravel(),
                }
                seen = runner.to_device(observed | numbers, self.device)
                rest = {key: seen.pop(key) for key in numbers}
                yield Piece(seen, seen.pop(STATE, None), **rest), len(part) / envs.shape[1]

    def _assess(self, batch: Piece) -> tuple[SlotDistribution, Tensor]:
        """The network's own values learn beside a critic's, since `agent.value` gives those."""
        policy, values = _outputs(self.policy.network, batch)
        loss = nn.functional.mse_loss(values.float(), batch.returns)
        if batch.state is not None:
            loss = loss + nn.functional.mse_loss(self.policy.critic(batch.state), batch.returns)
        return policy, loss

    def _reference_policy(self, batch: Piece) -> SlotDistribution:
        return _outputs(self.reference, batch)[0]

    def _backward(self, loss: Tensor) -> None:
        with users_code(f"the backward pass of network {type(self.policy.network).__name__}"):
            super()._backward(loss)


def _listed(masks: Array) -> tuple[Array, Array]:
    decision, action = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    counts = np.bincount(decision, minlength=len(masks))
    choices = np.zeros((len(masks), counts.max()), np.int64)
    choices[decision, np.arange(len(action)) - (counts.cumsum() - counts)[decision]] = action
    return choices, counts


def _outputs(network: nn.Module, batch: Piece) -> tuple[SlotDistribution, Tensor]:
    logits, values, _ = contract.call_in_sequence(network, batch.seen, batch.memory, batch.starts)
    return SlotDistribution.masked(logits.gather(1, batch.choices), batch.real), values
