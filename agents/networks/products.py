"""Products of float32 matrices for the compiled scorer, in play and in its update.

Over half of the features, and of what a ReLU gives, are zeros. So rows are taken four at a time,
as a *tile*, and a column that is zero in the whole tile is passed over. Each sum is still added up
in the order of its columns, so a row's result does not depend on the rows beside it.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.architecture import MOST_UNITS
from hiddenranks.envs.jit.decorators import inline, kernel, named
from hiddenranks.envs.jit.intrinsics.integers import count
from hiddenranks.envs.jit.intrinsics.lanes import (
    convert,
    load,
    maximum,
    multiply_add,
    packed,
    repeated,
    store,
)
from hiddenranks.envs.jit.intrinsics.memory import CACHE_LINE, scratch
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES
from hiddenranks.envs.jit.structs import Record, dtype_of

LANES = 16  # Every width is a multiple of this.
TILE = 4  # rows
BLOCK = 64  # the most rows in one call
RECTIFIED, LINEAR = 0.0, -math.inf  # floors for `multiply`

_STRIP = 64 if "+avx512f" in CPU_FEATURES else LANES  # the columns of a tile that registers hold
# _SET_BITS[byte]: the positions of its ones, and then anything.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.int16)


class Matrix(NamedTuple):
    """Rows of floats within a flat array, which has room for whole tiles."""

    values: Array
    stride: int  # from one row to the next. With 0, every row is the first.
    width: int


class _Live(Record):
    """For each tile of a block, the columns that are not all zeros."""

    columns: Annotated[Array, np.int16, BLOCK // TILE, MOST_UNITS + LANES]
    counts: Annotated[Array, np.int64, BLOCK // TILE]


_LIVE = dtype_of(_Live)


def padded_width(units: int) -> int:
    return -(-units // LANES) * LANES


def aligned_floats(size: int) -> Array:
    """Uninitialised, and beginning at a cache line."""
    room = np.empty(size + LANES, np.float32)
    first = -room.ctypes.data % CACHE_LINE // room.itemsize
    return room[first : first + size]


@inline
def whole_tiles(rows: int) -> int:
    return (rows + TILE - 1) // TILE * TILE


@inline
def at(matrix: Matrix, row: int, column: int) -> int:
    """An entry's place in `values`."""
    return row * matrix.stride + column


@inline
def features_in(room: Array, features: Array) -> Matrix:
    """A matrix for some rows of these features, as floats."""
    width = (features.shape[1] + LANES - 1) // LANES * LANES
    return Matrix(room, width, width)


@kernel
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


@kernel
def copy_row(matrix: Matrix, row: int, values: Array) -> None:
    line = matrix.values[at(matrix, row, 0) :]
    for first in range(0, matrix.width, LANES):
        store(line, first, load(values, first, LANES))


@kernel
def clear_rest_of_tile(matrix: Matrix, rows: int) -> None:
    for row in range(rows, whole_tiles(rows)):
        for first in range(0, matrix.width, LANES):
            store(matrix.values, at(matrix, row, first), repeated(0, np.float32, LANES))


