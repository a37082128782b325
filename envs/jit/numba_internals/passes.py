"""From Python's bytecode to LLVM code: those of Numba's passes that kernels need, and our own."""

import hashlib
from typing import Any, NamedTuple

from numba import types
from numba.core import compiler, funcdesc, ir, lowering, typed_passes, typing, untyped_passes
from numba.core.compiler_machinery import FunctionPass, LoweringPass, PassManager, register_pass

from hiddenranks.envs.jit.numba_internals.linking import Code, Library


class Compiled(NamedTuple):
    """What the cache keeps of a function."""

    function: Any  # Numba's description of it
    code: Code
    entry: bool

    def result(self, context: Any) -> Any:
        """As a dispatcher wants it. For a kernel, the entry point is only a key."""
        function, library, entry_point = self.function, Library(self.code), object()
        if self.entry:
            entry_point = context.get_executable(library, function, self.code.environments[0])
        return compiler.compile_result(
            typing_context=context.typing_context,
            target_context=context,
            signature=typing.signature(function.restype, *function.argtypes),
            fndesc=function,
            library=library,
            entry_point=entry_point,
            objectmode=False,
            lifted=(),
            metadata={"compiled": self},
        )


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(each) for each in index])
    return types.uint64 if isinstance(index, types.Integer) else index


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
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


def _mangle(name: str, arguments: Any, *, abi_tags: Any = (), uid: int | None = None) -> Any:
    """Numba names a record by a number that another process may give to another record."""
    digest = hashlib.sha256(repr((arguments, abi_tags)).encode()).hexdigest()[:16]
    return funcdesc.default_mangler(name, (), abi_tags=[digest], uid=uid)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(LoweringPass):  # type: ignore[misc]
    _name = "hiddenranks_lowering"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        context, flags, library = state.targetctx, state.flags, Library()
        context.mangler, entry = _mangle, not flags.no_cpython_wrapper
        typed = state.func_ir, state.typemap, state.return_type, state.calltypes
        function = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            *typed, mangler=_mangle, inline=flags.forceinline, noalias=False, abi_tags=()
        )
        with context.push_code_library(library):
            lower = lowering.Lower(context, library, function, state.func_ir, state.metadata)
            lower.lower()
            if entry:
                lower.create_cpython_wrapper(flags.release_gil)
        function.typemap = function.calltypes = None  # Done with, and they cannot be pickled.
        compiled = Compiled(function, library.finish(function, lower.env, entry), entry)
        state.cr = compiled.result(context)
        context.insert_user_function(state.cr.entry_point, function, [state.cr.library])
        return True


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    _UnsignedIndices,
    typed_passes.PreLowerStripPhis,
    _Lowering,
)


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = PassManager("nopython")
        for each in _PASSES:
            pipeline.add_pass(each, each._name)
        pipeline.finalize()
        return [pipeline]
