"""Where an MLP's parameters lie for the kernels, and the copying to and from torch's order.

An MLP's first layer is the *context*, which is worked out once for each decision, and stands in for
the second's biases. The last has one output. The kernels read all the layers from one flat array,
padded to whole lanes, in which each layer's biases follow its weights.
"""

import functools
import math
from typing import NamedTuple, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.products import BLOCK, padded_width
from hiddenranks.envs.jit.decorators import inline, kernel
from hiddenranks.envs.jit.structs import Float, Int64, Record, dtype_of
from hiddenranks.envs.layout import ONE

Shape: TypeAlias = tuple[int, ...]
CONTEXT, FIRST = 0, 1  # among the layers


class Layer(Record):
    inputs: Int64
    outputs: Int64
    biases: Int64  # how many
    depth: Int64  # its inputs, padded
    width: Int64  # its outputs, padded
    source: Int64  # where it begins among torch's parameters, end to end
    offset: Int64  # and in the kernels' flat array
    column: Int64  # where its outputs begin in the matrix of hidden units
    scale: Float  # The first layers read int8 features, and their weights make up for that.


class Layout(NamedTuple):
    layers: Array  # of `Layer`
    size: int  # of the flat array
    block: int  # floats, for a block of the widest layer
    context_width: int
    hidden_width: int
    parameters: list[tuple[slice, Shape]]  # among torch's, end to end


@functools.cache
def layout_of(shapes: tuple[Shape, ...]) -> Layout:
    """For a context's weights if it has any, the first biases and weights, and then the rest."""
    matrices = [shape for shape in shapes if len(shape) == 2]
    if len(shapes[0]) == 1:
        matrices.insert(CONTEXT, (matrices[0][0], 0))
    layers = []
    source = offset = column = 0
    for number, (outputs, inputs) in enumerate(matrices):
        biases = 0 if number == FIRST else outputs
        depth = padded_width(inputs)
        width = 1 if number == len(matrices) - 1 else padded_width(outputs)
        scale = 1 / ONE if number <= FIRST else 1
        layers.append((inputs, outputs, biases, depth, width, source, offset, column, scale))
        source += outputs * inputs + biases
        offset += depth * width + padded_width(width)
        column += 0 if number == CONTEXT else width
    ends = np.cumsum([math.prod(shape) for shape in shapes]).tolist()
    return Layout(
        layers=np.array(layers, dtype_of(Layer)),
        size=offset,
        block=BLOCK * max(padded_width(size) for shape in matrices for size in shape),
        context_width=padded_width(matrices[CONTEXT][0]),
        hidden_width=column - 1,
        parameters=list(zip(map(slice, [0, *ends], ends), shapes, strict=True)),
    )


@inline
def biases_at(layer: Layer) -> int:
    return layer.offset + layer.depth * layer.width


@kernel
def pack_by_input(layers: Array, parameters: Array, flat: Array) -> None:
    """For the forward pass, with a row of weights for each input."""
    flat.fill(0)
    for layer in layers:
        inputs, outputs, scale = layer.inputs, layer.outputs, layer.scale
        weights = parameters[layer.source :]
        for index in range(inputs):
            line = flat[layer.offset + index * layer.width :]
            for output in range(outputs):
                line[output] = scale * weights[output * inputs + index]
        _copy(weights[outputs * inputs :], flat[biases_at(layer) :], layer.biases, 1)


@kernel
def pack_by_output(layers: Array, parameters: Array, flat: Array) -> None:
    """The weights that errors flow back through, with a row for each output."""
    for layer in layers[FIRST + 1 :]:
        flat[layer.offset : biases_at(layer)].fill(0)
        for output in range(layer.outputs):
            line = parameters[layer.source + output * layer.inputs :]
            _copy(line, flat[layer.offset + output * layer.depth :], layer.inputs, 1)


@kernel
def unpack_by_output(layers: Array, flat: Array, gradients: Array) -> None:
    """Into the order of torch's parameters."""
    for layer in layers:
        weights = gradients[layer.source :]
        for output in range(layer.outputs):
            line = flat[layer.offset + output * layer.depth :]
            _copy(line, weights[output * layer.inputs :], layer.inputs, layer.scale)
        _copy(flat[biases_at(layer) :], weights[layer.outputs * layer.inputs :], layer.biases, 1)


@inline
def _copy(source: Array, target: Array, count: int, scale: float) -> None:
    for index in range(count):
        target[index] = np.float32(scale) * source[index]
