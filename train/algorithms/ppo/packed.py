"""The scorer's collector: compiled rollouts, and minibatches without padding or masks."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import DivergenceError
from hiddenranks.agents.networks.compiled_scorer import ScorerAgent
from hiddenranks.agents.networks.inference import keep_likely, sample_packed
from hiddenranks.agents.networks.scorer import Scorer
from hiddenranks.train.algorithms.ppo.batch import Learning, TrainingBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.collector import (
    DIVERGED,
    EPSILON,
    Collector,
    Cutting,
    Decided,
    new_key,
)
from hiddenranks.train.algorithms.ppo.fused.batch import FusedBatch, can_fuse
from hiddenranks.train.algorithms.ppo.packed_batch import (
    PackedBatch,
    PackedRollout,
    ReferenceLogits,
    Rows,
    Whole,
)
from hiddenranks.train.algorithms.ppo.packed_env import PackedEnv
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import Waiting


class _Step(NamedTuple):
    """One decision in every game, with only its likely actions and the one taken."""

    counts: Array  # (games,)
    slots: Array  # (games,): of the action taken, among those kept
    summaries: Array  # (games, summary features)


class _Waited(NamedTuple):
    step: int
    waiting: Waiting
    summaries: Array  # (n, summary features)


class _WholeStep(NamedTuple):
    """The same decisions with every legal action."""

    rows: Array  # (counts.sum(), row features)
    counts: Array  # (games,)
    row_actions: Array  # (counts.sum(),)
    is_likely: Array  # (counts.sum(),): whether its `_Step` has that row
    log_probs: Array  # (games,): of the action taken


class PackedCollector(Collector):
    """The collector for the scorer. `actor` is its compiled copy, which the caller keeps current.

    An action's gradient is in proportion to its probability, so the update leaves out those below
    `ppo.negligible`. They are most of the rows, and come back once they rise above it. With
    nothing negligible, the scorer learns what it would through a `NetworkCollector`. With
    `keeps_all` those rows are kept too, for the batches of an algorithm that may read them.
    """

    env: PackedEnv

    def __init__(
        self,
        recipe: Recipe,
        env: PackedEnv,
        device: str,
        learning: Learning,
        *,
        actor: ScorerAgent,
        keeps_all: bool,
    ) -> None:
        super().__init__(recipe, env, device, learning)
        self._keeps_all = keeps_all
        self._actor = actor
        negligible = recipe.ppo.negligible
        self._log_negligible = math.log(negligible) if negligible else -math.inf
        # Kernels have one thread, so torch's operations may be quicker with more.
        self._may_fuse = recipe.threads == 1
        self._steps: list[_Step] = []
        self._rows = np.empty((0, env.row_width), np.int8)  # of those steps, and room for more
        self._rows_used = 0
        self._whole_steps: list[_WholeStep] = []
        self._waited: list[_Waited] = []

    def warm_up(self) -> None:
        self.decide(0)
        super().warm_up()
        if self._fuses():
            FusedBatch.warm_up()

    def _fuses(self) -> bool:
        return self._may_fuse and can_fuse(cast(Scorer, self.learning.network))

    def begin_rollout(self) -> None:
        self._steps = []
        if self._keeps_all:  # A user's algorithm may have kept a batch of the last rollout.
            self._rows = np.empty_like(self._rows)
        self._rows_used = 0
        self._whole_steps = []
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
        taken = counts.cumsum() - counts + slots
        if self._keeps_all:
            self._keep_whole(taken, row_log_probs)
        actions = self.env.row_actions[taken].astype(np.int64)
        return Decided(actions, log_probs, self.acting_values())

    def _keep_whole(self, taken: Array, row_log_probs: Array) -> None:
        rows, counts, _ = self.env.observation
        is_likely = row_log_probs >= self._log_negligible
        is_likely[taken] = True
        row_actions = self.env.row_actions.copy()
        log_probs = row_log_probs[taken].astype(np.float32)
        self._whole_steps.append(_WholeStep(rows.copy(), counts, row_actions, is_likely, log_probs))

    def _keep_likely(self, slots: Array, row_log_probs: Array) -> Array:
        """Keep this step. Returns (games,): each action's log-probability among those kept."""
        seen = self.env.observation
        if self._rows_used + len(seen.rows) > len(self._rows):
            self._make_room(2 * (self._rows_used + len(seen.rows)))
        counts = seen.counts.copy()  # The kernel changes these two in place.
        slots = slots.copy()
        log_probs = np.empty(len(counts), np.float32)
        kept = self._rows[self._rows_used :]
        floor = self._log_negligible
        self._rows_used += keep_likely(
            seen.rows, counts, slots, row_log_probs, floor, kept, log_probs
        )
        self._steps.append(_Step(counts, slots, seen.summary))
        return log_probs

    def _make_room(self, rows: int) -> None:
        larger = np.empty((rows, self.env.row_width), np.int8)
        larger[: self._rows_used] = self._rows[: self._rows_used]
        self._rows = larger

    def keep_waiting(self, step: int, waiting: Waiting) -> None:
        self._waited.append(_Waited(step, waiting, self._summaries(waiting)))

    def acting_values(self) -> Array:
        return self._actor.values_of(self.env.observation.summary)

    def waiting_values(self, waiting: Waiting) -> Array:
        return self._actor.values_of(self._summaries(waiting))

    def _summaries(self, waiting: Waiting) -> Array:
        states = self.env.visible_states(waiting.part)
        encoder = waiting.part.seating.encoder
        return encoder.observe(states, waiting.games, waiting.seats)["summary"]

    def minibatches(self, buffer: SeatBuffer, cutting: Cutting) -> Iterator[TrainingBatch]:
        rollout = self._join(buffer)
        num_decisions = len(rollout.likely.counts)
        num_waiting = len(rollout.returns) - num_decisions
        splits = self._minibatches_per_epoch(cutting.batch_size)
        kind = FusedBatch if self._fuses() else PackedBatch
        for _ in range(cutting.epochs):
            decisions = torch.randperm(num_decisions).to(self.device)
            waiting = num_decisions + torch.randperm(num_waiting).to(self.device)
            for some_decisions, some_waiting in zip(
                decisions.tensor_split(splits), waiting.tensor_split(splits), strict=True
            ):
                yield self._batch(kind, rollout, some_decisions, some_waiting, cutting.normalises)

    def _join(self, buffer: SeatBuffer) -> PackedRollout:
        summaries = [step.summaries for step in self._steps]
        returns = [buffer.returns.ravel()]
        for waited in self._waited:
            summaries.append(waited.summaries)
            returns.append(buffer.returns_of(waited.step, waited.waiting))
        counts = self._tensor(np.concatenate([step.counts for step in self._steps]))
        slots = np.concatenate([step.slots for step in self._steps])
        played = [slots, buffer.log_probs.ravel(), buffer.advantages.ravel()]
        rows = self._tensor(self._rows[: self._rows_used])
        return PackedRollout(
            likely=Rows.of(rows, counts),
            played=self._tensor(np.stack(played, dtype=np.float32)),
            values=self._tensor(buffer.values.ravel()),
            summaries=self._tensor(np.concatenate(summaries)),
            returns=self._tensor(np.concatenate(returns)),
            reference=ReferenceLogits(len(counts), rows),
            whole=self._join_whole(buffer) if self._keeps_all else None,
        )

    def _join_whole(self, buffer: SeatBuffer) -> Whole:
        steps = _WholeStep(*map(np.concatenate, zip(*self._whole_steps, strict=True)))
        row_actions = steps.row_actions.astype(np.int64)
        return Whole(
            rows=Rows.of(self._tensor(steps.rows), self._tensor(steps.counts)),
            row_actions=self._tensor(row_actions),
            is_likely=self._tensor(steps.is_likely),
            likely_actions=self._tensor(row_actions[steps.is_likely]),
            actions=self._tensor(buffer.actions.ravel().astype(np.int64)),
            log_probs=self._tensor(steps.log_probs),
            most_rows=self.env.most_rows,
            num_actions=max(part.seating.game.num_actions for part in self.env.parts),
        )

    def _batch(
        self,
        kind: type[PackedBatch],
        rollout: PackedRollout,
        decisions: Tensor,
        waiting: Tensor,
        normalises: bool,
    ) -> PackedBatch:
        slots, log_probs, advantages = rollout.played.index_select(1, decisions)
        if normalises:
            advantages = (advantages - advantages.mean()) / (advantages.std() + EPSILON)
        return kind(
            self.learning,
            rollout,
            decisions=decisions,
            waiting=waiting,
            played=(slots, log_probs, advantages),
            kept=self._filter(advantages),
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)