@inline
def _find_live(inputs: Matrix, rows: int, live: _Live) -> None:
    for tile in range(whole_tiles(rows) // TILE):
        values = inputs.values[at(inputs, TILE * tile, 0) :]
        found = 0
        for first in range(0, inputs.width, LANES):
            zeros = load(values, first, LANES) == 0
            for row in range(1, TILE):
                zeros &= load(values, row * inputs.stride + first, LANES) == 0
            for shift in range(0, LANES, 8):
                byte = ~packed(zeros) >> shift & 255
                store(live.columns[tile], found, load(_SET_BITS[byte], 0, 8) + (first + shift))
                found += count(byte)
        live.counts[tile] = found


def _multiplier(strip: int) -> Callable[..., None]:
    @named(f"strip_{strip}", inline)
    def multiply_strip(
        column: int,
        inputs: Matrix,
        rows: int,
        live: _Live,
        weights: Array,
        start: Matrix,
        out: Matrix,
        floor: float,
    ) -> None:
        for tile in range(whole_tiles(rows) // TILE):
            top = TILE * tile
            first = load(start.values, at(start, top, column), strip)
            second = load(start.values, at(start, top + 1, column), strip)
            third = load(start.values, at(start, top + 2, column), strip)
            fourth = load(start.values, at(start, top + 3, column), strip)
            for index in range(live.counts[tile]):
                each = live.columns[tile, index]
                line = load(weights, each * out.width + column, strip)
                first = multiply_add(inputs.values[at(inputs, top, each)], line, first)
                second = multiply_add(inputs.values[at(inputs, top + 1, each)], line, second)
                third = multiply_add(inputs.values[at(inputs, top + 2, each)], line, third)
                fourth = multiply_add(inputs.values[at(inputs, top + 3, each)], line, fourth)
            store(out.values, at(out, top, column), maximum(floor, first))
            store(out.values, at(out, top + 1, column), maximum(floor, second))
            store(out.values, at(out, top + 2, column), maximum(floor, third))
            store(out.values, at(out, top + 3, column), maximum(floor, fourth))

    return multiply_strip


def _accumulator(strip: int) -> Callable[..., None]:
    @named(f"strip_{strip}", inline)
    def accumulate_strip(
        column: int, inputs: Matrix, rows: int, live: _Live, errors: Matrix, totals: Array
    ) -> None:
        for tile in range(whole_tiles(rows) // TILE):
            top = TILE * tile
            first = load(errors.values, at(errors, top, column), strip)
            second = load(errors.values, at(errors, top + 1, column), strip)
            third = load(errors.values, at(errors, top + 2, column), strip)
            fourth = load(errors.values, at(errors, top + 3, column), strip)
            for index in range(live.counts[tile]):
                each = live.columns[tile, index]
                total = load(totals, each * errors.width + column, strip)
                total = multiply_add(inputs.values[at(inputs, top, each)], first, total)
                total = multiply_add(inputs.values[at(inputs, top + 1, each)], second, total)
                total = multiply_add(inputs.values[at(inputs, top + 2, each)], third, total)
                total = multiply_add(inputs.values[at(inputs, top + 3, each)], fourth, total)
                store(totals, each * errors.width + column, total)

    return accumulate_strip


def _row_multiplier(strip: int) -> Callable[..., None]:
    @named(f"strip_{strip}", inline)
    def multiply_row_strip(
        column: int, features: Array, weights: Array, biases: Array, out: Matrix
    ) -> None:
        total = load(biases, column, strip)
        for each in range(len(features)):
            line = load(weights, each * out.width + column, strip)
            total = multiply_add(features[each], line, total)
        store(out.values, column, total)

    return multiply_row_strip


def _strip_by_strip(for_strip: Callable[[int], Callable[..., None]]) -> Callable[..., None]:
    """A kernel of (width, arguments), which covers that width with the widest strips that fit."""
    half_strip = max(_STRIP // 2, LANES)
    wide, middling, narrow = map(for_strip, (_STRIP, half_strip, LANES))

    @named(for_strip.__name__, inline)
    def cover(width: int, arguments: Any) -> None:
        column = 0
        while column + _STRIP <= width:
            wide(column, *arguments)
            column += _STRIP
        if column + half_strip <= width:
            middling(column, *arguments)
            column += half_strip
        if column < width:
            narrow(column, *arguments)

    return cover


_multiply, _accumulate, _multiply_row = map(
    _strip_by_strip, (_multiplier, _accumulator, _row_multiplier)
)


@kernel
def multiply(
    inputs: Matrix, rows: int, weights: Array, start: Matrix, out: Matrix, floor: float
) -> None:
    """`out = max(start + inputs @ weights, floor)`. `start` may be `out` itself."""
    live = scratch(_LIVE)
    _find_live(inputs, rows, live)
    _multiply(out.width, (inputs, rows, live, weights, start, out, floor))


@kernel
def accumulate(inputs: Matrix, rows: int, errors: Matrix, totals: Array) -> None:
    """`totals += inputs.T @ errors`. The rest of the errors' last tile must be zeros."""
    live = scratch(_LIVE)
    _find_live(inputs, rows, live)
    _accumulate(errors.width, (inputs, rows, live, errors, totals))


@kernel
def multiply_row(features: Array, weights: Array, biases: Array, out: Matrix) -> None:
    """`out = biases + features @ weights`, for one row."""
    _multiply_row(out.width, (features, weights, biases, out))
