"""The `@kernel` and `@entry` decorators: how this package compiles and caches with Numba."""

import atexit
import functools
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config, event, types

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting is off: it would cost more than most of them do.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` for calls from other kernels. Python cannot call it."""
    compiled = _compile(function, no_cpython_wrapper=True)
    # Numba would compile a copy for every integer width and literal that callers pass.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template_for(tuple(map(_widen, args)), kws)
    # With no wrapper to call, a call from Python would crash the process.
    compiled._insert = lambda *compiled_version: None
    compiled._compile_for_args = _refuse_python_call
    return cast(Function, compiled)


def entry(function: Function) -> Function:
    """Compile `function` for calls from Python, which must pass it only checked values."""
    return cast(Function, _compile(function))


def entry_for(module: Any) -> Callable[[Function], Function]:
    """`@entry` for a closure over one game's module. Each game's copy needs its own symbol."""

    def decorate(function: Function) -> Function:
        function.__qualname__ = f"{module.__name__}.{function.__name__}"
        return entry(function)

    return decorate


def _widen(argument: Any) -> Any:
    if isinstance(argument, types.Integer | types.IntEnumMember):
        return types.int64
    return types.unliteral(argument)


def _refuse_python_call(*args: Any, **kwargs: Any) -> None:
    raise TypeError("a @kernel is called only from other kernels; wrap it in an @entry")


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    folder = _cache_folder()
    users_folder, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        return numba.njit(function, cache=True, **_OPTIONS, **options)
    finally:
        config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder() -> str:
    """A folder named after all kernel sources, since Numba misses changes in other files."""
    digest = hashlib.sha256(f"{numba.__version__} {bool(config.BOUNDSCHECK)}".encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.glob("envs/**/*.py"), *package.glob("agents/**/*.py")]):
        text = source.read_bytes()
        if b"envs._kernel" in text or b"envs._records" in text or b"numba" in text:
            digest.update(text)
    root = Path(config.CACHE_DIR or platformdirs.user_cache_dir(), "hiddenranks")
    folder = root / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        # Never a shared, guessable folder: whoever can write to the cache can run code.
        folder = Path(tempfile.mkdtemp(prefix="hiddenranks-"))
        atexit.register(_discard, folder, os.getpid())
    return str(folder)


def _discard(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # Not in a forked child.
        shutil.rmtree(folder, ignore_errors=True)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    shown = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("hiddenranks.") and not self.shown:
            self.shown = True
            notice = "hiddenranks: compiling game code for this machine; later runs reuse it."
            print(notice, file=sys.stderr, flush=True)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
