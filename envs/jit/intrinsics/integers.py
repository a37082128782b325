"""The bits of one 64-bit integer."""

from typing import Any

from hiddenranks.envs.jit.intrinsics.lowering import BIT, INT, call, lowered
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES


@lowered(lambda builder, bits: builder.ctpop(bits))
def count(bits: int) -> int:
    """The number of bits set."""
    raise NotImplementedError


@lowered(lambda builder, bits: builder.cttz(bits, BIT(0)))
def lowest(bits: int) -> int:
    """The position of the lowest bit set, or 64."""
    raise NotImplementedError


@lowered(lambda builder, bits: builder.sub(INT(63), builder.ctlz(bits, BIT(0))))
def highest(bits: int) -> int:
    """The position of the highest bit set, or -1."""
    raise NotImplementedError


@lowered(lambda builder, bits, places: builder.lshr(bits, places))
def shift_down(bits: int, places: int) -> int:
    """`bits >> places`, filling with zeros whatever the sign."""
    raise NotImplementedError


def _choose(builder: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    choice = builder.select(builder.icmp_signed("!=", condition, INT(0)), chosen, otherwise)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@lowered(_choose)
def choose(condition: int, chosen: int, otherwise: int) -> int:
    """`chosen if condition else otherwise`, without a branch for the processor to guess."""
    raise NotImplementedError


def _nth(builder: Any, bits: Any, index: Any) -> Any:
    if "+bmi2" in CPU_FEATURES:
        chosen = call(builder, "llvm.x86.bmi.pdep.64", builder.shl(INT(1), index), bits)
        return builder.cttz(chosen, BIT(0))
    position = INT(0)
    for width in (32, 16, 8, 4, 2, 1):  # A binary search without branches.
        further = builder.add(position, INT(width))
        below = builder.and_(bits, builder.sub(builder.shl(INT(1), further), INT(1)))
        fits = builder.icmp_signed("<=", builder.ctpop(below), index)
        position = builder.select(fits, further, position)
    return position


@lowered(_nth)
def nth(bits: int, index: int) -> int:
    """The position of the set bit that has `index` set bits below it."""
    raise NotImplementedError
