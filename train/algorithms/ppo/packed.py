"""The scorer's collector: compiled rollouts, and minibatches without padding or masks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.inference import keep_likely, sample_packed
from hiddenranks.agents.networks.scorer import Choices, Scorer, spread
from hiddenranks.train.algorithms.ppo.batches import Minibatch, PackedBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.collector import (
    DIVERGED,
    EPSILON,
    Collector,
    Decided,
    new_key,
)
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import Waiting


class _Step(NamedTuple):
    """One decision in every game, with only its likely actions and the one taken."""

    rows: Array  # (counts.sum(), row features)
    counts: Array  # (games,)
    slots: Array  # (games,): of the action taken, among those kept
    summaries: Array  # (games, summary features)


class _Waited(NamedTuple):
    step: int
    waiting: Waiting
    summaries: Array  # (n, summary features)


class _Rollout(NamedTuple):
    """All the steps end to end, on the device."""

    rows: Tensor  # (counts.sum(), row features)
    counts: Tensor  # (decisions,)
    first_rows: Tensor  # (decisions,)
    played: Tensor  # (3, decisions): slots, log-probabilities and advantages, to gather at once
    summaries: Tensor  # (decisions + waiting seats, summary features)
    returns: Tensor  # (decisions + waiting seats,)


class PackedCollector(Collector):
    """The collector for the scorer. `actor` is its compiled copy, which the caller keeps current.

    An action's gradient is in proportion to its probability, so the update leaves out those below
    `ppo.negligible`. They are most of the rows, and come back once they rise above it. With
    nothing negligible, the scorer learns what it would through a `NetworkCollector`.
    """

    env: PackedEnv

    def __init__(
        self, recipe: Recipe, env: PackedEnv, device: str, *, scorer: Scorer, actor: ScorerAgent
    ) -> None:
        super().__init__(recipe, env, device)
        self._scorer = scorer
        self._actor = actor
        negligible = recipe.ppo.negligible
        self._log_negligible = math.log(negligible) if negligible else -math.inf
        self._steps: list[_Step] = []
        self._waited: list[_Waited] = []

    def warm_up(self) -> None:
        self.decide(0)
        super().warm_up()

    def begin_rollout(self) -> None:
        self._steps = []
        self._waited = []

    def decide(self, step: int) -> Decided:
        rows, counts, summaries = self.env.observation
        slots = np.empty(len(counts), np.int64)
        row_log_probs = np.empty(len(rows))
        sample_packed(
            self._actor.flat_weights, rows, counts, summaries, new_key(), slots, row_log_probs
        )
        if slots.min() < 0:
            raise DivergenceError(DIVERGED)
        log_probs = self._keep_likely(slots, row_log_probs)
        return Decided(slots, log_probs, self.acting_values())

    def _keep_likely(self, slots: Array, row_log_probs: Array) -> Array:
        """Keep this step. Returns (games,): each action's log-probability among those kept."""
        seen = self.env.observation
        rows = seen.rows.copy()  # The kernel closes these three up in place.
        counts = seen.counts.copy()
        slots = slots.copy()
        log_probs = np.empty(len(counts), np.float32)
        used = keep_likely(rows, counts, slots, row_log_probs, self._log_negligible, log_probs)
        self._steps.append(_Step(rows[:used].copy(), counts, slots, seen.summary))
        return log_probs

    def keep_waiting(self, step: int, waiting: Waiting) -> None:
        self._waited.append(_Waited(step, waiting, self._summaries(waiting)))

    def acting_values(self) -> Array:
        return self._values(self.env.observation.summary)

    def waiting_values(self, waiting: Waiting) -> Array:
        return self._values(self._summaries(waiting))

    def _summaries(self, waiting: Waiting) -> Array:
        states = self.env.visible_states(waiting.part)
        encoder = waiting.part.seating.encoder
        return encoder.observe(states, waiting.games, waiting.seats)["summary"]

    def _values(self, summaries: Array) -> Array:
        with torch.no_grad():
            values = self._scorer.values(self._tensor(summaries))
        return values[:, 0].cpu().numpy()

    def minibatches(self, buffer: SeatBuffer) -> Iterator[Minibatch]:
        rollout = self._join(buffer)
        num_decisions = len(rollout.counts)
        num_waiting = len(rollout.returns) - num_decisions
        splits = self._minibatches_per_epoch()
        for _ in range(self._settings.epochs):
            decisions = torch.randperm(num_decisions).to(self.device)
            waiting = num_decisions + torch.randperm(num_waiting).to(self.device)
            for some_decisions, some_waiting in zip(
                decisions.tensor_split(splits), waiting.tensor_split(splits), strict=True
            ):
                yield [self._batch(rollout, some_decisions, some_waiting)]

    def _join(self, buffer: SeatBuffer) -> _Rollout:
        summaries = [step.summaries for step in self._steps]
        returns = [buffer.returns.ravel()]
        for waited in self._waited:
            summaries.append(waited.summaries)
            returns.append(buffer.returns_of(waited.step, waited.waiting))
        counts = self._tensor(np.concatenate([step.counts for step in self._steps]))
        slots = np.concatenate([step.slots for step in self._steps])
        played = [slots, buffer.log_probs.ravel(), buffer.advantages.ravel()]
        return _Rollout(
            rows=self._tensor(np.concatenate([step.rows for step in self._steps])),
            counts=counts,
            first_rows=counts.cumsum(0) - counts,
            played=self._tensor(np.stack(played, dtype=np.float32)),
            summaries=self._tensor(np.concatenate(summaries)),
            returns=self._tensor(np.concatenate(returns)),
        )

    def _batch(self, rollout: _Rollout, decisions: Tensor, waiting: Tensor) -> PackedBatch:
        """`decisions` and `waiting` are indices into the rollout's summaries."""
        slots, log_probs, advantages = rollout.played.index_select(1, decisions)
        advantages = (advantages - advantages.mean()) / (advantages.std() + EPSILON)
        kept = self._filter(advantages)
        valued = torch.cat([decisions, waiting])
        return PackedBatch(
            share=1,
            choices=_choices(rollout, decisions[kept]),
            slots=slots[kept].long(),
            log_probs=log_probs[kept],
            advantages=advantages[kept],
            decisions=len(decisions),
            summaries=rollout.summaries.index_select(0, valued),
            returns=rollout.returns.index_select(0, valued),
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _choices(rollout: _Rollout, decisions: Tensor) -> Choices:
    counts = rollout.counts[decisions]
    decision_of_row, slot_of_row = spread(counts)
    rows = rollout.first_rows[decisions].index_select(0, decision_of_row) + slot_of_row
    return Choices(
        rows=rollout.rows.index_select(0, rows),
        summaries=rollout.summaries.index_select(0, decisions),
        decision=decision_of_row,
        slot=slot_of_row,
        widest=int(counts.max()),
    )
