"""Kernels for one of the scorer's MLPs, forward and backward.

They take a block of rows through all the layers while it is in the processor's cache, where torch
would take a whole minibatch through one operation after another.

A *table* has a row for each layer. The first is the context, which is worked out once for each
decision, and stands in for the second's biases. The last has one output. A layer's weights lie in
one flat array, by input, and its biases follow them.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks import products
from hiddenranks.agents.networks.architecture import MOST_UNITS
from hiddenranks.agents.networks.products import BLOCK, LANES, LINEAR, RECTIFIED, Matrix, at
from hiddenranks.envs.jit.decorators import entry, inline, kernel
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.lanes import load, multiply_add, store, where
from hiddenranks.envs.jit.intrinsics.memory import scratch
from hiddenranks.envs.jit.structs import Record, dtype_of

# The columns of a table. A layer's outputs begin at its COLUMN in the matrix of hidden units.
INPUTS, WIDTH, OFFSET, COLUMN = range(4)
CONTEXT, FIRST = 0, 1  # its first rows
_TINY = 1e-25  # A smaller gradient would soon be a subnormal number, and those are slow.


class Inputs(NamedTuple):
    """Which rows to take from a rollout's. Without a context, every owner is 0."""

    features: Array  # (all the rollout's, row features)
    rows: Array  # (rows,): indices into `features`
    owners: Array  # (rows,): indices into `decisions`
    summaries: Array  # (all the rollout's, summary features)
    decisions: Array  # (decisions,): indices into `summaries`


class _Zeros(Record):
    row: Annotated[Array, np.float32, MOST_UNITS]


_ZEROS = dtype_of(_Zeros)


@entry
def pack(matrix: Array, scale: float, width: int, by_input: Array, by_output: Array) -> None:
    """Lay out torch's (outputs, inputs) for the forward pass, and as it is for the backward."""
    outputs, inputs = matrix.shape
    stride = len(by_output) // width
    for output in range(outputs):
        for index in range(inputs):
            by_output[output * stride + index] = matrix[output, index]
    for index in range(inputs):
        for output in range(outputs):
            by_input[index * width + output] = np.float32(scale) * matrix[output, index]


@entry
def unpack(by_input: Array, scale: float, width: int, matrix: Array) -> None:
    for output in range(matrix.shape[0]):
        for index in range(matrix.shape[1]):
            matrix[output, index] = np.float32(scale) * by_input[index * width + output]


@inline
def _biases(table: Array, layer: int, flat: Array) -> Matrix:
    width = table[layer, WIDTH]
    return Matrix(flat[table[layer, OFFSET] + table[layer, INPUTS] * width :], 0, width)


@inline
def _outputs(table: Array, layer: int, hidden: Array, first_row: int) -> Matrix:
    stride = table[len(table) - 1, COLUMN]
    return Matrix(hidden[first_row * stride + table[layer, COLUMN] :], stride, table[layer, WIDTH])


@kernel
def _gather(features: Array, rows: Array, room: Array) -> Matrix:
    block = products.features_in(room, features)
    for row in range(len(rows)):
        products.put_row(block, row, features[rows[row]])
    products.clear_rest_of_tile(block, len(rows))
    return block


@inline
def _add_row(total: Matrix, row: int, terms: Matrix, term: int) -> None:
    for column in range(0, total.width, LANES):
        place = at(total, row, column)
        added = load(terms.values, at(terms, term, column), LANES)
        store(total.values, place, load(total.values, place, LANES) + added)


