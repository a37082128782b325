"""Products of float32 matrices for the compiled scorer, in play and in its update.

About half of the features, and of what a ReLU gives, are zeros. So each row of a product is built
as a sum of the right matrix's *lines*, each times a *factor* from the left one, and the zero
factors are passed over. The lines are added in order, so a row does not depend on those beside it.
"""

import math
from collections.abc import Callable
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import inline, kernel, named
from hiddenranks.envs.jit.intrinsics.integers import lowest
from hiddenranks.envs.jit.intrinsics.lanes import (
    Lanes,
    convert,
    load,
    maximum,
    multiply_add,
    packed,
    repeated,
    store,
    where,
)
from hiddenranks.envs.jit.intrinsics.memory import CACHE_LINE, scratch
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES
from hiddenranks.envs.jit.structs import WORD, Record, dtype_of

LANES = 16  # Every width is a multiple of this.
BLOCK = WORD  # the most rows in one call
RECTIFIED, LINEAR = 0.0, -math.inf  # floors for `multiply`

_WIDEST = 96  # columns of a row that registers hold, which are called a *strip*
# A multiply-add waits for the one before it, so a strip of few registers takes two rows at once.
_WIDEST_PAIRED = _WIDEST if "+avx512f" in CPU_FEATURES else 32

_Strip: TypeAlias = tuple[Lanes, Lanes]  # its head and its tail


class Matrix(NamedTuple):
    """Rows of floats within a flat array."""

    values: Array
    stride: int  # from one row to the next. With 0, every row is the first.
    width: int


class _Factors(NamedTuple):
    """Up to 64 for each row of a product."""

    values: Array
    stride: int  # from one row's to the next row's
    step: int  # from one of a row's to its next
    nonzero: Array  # (rows,): sets of bits


class _Sum(NamedTuple):
    """`out = max(start + factors @ lines, floor)`."""

    factors: _Factors
    lines: Matrix
    start: Matrix
    out: Matrix
    floor: float


class _Sets(Record):
    by_row: Annotated[Array, np.int64, BLOCK]


_SETS = dtype_of(_Sets)


