"""From a function's LLVM code to machine code, optimising as little as possible twice.

Numba optimises each function together with all that it calls, and makes machine code of the lot,
so a deep callee is compiled again at every level above it. Here a small kernel stays bitcode until
a caller takes it in. An entry or a large kernel becomes machine code, which callers only name.
"""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

from llvmlite import binding as llvm
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

_LARGE = 4000  # instructions

_loaded: dict[str, "Code"] = {}


@dataclasses.dataclass(frozen=True, eq=False)
class Code:
    """A compiled function, with all that it needs in order to run in another process."""

    symbol: str
    data: bytes
    native: bool  # whether `data` is machine code, or else bitcode
    size: int = 0  # the instructions that a caller would take in
    callees: tuple["Code", ...] = ()
    environments: tuple[Any, ...] = ()  # Numba's, which `print` needs
    portable: bool = True  # False if it holds an address in this process, as of a huge array
    is_numbas: bool = False  # LLVM links it only into a module that already calls it.


class Library:
    """What Numba lowers one function into, in place of its own `CodeLibrary`."""

    def __init__(self, code: Code | None = None) -> None:
        self.code, self.codegen = code, _codegen()
        self.create_ir_module = self.codegen._create_empty_module
        self._modules: list[Any] = []
        self._callees: list[Code] = []

    def add_ir_module(self, module: Any) -> None:
        self._modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, Library):
            assert library.code is not None
            self._callees.append(library.code)
        elif library is not rtsys.library:  # That one is always loaded.
            self._callees.append(_from_numba(library))

    def finish(self, function: Any, environment: Any, entry: bool) -> Code:
        """`function` is Numba's description of it."""
        module, *wrappers = map(_parse, self._modules)
        callees = tuple(dict.fromkeys(self._callees))
        builder, unoptimised = _codegen()._pass_builder(opt=3), self._modules[0]
        builder.getFunctionPassManager().run(module.get_function(function.mangled_name), builder)
        tidying = llvm.create_new_module_pass_manager()
        tidying.add_global_dead_code_eliminate_pass()  # Every call leaves an unused address.
        tidying.run(module, builder)
        has_address = any("numba.dynamic.globals" in x.name for x in module.global_variables)
        code = Code(
            function.mangled_name,
            module.as_bitcode(),
            native=False,
            size=sum(len(x.instructions) for each in unoptimised.functions for x in each.blocks),
            callees=callees,
            environments=(environment,),
            portable=not has_address and all(each.portable for each in callees),
        )
        if entry or (not function.inline and sum(x.size for x in _reached([code])) > _LARGE):
            return _to_machine_code(code, wrappers, {function.llvm_cpython_wrapper_name})
        return code

    def get_pointer_to_function(self, symbol: str) -> int:
        assert self.code is not None
        _load(self.code)
        return int(self.codegen._engine.get_function_address(symbol))


def _codegen() -> Any:
    return cpu_target.target_context.codegen()


@functools.cache
def _from_numba(library: Any) -> Code:
    """One of the functions that Numba itself writes in Python, such as `fill`."""
    data = library._get_module_for_linking().as_bitcode()
    return Code(f"{library.name} {hash(data)}", data, native=False, is_numbas=True)


def _parse(module: Any) -> Any:
    return llvm.parse_assembly(cgutils.normalize_ir_text(str(module)))


def _reached(codes: Iterable[Code]) -> list[Code]:
    """These, and what they call by way of bitcode. Each comes after a caller of it."""
    found: dict[str, Code] = {}
    waiting = list(codes)
    for code in waiting:
        if code.symbol not in found:
            found[code.symbol] = code
            waiting += () if code.native else code.callees
    return list(found.values())


def _to_machine_code(code: Code, wrappers: list[Any], exports: set[str]) -> Code:
    reached = _reached([code])
    taken_in = [each for each in reached if not each.native]
    ours = [llvm.parse_bitcode(each.data) for each in taken_in if not each.is_numbas]
    numbas = [llvm.parse_bitcode(each.data) for each in taken_in if each.is_numbas]
    module, *others = [*ours, *wrappers, *numbas]
    for other in others:
        module.link_in(other)
    for function in module.functions:
        if not function.is_declaration and function.name not in {code.symbol, *exports}:
            function.linkage = "internal"
    module.verify()
    builder = _codegen()._pass_builder(opt=3)
    builder.getModulePassManager().run(module, builder)
    return Code(
        code.symbol,
        _codegen()._tm.emit_object(module),
        native=True,
        callees=tuple(each for each in reached if each.native),
        environments=tuple(each for part in taken_in for each in part.environments),
        portable=code.portable,
    )


def _load(code: Code) -> None:
    if code.symbol in _loaded:
        return
    for callee in code.callees:
        _load(callee)
    engine = _codegen()._engine._ee
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.data))
    engine.finalize_object()
    for environment in code.environments:
        _codegen().set_env(environment.env_name, environment)
    _loaded[code.symbol] = code
