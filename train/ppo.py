"""`MaskablePPO` for a `RolloutEnv`: no padding, no masks, and a KL penalty to a reference."""

import math
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.neural.agent import NetworkAgent
from hiddenranks.agents.neural.inference import keep_likely, sample_packed
from hiddenranks.train.sb3.base_policy import ScorerPolicy
from hiddenranks.train.scorer import Choices, Scorer, spread

DIVERGED = "training diverged to NaN; lower ppo.learning_rate or ppo.shaping"
MEASURED = ("entropy", "policy_loss", "value_loss", "approx_kl", "clip_fraction", "reference_kl")


class Decisions(NamedTuple):
    """What the update needs of some decisions: their likely actions' rows, and the one taken."""

    rows: Array
    counts: Array
    slots: Array
    log_probs: Array  # of the action taken, among those kept


class PackedPolicy(ScorerPolicy):
    """`actor` plays the rollouts: it is the scorer's compiled copy, which the caller keeps fresh.

    An action's gradient is in proportion to its probability, so the update leaves out those below
    `negligible`. They are most of the rows, and come back as soon as they rise above it.
    """

    def __init__(
        self, *args: Any, scorer: Scorer, actor: NetworkAgent, negligible: float, **options: Any
    ) -> None:
        self.actor, self._floor = actor, math.log(negligible) if negligible else -math.inf
        self.played: list[Decisions] = []
        self._given = [scorer]  # In a list, since torch is not ready for modules yet.
        super().__init__(*args, **options)

    def _make_scorer(self) -> Scorer:
        return self._given.pop()

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        slots, log_probs = self.sample(obs)
        return slots, self.predict_values(obs), log_probs

    def sample(self, obs: Any) -> tuple[Tensor, Tensor]:
        rows, counts, summaries = (
            obs[name].cpu().numpy() for name in ("rows", "counts", "summary")
        )
        slots, log_probs = np.empty(len(counts), np.int64), np.empty(len(rows))
        key = int(torch.randint(2**62, ()))
        sample_packed(self.actor._flat, rows, counts, summaries, key, slots, log_probs)
        if slots.min() < 0:
            raise DivergenceError(DIVERGED)
        kept = Decisions(
            rows.copy(), counts.copy(), slots.copy(), np.empty(len(counts), np.float32)
        )
        used = keep_likely(*kept[:3], log_probs, self._floor, kept.log_probs)
        self.played.append(kept._replace(rows=kept.rows[:used].copy()))
        return torch.from_numpy(slots), torch.from_numpy(kept.log_probs)


class Minibatch(NamedTuple):
    summaries: Tensor
    returns: Tensor
    # The rest is for the decisions that the policy learns from.
    choices: Choices
    slots: Tensor
    log_probs: Tensor
    advantages: Tensor


class PackedBuffer(MaskableDictRolloutBuffer):
    """SB3 keeps the summaries, rewards and advantages, and the policy the rest."""

    def reset(self) -> None:
        self.mask_dims = 0
        super(MaskableDictRolloutBuffer, self).reset()

    def minibatches(
        self, played: list[Decisions], batch_size: int
    ) -> Generator[Minibatch, None, None]:
        whole = Decisions(*(np.concatenate(each) for each in zip(*played, strict=True)))
        rows, counts = (self.to_torch(each, copy=False) for each in (whole.rows, whole.counts))
        starts = counts.cumsum(0) - counts
        all_summaries = self.to_torch(self.observations["summary"], copy=False).flatten(0, 1)
        numbers = [whole.slots, whole.log_probs, self.advantages.ravel(), self.returns.ravel()]
        columns = self.to_torch(np.stack(numbers, dtype=np.float32))
        # Even parts: a last minibatch of one would have no spread to normalise by.
        parts = max(len(counts) // batch_size, 1)
        for part in torch.randperm(len(counts)).to(self.device).tensor_split(parts):
            summaries = all_summaries.index_select(0, part)
            slots, log_probs, advantages, returns = columns.index_select(1, part)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            kept = self.instructive(advantages)
            sizes = counts[part[kept]]
            decision, slot = spread(sizes)
            chosen = rows.index_select(0, starts[part[kept]].index_select(0, decision) + slot)
            choices = Choices(chosen, summaries[kept], decision, slot, int(sizes.max()))
            yield Minibatch(
                summaries, returns, choices, slots[kept].long(), log_probs[kept], advantages[kept]
            )

    def instructive(self, advantages: Tensor) -> Tensor | slice:
        """The decisions of a minibatch that the policy learns from: all, but in the ablations."""
        return slice(None)


class PackedPPO(MaskablePPO):
    """With `kl_coef` 0 and nothing negligible, its update is `MaskablePPO`'s."""

    policy: PackedPolicy
    rollout_buffer: PackedBuffer  # type: ignore[assignment]
    batch_size: int
    reference: Scorer
    kl_coef = 0.0
    measured: dict[str, float]

    def train(self) -> None:
        optimizer, figures = self.policy.optimizer, []
        played, self.policy.played = self.policy.played, []
        self._update_learning_rate(optimizer)
        for _ in range(self.n_epochs):
            for batch in self.rollout_buffer.minibatches(played, self.batch_size):
                loss, measured = self._loss(batch)
                optimizer.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
                torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
                optimizer.step()
                figures.append(measured)
        self.measured = dict(zip(MEASURED, torch.stack(figures).mean(0).tolist(), strict=True))

    def _loss(self, batch: Minibatch) -> tuple[Tensor, Tensor]:
        scorer, clip = self.policy.scorer, self.clip_range(1)  # type: ignore[operator]
        policy = scorer.distribution(batch.choices)
        log_ratio = policy.log_prob(batch.slots) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        policy_loss = -torch.min(batch.advantages * ratio, batch.advantages * clipped).mean()
        values = scorer.values(batch.summaries)[:, 0]
        value_loss = torch.nn.functional.mse_loss(values, batch.returns)
        entropy, reference_kl = policy.entropy().mean(), torch.zeros_like(policy_loss)
        if self.kl_coef:
            with torch.no_grad():
                reference = self.reference.distribution(batch.choices)
            reference_kl = policy.kl_from(reference).mean()
        loss = policy_loss + self.vf_coef * value_loss - self.ent_coef * entropy
        with torch.no_grad():
            approx_kl = (ratio - 1 - log_ratio).mean()
            clip_fraction = (ratio != clipped).float().mean()
            measured = [entropy, policy_loss, value_loss, approx_kl, clip_fraction, reference_kl]
        return loss + self.kl_coef * reference_kl, torch.stack(measured).detach()

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        """A `RolloutEnv` reports its games by itself."""
