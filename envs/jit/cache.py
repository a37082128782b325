"""Where compiled code is kept, and under which name.

Numba notices a change in a kernel's own file, and misses one in the kernels that it calls. So here
a kernel's name in the cache is a hash of all that goes into it: its own code, and the code and
constants that it refers to, however far away. Editing any other Python compiles nothing.
"""

import atexit
import contextlib
import enum
import functools
import hashlib
import os
import shutil
import sys
import tempfile
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs

from hiddenranks._common.version import __version__
from hiddenranks.envs.jit import numba_internals

# These change how any kernel is compiled, without being named in it.
_COMPILER = tuple(Path(__file__).with_name(name) for name in ("intrinsics", "numba_internals"))
_LIBRARIES = frozenset({"numpy", "numba", "llvmlite", *sys.stdlib_module_names})
_MOST_KEPT = 8
_KEPT_SECONDS = 30 * 24 * 3600


def file_for(function: Callable[..., Any], variant: str) -> Path:
    """The file for a kernel's machine code. `variant` has its types, options and processor."""
    name = hashlib.sha256(_hash_of_function(function) + variant.encode()).hexdigest()[:32]
    return _folder() / f"{name}.nbc"


_HASHED: dict[Callable[..., Any], bytes] = {}


def _hash_of_function(function: Any) -> bytes:
    if function not in _HASHED:
        _HASHED[function] = function.__qualname__.encode()  # What it is to itself, if it recurs.
        names = sorted(set(names_in(function.__code__)))
        referred = [function.__globals__[name] for name in names if name in function.__globals__]
        referred += [cell.cell_contents for cell in function.__closure__ or ()]
        own = [function.__module__, function.__qualname__, function.__code__, function.__defaults__]
        _HASHED[function] = _hash([own, referred], names)
    return _HASHED[function]


def names_in(code: types.CodeType) -> Iterator[str]:
    """The globals and attributes that this code uses, with those of the functions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from names_in(constant)


def _hash(value: Any, names: list[str], within: tuple[types.ModuleType, ...] = ()) -> bytes:
    """`names` are all that a function uses, so they include what it takes from any module."""
    parts: Any
    if isinstance(value, types.ModuleType):
        parts = [value.__name__]
        if not _is_a_library(value.__name__) and value not in within:
            parts += [vars(value)[name] for name in names if name in vars(value)]
            within = (*within, value)
    elif (compiled := numba_internals.source_of(value)) is not None:
        parts = compiled
    elif isinstance(value, types.FunctionType) and not _is_a_library(value.__module__):
        return _hash_of_function(value)
    elif isinstance(value, type | types.FunctionType):
        parts = [value.__module__, value.__qualname__, _members_of(value)]
    elif isinstance(value, types.CodeType):
        parts = [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    elif isinstance(value, np.ndarray):
        parts = [value.dtype, value.shape, value.strides, value.tobytes()]
    elif isinstance(value, tuple | list):
        parts = [type(value).__name__, getattr(value, "_fields", None), *value]
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, frozenset):
        parts = sorted(map(repr, value))
    else:
        return hashlib.sha256(value if isinstance(value, bytes) else repr(value).encode()).digest()
    return hashlib.sha256(b"".join(_hash(part, names, within) for part in parts)).digest()


def _is_a_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _members_of(kind: Any) -> object:
    """A kernel can read an enum's members and a tuple's fields, and nothing else of a class."""
    if isinstance(kind, enum.EnumType):
        return repr(dict(kind.__members__))
    return getattr(kind, "_fields", None)


@functools.cache
def _folder() -> Path:
    versions = __version__, sys.version, np.__version__, numba.__version__
    digest = hashlib.sha256(repr((versions, bool(numba.config.BOUNDSCHECK))).encode())
    for source in sorted(file for folder in _COMPILER for file in folder.glob("*.py")):
        digest.update(source.read_bytes())
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir(), "hiddenranks")
    found = root / digest.hexdigest()[:16]
    try:
        found.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=found).close()
        found.touch()
    except OSError:
        # Never a shared, guessable folder: whoever can write to the cache can run code.
        found = Path(tempfile.mkdtemp(prefix="hiddenranks-"))
        atexit.register(_discard, found, os.getpid())
    else:
        prune(root)
    return found


def prune(root: Path) -> None:
    """Remove old versions' code. A few stay, since several may be installed side by side."""
    with contextlib.suppress(OSError):  # Another process may be pruning too.
        used = {each: each.stat().st_mtime for each in root.glob("[0-9a-f]" * 16)}
        for rank, folder in enumerate(sorted(used, key=used.__getitem__, reverse=True)):
            if rank >= _MOST_KEPT or time.time() - used[folder] > _KEPT_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def _discard(temporary: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        shutil.rmtree(temporary, ignore_errors=True)
