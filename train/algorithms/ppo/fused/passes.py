"""Kernels for one of the scorer's MLPs, forward and backward.

They take a block of rows through all the layers while it is in the processor's cache, where torch
would take a whole minibatch through one operation after another.
"""

from typing import Annotated, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks import products
from hiddenranks.agents.networks.architecture import MOST_UNITS
from hiddenranks.agents.networks.products import BLOCK, LANES, LINEAR, RECTIFIED, Matrix, at
from hiddenranks.envs.jit.decorators import entry, inline, kernel
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.lanes import convert, load, multiply_add, store, where
from hiddenranks.envs.jit.intrinsics.memory import CACHE_LINE, prefetch, scratch
from hiddenranks.envs.jit.structs import Record, dtype_of
from hiddenranks.train.algorithms.ppo.fused import changes, layout
from hiddenranks.train.algorithms.ppo.fused.layout import CONTEXT, FIRST, Layer


class Inputs(NamedTuple):
    """Which rows to take from a rollout's. Without a context, every owner is 0."""

    features: Array  # (all the rollout's, row features)
    rows: Array  # (rows,): indices into `features`
    owners: Array  # (rows,): indices into `decisions`
    summaries: Array  # (all the rollout's, summary features)
    decisions: Array  # (decisions,): indices into `summaries`


class Room(NamedTuple):
    """Uninitialised floats. Only `hidden` is kept from the forward pass to the backward."""

    weights: Array  # (the layout's size,)
    totals: Array  # the same
    blocks: Array  # (3, the layout's block)
    contexts: Array  # (decisions x the context's width,)
    hidden: Array  # (rows x the hidden width,)


class _Zeros(Record):
    row: Annotated[Array, np.float32, MOST_UNITS]


_ZEROS = dtype_of(_Zeros)


@inline
def _biases(layer: Layer, flat: Array) -> Matrix:
    return Matrix(flat[layout.biases_at(layer) :], 0, layer.width)


@inline
def _outputs(layers: Array, number: int, hidden: Array, first_row: int) -> Matrix:
    stride = layers[len(layers) - 1].column
    layer = layers[number]
    return Matrix(hidden[first_row * stride + layer.column :], stride, layer.width)


@kernel
def _gather(features: Array, rows: Array, first: int, room: Array) -> Matrix:
    """The block of these rows that begins at `first`. They lie anywhere, so it fetches the next."""
    block = products.features_in(room, features)
    for row in range(first, min(first + BLOCK, len(rows))):
        coming = features[rows[min(row + BLOCK, len(rows) - 1)]]
        for byte in range(0, len(coming) + CACHE_LINE, CACHE_LINE):
            prefetch(coming, byte)
        products.put_row(block, row - first, features[rows[row]])
    return block


@inline
def _add_row(total: Matrix, row: int, terms: Matrix, term: int) -> None:
    for column in range(0, total.width, LANES):
        place = at(total, row, column)
        added = load(terms.values, at(terms, term, column), LANES)
        store(total.values, place, load(total.values, place, LANES) + added)


@entry
def forward(
    layers: Array, parameters: Array, inputs: Inputs, room: Room, keeps: bool, out: Array
) -> None:
    """Write each row's output. `parameters` are torch's, end to end.

    Unless it `keeps` the hidden units for a backward pass, each block's take the last one's place.
    """
    last = len(layers) - 1
    weights = room.weights
    layout.pack_by_input(layers, parameters, weights)
    context = _biases(layers[CONTEXT], weights)
    if layers[CONTEXT].inputs:
        width = context.width
        for first in range(0, len(inputs.decisions), BLOCK):
            some = inputs.decisions[first : first + BLOCK]
            found = Matrix(room.contexts[first * width :], width, width)
            block = _gather(inputs.summaries, inputs.decisions, first, room.blocks[0])
            products.multiply(block, len(some), weights, context, found, LINEAR)
        context = Matrix(room.contexts, width, width)

    for first in range(0, len(inputs.rows), BLOCK):
        rows = inputs.rows[first : first + BLOCK]
        below = _gather(inputs.features, inputs.rows, first, room.blocks[0])
        top = first if keeps else 0
        biases = context
        if layers[CONTEXT].inputs:
            biases = _outputs(layers, FIRST, room.hidden, top)
            for row in range(len(rows)):
                owner = inputs.owners[first + row]
                products.copy_row(biases, row, context.values[at(context, owner, 0) :])
        for number in range(FIRST, last):
            above = _outputs(layers, number, room.hidden, top)
            own = weights[layers[number].offset :]
            products.multiply(below, len(rows), own, biases, above, RECTIFIED)
            below = above
            biases = _biases(layers[number + 1], weights)
        for row in range(len(rows)):
            units = below.values[at(below, row, 0) :]
            out[first + row] = dot(units, weights[layers[last].offset :], below.width)
            out[first + row] += biases.values[0]


