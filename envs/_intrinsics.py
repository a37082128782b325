"""Every machine-level trick that the kernels use, each behind a name.

These are portable LLVM operations, which become vector instructions where the processor has them.
Arrays are one-dimensional, contiguous and of single bytes. `NUMBA_BOUNDSCHECK` covers them too.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, config, types
from numba.extending import intrinsic

from hiddenranks.envs._kernel import Function
from hiddenranks.envs._records import Array

BLOCK = 32  # bytes that a `*_block` operation writes
WORD = 64  # bytes that `spread_bits` writes and `bits_between` reads

_BIT, _BYTE, _LANE, _INT = map(ir.IntType, (1, 8, 32, 64))


class _Bytes:
    """A byte array during code generation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        assert (kind.ndim, kind.layout, kind.dtype.bitwidth) == (1, "C", 8), kind
        self.context, self.builder = context, builder
        self.array = context.make_array(kind)(context, builder, value)

    def _pointer(self, start: Any, count: int) -> Any:
        if config.BOUNDSCHECK:
            for index in (start, self.builder.add(start, _INT(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, self.array.nitems)
        address = self.builder.gep(self.array.data, [start])
        return self.builder.bitcast(address, ir.VectorType(_BYTE, count).as_pointer())

    def load(self, start: Any, count: int) -> Any:
        return self.builder.load(self._pointer(start, count), align=1)

    def store(self, start: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(start, vector.type.count), align=1)


def _lowered(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a declaration its body: `emit(builder, *arguments)`, with integers as 64 bits."""

    def decorate(declaration: Function) -> Function:
        declared = inspect.signature(declaration)
        result = types.int64 if declared.return_annotation is int else types.none

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                _Bytes(context, builder, kind, value) if isinstance(kind, types.Array) else value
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


def _spread_bits(builder: Any, out: _Bytes, start: Any, bits: Any) -> None:
    out.store(start, _as_bytes(builder, builder.bitcast(bits, ir.VectorType(_BIT, WORD))))


@_lowered(_spread_bits)
def spread_bits(out: Array, start: int, bits: int) -> None:
    """`out[start + i] = bit i of bits`, for 64 bytes."""


def _bits_between(builder: Any, values: _Bytes, word: Any, low: Any, high: Any) -> Any:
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
    builder: Any, out: _Bytes, start: Any, values: _Bytes, at: Any, value: Any
) -> None:
    equal = builder.icmp_unsigned("==", values.load(at, BLOCK), _splat(builder, value, BLOCK))
    out.store(start, _as_bytes(builder, equal))


@_lowered(_equal_block)
def equal_block(out: Array, start: int, values: Array, at: int, value: int) -> None:
    """`out[start + i] = values[at + i] == value`, for 32 bytes."""


def _field_block(builder: Any, out: _Bytes, start: Any, values: _Bytes, at: Any, mask: Any) -> None:
    field = builder.and_(values.load(at, BLOCK), _splat(builder, mask, BLOCK))
    places = builder.cttz(mask, _BIT(0))
    out.store(start, builder.lshr(field, _splat(builder, places, BLOCK)))


@_lowered(_field_block)
def field_block(out: Array, start: int, values: Array, at: int, mask: int) -> None:
    """`out[start + i] =` the bits of `values[at + i]` under `mask`, moved down, for 32 bytes."""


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


flat: Callable[[Array], Array] = intrinsic(_flat)
"""A one-dimensional view, as `ravel` would give if kernels counted references."""

scratch: Callable[[Any], Any] = intrinsic(_scratch)
"""An uninitialised record of this dtype on the stack. It dies with the kernel: never return it."""

wipe: Callable[[Any], None] = intrinsic(_wipe)
"""Set every byte of a record to zero."""
