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


if_none: Callable[[Any, Any, Any], Any] = intrinsic(_if_none)
"""`chosen if marker is None else otherwise`, where the two may differ in type."""
