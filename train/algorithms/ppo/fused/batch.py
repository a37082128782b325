"""A `PackedBatch` whose heavy work is done by kernels."""

import functools

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks.agents.networks.scorer import Assessment, Scorer
from hiddenranks.train.algorithms.ppo import packed_batch
from hiddenranks.train.algorithms.ppo.fused import softmax
from hiddenranks.train.algorithms.ppo.fused.functions import assess, perceptron
from hiddenranks.train.algorithms.ppo.fused.passes import Inputs
from hiddenranks.train.algorithms.ppo.packed_batch import PackedBatch, Rows, Selection

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_STOCK = (nn.Linear, nn.ReLU, nn.Sequential)
_NO_REFERENCE = np.empty(0, np.float32)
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


class FusedBatch(PackedBatch):
    """For a scorer that `can_fuse`. It agrees with its parent to within rounding."""

    @classmethod
    def warm_up(cls) -> None:
        """Compile the kernels, on one row of one feature."""
        features = torch.zeros(1, 1, dtype=torch.int8)
        first = torch.zeros(1, dtype=torch.int64)
        selection = cls._select(Rows.of(features, first + 1), first)
        inputs = Inputs(features.numpy(), _ONE_OWNER, _ONE_OWNER, features.numpy(), _ONE_OWNER)
        shapes = (1,), (1, 1), (1, 1), (1,)
        with torch.enable_grad():
            parameters = [torch.zeros(shape, requires_grad=True) for shape in shapes]
            logits = perceptron(inputs, None, *parameters)
            torch.autograd.backward(cls._assess(logits, selection, first, None).entropy.sum())

    @staticmethod
    def _select(rows: Rows, decisions: Tensor) -> Selection:
        counts = rows.counts.numpy()
        chosen = decisions.numpy()
        listed = np.empty((3, counts[chosen].sum()), np.int64)
        widest = softmax.list_rows(rows.firsts.numpy(), counts, chosen, *listed)
        index, decision, slot = map(torch.from_numpy, listed)
        return Selection(rows, decisions, index, decision, slot, widest)

    def _score(self, scorer: Scorer, selection: Selection) -> Tensor:
        summaries = self._rollout.summaries
        plain = functools.partial(packed_batch.score, scorer, selection, summaries)
        if scorer is not self._scorer and not can_fuse(scorer):
            return plain()
        inputs = Inputs(
            features=selection.among.features.numpy(),
            rows=selection.rows.numpy(),
            owners=selection.decision.numpy(),
            summaries=summaries.numpy(),
            decisions=selection.decisions.numpy(),
        )
        first = scorer.context.weight, scorer.context.bias, scorer.row.weight
        return perceptron(inputs, plain, *first, *_parameters(scorer.score))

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

    @staticmethod
    def _assess(
        logits: Tensor, selection: Selection, slots: Tensor, reference: Tensor | None
    ) -> Assessment:
        plain = functools.partial(
            packed_batch.assess, selection=selection, slots=slots, reference=reference
        )
        counts = selection.among.counts.numpy()[selection.decisions.numpy()]
        others = _NO_REFERENCE if reference is None else reference.numpy()
        return Assessment(*assess(logits, others, counts, slots.numpy(), plain))
