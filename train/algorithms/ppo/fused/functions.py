"""The kernels as autograd's functions, so that any loss can be built on them."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.products import aligned_floats
from hiddenranks.train.algorithms.ppo.fused import passes
from hiddenranks.train.algorithms.ppo.fused.layout import Layout, layout_of
from hiddenranks.train.algorithms.ppo.fused.passes import Inputs, Room
from hiddenranks.train.algorithms.ppo.fused.terms import Terms

_TINY = 1e-25  # A smaller gradient would soon be a subnormal number, and those are slow.


def _room_for(layout: Layout, inputs: Inputs) -> Room:
    sizes = (
        layout.size,
        layout.size,
        3 * layout.block,
        len(inputs.decisions) * layout.context_width,
        len(inputs.rows) * layout.hidden_width,
    )
    floats = aligned_floats(sum(sizes))
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    weights, totals, blocks, contexts, hidden = (floats[start:stop] for start, stop in bounds)
    return Room(weights, totals, blocks.reshape(3, -1), contexts, hidden)


def _differentiable(
    plain: Callable[[], Sequence[Tensor]], gradients: Sequence[Tensor], inputs: Sequence[Tensor]
) -> list[Tensor | None]:
    """A backward pass that can itself be differentiated, for `create_graph=True`."""
    pairs = [pair for pair in zip(plain(), gradients, strict=True) if pair[0].requires_grad]
    outputs, weights = zip(*pairs, strict=True)
    learning = [each for each in inputs if each.requires_grad]
    found = iter(torch.autograd.grad(outputs, learning, weights, create_graph=True))
    return [next(found) if each.requires_grad else None for each in inputs]


class _Perceptron(torch.autograd.Function):
    """An MLP's one output for each row. `plain` works out the same with torch's operations."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Inputs, plain: Callable[[], Tensor], learns: bool, *parameters: Tensor
    ) -> Tensor:
        arrays = [each.numpy(force=True) for each in parameters]
        layout = layout_of(tuple(each.shape for each in arrays))
        joined = np.concatenate(arrays, axis=None)
        room = _room_for(layout, inputs)
        out = np.empty(len(inputs.rows), np.float32)
        passes.forward(layout.layers, joined, inputs, room, learns, out)
        ctx.kept = layout, joined, inputs, room
        ctx.plain = plain
        ctx.save_for_backward(*parameters)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        parameters = ctx.saved_tensors
        if torch.is_grad_enabled():
            plain = _differentiable(lambda: [ctx.plain()], [gradient], parameters)
            return None, None, None, *plain
        layout, joined, inputs, room = ctx.kept
        found = np.empty_like(joined)
        gradients = nn.functional.hardshrink(gradient, _TINY).contiguous().numpy()
        passes.backward(layout.layers, joined, inputs, room, gradients, found)
        pieces = (found[place].reshape(shape) for place, shape in layout.parameters)
        return None, None, None, *map(torch.from_numpy, pieces)


class _Attach(torch.autograd.Function):
    """Terms that a kernel has worked out, as functions of the `outputs` that it read."""

    @staticmethod
    def forward(
        ctx: Any, outputs: Tensor, terms: Terms, plain: Callable[[], Sequence[Tensor]]
    ) -> tuple[Tensor, ...]:
        ctx.plain = plain
        ctx.save_for_backward(outputs, torch.from_numpy(terms.slopes))
        return scalars(terms.amounts)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        outputs, slopes = ctx.saved_tensors
        if torch.is_grad_enabled():
            return *_differentiable(ctx.plain, gradients, [outputs]), None, None
        return torch.stack(gradients) @ slopes, None, None


def scalars(numbers: Array) -> tuple[Tensor, ...]:
    """Not as views of one tensor, which autograd would let nobody change in place."""
    return tuple(torch.from_numpy(numbers[index, ...]) for index in range(len(numbers)))


def perceptron(inputs: Inputs, plain: Callable[[], Tensor] | None, *parameters: Tensor) -> Tensor:
    learns = torch.is_grad_enabled()  # It is always off inside `forward`.
    apply: Callable[..., Tensor] = _Perceptron.apply
    return apply(inputs, plain, learns, *parameters)


attach: Callable[..., tuple[Tensor, ...]] = _Attach.apply
