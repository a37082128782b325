"""Any torch network's learner: masked PPO, and with memory over each seat's own sequences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._common.errors import DivergenceError, InputError
from hiddenranks.agents.networks import contract, runner
from hiddenranks.agents.networks.inference import sample_legal
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.envs.adapters.user_agent import users_code
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.algorithms.ppo.boards import Board
from hiddenranks.train.algorithms.ppo.critic import STATE, WithCritic
from hiddenranks.train.algorithms.ppo.loss import MEASURED, LeaguePPO
from hiddenranks.train.rollout_env import Waiting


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


class Piece(NamedTuple):
    """Decisions on one board, as (steps, games) flattened. Without memory there is one step."""

    seen: dict[str, Tensor]
    state: Tensor | None
    memory: Tensor  # of each trajectory, before the first step
    starts: Tensor
    acting: Tensor  # each decision's trajectory
    choices: Tensor  # each decision's legal actions, padded: far fewer than all its actions
    real: Tensor  # and which of them are not padding
    slots: Tensor
    log_probs: Tensor
    advantages: Tensor
    weights: Tensor
    returns: Tensor


class WaitingPiece(NamedTuple):
    """Seats that are not to act. Only the values learn from them."""

    seen: dict[str, Tensor]
    state: Tensor | None
    memory: Tensor
    returns: Tensor


class NetworkPPO(LeaguePPO):
    """Each trajectory of each game has its own memory."""

    policy: Any  # a NetworkPolicy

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
        self._memory: Array = np.zeros(
            (self.n_envs, self.env.trajectories, contract.memory_size(network)), np.float32
        )
        self._games = np.arange(self.n_envs)

    def warm_up(self) -> None:
        """It also shows whether the network can value a seat that has no legal action."""
        for waiting in self.env.waiting():
            self._waiting_values(waiting)

    def tensors(self, afresh: bool) -> Tensors:
        return {"memory": self._memory.reshape(self.n_envs, -1) * (not afresh)}

    def restore(self, saved: Tensors) -> None:
        memory = self.env.own_share(saved["memory"])
        if memory.any() and memory.size != self._memory.size:
            raise InputError("its memory does not fit the network's")
        if memory.any():
            self._memory[:] = memory.reshape(self._memory.shape)
        self._memory[~self.env.under_way()] = 0

    def _begin_rollout(self) -> None:
        self._first_memory = self._memory.copy()
        self._waited: list[tuple[int, Waiting, Observation]] = []
        self._actor.eval()

    def _decide(self, step: int) -> tuple[Array, Array, Array]:
        actions, log_probs, values, memory = self._play(step)
        self._memory[self._games, self.env.acting()] = memory
        return actions, log_probs, values

    def _moved(self, done: Array) -> None:
        self._memory[done] = 0

    def _acting_values(self) -> Array:
        return self._play(self.n_steps)[2]

    def _board_of(self, waiting: Waiting) -> Board:
        return next(board for board in self._boards if board.holds(waiting))

    def _keep_waiting(self, step: int, waiting: Waiting) -> None:
        memory = self._memory[waiting.envs, waiting.seats]
        seen = self._board_of(waiting).observe_waiting(waiting)
        self._waited.append((step, waiting, seen | {"memory": memory}))

    def _waiting_values(self, waiting: Waiting) -> Array:
        board, memory = self._board_of(waiting), self._memory[waiting.envs, waiting.seats]
        seen = board.observe_waiting(waiting)
        values = runner.run(self._actor, seen, memory, board.at_once).values
        self._require_finite(values, "values for a waiting seat, which has no legal action,")
        return values

    def _play(self, step: int) -> tuple[Array, Array, Array, Array]:
        """Actions, their log-probabilities, values and the next memory. It moves nothing."""
        actions, memory = np.empty_like(self._games), self._memory[self._games, self.env.acting()]
        log_probs, values = np.empty((2, self.n_envs), np.float32)
        key = int(torch.randint(2**62, ()))
        for board in self._boards:
            envs, seen = board.envs, board.observe(step)
            logits, values[envs], memory[envs] = runner.run(
                self._actor, seen, memory[envs], board.at_once
            )
            drawn = np.empty_like(envs), np.empty(len(envs), np.float32)
            sample_legal(logits, board.legal(), np.full_like(envs, key), envs, False, *drawn)
            actions[envs], log_probs[envs] = drawn
        for what, numbers in (("logits", log_probs), ("values", values), ("memory", memory)):
            self._require_finite(numbers, what)
        return actions, log_probs, values, memory

    def _require_finite(self, numbers: Array, what: str) -> None:
        if not np.isfinite(numbers).all():
            raise DivergenceError(
                f"network {type(self.policy.network).__name__} returned NaN or infinite {what} "
                f"at step {self.num_timesteps:,}; if it has diverged, lower ppo.learning_rate"
            )

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        """Single decisions or, for a network with memory, whole columns."""
        self._actor.train()
        decisions = np.arange(self.n_steps * self.n_envs)
        columns = decisions.reshape(self.n_steps if self._memory.size else 1, -1)
        parts, waited = self._num_minibatches(bool(self._memory.size)), self._waiting_by_board()
        for _ in range(self.n_epochs):
            order = torch.randperm(columns.shape[1]).tensor_split(parts)
            waits = [torch.randperm(len(x["returns"])).tensor_split(parts) for x in waited.values()]
            for part, *more in zip(order, *waits, strict=True):
                chosen = columns[:, part.numpy()]
                pieces: list[tuple[Any, float]] = list(self._pieces(chosen))
                for (board, kept), which in zip(waited.items(), more, strict=True):
                    pieces += self._waiting_pieces(board, kept, which.numpy(), chosen.size)
                yield pieces

    def _waiting_by_board(self) -> dict[Board, Observation]:
        found: dict[Board, list[Observation]] = {}
        for step, waiting, seen in self._waited:
            returns = self.rollout_buffer.waiting_returns[step, waiting.envs, waiting.seats]
            found.setdefault(self._board_of(waiting), []).append(seen | {"returns": returns})
        return {
            board: {key: np.concatenate([each[key] for each in kept]) for key in kept[0]}
            for board, kept in found.items()
        }

    def _passes(self, board: Board, items: Array) -> list[Array]:
        at_once = board.at_once if runner.is_host(self.device) else len(items)
        return np.array_split(items, -(-len(items) // at_once)) if len(items) else []

    def _waiting_pieces(
        self, board: Board, kept: Observation, which: Array, decisions: int
    ) -> Iterator[tuple[WaitingPiece, float]]:
        """Each counts as much as a decision. A batch-norm layer could not take just one."""
        for part in self._passes(board, which) if len(which) > 1 else ():
            seen = runner.to_device({key: each[part] for key, each in kept.items()}, self.device)
            rest = seen.pop(STATE, None), seen.pop("memory"), seen.pop("returns")
            yield WaitingPiece(seen, *rest), len(part) / decisions

    def _pieces(self, decisions: Array) -> Iterator[tuple[Piece, float]]:
        buffer, (steps, envs) = self.rollout_buffer, np.divmod(decisions, self.n_envs)
        advantages = buffer.advantages[steps, envs]
        advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
        weights = torch.zeros(advantages.size)
        weights[self._instructive(torch.from_numpy(advantages.ravel()))] = 1
        weighted = (weights / weights.mean()).numpy().reshape(advantages.shape)
        for board in self._boards:
            for part in self._passes(board, np.flatnonzero(np.isin(envs[0], board.envs))):
                at = steps[:, part], envs[:, part]
                observed = board.gather(*at)
                choices, counts = _listed(observed["action_mask"])
                numbers = {
                    "choices": choices,
                    "real": np.arange(choices.shape[1]) < counts[:, None],
                    "memory": self._first_memory[envs[0, part]],
                    "starts": buffer.done[at[0] - 1, at[1]] & (at[0] > 0),
                    "acting": buffer.acting[at],
                    "slots": (choices == buffer.actions[at].reshape(-1, 1)).argmax(axis=1),
                    "log_probs": buffer.log_probs[at].ravel(),
                    "advantages": advantages[:, part].ravel(),
                    "weights": weighted[:, part].ravel(),
                    "returns": buffer.returns[at].ravel(),
                }
                seen = runner.to_device(observed | numbers, self.device)
                rest = {key: seen.pop(key) for key in numbers}
                yield Piece(seen, seen.pop(STATE, None), **rest), len(part) / envs.shape[1]

    def _loss(self, batch: Piece | WaitingPiece) -> tuple[Tensor, Tensor]:
        if isinstance(batch, Piece):
            return super()._loss(batch)
        values = contract.call(self.policy.network, batch.seen, batch.memory).values
        loss = self._value_loss(values, batch)
        measured = loss.new_zeros(len(MEASURED))
        measured[MEASURED.index("value_loss")] = loss.detach()
        return self.vf_coef * loss, measured

    def _assess(self, batch: Piece) -> tuple[SlotDistribution, Tensor]:
        policy, values = _outputs(self.policy.network, batch)
        return policy, self._value_loss(values, batch)

    def _value_loss(self, values: Tensor, batch: Piece | WaitingPiece) -> Tensor:
        """The network's own values learn beside a critic's, since `agent.value` gives those."""
        loss = nn.functional.mse_loss(values.float(), batch.returns)
        if batch.state is not None:
            loss = loss + nn.functional.mse_loss(self.policy.critic(batch.state), batch.returns)
        return loss

    def _reference_policy(self, batch: Piece) -> SlotDistribution:
        return _outputs(self.reference, batch)[0]

    def _backward(self, loss: Tensor) -> None:
        with users_code(f"the backward pass of network {type(self.policy.network).__name__}"):
            if loss.requires_grad:  # Not for a waiting seat, if the values are frozen.
                super()._backward(loss)


def _listed(masks: Array) -> tuple[Array, Array]:
    decision, action = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
    counts = np.bincount(decision, minlength=len(masks))
    choices = np.zeros((len(masks), counts.max()), np.int64)
    choices[decision, np.arange(len(action)) - (counts.cumsum() - counts)[decision]] = action
    return choices, counts


def _outputs(network: nn.Module, batch: Piece) -> tuple[SlotDistribution, Tensor]:
    sequence = batch.seen, batch.memory, batch.starts, batch.acting
    logits, values, _ = contract.call_in_sequence(network, *sequence)
    return SlotDistribution.masked(logits.gather(1, batch.choices), batch.real), values
