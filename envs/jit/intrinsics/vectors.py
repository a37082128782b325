"""Many bytes at a time, for the encoders. Arrays hold bytes unless an operation says not."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import (
    BIT,
    BYTE,
    INT,
    LANE,
    SHORT,
    ArrayValue,
    call,
    lowered,
    shuffle,
)
from hiddenranks.envs.jit.numba_internals import CPU_FEATURES, cgutils
from hiddenranks.envs.jit.structs import WORD

BLOCK = 32  # bytes that a `*_block` operation writes


def _splat(builder: Any, value: Any, count: int) -> Any:
    byte = builder.bitcast(builder.trunc(value, BYTE), ir.VectorType(BYTE, 1))
    return shuffle(builder, byte, [0] * count)


def _as_bytes(builder: Any, flags: Any) -> Any:
    return builder.zext(flags, ir.VectorType(BYTE, flags.type.count))


@lowered(lambda builder, values: builder.bitcast(values.load(INT(0), 8), INT))
def load_word(values: Array) -> int:
    """The first 8 bytes as one integer, the first byte lowest."""
    raise NotImplementedError


def _reorder_word(builder: Any, word: Any, order: Any) -> Any:
    if "+ssse3" in CPU_FEATURES:
        pair, block = ir.VectorType(INT, 2), ir.VectorType(BYTE, 16)
        both = [builder.insert_element(pair(None), each, LANE(0)) for each in (word, order)]
        moved = call(
            builder, "llvm.x86.ssse3.pshuf.b.128", *(builder.bitcast(each, block) for each in both)
        )
        return builder.extract_element(builder.bitcast(moved, pair), LANE(0))
    values, places = (builder.bitcast(each, ir.VectorType(BYTE, 8)) for each in (word, order))
    moved = values
    for lane in map(LANE, range(8)):
        value = builder.extract_element(values, builder.extract_element(places, lane))
        moved = builder.insert_element(moved, value, lane)
    return builder.bitcast(moved, INT)


@lowered(_reorder_word)
def reorder_word(word: int, order: int) -> int:
    """Byte i of the result is the byte of `word` that byte i of `order` numbers, from 0 to 7."""
    raise NotImplementedError


def _store_word(builder: Any, out: ArrayValue, start: Any, word: Any) -> None:
    out.store(start, builder.bitcast(word, ir.VectorType(BYTE, 8)))


@lowered(_store_word)
def store_word(out: Array, start: int, word: int) -> None:
    """The reverse of `load_word`, at `out[start:]`."""


def _shorts(builder: Any, values: ArrayValue, count: int) -> Any:
    return builder.bitcast(values.load(INT(0), 2 * count), ir.VectorType(SHORT, count))


def _bits_below(builder: Any, values: ArrayValue, limit: Any) -> Any:
    limit = builder.bitcast(builder.trunc(limit, SHORT), ir.VectorType(SHORT, 1))
    below = builder.icmp_signed(
        "<", _shorts(builder, values, WORD), shuffle(builder, limit, [0] * WORD)
    )
    return builder.bitcast(below, INT)


@lowered(_bits_below)
def bits_below(values: Array, limit: int) -> int:
    """Bit i is set where `values[i] < limit`, for 64 values of 16 bits."""
    raise NotImplementedError


def _least_where(builder: Any, values: ArrayValue, bits: Any) -> Any:
    numbers = _shorts(builder, values, WORD)
    chosen = builder.bitcast(bits, ir.VectorType(BIT, WORD))
    numbers = builder.select(chosen, numbers, numbers.type([-1] * WORD))
    kind, name = ir.FunctionType(SHORT, [numbers.type]), f"llvm.vector.reduce.umin.v{WORD}i16"
    least = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [numbers])
    return builder.zext(least, INT)


@lowered(_least_where)
def least_where(values: Array, bits: int) -> int:
    """The least `values[i]` with bit i set, for 64 values of 16 bits, none negative; or 65,535."""
    raise NotImplementedError


def _by_hundred(operation: str) -> Callable[..., Any]:
    def emit(builder: Any, values: ArrayValue) -> Any:
        numbers = _shorts(builder, values, 8)
        results = getattr(builder, operation)(numbers, numbers.type([100] * 8))
        return builder.bitcast(builder.trunc(results, ir.VectorType(BYTE, 8)), INT)

    return emit


@lowered(_by_hundred("udiv"))
def hundreds_word(values: Array) -> int:
    """A word whose byte i is `values[i] // 100`, for 8 values of 16 bits."""
    raise NotImplementedError


@lowered(_by_hundred("urem"))
def units_word(values: Array) -> int:
    """Likewise `values[i] % 100`."""
    raise NotImplementedError


def _opaque_ones(builder: Any) -> Any:
    """A block of ones that LLVM cannot see into: it would turn one instruction on them into two."""
    block, name = ir.VectorType(BYTE, BLOCK), "hiddenranks_ones"
    if name not in builder.module.globals:
        ones = ir.GlobalVariable(builder.module, block, name)
        ones.initializer, ones.linkage = block([1] * BLOCK), "linkonce"
    loaded = builder.load(builder.module.globals[name])
    loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
    return loaded


def _spread_bits(builder: Any, out: ArrayValue, start: Any, bits: Any) -> None:
    if "+avx512bw" in CPU_FEATURES:  # It has an instruction for just this.
        flags = builder.bitcast(bits, ir.VectorType(BIT, WORD))
        out.store(start, builder.zext(flags, ir.VectorType(BYTE, WORD)))
        return
    block = ir.VectorType(BYTE, BLOCK)
    copies = shuffle(builder, builder.bitcast(bits, ir.VectorType(INT, 1)), [0] * 4)
    ones = _opaque_ones(builder)
    for first in (0, BLOCK):
        # Each half of a vector register draws on its own copy, which is the cheap shuffle.
        lanes = [(first + lane) // 8 + lane // 16 * 16 for lane in range(BLOCK)]
        sources = shuffle(builder, builder.bitcast(copies, block), lanes)
        chosen = builder.and_(sources, block([1 << lane % 8 for lane in range(BLOCK)]))
        flags = call(builder, f"llvm.umin.v{BLOCK}i8", chosen, ones)
        out.store(builder.add(start, INT(first)), flags)


@lowered(_spread_bits)
def spread_bits(out: Array, start: int, bits: int) -> None:
    """`out[start + i] = bit i of bits`, for 64 bytes."""


def _bits_between(builder: Any, values: ArrayValue, word: Any, low: Any, high: Any) -> Any:
    loaded = values.load(builder.mul(word, INT(WORD)), WORD)
    above_low = builder.sub(loaded, _splat(builder, low, WORD))
    span = _splat(builder, builder.sub(high, low), WORD)
    return builder.bitcast(builder.icmp_unsigned("<=", above_low, span), INT)


@lowered(_bits_between)
def bits_between(values: Array, word: int, low: int, high: int) -> int:
    """Bit i is set where `low <= values[64 * word + i] <= high`."""
    raise NotImplementedError


@lowered(lambda builder, out, start, value: out.store(start, _splat(builder, value, BLOCK)))
def fill_block(out: Array, start: int, value: int) -> None:
    """`out[start + i] = value`, for 32 bytes."""


def _equal_block(
    builder: Any, out: ArrayValue, start: Any, values: ArrayValue, at: Any, value: Any
) -> None:
    equal = builder.icmp_unsigned("==", values.load(at, BLOCK), _splat(builder, value, BLOCK))
    out.store(start, _as_bytes(builder, equal))


@lowered(_equal_block)
def equal_block(out: Array, start: int, values: Array, at: int, value: int) -> None:
    """`out[start + i] = values[at + i] == value`, for 32 bytes."""


def _field_block(
    builder: Any, out: ArrayValue, start: Any, values: ArrayValue, at: Any, mask: Any
) -> None:
    field = builder.and_(values.load(at, BLOCK), _splat(builder, mask, BLOCK))
    places = builder.cttz(mask, BIT(0))
    out.store(start, builder.lshr(field, _splat(builder, places, BLOCK)))


@lowered(_field_block)
def field_block(out: Array, start: int, values: Array, at: int, mask: int) -> None:
    """`out[start + i] =` the bits of `values[at + i]` under `mask`, moved down, for 32 bytes."""


def _count_from_block(
    builder: Any, out: ArrayValue, start: Any, values: ArrayValue, at: Any, first: Any, size: Any
) -> None:
    loaded, first = values.load(at, BLOCK), _splat(builder, first, BLOCK)
    zeros = loaded.type(None)
    wrap = builder.select(
        builder.icmp_signed(">", loaded, first), zeros, _splat(builder, size, BLOCK)
    )
    counted = builder.add(builder.sub(loaded, first), wrap)
    out.store(start, builder.select(builder.icmp_signed("==", loaded, zeros), zeros, counted))


@lowered(_count_from_block)
def count_from_block(out: Array, start: int, values: Array, at: int, first: int, size: int) -> None:
    """Renumber 32 places on a ring, numbered from 1, so that `first + 1` is 1. Zeros stay."""
