"""Float32 products, for the compiled network."""

from typing import Any

from llvmlite import ir

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import (
    BIT,
    INT,
    LANE,
    ArrayValue,
    call,
    lowered,
    shuffle,
)
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES, cgutils

TILE_STRIDE = 2048 + 16  # floats from one row of `dense_tile` to the next
TILE_ROWS, TILE_COLUMNS = 4, 32 if "+avx512f" in CPU_FEATURES else 16  # What registers hold.


def _dense_tile(
    builder: Any,
    out: ArrayValue,
    inputs: ArrayValue,
    count: Any,
    weights: ArrayValue,
    biases: ArrayValue,
    width: Any,
    rectify: Any,
) -> None:
    floats = ir.VectorType(ir.FloatType(), TILE_COLUMNS)

    def vector(array: ArrayValue, start: Any) -> Any:
        return builder.bitcast(array.element(start, TILE_COLUMNS), floats.as_pointer())

    bias = builder.load(vector(biases, INT(0)), align=4)
    sums = [cgutils.alloca_once_value(builder, bias) for _ in range(TILE_ROWS)]
    with cgutils.for_range(builder, count) as loop:
        line = builder.load(vector(weights, builder.mul(loop.index, width)), align=4)
        for row, total in enumerate(sums):
            value = builder.load(inputs.element(builder.add(loop.index, INT(row * TILE_STRIDE))))
            lone = builder.insert_element(floats(None), value, LANE(0))
            terms = shuffle(builder, lone, [0] * TILE_COLUMNS), line, builder.load(total)
            builder.store(call(builder, f"llvm.fmuladd.v{TILE_COLUMNS}f32", *terms), total)
    for row, total in enumerate(sums):
        result = builder.load(total)
        cut = builder.select(builder.fcmp_ordered("<", result, floats(None)), floats(None), result)
        result = builder.select(builder.trunc(rectify, BIT), cut, result)
        builder.store(result, vector(out, INT(row * TILE_STRIDE)), align=4)


@lowered(_dense_tile)
def dense_tile(
    out: Array, inputs: Array, count: int, weights: Array, biases: Array, width: int, rectify: int
) -> None:
    """One tile of `inputs @ weights + biases` in float32, cut off at zero if `rectify`.

    Rows of `out` and `inputs` lie TILE_STRIDE apart, and the `count` rows of `weights` `width`.
    """


def _dot(builder: Any, first: ArrayValue, second: ArrayValue, count: Any) -> Any:
    floats = ir.VectorType(ir.FloatType(), 8)
    total = cgutils.alloca_once_value(builder, floats(None))
    with cgutils.for_range_slice(builder, INT(0), count, INT(8)) as (start, _):
        terms = [builder.bitcast(each.load(start, 32), floats) for each in (first, second)]
        builder.store(call(builder, "llvm.fmuladd.v8f32", *terms, builder.load(total)), total)
    sums = builder.load(total)
    for gap in (4, 2, 1):
        sums = builder.fadd(sums, shuffle(builder, sums, [lane ^ gap for lane in range(8)]))
    return builder.extract_element(sums, LANE(0))


@lowered(_dot)
def dot(first: Array, second: Array, count: int) -> float:
    """The sum of the first `count` products, a multiple of 8, in float32."""
    raise NotImplementedError
