"""The kernels as autograd's functions, so that any loss can be built on them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.products import BLOCK, TILE, aligned_floats, padded_width
from hiddenranks.envs.layout import ONE
from hiddenranks.train.algorithms.ppo.fused import passes, softmax
from hiddenranks.train.algorithms.ppo.fused.passes import COLUMN, CONTEXT, FIRST, WIDTH, Inputs

Shape = tuple[int, ...]


class _Place(NamedTuple):
    """Where a parameter lies in the flat array."""

    start: int
    stop: int
    width: int  # of its layer
    scale: float  # The first layers read int8 features, and their weights make up for that.


class _Layout(NamedTuple):
    table: Array
    places: list[_Place]  # by parameter
    size: int
    block: int  # floats, for a block of the widest layer


@functools.cache
def _layout(shapes: tuple[Shape, ...], has_context: bool) -> _Layout:
    """For a context's weights if it has any, the first biases and weights, and then the rest."""
    matrices = [shape for shape in shapes if len(shape) == 2]
    if not has_context:
        matrices.insert(CONTEXT, (matrices[0][0], 0))
    table = []
    places = []
    offset = column = 0
    for layer, (outputs, inputs) in enumerate(matrices):
        width = 1 if layer == len(matrices) - 1 else padded_width(outputs)
        inputs = inputs if layer <= FIRST else padded_width(inputs)
        table.append((inputs, width, offset, column))
        biases = offset + inputs * width
        if inputs:
            places.append(_Place(offset, biases, width, 1 / ONE if layer <= FIRST else 1.0))
        if layer != FIRST:
            places.append(_Place(biases, biases + outputs, width, 1.0))
        offset = biases + padded_width(width)
        column += 0 if layer == CONTEXT else width
    widest = max(padded_width(size) for shape in matrices for size in shape)
    return _Layout(np.array(table), places, offset, BLOCK * widest)


def _zeros(size: int) -> Array:
    floats = aligned_floats(size)
    floats.fill(0)
    return floats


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
        ctx: Any, inputs: Inputs, plain: Callable[[], Tensor], *parameters: Tensor
    ) -> Tensor:
        arrays = [each.numpy(force=True) for each in parameters]
        layout = _layout(tuple(each.shape for each in arrays), has_context=arrays[0].ndim == 2)
        table = layout.table
        flat = _zeros(layout.size)
        by_output = _zeros(layout.size)
        for array, (start, stop, width, scale) in zip(arrays, layout.places, strict=True):
            if array.ndim == 1:
                flat[start:stop] = array
            else:
                passes.pack(array, scale, width, flat[start:stop], by_output[start:stop])
        contexts = aligned_floats((len(inputs.decisions) + TILE) * table[CONTEXT, WIDTH])
        hidden = aligned_floats((len(inputs.rows) + TILE) * table[-1, COLUMN])
        rooms = aligned_floats(3 * layout.block).reshape(3, -1)
        out = np.empty(len(inputs.rows), np.float32)
        passes.forward(table, flat, inputs, rooms[0], contexts, hidden, out)
        ctx.kept = layout, flat, by_output, inputs, rooms, contexts, hidden
        ctx.plain = plain
        ctx.save_for_backward(*parameters)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        parameters = ctx.saved_tensors
        if torch.is_grad_enabled():
            return None, None, *_differentiable(lambda: [ctx.plain()], [gradient], parameters)
        layout, flat, by_output, inputs, rooms, contexts, hidden = ctx.kept
        totals = _zeros(layout.size)
        contexts.fill(0)
        gradients = gradient.contiguous().numpy()
        passes.backward(
            layout.table, flat, by_output, inputs, rooms, hidden, gradients, contexts, totals
        )
        found = []
        for parameter, (start, stop, width, scale) in zip(parameters, layout.places, strict=True):
            array = np.empty(parameter.shape, np.float32)
            if array.ndim == 1:
                array[:] = totals[start:stop]
            else:
                passes.unpack(totals[start:stop], scale, width, array)
            found.append(torch.from_numpy(array))
        return None, None, *found


class _Assess(torch.autograd.Function):
    """Each decision's log-probability of its slot, its entropy, and its KL from `reference`."""

    @staticmethod
    def forward(
        ctx: Any,
        logits: Tensor,
        reference: Array,
        counts: Array,
        slots: Array,
        plain: Callable[[Tensor], Sequence[Tensor]],
    ) -> tuple[Tensor, ...]:
        kept = np.empty((3, len(logits)), np.float32)
        assessed = np.empty((3, len(counts)), np.float32)
        softmax.assess(logits.numpy(force=True), reference, counts, slots, kept, assessed)
        ctx.kept = counts, slots, kept, assessed
        ctx.plain = plain
        ctx.save_for_backward(logits)
        return tuple(map(torch.from_numpy, assessed))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (logits,) = ctx.saved_tensors
        if torch.is_grad_enabled():
            (found,) = _differentiable(lambda: ctx.plain(logits), gradients, [logits])
            return found, None, None, None, None
        out = np.empty(len(logits), np.float32)
        counts, slots, kept, assessed = ctx.kept
        softmax.assess_backward(counts, slots, kept, assessed, torch.stack(gradients).numpy(), out)
        return torch.from_numpy(out), None, None, None, None


perceptron: Callable[..., Tensor] = _Perceptron.apply
assess: Callable[..., tuple[Tensor, ...]] = _Assess.apply
