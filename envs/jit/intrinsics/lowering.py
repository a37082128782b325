"""How an intrinsic is written: a typed declaration, and a function that emits its LLVM code.

The operations are portable, and become vector instructions where the processor has them. Arrays
are one-dimensional and contiguous. `NUMBA_BOUNDSCHECK` covers them too.
"""

import inspect
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from hiddenranks.envs.jit.decorators import Function
from hiddenranks.envs.jit.numba_internals import cgutils

BIT, BYTE, SHORT, LANE, INT = map(ir.IntType, (1, 8, 16, 32, 64))


class ArrayValue:
    """An array during code generation."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        assert (kind.ndim, kind.layout) == (1, "C"), kind
        self.context, self.builder, self.itemsize = context, builder, kind.dtype.bitwidth // 8
        self.array = context.make_array(kind)(context, builder, value)

    def element(self, start: Any, count: int = 1) -> Any:
        if config.BOUNDSCHECK:
            for index in (start, self.builder.add(start, INT(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, index, self.array.nitems)
        return self.builder.gep(self.array.data, [start])

    def _pointer(self, start: Any, count: int) -> Any:
        first = self.element(start, count // self.itemsize)
        return self.builder.bitcast(first, ir.VectorType(BYTE, count).as_pointer())

    def load(self, start: Any, count: int) -> Any:
        return self.builder.load(self._pointer(start, count), align=1)

    def store(self, start: Any, vector: Any) -> None:
        self.builder.store(vector, self._pointer(start, vector.type.count), align=1)


def lowered(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give a declaration its body: `emit(builder, *arguments)`, with integers as 64 bits."""

    def decorate(declaration: Function) -> Function:
        declared = inspect.signature(declaration)
        result = {int: types.int64, float: types.float32}.get(
            declared.return_annotation, types.none
        )

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = [
                ArrayValue(context, builder, kind, value)
                if isinstance(kind, types.Array)
                else value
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


def shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE, len(lanes))(lanes))


def call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(arguments[0].type, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def call_for_effect(builder: Any, name: str, *arguments: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
