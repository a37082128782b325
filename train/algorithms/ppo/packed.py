"""The scorer's learner: compiled rollouts, and an update without padding or masks."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks.agent import ScorerAgent
from hiddenranks.agents.networks.inference import keep_likely, sample_packed
from hiddenranks.agents.networks.scorer import Choices, Scorer, SlotDistribution, spread
from hiddenranks.train.algorithms.ppo.loss import DIVERGED, LeaguePPO
from hiddenranks.train.rollout_env import Waiting
from hiddenranks.train.sb3.base_policy import ScorerPolicy


class Decisions(NamedTuple):
    """What the update needs of some decisions: their likely actions' rows, and the one taken."""

    rows: Array
    counts: Array
    slots: Array
    summaries: Array


class PackedPolicy(ScorerPolicy):
    def __init__(self, *args: Any, scorer: Scorer, **options: Any) -> None:
        self._given = [scorer]  # In a list, since torch is not ready for modules yet.
        super().__init__(*args, **options)

    def _make_scorer(self) -> Scorer:
        return self._given.pop()


class Minibatch(NamedTuple):
    summaries: Tensor  # of decisions, and then of waiting seats
    returns: Tensor
    decisions: int
    # The rest is for the decisions that the policy learns from.
    choices: Choices
    slots: Tensor
    log_probs: Tensor
    advantages: Tensor
    weights: None = None


class PackedPPO(LeaguePPO):
    """With nothing negligible, it learns what `NetworkPPO` would."""

    policy: Any  # a PackedPolicy
    reference: Scorer
    _last_obs: Any

    def prepare(self, actor: ScorerAgent, negligible: float) -> None:
        """`actor` plays the rollouts: it is the scorer's compiled copy, which the caller updates.

        An action's gradient is in proportion to its probability, so the update leaves out those
        below `negligible`. They are most of the rows, and come back once they rise above it.
        """
        self._actor, self._floor = actor, math.log(negligible) if negligible else -math.inf

    def warm_up(self) -> None:
        self._begin_rollout()
        self._decide(0)
        for waiting in self.env.waiting():
            self._waiting_values(waiting)

    def _begin_rollout(self) -> None:
        self._played: list[Decisions] = []
        self._waited: list[tuple[int, Waiting, Array]] = []

    def _decide(self, step: int) -> tuple[Array, Array, Array]:
        rows, counts, summaries = (self._last_obs[key] for key in ("rows", "counts", "summary"))
        slots, log_probs = np.empty(len(counts), np.int64), np.empty(len(rows))
        key = int(torch.randint(2**62, ()))
        sample_packed(self._actor._flat, rows, counts, summaries, key, slots, log_probs)
        if slots.min() < 0:
            raise DivergenceError(DIVERGED)
        kept = Decisions(rows.copy(), counts.copy(), slots.copy(), summaries)
        among_kept = np.empty(len(counts), np.float32)
        used = keep_likely(*kept[:3], log_probs, self._floor, among_kept)
        self._played.append(kept._replace(rows=kept.rows[:used].copy()))
        return slots, among_kept, self._acting_values()

    def _keep_waiting(self, step: int, waiting: Waiting) -> None:
        self._waited.append((step, waiting, _summaries(waiting)))

    def _acting_values(self) -> Array:
        return self._values(self._last_obs["summary"])

    def _waiting_values(self, waiting: Waiting) -> Array:
        return self._values(_summaries(waiting))

    def _values(self, summaries: Array) -> Array:
        with torch.no_grad():
            values: Array = self.policy.scorer.values(self._tensor(summaries))[:, 0].cpu().numpy()
        return values

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _minibatches(self) -> Iterator[list[tuple[Any, float]]]:
        buffer, parts = self.rollout_buffer, self._num_minibatches()
        played = Decisions(*(np.concatenate(each) for each in zip(*self._played, strict=True)))
        summaries, returns = [played.summaries], [buffer.returns.ravel()]
        for step, waiting, seen in self._waited:
            summaries.append(seen)
            returns.append(buffer.waiting_returns[step, waiting.envs, waiting.seats])
        seen_by_value, targets = (self._tensor(np.concatenate(x)) for x in (summaries, returns))
        rows, counts = self._tensor(played.rows), self._tensor(played.counts)
        starts = counts.cumsum(0) - counts
        numbers = [played.slots, buffer.log_probs.ravel(), buffer.advantages.ravel()]
        columns = self._tensor(np.stack(numbers, dtype=np.float32))
        for _ in range(self.n_epochs):
            decisions = torch.randperm(len(counts)).to(self.device)
            waits = len(counts) + torch.randperm(len(targets) - len(counts)).to(self.device)
            for part, more in zip(
                *(x.tensor_split(parts) for x in (decisions, waits)), strict=True
            ):
                valued = torch.cat([part, more])
                slots, log_probs, advantages = columns.index_select(1, part)
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                kept = self._instructive(advantages)
                sizes, part = counts[part[kept]], part[kept]
                decision, slot = spread(sizes)
                chosen = rows.index_select(0, starts[part].index_select(0, decision) + slot)
                context = seen_by_value.index_select(0, part)
                batch = Minibatch(
                    seen_by_value.index_select(0, valued),
                    targets.index_select(0, valued),
                    len(advantages),
                    Choices(chosen, context, decision, slot, int(sizes.max())),
                    slots[kept].long(),
                    log_probs[kept],
                    advantages[kept],
                )
                yield [(batch, 1)]

    def _assess(self, batch: Minibatch) -> tuple[SlotDistribution, Tensor]:
        policy = self.policy.scorer.distribution(batch.choices)
        values = self.policy.scorer.values(batch.summaries)[:, 0]
        weight = len(values) / batch.decisions  # A waiting seat counts as much as a decision.
        return policy, weight * torch.nn.functional.mse_loss(values, batch.returns)

    def _reference_policy(self, batch: Minibatch) -> SlotDistribution:
        return self.reference.distribution(batch.choices)


def _summaries(waiting: Waiting) -> Array:
    seating = waiting.part.seating
    return seating.encoder.observe(seating.states, waiting.games, waiting.seats)["summary"]
