"""A `PackedBatch` whose heavy work is done by kernels."""

import copy
import functools
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.scorer import Scorer
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.train.algorithms.ppo import packed_batch
from hiddenranks.train.algorithms.ppo.fused import terms
from hiddenranks.train.algorithms.ppo.fused.functions import attach, perceptron, scalars
from hiddenranks.train.algorithms.ppo.fused.passes import Inputs
from hiddenranks.train.algorithms.ppo.objective import Loss, Objective
from hiddenranks.train.algorithms.ppo.packed_batch import PackedBatch, Rows, Selection

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_STOCK = (nn.Linear, nn.ReLU, nn.Sequential)
_NONE = np.empty(0, np.float32)
_ONE_OWNER = np.zeros(1, np.int64)


def can_fuse(scorer: Scorer) -> bool:
    """Whether the kernels give what it would. An algorithm may change or hook its layers."""
    _, *layers = scorer.modules()
    unbiased = [each for each in layers if isinstance(each, nn.Linear) and each.bias is None]
    return (
        all(type(layer) in _STOCK for layer in layers)
        and unbiased == [scorer.row]
        and all(map(_alternates, (scorer.score, scorer.value)))
        and not any(getattr(layer, hooks) for layer in layers for hooks in _HOOKS)
        and all(each.is_cpu and each.dtype == torch.float32 for each in scorer.parameters())
    )


