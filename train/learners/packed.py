"""The scorer's learner: compiled rollouts, and an update without padding or masks."""

import math
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks.scorer import Choices, Scorer, SlotDistribution, spread
from hiddenranks.agents.neural.agent import ScorerAgent
from hiddenranks.agents.neural.inference import keep_likely, sample_packed
from hiddenranks.train.ppo import DIVERGED, LeaguePPO
from hiddenranks.train.sb3.base_policy import ScorerPolicy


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
        self, *args: Any, scorer: Scorer, actor: ScorerAgent, negligible: float, **options: Any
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


class PackedPPO(LeaguePPO):
    """With nothing negligible, it learns what `NetworkPPO` would."""

    policy: Any  # a PackedPolicy
    rollout_buffer: PackedBuffer  # type: ignore[assignment]
    reference: Scorer

    def warm_up(self) -> None:
        seen: Any = self._last_obs
        self.policy.sample({name: torch.from_numpy(each) for name, each in seen.items()})
        self.policy.played.clear()

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        played, self.policy.played = self.policy.played, []
        for _ in range(self.n_epochs):
            for batch in self.rollout_buffer.minibatches(played, self.batch_size):
                yield [(batch, 1)]

    def _assess(self, batch: Minibatch) -> tuple[SlotDistribution, Tensor]:
        policy = self.policy.scorer.distribution(batch.choices)
        values = self.policy.scorer.values(batch.summaries)[:, 0]
        return policy, torch.nn.functional.mse_loss(values, batch.returns)

    def _reference_policy(self, batch: Minibatch) -> SlotDistribution:
        return self.reference.distribution(batch.choices)
