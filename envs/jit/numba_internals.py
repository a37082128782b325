"""All that touches Numba's private parts. Run the tests before raising its version."""

import contextlib
import hashlib
from collections.abc import Callable
from typing import Any

import numba
from numba import config, types
from numba.core import caching, cgutils, compiler, compiler_machinery, event, ir, typed_passes
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock

from hiddenranks._common import interruptible

__all__ = ["CPU_FEATURES", "cgutils", "compile_entry", "compile_kernel", "on_compile"]

CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

# Kernels never allocate, so reference counting is off: it would cost more than most of them do.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compile_entry(function: Callable[..., Any], folder: str) -> Any:
    """A dispatcher that keeps its code in `folder`. Ctrl-C need not wait for it to compile."""
    compiled = _dispatcher(function, folder)
    compile_now = compiled.compile

    def compile_aside(signature: Any) -> Any:
        if signature in compiled.overloads or global_compiler_lock.is_locked():  # by this thread
            return compile_now(signature)
        return interruptible.call(lambda: compile_now(signature))

    compiled.compile = compile_aside
    return compiled


def _dispatcher(function: Callable[..., Any], folder: str, **options: Any) -> Any:
    users_folder, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        compiled = numba.njit(function, cache=True, pipeline_class=_Compiler, **_OPTIONS, **options)
    finally:
        config.CACHE_DIR = users_folder
    compiled._cache._cache_file.__class__ = _CacheFiles
    # Numba's key pickles a closure's kernels, differently each run. Folder and name say enough.
    compiled._cache._index_key = lambda signature, codegen: (signature, codegen.magic_tuple())
    return compiled


def compile_kernel(function: Callable[..., Any], folder: str, **options: Any) -> Any:
    """A dispatcher without a wrapper for Python, which saves compiling one."""
    compiled = _dispatcher(function, folder, no_cpython_wrapper=True, **options)
    # Numba would compile a copy for every integer width and literal that callers pass.
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template_for(tuple(map(_widen, args)), kws)
    # With no wrapper to call, a call from Python would crash the process.
    compiled._insert = lambda *compiled_version: None
    compiled._compile_for_args = _refuse_python_call
    return compiled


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


class _CacheFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Whatever goes wrong here costs one more compilation, and nothing else."""

    def save(self, key: Any, data: Any) -> None:
        # Numba numbers files in order, so two processes can give one name to different code.
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:12], 16))
        with contextlib.suppress(OSError):
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})

    def load(self, key: Any) -> Any:
        with contextlib.suppress(Exception):  # A cut-off pickle can raise almost anything.
            return super().load(key)

    def _load_index(self) -> Any:
        with contextlib.suppress(Exception):
            return super()._load_index()
        return {}


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(each) for each in index])
    return types.uint64 if isinstance(index, types.Integer) else index


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Wrapping negative indices round costs three instructions at every array access.

    Without it, a negative index is also a fault that `NUMBA_BOUNDSCHECK` reports.
    """

    _name = "hiddenranks_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            indexes = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_UnsignedIndices, typed_passes.NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
