"""Every machine-level trick that the kernels use, each behind a name.

These are portable LLVM operations, which become vector instructions where the processor has them.
Arrays are one-dimensional and contiguous, and of single bytes unless an operation says otherwise.
`NUMBA_BOUNDSCHECK` covers them too.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import Function

BLOCK = 32  # bytes that a `*_block` operation writes
WORD = 64  # bytes that `spread_bits` writes and `bits_between` reads
TILE_STRIDE = 2048 + 16  # floats from one row of `dense_tile` to the next

_CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_BIT, _BYTE, _SHORT, _LANE, _INT = map(ir.IntType, (1, 8, 16, 32, 64))


class _Array:
    """An array during code generation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        assert (kind.ndim, kind.layout) == (1, "C"), kind
        self.context, self.builder, self.itemsize = context, builder, kind.dtype.bitwidth // 8
        self.array = context.make_array(kind)(context, builder, value)

    def element(self, start: Any, count: int = 1) -> Any:
        if config.BOUNDSCHECK:
            for index in (start, self.builder.add(start, _INT(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, self.array.nitems)
        return self.builder.gep(self.array.data, [start])

    def _pointer(self, start: Any, count: int) -> Any:
        first = self.element(start, count // self.itemsize)
        return self.builder.bitcast(first, ir.VectorType(_BYTE, count).as_pointer())

    def load(self, start: Any, count: int) -> Any:
        return self.builder.load(self._pointer(start, count), align=1)

    def store(self, start: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(start, vector.type.count), align=1)


def _lowered(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a declaration its body: `emit(builder, *arguments)`, with integers as 64 bits."""

    def decorate(declaration: Function) -> Function:
        declared = inspect.signature(declaration)
        result = {int: types.int64, float: types.float32}.get(
            declared.return_annotation, types.none
        )

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                _Array(context, builder, kind, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            value = emit(builder, *arguments)
            return context.get_dummy_value() if result is types.none else value

        def typer(typing_context: Any, *given: Any) -> Any:
            wanted = [kind if isinstance(kind, types.Array) else types.int64 for kind in given]
            return result(*wanted), generate

        first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [first, *declared.parameters.values()]
        typer.__signature__ = declared.replace(parameters=parameters)  # type: ignore[attr-defined]
        typer.__name__, typer.__doc__ = declaration.__name__, declaration.__doc__
        return cast(Function, intrinsic(typer))

    return decorate


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(lanes))


def _splat(builder: Any, value: Any, count: int) -> Any:
    byte = builder.bitcast(builder.trunc(value, _BYTE), ir.VectorType(_BYTE, 1))
    return _shuffle(builder, byte, [0] * count)


def _as_bytes(builder: Any, flags: Any) -> Any:
    return builder.zext(flags, ir.VectorType(_BYTE, flags.type.count))


@_lowered(lambda builder, bits: builder.ctpop(bits))
def count(bits: int) -> int:
    """The number of bits set."""
    raise NotImplementedError


@_lowered(lambda builder, bits: builder.cttz(bits, _BIT(0)))
def lowest(bits: int) -> int:
    """The position of the lowest bit set, or 64."""
    raise NotImplementedError


@_lowered(lambda builder, bits, places: builder.lshr(bits, places))
def shift_down(bits: int, places: int) -> int:
    """`bits >> places`, filling with zeros whatever the sign."""
    raise NotImplementedError


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _nth(builder: Any, bits: Any, index: Any) -> Any:
    if "+bmi2" in _CPU_FEATURES:
        chosen = _call(builder, "llvm.x86.bmi.pdep.64", builder.shl(_INT(1), index), bits)
        return builder.cttz(chosen, _BIT(0))
    position = _INT(0)
    for width in (32, 16, 8, 4, 2, 1):  # A binary search without branches.
        further = builder.add(position, _INT(width))
        below = builder.and_(bits, builder.sub(builder.shl(_INT(1), further), _INT(1)))
        fits = builder.icmp_signed("<=", builder.ctpop(below), index)
        position = builder.select(fits, further, position)
    return position


@_lowered(_nth)
def nth(bits: int, index: int) -> int:
    """The position of the set bit that has `index` set bits below it."""
    raise NotImplementedError


@_lowered(lambda builder, values: builder.bitcast(values.load(_INT(0), 8), _INT))
def load_word(values: Array) -> int:
    """The first 8 bytes as one integer, the first byte lowest."""
    raise NotImplementedError


def _store_word(builder: Any, out: _Array, start: Any, word: Any) -> None:
    out.store(start, builder.bitcast(word, ir.VectorType(_BYTE, 8)))


@_lowered(_store_word)
def store_word(out: Array, start: int, word: int) -> None:
    """The reverse of `load_word`, at `out[start:]`."""


def _shorts(builder: Any, values: _Array, count: int) -> Any:
    return builder.bitcast(values.load(_INT(0), 2 * count), ir.VectorType(_SHORT, count))


def _bits_below(builder: Any, values: _Array, limit: Any) -> Any:
    limit = builder.bitcast(builder.trunc(limit, _SHORT), ir.VectorType(_SHORT, 1))
    below = builder.icmp_signed(
        "<", _shorts(builder, values, WORD), _shuffle(builder, limit, [0] * WORD)
    )
    return builder.bitcast(below, _INT)


@_lowered(_bits_below)
def bits_below(values: Array, limit: int) -> int:
    """Bit i is set where `values[i] < limit`, for 64 values of 16 bits."""
    raise NotImplementedError


def _least_where(builder: Any, values: _Array, bits: Any) -> Any:
    numbers = _shorts(builder, values, WORD)
    chosen = builder.bitcast(bits, ir.VectorType(_BIT, WORD))
    numbers = builder.select(chosen, numbers, numbers.type([-1] * WORD))
    kind, name = ir.FunctionType(_SHORT, [numbers.type]), f"llvm.vector.reduce.umin.v{WORD}i16"
    least = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [numbers])
    return builder.zext(least, _INT)


@_lowered(_least_where)
def least_where(values: Array, bits: int) -> int:
    """The least `values[i]` with bit i set, for 64 values of 16 bits, none negative; or 65,535."""
    raise NotImplementedError


def _by_hundred(operation: str) -> Callable[..., Any]:
    def emit(builder: Any, values: _Array) -> Any:
        numbers = _shorts(builder, values, 8)
        results = getattr(builder, operation)(numbers, numbers.type([100] * 8))
        return builder.bitcast(builder.trunc(results, ir.VectorType(_BYTE, 8)), _INT)

    return emit


@_lowered(_by_hundred("udiv"))
def hundreds_word(values: Array) -> int:
    """A word whose byte i is `values[i] // 100`, for 8 values of 16 bits."""
    raise NotImplementedError


@_lowered(_by_hundred("urem"))
def units_word(values: Array) -> int:
    """Likewise `values[i] % 100`."""
    raise NotImplementedError


def _bytes_of_bits(builder: Any, bits: Any) -> Any:
    copies = builder.mul(builder.and_(bits, _INT(0x7F)), _INT(0x0002040810204081))
    return builder.and_(copies, _INT(0x0101010101010101))


@_lowered(_bytes_of_bits)
def bytes_of_bits(bits: int) -> int:
    """A word whose byte i is bit i of `bits`, for 7 bits."""
    raise NotImplementedError


def _opaque_ones(builder: Any) -> Any:
    """A block of ones that LLVM cannot see into: it would turn one instruction on them into two."""
    block, name = ir.VectorType(_BYTE, BLOCK), "hiddenranks_ones"
    if name not in builder.module.globals:
        ones = ir.GlobalVariable(builder.module, block, name)
        ones.initializer, ones.linkage = block([1] * BLOCK), "linkonce"
    return builder.load(builder.module.globals[name])


def _spread_bits(builder: Any, out: _Array, start: Any, bits: Any) -> None:
    block = ir.VectorType(_BYTE, BLOCK)
    copies = _shuffle(builder, builder.bitcast(bits, ir.VectorType(_INT, 1)), [0] * 4)
    ones = _opaque_ones(builder)
    for first in (0, BLOCK):
        # Each half of a vector register draws on its own copy, which is the cheap shuffle.
        lanes = [(first + lane) // 8 + lane // 16 * 16 for lane in range(BLOCK)]
        sources = _shuffle(builder, builder.bitcast(copies, block), lanes)
        chosen = builder.and_(sources, block([1 << lane % 8 for lane in range(BLOCK)]))
        flags = _call(builder, f"llvm.umin.v{BLOCK}i8", chosen, ones)
        out.store(builder.add(start, _INT(first)), flags)


@_lowered(_spread_bits)
def spread_bits(out: Array, start: int, bits: int) -> None:
    """`out[start + i] = bit i of bits`, for 64 bytes."""


def _bits_between(builder: Any, values: _Array, word: Any, low: Any, high: Any) -> Any:
    loaded = values.load(builder.mul(word, _INT(WORD)), WORD)
    above_low = builder.sub(loaded, _splat(builder, low, WORD))
    span = _splat(builder, builder.sub(high, low), WORD)
    return builder.bitcast(builder.icmp_unsigned("<=", above_low, span), _INT)


@_lowered(_bits_between)
def bits_between(values: Array, word: int, low: int, high: int) -> int:
    """Bit i is set where `low <= values[64 * word + i] <= high`."""
    raise NotImplementedError


@_lowered(lambda builder, out, start, value: out.store(start, _splat(builder, value, BLOCK)))
def fill_block(out: Array, start: int, value: int) -> None:
    """`out[start + i] = value`, for 32 bytes."""


def _equal_block(
    builder: Any, out: _Array, start: Any, values: _Array, at: Any, value: Any
) -> None:
    equal = builder.icmp_unsigned("==", values.load(at, BLOCK), _splat(builder, value, BLOCK))
    out.store(start, _as_bytes(builder, equal))


@_lowered(_equal_block)
def equal_block(out: Array, start: int, values: Array, at: int, value: int) -> None:
    """`out[start + i] = values[at + i] == value`, for 32 bytes."""


def _field_block(builder: Any, out: _Array, start: Any, values: _Array, at: Any, mask: Any) -> None:
    field = builder.and_(values.load(at, BLOCK), _splat(builder, mask, BLOCK))
    places = builder.cttz(mask, _BIT(0))
    out.store(start, builder.lshr(field, _splat(builder, places, BLOCK)))


@_lowered(_field_block)
def field_block(out: Array, start: int, values: Array, at: int, mask: int) -> None:
    """`out[start + i] =` the bits of `values[at + i]` under `mask`, moved down, for 32 bytes."""


def _count_from_block(
    builder: Any, out: _Array, start: Any, values: _Array, at: Any, first: Any, size: Any
) -> None:
    loaded, first = values.load(at, BLOCK), _splat(builder, first, BLOCK)
    zeros = loaded.type(None)
    wrap = builder.select(
        builder.icmp_signed(">", loaded, first), zeros, _splat(builder, size, BLOCK)
    )
    counted = builder.add(builder.sub(loaded, first), wrap)
    out.store(start, builder.select(builder.icmp_signed("==", loaded, zeros), zeros, counted))


@_lowered(_count_from_block)
def count_from_block(out: Array, start: int, values: Array, at: int, first: int, size: int) -> None:
    """Renumber 32 places on a ring, numbered from 1, so that `first + 1` is 1. Zeros stay."""


def _nearer_block(
    builder: Any, out: _Array, at: Any, rows: _Array, columns: _Array, post: Any
) -> None:
    distance = ir.VectorType(_BYTE, BLOCK)(None)
    for axis in (rows, columns):
        origin = _splat(builder, builder.zext(builder.load(axis.element(post)), _INT), BLOCK)
        gap = builder.sub(axis.load(at, BLOCK), origin)
        distance = builder.add(distance, _call(builder, f"llvm.abs.v{BLOCK}i8", gap, _BIT(0)))
    out.store(at, _call(builder, f"llvm.umin.v{BLOCK}i8", out.load(at, BLOCK), distance))


@_lowered(_nearer_block)
def nearer_block(out: Array, at: int, rows: Array, columns: Array, post: int) -> None:
    """Lower `out[at + i]` to that place's distance from `post` in rows plus columns, for 32."""


TILE_ROWS, TILE_COLUMNS = 4, 32 if "+avx512f" in _CPU_FEATURES else 16  # What registers hold.


def _dense_tile(
    builder: Any,
    out: _Array,
    inputs: _Array,
    count: Any,
    weights: _Array,
    biases: _Array,
    width: Any,
    rectify: Any,
) -> None:
    floats = ir.VectorType(ir.FloatType(), TILE_COLUMNS)

    def vector(array: _Array, start: Any) -> Any:
        return builder.bitcast(array.element(start, TILE_COLUMNS), floats.as_pointer())

    bias = builder.load(vector(biases, _INT(0)), align=4)
    sums = [cgutils.alloca_once_value(builder, bias) for _ in range(TILE_ROWS)]
    with cgutils.for_range(builder, count) as loop:
        line = builder.load(vector(weights, builder.mul(loop.index, width)), align=4)
        for row, total in enumerate(sums):
            value = builder.load(inputs.element(builder.add(loop.index, _INT(row * TILE_STRIDE))))
            lone = builder.insert_element(floats(None), value, _LANE(0))
            terms = _shuffle(builder, lone, [0] * TILE_COLUMNS), line, builder.load(total)
            builder.store(_call(builder, f"llvm.fmuladd.v{TILE_COLUMNS}f32", *terms), total)
    for row, total in enumerate(sums):
        result = builder.load(total)
        cut = builder.select(builder.fcmp_ordered("<", result, floats(None)), floats(None), result)
        result = builder.select(builder.trunc(rectify, _BIT), cut, result)
        builder.store(result, vector(out, _INT(row * TILE_STRIDE)), align=4)


@_lowered(_dense_tile)
def dense_tile(
    out: Array, inputs: Array, count: int, weights: Array, biases: Array, width: int, rectify: int
) -> None:
    """One tile of `inputs @ weights + biases` in float32, cut off at zero if `rectify`.

    Rows of `out` and `inputs` lie TILE_STRIDE apart, and the `count` rows of `weights` `width`.
    """


def _dot(builder: Any, first: _Array, second: _Array, count: Any) -> Any:
    floats = ir.VectorType(ir.FloatType(), 8)
    total = cgutils.alloca_once_value(builder, floats(None))
    with cgutils.for_range_slice(builder, _INT(0), count, _INT(8)) as (start, _):
        terms = [builder.bitcast(each.load(start, 32), floats) for each in (first, second)]
        builder.store(_call(builder, "llvm.fmuladd.v8f32", *terms, builder.load(total)), total)
    sums = builder.load(total)
    for gap in (4, 2, 1):
        sums = builder.fadd(sums, _shuffle(builder, sums, [lane ^ gap for lane in range(8)]))
    return builder.extract_element(sums, _LANE(0))


@_lowered(_dot)
def dot(first: Array, second: Array, count: int) -> float:
    """The sum of the first `count` products, a multiple of 8, in float32."""
    raise NotImplementedError


@_lowered(lambda builder, words, at: builder.load_atomic(words.element(at), "acquire", 8))
def atomic_load(words: Array, at: int) -> int:
    raise NotImplementedError


@_lowered(lambda builder, words, at, n: builder.atomic_rmw("add", words.element(at), n, "acq_rel"))
def atomic_add(words: Array, at: int, amount: int) -> None:
    """`words[at] += amount`, after which other threads see all that this one has written."""


def _swap_if(builder: Any, words: _Array, at: Any, old: Any, new: Any) -> Any:
    result = builder.cmpxchg(words.element(at), old, new, "acq_rel", "acquire")
    return builder.zext(builder.extract_value(result, 1), _INT)


@_lowered(_swap_if)
def swap_if(words: Array, at: int, old: int, new: int) -> int:
    """Atomically put `new` at `words[at]` if `old` is there. 1 if it was."""
    raise NotImplementedError


def _pause(builder: Any) -> None:
    if "+sse2" in _CPU_FEATURES:
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), []
        )


@_lowered(_pause)
def pause() -> None:
    """Tell the processor that this loop is only waiting."""


def _prefetch_line(builder: Any, address: Any, offset: Any) -> None:
    pointer = builder.gep(builder.bitcast(address, _BYTE.as_pointer()), [offset])
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _LANE, _LANE, _LANE])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(fetch, [pointer, _LANE(0), _LANE(3), _LANE(1)])


