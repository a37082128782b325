"""Short vectors that live in registers, with NumPy's operators.

Both sides of an operator have the same element type and length, or one is a number, which is
converted to that type. Nothing is promoted, so integers wrap round. A comparison gives booleans.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import INT, LANE, ArrayValue, call, shuffle
from hiddenranks.envs.jit.numba_internals import cgutils

Lanes: TypeAlias = Array  # to a type checker


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"Lanes({element}, {count})")


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, kind: _Lanes) -> None:
        element = models.lookup(kind.element).get_value_type()
        super().__init__(models, kind, ir.VectorType(element, kind.count))


def _common(*kinds: Any) -> _Lanes | None:
    """The type that these operands share, if any of them is lanes."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    kind = found.pop() if len(found) == 1 else None
    return kind if isinstance(kind, _Lanes) else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[Any, list[Any]]:
    """Their element type, and each as a vector."""
    shared, vectors = _common(*kinds), []
    assert shared is not None
    for kind, value in zip(kinds, values, strict=True):
        if kind != shared:
            number = context.cast(builder, value, kind, shared.element)
            lone = builder.insert_element(ir.VectorType(number.type, 1)(None), number, LANE(0))
            value = shuffle(builder, lone, [0] * shared.count)
        vectors.append(value)
    return shared.element, vectors


def _by_element(element: Any, floats: str, signed: str, unsigned: str) -> str:
    if isinstance(element, types.Float):
        return floats
    return signed if getattr(element, "signed", False) else unsigned