@entry
def backward(
    layers: Array, parameters: Array, inputs: Inputs, room: Room, gradients: Array, out: Array
) -> None:
    """From each output's gradient, write those of the `parameters`."""
    last = len(layers) - 1
    weights, totals = room.weights, room.totals
    layout.pack_by_output(layers, parameters, weights)
    totals.fill(0)
    room.contexts.fill(0)
    width = layers[CONTEXT].width
    by_decision = Matrix(room.contexts, width, width)
    for first in range(0, len(inputs.rows), BLOCK):
        rows = inputs.rows[first : first + BLOCK]
        own = gradients[first : first + BLOCK]
        top = _outputs(layers, last - 1, room.hidden, first)
        errors = Matrix(room.blocks[1], top.width, top.width)
        _through_last(layers[last], room, top, own, errors)
        for number in range(last - 1, FIRST, -1):
            layer = layers[number]
            below = _outputs(layers, number - 1, room.hidden, first)
            lower = Matrix(room.blocks[1 + (last - number) % 2], below.width, below.width)
            _add_biases(layer, errors, len(rows), totals)
            if number == last - 1 and layers[CONTEXT].inputs:  # So its rows are actions.
                sums = Matrix(room.blocks[0], below.width, below.width)
                changes.write_changes(top, len(rows), weights[layers[last].offset :], errors)
                changes.write_sums_from_each(below, own, sums)
                _through_weights(layer, room, errors, len(rows), sums, lower)
                changes.restore_errors(lower, own, below)
            else:
                _through_weights(layer, room, errors, len(rows), below, lower)
                _through_relu(below, len(rows), lower)
            errors = lower
        block = _gather(inputs.features, inputs.rows, first, room.blocks[0])
        products.accumulate(errors, len(rows), block, totals[layers[FIRST].offset :])
        for row in range(len(rows)):
            _add_row(by_decision, inputs.owners[first + row], errors, row)

    for first in range(0, len(inputs.decisions), BLOCK):
        some = inputs.decisions[first : first + BLOCK]
        errors = Matrix(room.contexts[first * width :], width, width)
        _add_biases(layers[CONTEXT], errors, len(some), totals)
        if layers[CONTEXT].inputs:
            block = _gather(inputs.summaries, inputs.decisions, first, room.blocks[0])
            products.accumulate(errors, len(some), block, totals)
    layout.unpack_by_output(layers, totals, out)


@kernel
def _through_weights(
    layer: Layer, room: Room, errors: Matrix, rows: int, below: Matrix, lower: Matrix
) -> None:
    """Add to the gradient of a layer's weights, and pass its `errors` down to `lower`."""
    products.accumulate(errors, rows, below, room.totals[layer.offset :])
    zeros = Matrix(scratch(_ZEROS).row[: lower.width], 0, lower.width)
    zeros.values.fill(0)
    products.multiply(errors, rows, room.weights[layer.offset :], zeros, lower, LINEAR)


@kernel
def _add_biases(layer: Layer, errors: Matrix, rows: int, totals: Array) -> None:
    """Add these rows' part of their gradient."""
    for column in range(0, layer.width, LANES):
        place = layout.biases_at(layer) + column
        total = load(totals, place, LANES)
        for row in range(rows):
            total += load(errors.values, at(errors, row, column), LANES)
        store(totals, place, total)


@inline
def _through_last(
    layer: Layer, room: Room, units: Matrix, gradients: Array, errors: Matrix
) -> None:
    weights = room.weights[layer.offset :]
    totals = room.totals[layer.offset :]
    for row in range(len(gradients)):
        gradient = gradients[row]
        totals[units.width] += gradient
        for column in range(0, units.width, LANES):
            active = load(units.values, at(units, row, column), LANES)
            store(totals, column, multiply_add(gradient, active, load(totals, column, LANES)))
            error = gradient * load(weights, column, LANES)
            store(errors.values, at(errors, row, column), where(active > 0, error, 0))


@inline
def _through_relu(units: Matrix, rows: int, errors: Matrix) -> None:
    for row in range(rows):
        for column in range(0, units.width, LANES):
            active = load(units.values, at(units, row, column), LANES)
            place = at(errors, row, column)
            passes = convert(active > 0, np.float32)  # `where` would become a slow masked store.
            store(errors.values, place, passes * load(errors.values, place, LANES))
