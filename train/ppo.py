"""`MaskablePPO`'s update, with a KL penalty to a reference policy."""

from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from torch import Tensor, nn

from hiddenranks._common.arrays import Tensors
from hiddenranks.agents.networks.scorer import SlotDistribution

DIVERGED = "training diverged to NaN; lower ppo.learning_rate or ppo.shaping"
MEASURED = ("entropy", "policy_loss", "value_loss", "approx_kl", "clip_fraction", "reference_kl")


class LeaguePPO(MaskablePPO):
    """With `kl_coef` 0 its update is `MaskablePPO`'s. Subclasses play and store the rollouts."""

    policy: Any
    batch_size: int
    reference: nn.Module
    kl_coef = 0.0
    measured: dict[str, float]

    def warm_up(self) -> None:
        """Compile now, and not on the run's clock."""

    def tensors(self, afresh: bool) -> Tensors:
        """What a checkpoint needs of the games in progress, unless they will be dealt `afresh`."""
        return {}

    def restore(self, saved: Tensors) -> None:
        """From what `tensors` gave, once the games are back."""

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        """Of every epoch. Each comes in pieces, with their shares of it, that fit in one pass.

        A piece has `slots`, `log_probs` and `advantages`.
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
        for pieces in self._minibatches():
            optimizer.zero_grad()
            for piece, share in pieces:
                loss, measured = self._loss(piece)
                self._backward(loss if share == 1 else share * loss)
                figures.append(share * measured)
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
            optimizer.step()
            steps += 1
        means = torch.stack(figures).sum(0) / steps
        self.measured = dict(zip(MEASURED, means.tolist(), strict=True))

    def _backward(self, loss: Tensor) -> None:
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]

    def _loss(self, batch: Any) -> tuple[Tensor, Tensor]:
        (policy, value_loss), clip = self._assess(batch), self.clip_range(1)  # type: ignore[operator]
        log_ratio = policy.log_prob(batch.slots) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(batch.advantages * ratio, batch.advantages * clipped).mean()
        entropy, reference_kl = policy.entropy().mean(), torch.zeros_like(policy_loss)
        if self.kl_coef:
            with torch.no_grad():
                reference = self._reference_policy(batch)
            reference_kl = policy.kl_from(reference).mean()
        loss = policy_loss + self.vf_coef * value_loss - self.ent_coef * entropy
        with torch.no_grad():
            approx_kl = (ratio - 1 - log_ratio).mean()
            clip_fraction = (ratio != clipped).float().mean()
            measured = [entropy, policy_loss, value_loss, approx_kl, clip_fraction, reference_kl]
        return loss + self.kl_coef * reference_kl, torch.stack(measured).detach()

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """A `RolloutEnv` reports its games by itself."""
