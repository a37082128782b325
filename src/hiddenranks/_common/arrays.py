"""NumPy arrays, alone and by name."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensors: TypeAlias = dict[str, Array]


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors whose names start with `prefix` and a dot, without that start."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): value for name, value in tensors.items() if name.startswith(start)
    }
