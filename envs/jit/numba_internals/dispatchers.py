"""Numba's dispatchers, set up as entries and as kernels."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import dispatcher, event, extending
from numba.core.compiler_lock import global_compiler_lock

from hiddenranks._common import interruptible
from hiddenranks.envs.jit.numba_internals.disk import Cache, Locate
from hiddenranks.envs.jit.numba_internals.passes import Compiler

# Kernels never allocate, so reference counting is off: it would cost more than most of them do.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compile_entry(function: Callable[..., Any], locate: Locate) -> Any:
    """A dispatcher that keeps its code on the disk. Ctrl-C need not wait for it to compile."""
    compiled = _dispatcher(function, locate)
    compile_now = compiled.compile

    def compile_aside(signature: Any) -> Any:
        if signature in compiled.overloads or global_compiler_lock.is_locked():  # by this thread
            return compile_now(signature)
        return interruptible.call(lambda: compile_now(signature))

    compiled.compile = compile_aside
    return compiled


def _dispatcher(function: Callable[..., Any], locate: Locate, **options: Any) -> Any:
    compiled = numba.njit(function, pipeline_class=Compiler, **_OPTIONS, **options)
    compiled._cache = Cache(function, options, locate)
    return compiled


def compile_kernel(function: Callable[..., Any], locate: Locate, **options: Any) -> Any:
    """A dispatcher without a wrapper for Python, which saves compiling one."""
    compiled = _dispatcher(function, locate, no_cpython_wrapper=True, **options)
    # Numba would compile a copy for every integer width and literal that callers pass.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template_for(tuple(map(_widen, args)), kws)
    # With no wrapper to call, a call from Python would crash the process.
    compiled._insert = lambda *compiled_version: None
    compiled._compile_for_args = _refuse_python_call
    return compiled


def source_of(value: object) -> list[Any] | None:
    """What a kernel or an intrinsic is made from. None for any other value."""
    if isinstance(value, dispatcher.Dispatcher):
        return [value.py_func, value.targetoptions.get("forceinline", False)]
    if isinstance(value, extending._Intrinsic):
        return [value._defn]
    return None


def on_compile(notify: Callable[[Callable[..., Any]], None]) -> None:
    """Tell `notify` of each function that Numba starts to compile."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, compiling: Any) -> None:
            notify(compiling.data["dispatcher"].py_func)

        def on_end(self, compiling: Any) -> None:
            pass

    event.register("numba:compile", Listener())


def _widen(argument: Any) -> Any:
    if isinstance(argument, types.Integer | types.IntEnumMember):
        return types.int64
    return types.unliteral(argument)


def _refuse_python_call(*args: Any, **kwargs: Any) -> None:
    raise TypeError("a @kernel is called only from other kernels; wrap it in an @entry")
