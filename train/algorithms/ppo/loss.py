"""`MaskablePPO` over every seat that the learner plays, with a KL penalty to a reference policy."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor, nn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks._jobs.team import Team
from hiddenranks.agents.networks.scorer import SlotDistribution
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.rollout_env import RolloutEnv, Waiting

DIVERGED = "training diverged to NaN; lower ppo.learning_rate or ppo.shaping"
MEASURED = ("entropy", "policy_loss", "value_loss", "approx_kl", "clip_fraction", "reference_kl")
_WAITING_EVERY = 16  # steps between the waiting seats' observations that the values learn from


class LeaguePPO(MaskablePPO):
    """With `kl_coef` 0 its update is `MaskablePPO`'s. Subclasses choose and store the decisions.

    Each worker has its own, and plays its own games. They average every minibatch's gradients.
    """

    policy: Any
    env: RolloutEnv
    rollout_buffer: SeatBuffer  # type: ignore[assignment]
    batch_size: int
    total_envs: int  # of all the workers
    team: Team
    reference: nn.Module
    kl_coef = 0.0
    value_lambda: float
    advantage_filter: float
    measured: dict[str, float]

    def warm_up(self) -> None:
        """Compile now, and not on the run's clock."""

    def tensors(self, afresh: bool) -> Tensors:
        """What a checkpoint needs of the games in progress, unless they will be dealt `afresh`."""
        return {}

    def restore(self, saved: Tensors) -> None:
        """From what `tensors` gave, once the games are back."""

    def _begin_rollout(self) -> None:
        raise NotImplementedError

    def _decide(self, step: int) -> tuple[Array, Array, Array]:
        """In every game an action, its log-probability and the value."""
        raise NotImplementedError

    def _keep_waiting(self, step: int, waiting: Waiting) -> None:
        """Store these seats' observations, for the values to learn from."""
        raise NotImplementedError

    def _moved(self, done: Array) -> None:
        """The actions of `_decide` have been played."""

    def _acting_values(self) -> Array:
        raise NotImplementedError

    def _waiting_values(self, waiting: Waiting) -> Array:
        raise NotImplementedError

    def collect_rollouts(self, *given: Any, **more: Any) -> bool:
        buffer, env = self.rollout_buffer, self.env
        buffer.reset()
        self._begin_rollout()
        for step in range(self.n_steps):
            buffer.acting[step] = env.acting()
            for waiting in () if step % _WAITING_EVERY else env.waiting():
                self._keep_waiting(step, waiting)
            actions, buffer.log_probs[step], buffer.values[step] = self._decide(step)
            buffer.actions[step, :, 0] = actions
            self._last_obs, buffer.rewards[step], buffer.done[step], _ = env.step(actions)  # type: ignore[assignment]
            self._moved(buffer.done[step])
            self.num_timesteps += self.total_envs
        buffer.acting[-1], last = env.acting(), np.zeros_like(buffer.rewards[0])
        last[np.arange(self.n_envs), buffer.acting[-1]] = self._acting_values()
        for waiting in env.waiting():
            last[waiting.envs, waiting.seats] = self._waiting_values(waiting)
        buffer.finish(last, self.value_lambda)
        return True

    def _num_minibatches(self, in_sequence: bool = False) -> int:
        """The same for every worker. They are even: one of a single decision has no spread."""
        fewest = self.total_envs // self.team.size  # games that a worker has
        most = fewest * self.n_steps // 2
        wanted = self.total_envs * self.n_steps // self.batch_size
        return max(min(wanted, most, fewest if in_sequence else most), 1)

    def _instructive(self, advantages: Tensor) -> Tensor | slice:
        """The decisions of a minibatch that the policy learns from."""
        if self.advantage_filter == 1:
            return slice(None)
        kept = math.ceil(self.advantage_filter * len(advantages))
        return advantages.abs().topk(kept, sorted=False).indices

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        """Of every epoch. Each comes in pieces, with their shares of it, that fit in one pass.

        A piece has `slots`, `log_probs`, `advantages` and `weights`, of its decisions in the
        policy's loss.
        """
        raise NotImplementedError

    def _assess(self, batch: Any) -> tuple[SlotDistribution, Tensor]:
        """The policy, and the value loss."""
        raise NotImplementedError

    def _reference_policy(self, batch: Any) -> SlotDistribution:
        raise NotImplementedError

    def train(self) -> None:
        optimizer, figures, steps = self.policy.optimizer, [], 0
        self._update_learning_rate(optimizer)
        learning = [each for each in self.policy.parameters() if each.requires_grad]
        for pieces in self._minibatches():
            optimizer.zero_grad()
            for piece, share in pieces:
                loss, measured = self._loss(piece)
                self._backward(loss if share == 1 else share * loss)
                figures.append(share * measured)
            if self.team.size > 1:
                self._average_gradients(learning)
            torch.nn.utils.clip_grad_norm_(learning, self.max_grad_norm)
            optimizer.step()
            steps += 1
        means = self.team.mean((torch.stack(figures).sum(0) / steps).cpu().numpy())
        self.measured = dict(zip(MEASURED, means.tolist(), strict=True))

    def _average_gradients(self, learning: list[nn.Parameter]) -> None:
        mine = [torch.zeros_like(x) if x.grad is None else x.grad for x in learning]
        flat = torch.cat([each.flatten().float() for each in mine]).cpu().numpy()
        mean = torch.from_numpy(self.team.mean(flat)).to(self.device)
        for each, part in zip(
            learning, torch.split(mean, [x.numel() for x in learning]), strict=True
        ):
            each.grad = torch.empty_like(each).copy_(part.view(each.shape))

    def _backward(self, loss: Tensor) -> None:
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]

    def _loss(self, batch: Any) -> tuple[Tensor, Tensor]:
        (policy, value_loss), clip = self._assess(batch), self.clip_range(1)  # type: ignore[operator]
        log_ratio = policy.log_prob(batch.slots) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)

        def mean(values: Tensor) -> Tensor:
            return (values if batch.weights is None else values * batch.weights).mean()

        policy_loss = -mean(torch.min(batch.advantages * ratio, batch.advantages * clipped))
        entropy, reference_kl = mean(policy.entropy()), torch.zeros_like(policy_loss)
        if self.kl_coef:
            with torch.no_grad():
                reference = self._reference_policy(batch)
            reference_kl = mean(policy.kl_from(reference))
        loss = policy_loss + self.vf_coef * value_loss - self.ent_coef * entropy
        with torch.no_grad():
            approx_kl = mean(ratio - 1 - log_ratio)
            clip_fraction = mean((ratio != clipped).float())
            measured = [entropy, policy_loss, value_loss, approx_kl, clip_fraction, reference_kl]
        return loss + self.kl_coef * reference_kl, torch.stack(measured).detach()

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """A `RolloutEnv` reports its games by itself."""
