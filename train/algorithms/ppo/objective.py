"""The stock loss (Schulman and others, 2017), in torch's operations."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from hiddenranks.train.algorithms.ppo.batch import TrainingBatch


class Loss(NamedTuple):
    """Of one batch. Each entry is a scalar."""

    terms: dict[str, Tensor]  # whose sum is minimised
    statistics: dict[str, Tensor]  # for the log


class Objective(NamedTuple):
    """The loss's settings at this moment of a run."""

    clip: float
    value_clip: float | None
    value_weight: float
    entropy_weight: float
    phase_weights: Tensor | None  # (phases,): of a second entropy bonus, if there is one
    reference_weight: float
    reference: nn.Module | None  # None if its weight is 0

    def loss(self, batch: TrainingBatch) -> Loss:
        decisions = batch.compact(self.reference)

        log_ratio = decisions.now.log_probs - decisions.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self.clip, 1 + self.clip)
        surrogate = torch.min(decisions.advantages * ratio, decisions.advantages * clipped)
        terms = {"policy": -decisions.mean(surrogate)}

        values = batch.values
        if self.value_clip is not None:
            change = values - batch.old_values
            values = batch.old_values + change.clamp(-self.value_clip, self.value_clip)
        errors = {"value": mse_loss(values, batch.returns), **batch.other_errors()}
        terms |= {name: self.value_weight * error for name, error in errors.items()}

        entropy = decisions.mean(decisions.now.entropy)
        terms["entropy"] = -self.entropy_weight * entropy
        if self.phase_weights is not None:
            weights = self.phase_weights[batch.phases[decisions.kept]]
            terms["phase_entropy"] = -decisions.mean(weights * decisions.now.entropy)

        reference_kl = decisions.mean(decisions.now.reference_kl)
        if self.reference is not None:
            terms["reference"] = self.reference_weight * reference_kl

        with torch.no_grad():
            statistics = {
                "entropy": entropy,
                "policy_loss": terms["policy"],
                "value_loss": torch.stack(list(errors.values())).sum(),
                "approx_kl": decisions.mean(ratio - 1 - log_ratio),
                "clip_fraction": decisions.mean((ratio != clipped).float()),
                "reference_kl": reference_kl,
            }
        return Loss(terms, statistics)