@entry
def forward(
    table: Array,
    flat: Array,
    inputs: Inputs,
    room: Array,
    contexts: Array,
    hidden: Array,
    out: Array,
) -> None:
    """Write each row's output, and keep its `hidden` units. `room` holds a block of any layer."""
    last = len(table) - 1
    context = _biases(table, CONTEXT, flat)
    if table[CONTEXT, INPUTS]:
        width = context.width
        for first in range(0, len(inputs.decisions), BLOCK):
            some = inputs.decisions[first : first + BLOCK]
            found = Matrix(contexts[first * width :], width, width)
            block = _gather(inputs.summaries, some, room)
            products.multiply(block, len(some), flat, context, found, LINEAR)
        context = Matrix(contexts, width, width)

    for first in range(0, len(inputs.rows), BLOCK):
        rows = inputs.rows[first : first + BLOCK]
        below = _gather(inputs.features, rows, room)
        biases = _outputs(table, FIRST, hidden, first)
        for row in range(len(rows)):
            owner = inputs.owners[first + row]
            products.copy_row(biases, row, context.values[at(context, owner, 0) :])
        products.clear_rest_of_tile(biases, len(rows))
        for layer in range(FIRST, last):
            above = _outputs(table, layer, hidden, first)
            weights = flat[table[layer, OFFSET] :]
            products.multiply(below, len(rows), weights, biases, above, RECTIFIED)
            below = above
            biases = _biases(table, layer + 1, flat)
        for row in range(len(rows)):
            units = below.values[at(below, row, 0) :]
            out[first + row] = dot(units, flat[table[last, OFFSET] :], below.width)
            out[first + row] += biases.values[0]


@entry
def backward(
    table: Array,
    flat: Array,
    by_output: Array,
    inputs: Inputs,
    rooms: Array,
    hidden: Array,
    gradients: Array,
    context_errors: Array,
    totals: Array,
) -> None:
    """From each output's gradient, add to `totals`, which is laid out as `flat` is.

    `rooms` is (3, a block of any layer). `context_errors` must be zeros.
    """
    last = len(table) - 1
    zeros = scratch(_ZEROS).row[:]
    zeros.fill(0)
    width = table[CONTEXT, WIDTH]
    by_decision = Matrix(context_errors, width, width)
    for first in range(0, len(inputs.rows), BLOCK):
        rows = inputs.rows[first : first + BLOCK]
        top = _outputs(table, last - 1, hidden, first)
        errors = Matrix(rooms[1], top.width, top.width)
        _through_last(table, flat, top, gradients[first : first + BLOCK], errors, totals)
        for layer in range(last - 1, FIRST, -1):
            below = _outputs(table, layer - 1, hidden, first)
            offset = table[layer, OFFSET]
            for row in range(len(rows)):
                _add_row(_biases(table, layer, totals), 0, errors, row)
            products.accumulate(below, len(rows), errors, totals[offset:])
            lower = Matrix(rooms[1 + (last - layer) % 2], below.width, below.width)
            nothing = Matrix(zeros, 0, below.width)
            products.multiply(errors, len(rows), by_output[offset:], nothing, lower, LINEAR)
            _through_relu(below, len(rows), lower)
            errors = lower
        block = _gather(inputs.features, rows, rooms[0])
        products.accumulate(block, len(rows), errors, totals[table[FIRST, OFFSET] :])
        for row in range(len(rows)):
            _add_row(by_decision, inputs.owners[first + row], errors, row)

    for first in range(0, len(inputs.decisions), BLOCK):
        some = inputs.decisions[first : first + BLOCK]
        errors = Matrix(context_errors[first * width :], width, width)
        for row in range(len(some)):
            _add_row(_biases(table, CONTEXT, totals), 0, errors, row)
        if table[CONTEXT, INPUTS]:
            block = _gather(inputs.summaries, some, rooms[0])
            products.accumulate(block, len(some), errors, totals)


@inline
def _through_last(
    table: Array, flat: Array, units: Matrix, gradients: Array, errors: Matrix, totals: Array
) -> None:
    offset = table[len(table) - 1, OFFSET]
    for row in range(len(gradients)):
        gradient = gradients[row] * np.float32(abs(gradients[row]) >= _TINY)
        totals[offset + units.width] += gradient
        for column in range(0, units.width, LANES):
            active = load(units.values, at(units, row, column), LANES)
            total = load(totals, offset + column, LANES)
            store(totals, offset + column, multiply_add(gradient, active, total))
            error = gradient * load(flat, offset + column, LANES)
            store(errors.values, at(errors, row, column), where(active > 0, error, 0))
    products.clear_rest_of_tile(errors, len(gradients))


@inline
def _through_relu(units: Matrix, rows: int, errors: Matrix) -> None:
    for row in range(rows):
        for column in range(0, units.width, LANES):
            active = load(units.values, at(units, row, column), LANES)
            place = at(errors, row, column)
            store(errors.values, place, where(active > 0, load(errors.values, place, LANES), 0))