@_lowered(lambda builder, values, at: _prefetch_line(builder, values.array.data, at))
def prefetch(values: Array, at: int) -> None:
    """Start to fetch this byte's cache line. Any `at` is safe."""


def _prefetch_head(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for offset in range(0, 256 if record.size > 1024 else 0, 64):
            _prefetch_line(builder, values[0], _INT(offset))
        return context.get_dummy_value()

    return types.none(record), generate


def _scratch(typing_context: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            slot = builder.alloca(context.get_data_type(dtype.dtype))
        slot.align = BLOCK
        return slot

    return dtype.dtype(dtype), generate


def _wipe(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cgutils.memset(builder, values[0], _INT(record.size), 0)
        return context.get_dummy_value()

    return types.none(record), generate


def _flat(typing_context: Any, array: Any) -> Any:
    assert array.layout == "C", array
    result = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        shape, size = [given.nitems], given.itemsize
        context.populate_array(
            view, data=given.data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return view._getvalue()

    return result(array), generate


def _relocated(typing_context: Any, array: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        moved = context.make_array(array)(context, builder, values[0])
        moved.data = builder.inttoptr(values[1], moved.data.type)
        return moved._getvalue()

    return array(array, types.int64), generate


relocated: Callable[[Array, int], Array] = intrinsic(_relocated)
"""An array of the same form at another address, which the caller must keep alive."""

flat: Callable[[Array], Array] = intrinsic(_flat)
"""A one-dimensional view, as `ravel` would give if kernels counted references."""

prefetch_head: Callable[[Any], None] = intrinsic(_prefetch_head)
"""Start to fetch a large record's first fields. The processor foresees small ones by itself."""

scratch: Callable[[Any], Any] = intrinsic(_scratch)
"""An uninitialised record of this dtype on the stack. It dies with the kernel: never return it."""

wipe: Callable[[Any], None] = intrinsic(_wipe)
"""Set every byte of a record to zero."""
