"""The `@kernel` and `@entry` decorators: how this package compiles with Numba."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event, types

from hiddenranks._common.errors import InputError
from hiddenranks.envs.jit import cache as _cache
from hiddenranks.envs.jit.numba_internals import Compiler

if config.DISABLE_JIT:  # Kernels use machine instructions that have no Python form.
    raise InputError("hiddenranks runs only compiled: unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting is off: it would cost more than most of them do.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` for calls from other kernels. Python cannot call it."""
    return _inner(function)


def inline(function: Function) -> Function:
    """`@kernel`, copied into every caller whatever its size: for the path of each decision."""
    return _inner(function, forceinline=True)


def _inner(function: Function, **options: Any) -> Function:
    compiled = _compile(function, no_cpython_wrapper=True, **options)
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


def named(owner: str, decorator: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One of the decorators above for a closure. `owner` must tell all its copies apart."""

    def decorate(function: Function) -> Function:
        function.__qualname__ = f"{owner}.{function.__name__}"
        return cast(Function, decorator(function))

    return decorate


def direct(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """An entry for arguments of exactly these types. It saves Numba's 0.4 us of checking them."""
    return cast(Callable[..., Any], compiled.compile(tuple(map(numba.typeof, examples))))


class Copyable:
    """Copies and pickles with its own writable arrays, and no `cached_property`'s compiled call."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), functools.cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():  # Arrays may arrive read-only, or shared with a twin.
            setattr(self, name, value.copy() if isinstance(value, np.ndarray) else value)


def _widen(argument: Any) -> Any:
    if isinstance(argument, types.Integer | types.IntEnumMember):
        return types.int64
    return types.unliteral(argument)


def _refuse_python_call(*args: Any, **kwargs: Any) -> None:
    raise TypeError("a @kernel is called only from other kernels; wrap it in an @entry")


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    folder = _cache.folder()
    users_folder, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        compiled = numba.njit(function, cache=True, pipeline_class=Compiler, **_OPTIONS, **options)
    finally:
        config.CACHE_DIR = users_folder
    _cache.harden(compiled._cache)
    return compiled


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
