"""Numba's cache on the disk, as one file for each compiled function."""

import contextlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from numba.core import caching, serialize

# From a function, and all else that decides its machine code, to the file that keeps it.
Locate: TypeAlias = Callable[[Callable[..., Any], str], Path]


class Cache(caching.NullCache):  # type: ignore[misc]
    """Whatever goes wrong here costs one more compilation, and nothing else."""

    def __init__(self, function: Callable[..., Any], options: object, locate: Locate) -> None:
        self._function = function
        self._options = options
        self._locate = locate

    def _file(self, signature: Any, codegen: Any) -> Path:
        return self._locate(self._function, repr((signature, self._options, codegen.magic_tuple())))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        file = self._file(signature, context.codegen())
        try:
            compiled = pickle.loads(file.read_bytes())
        except Exception:  # A cut-off pickle can raise almost anything.
            return None
        return compiled.result(context)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.code.portable:
            file = self._file(signature, result.codegen)
            partial = file.with_suffix(f".{os.getpid()}")
            with contextlib.suppress(OSError):
                partial.write_bytes(serialize.dumps(result.metadata["compiled"]))
                partial.replace(file)