def padded_width(units: int) -> int:
    return -(-units // LANES) * LANES


def aligned_floats(size: int) -> Array:
    """Uninitialised, and beginning at a cache line."""
    room = np.empty(size + LANES, np.float32)
    first = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[first : first + size]


@inline
def at(matrix: Matrix, row: int, column: int) -> int:
    """An entry's place in `values`."""
    return row * matrix.stride + column


@inline
def features_in(room: Array, features: Array) -> Matrix:
    """A matrix for some rows of these features, as floats."""
    width = (features.shape[1] + LANES - 1) // LANES * LANES
    return Matrix(room, width, width)


@inline
def put_row(matrix: Matrix, row: int, features: Array) -> None:
    """From int8."""
    line = matrix.values[at(matrix, row, 0) :]
    store(line, matrix.width - LANES, repeated(0, np.float32, LANES))
    if len(features) < LANES:
        for index in range(len(features)):
            line[index] = features[index]
        return
    for block in range(0, len(features), LANES):
        first = min(block, len(features) - LANES)
        store(line, first, convert(load(features, first, LANES), np.float32))


@inline
def copy_row(matrix: Matrix, row: int, values: Array) -> None:
    line = matrix.values[at(matrix, row, 0) :]
    for first in range(0, matrix.width, LANES):
        store(line, first, load(values, first, LANES))


def _strip_adder(strip: int) -> Callable[..., None]:
    # LLVM keeps lanes in vector registers only if their count is a power of two, so a strip has a
    # head and a tail. One that needs no tail repeats its head, and LLVM drops the copy.
    head = 1 << strip.bit_length() - 1
    tail = strip - head or head
    tail_at = strip - tail
    together = 2 if strip <= _WIDEST_PAIRED else 1

    @named(f"strip_{strip}", inline)
    def read(matrix: Matrix, row: int, column: int) -> _Strip:
        place = at(matrix, row, column)
        return load(matrix.values, place, head), load(matrix.values, place + tail_at, tail)

    @named(f"strip_{strip}", inline)
    def write(task: _Sum, row: int, column: int, totals: _Strip) -> None:
        place = at(task.out, row, column)
        store(task.out.values, place, maximum(task.floor, totals[0]))
        if tail_at:
            store(task.out.values, place + tail_at, maximum(task.floor, totals[1]))

    @named(f"strip_{strip}", inline)
    def plus(totals: _Strip, factor: float, line: _Strip) -> _Strip:
        return multiply_add(factor, line[0], totals[0]), multiply_add(factor, line[1], totals[1])

    @named(f"strip_{strip}", inline)
    def add_strip(task: _Sum, rows: int, column: int) -> None:
        values, stride, step, nonzero = task.factors
        for row in range(0, rows, together):
            partner = min(row + together - 1, rows - 1)
            totals = read(task.start, row, column)
            partners = read(task.start, partner, column)
            left = nonzero[row] | nonzero[partner]
            while left:
                each = lowest(left)
                left &= left - 1
                line = read(task.lines, each, column)
                totals = plus(totals, values[row * stride + each * step], line)
                partners = plus(partners, values[partner * stride + each * step], line)
            write(task, row, column, totals)
            if together > 1:
                write(task, partner, column, partners)

    return add_strip


_add_16, _add_32, _add_48, _add_64, _add_80, _add_96 = map(
    _strip_adder, range(LANES, _WIDEST + 1, LANES)
)


@kernel
def _add_up(task: _Sum, rows: int) -> None:
    """In the fewest strips, of nearly equal widths."""
    column = 0
    for strips_left in range((task.out.width + _WIDEST - 1) // _WIDEST, 0, -1):
        strip = (task.out.width - column) // LANES // strips_left * LANES
        if strip == 16:
            _add_16(task, rows, column)
        elif strip == 32:
            _add_32(task, rows, column)
        elif strip == 48:
            _add_48(task, rows, column)
        elif strip == 64:
            _add_64(task, rows, column)
        elif strip == 80:
            _add_80(task, rows, column)
        else:
            _add_96(task, rows, column)
        column += strip


@kernel
def multiply(
    inputs: Matrix, rows: int, weights: Array, start: Matrix, out: Matrix, floor: float
) -> None:
    """`out = max(start + inputs @ weights, floor)`. `start` may be `out` itself."""
    nonzero = scratch(_SETS).by_row[:]
    for first in range(0, inputs.width, WORD):  # So many lines stay in the nearest cache.
        columns = min(WORD, inputs.width - first)
        for row in range(rows):
            nonzero[row] = _nonzero_columns(inputs.values[at(inputs, row, first) :], columns)
        factors = _Factors(inputs.values[first:], inputs.stride, 1, nonzero)
        lines = Matrix(weights[first * out.width :], out.width, out.width)
        is_last = first + columns == inputs.width
        task = _Sum(factors, lines, out if first else start, out, floor if is_last else LINEAR)
        _add_up(task, rows)


@inline
def _nonzero_columns(values: Array, columns: int) -> int:
    found = 0
    for first in range(0, columns, LANES):
        zeros = packed(load(values, first, LANES) == 0)
        found |= (zeros ^ (1 << LANES) - 1) << first
    return found


@kernel
def accumulate(errors: Matrix, rows: int, inputs: Matrix, totals: Array) -> None:
    """`totals += errors.T @ inputs`, which is a layer's gradient with a row for each output."""
    nonzero = scratch(_SETS).by_row[:]
    half = BLOCK // 2
    for first in range(0, errors.width, BLOCK):
        units = min(BLOCK, errors.width - first)
        for unit in range(0, units, LANES):
            upper = _nonzero_rows(errors, 0, min(rows, half), first + unit)
            lower = _nonzero_rows(errors, half, rows, first + unit)
            store(nonzero, unit, upper | lower << half)
        factors = _Factors(errors.values[first:], 1, errors.stride, nonzero)
        out = Matrix(totals[first * inputs.width :], inputs.width, inputs.width)
        _add_up(_Sum(factors, inputs, out, out, LINEAR), units)


@inline
def _nonzero_rows(matrix: Matrix, first_row: int, last_row: int, column: int) -> Lanes:
    """A set for each of `LANES` columns. It takes up to 32 rows, whose bits fit a float's lane."""
    found = repeated(0, np.uint32, LANES)
    for row in range(first_row, last_row):
        zeros = load(matrix.values, at(matrix, row, column), LANES) == 0
        found |= where(zeros, 0, repeated(1 << row - first_row, np.uint32, LANES))
    return convert(found, np.int64)
