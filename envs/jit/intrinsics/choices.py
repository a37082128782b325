"""A choice that is made while compiling, so that one kernel can be written for two types."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def _if_none(typing_context: Any, marker: Any, chosen: Any, otherwise: Any) -> Any:
    is_none = isinstance(marker, types.NoneType)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return values[1] if is_none else values[2]

    result = chosen if is_none else otherwise
    return result(marker, chosen, otherwise), generate


def _pick(typing_context: Any, marker: Any, pair: Any) -> Any:
    index = 0 if isinstance(marker, types.NoneType) else 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_value(values[1], index)

    return pair[index](marker, pair), generate


pick: Callable[[Any, tuple[Any, Any]], Any] = intrinsic(_pick)
"""`if_none(marker, *pair)`. Unlike a kernel, it can give one of two tables."""

if_none: Callable[[Any, Any, Any], Any] = intrinsic(_if_none)
"""`chosen if marker is None else otherwise`, where the two may differ in type."""
