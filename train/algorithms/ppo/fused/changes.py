"""The backward pass through the top hidden layer, by what changes from one row to the next.

A row's errors there are its one gradient times the last layer's weights, at the units that are
active. The actions of a decision activate nearly the same units, so those masked weights differ
between neighbouring rows in few places. Both products take the differences, which are mostly zeros,
and running sums make up for that: it is summation by parts.
"""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.products import LANES, Matrix, at
from hiddenranks.envs.jit.decorators import kernel
from hiddenranks.envs.jit.intrinsics.lanes import load, multiply_add, repeated, store, where


@kernel
def write_changes(units: Matrix, rows: int, last_weights: Array, out: Matrix) -> None:
    """Each row's masked weights, less those of the row before."""
    for column in range(0, units.width, LANES):
        weights = load(last_weights, column, LANES)
        before = repeated(0, np.float32, LANES)
        for row in range(rows):
            masked = where(load(units.values, at(units, row, column), LANES) > 0, weights, 0)
            store(out.values, at(out, row, column), masked - before)
            before = masked


@kernel
def write_sums_from_each(inputs: Matrix, gradients: Array, out: Matrix) -> None:
    """For each row, the sum of gradient times inputs over it and all the later rows."""
    for column in range(0, inputs.width, LANES):
        total = repeated(0, np.float32, LANES)
        for row in range(len(gradients) - 1, -1, -1):
            own = load(inputs.values, at(inputs, row, column), LANES)
            total = multiply_add(gradients[row], own, total)
            store(out.values, at(out, row, column), total)


@kernel
def restore_errors(changes: Matrix, gradients: Array, units: Matrix) -> None:
    """Turn changes that have gone back through the layer into the errors of the `units` below."""
    for column in range(0, changes.width, LANES):
        total = repeated(0, np.float32, LANES)
        for row in range(len(gradients)):
            place = at(changes, row, column)
            total += load(changes.values, place, LANES)
            is_active = load(units.values, at(units, row, column), LANES) > 0
            store(changes.values, place, where(is_active, gradients[row] * total, 0))
