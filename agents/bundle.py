"""What agents need in order to load on a machine that has none of our files."""

import ast
import contextlib
import contextvars
import functools
import hashlib
import os
import pickle
import site
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle

from hiddenranks._common import files
from hiddenranks.agents.importing import UNIMPORTABLE
from hiddenranks.agents.networks.weights import SCORERS, AnyWeights

MODULES = "modules"  # the folder, in a run's, for its copies of the user's modules
_UNPACKED = contextvars.ContextVar[tuple["Bundle", ...]]("bundles", default=())
_SEEN: dict[str, bytes] = {}  # A module outlives the temporary folder that it was imported from.


def bundled(name: str) -> Any:
    """The weights or the object that goes by this name, if any."""
    found = ((bundle.weights | bundle.objects).get(name) for bundle in _UNPACKED.get())
    return next((each for each in found if each is not None), None)


def users_file(module: str) -> Path | None:
    """An imported module's file, unless it is Python's own, an installed package's or ours."""
    file = getattr(sys.modules.get(module), "__file__", None)
    top = module.partition(".")[0]
    if not file or top == "hiddenranks" or top in sys.stdlib_module_names:
        return None
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return None if any(map(Path(file).is_relative_to, installed)) else Path(file)


def module_source(module: str) -> bytes | None:
    """The text of `users_file`."""
    if (file := users_file(module)) is None:
        return None
    return file.read_bytes() if file.exists() else _SEEN.get(file.name)


def module_file(agent: str) -> str:
    """The name under which the module of `"module:Class"` is bundled, if it is one file."""
    return f"{agent.partition(':')[0]}.py"


def _imports_in(source: bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # Importing it will report that.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _in_folder(folder: Path, module: str) -> bytes | None:
    file = folder / f"{module}.py"
    return file.read_bytes() if module.isidentifier() and file.is_file() else None


def _single_file(beside: Path, module: str) -> bytes | None:
    """One that only a function imports may not have been imported yet, so it is sought `beside`."""
    if module not in sys.modules:
        return _in_folder(beside.parent, module) or _SEEN.get(f"{module}.py")
    file = users_file(module)
    return module_source(module) if file and file.name == f"{module}.py" else None


class Bundle:
    def __init__(self) -> None:
        self.weights: dict[str, AnyWeights] = {}  # by the name that they are loaded with
        self.modules: dict[str, bytes] = {}
        self.objects: dict[str, Any] = {}  # agents that stay in this process, by a stand-in name
        self._classes: dict[str, bytes] = {}

    def add_class(self, name: str) -> None:
        """Take along what an imported `"module:Class"` needs."""
        if (kind := UNIMPORTABLE.get(name)) is None:
            self.add_module(name.partition(":")[0])
            return
        with contextlib.suppress(Exception):  # It can still be used in this process.
            self._classes[name] = cloudpickle.dumps(kind)
        if kind.__module__ == "__main__" and not name.startswith("__main__:"):
            source, script = module_source("__main__") or b"", users_file("__main__") or Path()
            self._add(name.partition(":")[0], source, functools.partial(_single_file, script))

    def add_copy(self, name: str, run: Path) -> None:
        """Fall back on a run's copy of the module of `"module:Class"`, if it has one."""
        if ":" in name:
            module, find = name.partition(":")[0], functools.partial(_in_folder, run / MODULES)
            self._add(module, find(module), find)

    def keep_modules(self, run: Path) -> None:
        for name, source in self.modules.items():
            (run / MODULES).mkdir(exist_ok=True)
            files.write(run / MODULES / name, source)

    def name_for(self, agent: Any) -> Any:
        """A name or path as it is, and for an object a name by which `load` finds it inside."""
        if isinstance(agent, str | os.PathLike):
            return agent
        name = next((name for name, each in self.objects.items() if each is agent), None)
        if name is None:
            name = f"<{getattr(agent, 'name', type(agent).__name__)}>"
            name += "'" * sum(each.startswith(name) for each in self.objects)
            self.objects[name] = agent
        return name

    def add_module(self, name: str) -> None:
        """Take along an imported module that is one file of the user's. Packages get installed."""
        if file := users_file(name):
            self._add(name, _single_file(file, name), functools.partial(_single_file, file))

    def _add(self, module: str, source: bytes | None, find: Callable[[str], bytes | None]) -> None:
        """With those of its imports that `find` gives, and theirs."""
        found, waiting = {}, [(module, source)]
        while waiting:
            name, text = waiting.pop()
            if text is not None and f"{name}.py" not in found:
                found[f"{name}.py"] = text
                waiting += [(each, find(each)) for each in _imports_in(text)]
        self.modules |= found

    def identity(self, name: str) -> str:
        """The name, or for a network a hash of its weights: those may change under one path."""
        if name not in self.weights:
            return name
        digest = hashlib.sha256()
        for _, tensor in sorted(self.weights[name].tensors.items()):
            digest.update(tensor.tobytes())
        if ":" in (design := self.weights[name].design).name:
            digest.update(self.modules.get(module_file(design.name), b""))
        if design.name not in SCORERS:
            digest.update(repr(design[1:3]).encode())
        return f"weights {digest.hexdigest()[:16]}"

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[None]:
        """Inside, `load` finds these weights, and these modules where it finds no others."""
        with contextlib.ExitStack() as undo:
            undo.callback(_UNPACKED.reset, _UNPACKED.set((*_UNPACKED.get(), self)))
            if self.modules:
                _SEEN.update(self.modules)
                folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="hiddenranks-"))
                for name, source in self.modules.items():
                    Path(folder, name).write_bytes(source)
                sys.path.append(folder)
                undo.callback(sys.path.remove, folder)
            for name in self._classes.keys() - UNIMPORTABLE.keys():
                UNIMPORTABLE[name] = pickle.loads(self._classes[name])  # never from a file
            yield