def _alternates(layers: nn.Sequential) -> bool:
    return list(map(type, layers)) == [nn.ReLU, nn.Linear] * (len(layers) // 2)


def _parameters(layers: nn.Sequential) -> list[Tensor]:
    linear = [layer for layer in layers if isinstance(layer, nn.Linear)]
    return [each for layer in linear for each in (layer.weight, layer.bias)]


@entry
def _list_rows(
    firsts: Array, counts: Array, decisions: Array, rows: Array, owners: Array, slots: Array
) -> int:
    """What `PackedBatch._select` gives. Returns the most rows that one decision has."""
    place = 0
    widest = 0
    for owner in range(len(decisions)):
        decision = decisions[owner]
        widest = max(widest, counts[decision])
        for slot in range(counts[decision]):
            rows[place] = firsts[decision] + slot
            owners[place] = owner
            slots[place] = slot
            place += 1
    return widest


def _plain_terms(objective: Objective, batch: PackedBatch, names: Sequence[str]) -> list[Tensor]:
    found = objective.loss(batch).terms
    return [found.get(name, torch.zeros(())) for name in names]


class FusedBatch(PackedBatch):
    """For a scorer that `can_fuse`. It agrees with its parent to within rounding."""

    @classmethod
    def warm_up(cls) -> None:
        """Compile the kernels, on one row of one feature."""
        features = torch.zeros(1, 1, dtype=torch.int8)
        first = torch.zeros(1, dtype=torch.int64)
        cls._select(Rows.of(features, first + 1), first)
        inputs = Inputs(features.numpy(), _ONE_OWNER, _ONE_OWNER, features.numpy(), _ONE_OWNER)
        zero = np.zeros(1, np.float32)
        arrays = _ONE_OWNER + 1, zero, zero, zero, zero, zero, zero, _NONE
        given = terms.Given(*arrays, 0.0, 0.0, 0.0, 0.0)
        terms.stock_loss(zero, zero, given)
        shapes = (1,), (1, 1), (1, 1), (1,)
        with torch.enable_grad():
            parameters = [torch.zeros(shape, requires_grad=True) for shape in shapes]
            torch.autograd.backward(perceptron(inputs, None, *parameters))

    @staticmethod
    def _select(rows: Rows, decisions: Tensor) -> Selection:
        counts = rows.counts.numpy()
        chosen = decisions.numpy()
        listed = np.empty((3, counts[chosen].sum()), np.int64)
        widest = _list_rows(rows.firsts.numpy(), counts, chosen, *listed)
        index, decision, slot = map(torch.from_numpy, listed)
        return Selection(rows, decisions, index, decision, slot, widest)

    def _score(self, scorer: Scorer, selection: Selection) -> Tensor:
        summaries = self._rollout.summaries
        plain = functools.partial(packed_batch.score, scorer, selection, summaries)
        inputs = Inputs(
            features=selection.among.features.numpy(),
            rows=selection.rows.numpy(),
            owners=selection.decision.numpy(),
            summaries=summaries.numpy(),
            decisions=selection.decisions.numpy(),
        )
        first = scorer.context.weight, scorer.context.bias, scorer.row.weight
        return perceptron(inputs, plain, *first, *_parameters(scorer.score))

    def _score_another(self, scorer: Scorer) -> Tensor:
        if can_fuse(scorer):
            return super()._score_another(scorer)
        return packed_batch.score(scorer, self._every, self._rollout.summaries)

    def _value(self, valued: Tensor) -> Tensor:
        scorer = self._scorer
        summaries = self._rollout.summaries
        plain = functools.partial(packed_batch.value, scorer, valued, summaries)
        inputs = Inputs(
            features=summaries.numpy(),
            rows=valued.numpy(),
            owners=np.zeros(len(valued), np.int64),
            summaries=summaries.numpy(),
            decisions=_ONE_OWNER,
        )
        first = scorer.summary.bias, scorer.summary.weight
        return perceptron(inputs, plain, *first, *_parameters(scorer.value))

    def loss_by(self, objective: Objective) -> Loss:
        """What `objective.loss` gives, by a kernel where it can."""
        if not self._is_ordinary(objective):
            return objective.loss(self)

        given = self._given(objective)
        logits, values = self._likely_logits, self._all_values
        of_policy, of_values, statistics = terms.stock_loss(
            logits.numpy(force=True), values.numpy(force=True), given
        )
        as_now = copy.copy(self)  # Other targets may be assigned before the backward pass.

        def attached(
            names: Sequence[str], outputs: Tensor, found: terms.Terms
        ) -> dict[str, Tensor]:
            plain = functools.partial(_plain_terms, objective, as_now, names)
            return dict(zip(names, attach(outputs, found, plain), strict=True))

        # In two graphs, so that the policy and the values can each take a step of their own.
        named = attached(terms.POLICY_TERMS, logits, of_policy)
        named |= attached(terms.VALUE_TERMS, values, of_values)
        order = ["policy", "value", "waiting", "entropy", "phase_entropy", "reference"]
        if not len(given.waiting_returns):
            order.remove("waiting")
        if objective.phase_weights is None:
            order.remove("phase_entropy")
        if objective.reference is None:
            order.remove("reference")
        measured = dict(zip(terms.STATISTICS, scalars(statistics), strict=True))
        return Loss({name: named[name] for name in order}, measured)

    def _is_ordinary(self, objective: Objective) -> bool:
        """Whether the kernels cover it. An algorithm may learn a weight, or assign any tensor."""
        weights = objective.value_weight, objective.entropy_weight
        return (
            objective.value_clip is None
            and all(isinstance(each, int | float) for each in weights)
            and all(self._is_data(each) for each in (self.advantages, self.returns))
        )

    def _is_data(self, by_decision: object) -> bool:
        return (
            isinstance(by_decision, Tensor)
            and by_decision.shape == self._decisions.shape
            and by_decision.dtype == torch.float32
            and by_decision.is_contiguous()
            and not by_decision.requires_grad
        )

    def _given(self, objective: Objective) -> terms.Given:
        kept = self._kept if isinstance(self._kept, slice) else self._kept.numpy()
        phase_weights = _NONE
        if objective.phase_weights is not None:
            phase_weights = objective.phase_weights.numpy()[self.phases.numpy()[kept]]
        reference = _NONE
        if objective.reference is not None:
            reference = self._reference_logits(cast(Scorer, objective.reference)).numpy()
        return terms.Given(
            counts=self.likely.among.counts.numpy()[self.likely.decisions.numpy()],
            slots=self._slots.numpy()[kept],
            log_probs=self._likely_log_probs.numpy()[kept],
            advantages=self.advantages.numpy()[kept],
            phase_weights=phase_weights,
            reference=reference,
            returns=self.returns.numpy(),
            waiting_returns=self._waiting_returns.numpy(),
            clip=objective.clip,
            value_weight=float(objective.value_weight),
            entropy_weight=float(objective.entropy_weight),
            reference_weight=float(objective.reference_weight),
        )
