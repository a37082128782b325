"""The float32 dot product, added up in one order on every processor."""

from typing import Any

from llvmlite import ir

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import INT, LANE, ArrayValue, call, lowered, shuffle
from hiddenranks.envs.jit.numba_internals import cgutils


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
