"""The `@kernel` and `@entry` decorators: how this package compiles with Numba."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from hiddenranks._common import interruptible
from hiddenranks._common.errors import InputError, notify
from hiddenranks.envs.jit import cache, numba_internals

if numba.config.DISABLE_JIT:  # Kernels use machine instructions that have no Python form.
    raise InputError("hiddenranks runs only compiled: unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` for calls from other kernels. Python cannot call it."""
    return cast(Function, numba_internals.compile_kernel(function, cache.file_for))


def inline(function: Function) -> Function:
    """`@kernel`, copied into every caller whatever its size: for the path of each decision."""
    compiled = numba_internals.compile_kernel(function, cache.file_for, forceinline=True)
    return cast(Function, compiled)


def entry(function: Function) -> Function:
    """Compile `function` for calls from Python, which must pass it only checked values."""
    return cast(Function, numba_internals.compile_entry(function, cache.file_for))


def named(owner: str, decorator: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """One of the decorators above for a closure. `owner` must tell all its copies apart."""

    def decorate(function: Function) -> Function:
        function.__qualname__ = f"{owner}.{function.__name__}"
        return cast(Function, decorator(function))

    return decorate


def direct(compiled: Any, *examples: Any) -> Callable[..., Any]:
    """An entry for arguments of exactly these types. It saves Numba's 0.4 us of checking them."""
    return cast(Callable[..., Any], compiled.compile(tuple(map(numba.typeof, examples))))


@functools.cache
def _say_once() -> None:
    notify("compiling game code for this machine; later runs reuse it.")


def _before_compiling(function: Callable[..., Any]) -> None:
    interruptible.stop_if_abandoned()
    if (function.__module__ or "").startswith("hiddenranks."):
        _say_once()


numba_internals.on_compile(_before_compiling)
