"""All that touches Numba's private parts. Run the tests before raising its version."""

from typing import Any

from numba import config
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from hiddenranks.envs.jit.numba_internals.dispatchers import (
    compile_entry,
    compile_kernel,
    on_compile,
    source_of,
)

__all__ = [
    "CPU_FEATURES",
    "cgutils",
    "compile_entry",
    "compile_kernel",
    "on_compile",
    "source_of",
    "value_of",
]

CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def value_of(structure: Any) -> Any:
    """The LLVM value of an array that `make_array` is building."""
    return structure._getvalue()
