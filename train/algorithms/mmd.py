"""Magnetic mirror descent (Sokota and others, 2023), written as a user's algorithm would be."""

import copy
import math
from typing import Any

from torch import Tensor

from hiddenranks.envs import InputError
from hiddenranks.train import PPO, TrainingBatch


class MMD(PPO):
    """PPO, drawn toward a magnet and toward the policy that played the rollout.

    The magnet is the uniform policy, and its weight is the recipe's `ppo.entropy`. For a magnet
    that follows the learner from afar, set `ppo.kl` too.

    Args:
        proximity: The weight of the KL divergence from the policy that played the rollout.
    """

    def __init__(self, *args: Any, proximity: float = 0.05, **options: Any) -> None:
        super().__init__(*args, **options)
        if type(proximity) not in (int, float) or not 0 <= proximity < math.inf:
            raise InputError(f"proximity must be a number, 0 or more, not {proximity!r}")
        self.proximity = proximity
        self.played_with = copy.deepcopy(self.network).eval().requires_grad_(False)

    def train(self) -> None:
        self.played_with.load_state_dict(self.network.state_dict())
        super().train()

    def loss(self, batch: TrainingBatch) -> dict[str, Tensor]:
        log_probs = batch.logits.log_softmax(1)
        probs = batch.logits.softmax(1)
        old_log_probs = batch.logits_of(self.played_with).log_softmax(1)

        from_magnet = (probs * log_probs).sum(1) + batch.legal.sum(1).log()
        from_old = (probs * (log_probs - old_log_probs)).sum(1)

        terms = super().loss(batch)
        del terms["entropy"]  # The magnet takes its place.
        terms["magnet"] = self.ent_coef * from_magnet.mean()
        terms["proximity"] = self.proximity * from_old.mean()
        return terms
