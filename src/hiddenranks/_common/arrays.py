"""NumPy arrays, alone and by name."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Tensors: TypeAlias = dict[str, Array]


def as_bytes(records: Array) -> Array:
    """A view that NumPy copies a record at a time, and not a field at a time."""
    return records.view(f"V{records.itemsize}")


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors whose names start with `prefix` and a dot, without that start."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): value for name, value in tensors.items() if name.startswith(start)
    }


def first_not_finite(tensors: Tensors) -> str | None:
    return next((name for name, each in tensors.items() if not np.isfinite(each).all()), None)


def first_nan(tensors: Tensors) -> str | None:
    return next((name for name, each in tensors.items() if np.isnan(each).any()), None)
