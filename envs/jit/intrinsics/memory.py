"""Stack records, array views and prefetching, since kernels never allocate."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.intrinsics.lowering import BYTE, INT, LANE, call_for_effect, lowered
from hiddenranks.envs.jit.numba_internals import cgutils, value_of

CACHE_LINE = 64  # bytes. A vector that lies across two takes twice as long to load.


def _prefetch_line(builder: Any, address: Any, offset: Any) -> None:
    pointer = builder.gep(builder.bitcast(address, BYTE.as_pointer()), [offset])
    call_for_effect(builder, "llvm.prefetch.p0", pointer, LANE(0), LANE(3), LANE(1))


@lowered(lambda builder, values, at: _prefetch_line(builder, values.array.data, at))
def prefetch(values: Array, at: int) -> None:
    """Start to fetch this byte's cache line. Any `at` is safe."""


def _prefetch_head(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for offset in range(0, 256 if record.size > 1024 else 0, 64):
            _prefetch_line(builder, values[0], INT(offset))
        return context.get_dummy_value()

    return types.none(record), generate


def _scratch(typing_context: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            slot = builder.alloca(context.get_data_type(dtype.dtype))
        slot.align = CACHE_LINE
        return slot

    return dtype.dtype(dtype), generate


def _wipe(typing_context: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cgutils.memset(builder, values[0], INT(record.size), 0)
        return context.get_dummy_value()

    return types.none(record), generate


def _overwrite(typing_context: Any, target: Any, source: Any) -> Any:
    assert target == source, (target, source)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cgutils.raw_memmove(builder, *values, INT(target.size), 1)
        return context.get_dummy_value()

    return types.none(target, source), generate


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
        return value_of(view)

    return result(array), generate


def _relocated(typing_context: Any, array: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        moved = context.make_array(array)(context, builder, values[0])
        moved.data = builder.inttoptr(values[1], moved.data.type)
        return value_of(moved)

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

overwrite: Callable[[Any, Any], None] = intrinsic(_overwrite)
"""Copy the second record over the first. An assignment would be compiled byte by byte."""