def _define(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    """Let `function` take two operands. `emit` gets the builder, their element type and both."""

    def typer(first: Any, second: Any) -> _Lanes | None:
        shared = _common(first, second)
        return _Lanes(result, shared.count) if shared and result else shared

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element, vectors = _operands(context, builder, signature.args, values)
        return emit(builder, element, *vectors)

    extending.type_callable(function)(lambda context: typer)
    for other in (types.Number, types.Boolean):
        extending.lower_builtin(function, _Lanes, other)(generate)
        extending.lower_builtin(function, other, _Lanes)(generate)
    extending.lower_builtin(function, _Lanes, _Lanes)(generate)


def _instruction(*names: str) -> Callable[..., Any]:
    return lambda builder, element, *both: getattr(builder, _by_element(element, *names))(*both)


def _comparison(symbol: str) -> Callable[..., Any]:
    compare = _instruction("fcmp_ordered", "icmp_signed", "icmp_unsigned")
    return lambda builder, element, *both: compare(builder, element, symbol, *both)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, element, *both: builder.select(
        _comparison(symbol)(builder, element, *both), *both
    )


def minimum(first: Lanes, second: Lanes | int) -> Lanes:
    raise NotImplementedError


def maximum(first: Lanes | float, second: Lanes | int) -> Lanes:
    raise NotImplementedError


_define(minimum, _choice("<"))
_define(maximum, _choice(">"))
for _name, _instructions in {  # for floats, signed integers and the rest
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _instruction(*_instructions))
for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    _define(getattr(operator, _name), _comparison(_symbol), types.boolean)


def _load(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    result = _Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = ArrayValue(context, builder, array, values[0])
        loaded = given.load(values[1], result.count * given.itemsize)
        return builder.bitcast(loaded, context.get_value_type(result))

    return result(array, types.int64, count), generate


def _store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    assert array.dtype == lanes.element, (array, lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = ArrayValue(context, builder, array, values[0]).element(values[1], lanes.count)
        builder.store(values[2], builder.bitcast(first, values[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, lanes), generate


def _repeated(typing_context: Any, number: Any, element: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    result = _Lanes(element.instance_type, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _operands(context, builder, (number, result), values[:2])[1][0]

    return result(number, element, count), generate


def _where(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, both = _operands(context, builder, signature.args[1:], values[1:])
        return builder.select(values[0], *both)

    result = _common(chosen, otherwise)
    return result and (result(condition, chosen, otherwise), generate)


def _convert(typing_context: Any, lanes: Any, element: Any) -> Any:
    old, new = lanes.element, element.instance_type
    wider = new.bitwidth > getattr(old, "bitwidth", 1)
    if isinstance(new, types.Float):
        name = _by_element(old, "fpext" if wider else "fptrunc", "sitofp", "uitofp")
    else:
        name = _by_element(old, "fptosi", *(("sext", "zext") if wider else ("trunc", "trunc")))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(signature.return_type))

    return _Lanes(new, lanes.count)(lanes, element), generate


def _packed(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(lanes.count * values[0].type.element.width)
        return builder.zext(builder.bitcast(values[0], bits), INT)

    return types.int64(lanes), generate


def _unpacked(typing_context: Any, bits: Any, count: Any) -> Any:
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = count.literal_value
    assert lanes <= 8 or lanes.bit_count() == 1, "LLVM would abort on x86 without AVX-512"
    result = _Lanes(types.boolean, lanes)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept = builder.trunc(values[0], ir.IntType(result.count))
        return builder.bitcast(kept, context.get_value_type(result))

    return result(types.int64, count), generate


def _reduce(builder: Any, name: str, element: Any, *arguments: Any) -> Any:
    vector = arguments[-1].type
    suffix = f"v{vector.count}{_by_element(element, 'f', 'i', 'i')}{element.bitwidth}"
    kind = ir.FunctionType(vector.element, [each.type for each in arguments])
    name = f"llvm.vector.reduce.{name}.{suffix}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _least(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = _by_element(lanes.element, "", "smin", "umin")
        found = _reduce(builder, name, lanes.element, *values)
        return context.cast(builder, found, lanes.element, types.int64)

    return types.int64(lanes), generate


def _add_up(typing_context: Any, start: Any, lanes: Any) -> Any:
    floats = isinstance(lanes.element, types.Float)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if floats:
            return _reduce(builder, "fadd", lanes.element, *values)
        total = _reduce(builder, "add", lanes.element, values[1])
        return builder.add(values[0], context.cast(builder, total, lanes.element, types.int64))

    result = lanes.element if floats else types.int64
    return result(result, lanes), generate


def _bit_counts(typing_context: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call(builder, f"llvm.ctpop.v{lanes.count}i{lanes.element.bitwidth}", *values)

    return lanes(lanes), generate


def _multiply_add(typing_context: Any, first: Any, second: Any, total: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element, terms = _operands(context, builder, signature.args, values)
        return call(builder, f"llvm.fmuladd.v{total.count}f{element.bitwidth}", *terms)

    return total(first, second, total), generate


def rearranging(order: Iterable[int]) -> Callable[[Lanes], Lanes]:
    """The operation `lanes[order]`, for an order that is known before compiling."""
    sources = list(order)

    def rearrange(typing_context: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return shuffle(builder, values[0], sources)

        return _Lanes(lanes.element, len(sources))(lanes), generate

    operation: Callable[[Lanes], Lanes] = extending.intrinsic(rearrange)
    return operation


_with_constants = extending.intrinsic(prefer_literal=True)

load: Callable[[Array, int, int], Lanes] = _with_constants(_load)
"""`array[start : start + count]`, for a constant count."""

store: Callable[[Array, int, Lanes], None] = extending.intrinsic(_store)
"""`array[start : start + len(lanes)] = lanes`."""

repeated: Callable[[float, type, int], Lanes] = _with_constants(_repeated)
"""A number, as this NumPy type, in a constant count of lanes."""

where: Callable[[Lanes, Lanes | int, Lanes | int], Lanes] = extending.intrinsic(_where)
"""As NumPy's. One of the two choices may be a number."""

convert: Callable[[Lanes, type], Lanes] = extending.intrinsic(_convert)
"""`lanes.astype(element)`. A float must fit the integer that it becomes."""

packed: Callable[[Lanes], int] = extending.intrinsic(_packed)
"""Up to 64 bits of lanes as one integer, the first lowest. So booleans become a set of bits."""

unpacked: Callable[[int, int], Lanes] = _with_constants(_unpacked)
"""An integer's lowest bits as booleans, for a constant count: up to 8, or a power of two."""

least: Callable[[Lanes], int] = extending.intrinsic(_least)
"""The least of some integers."""

add_up: Callable[[Any, Lanes], Any] = extending.intrinsic(_add_up)
"""A number plus all lanes. Floats are added in order, and integers' sum must fit their type."""

bit_counts: Callable[[Lanes], Lanes] = extending.intrinsic(_bit_counts)
"""The number of bits set in each lane."""

multiply_add: Callable[[Lanes | float, Lanes, Lanes], Lanes] = extending.intrinsic(_multiply_add)
"""`first * second + total` of floats, in one instruction where the processor has it."""
