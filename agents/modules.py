"""The text of a user's single-file modules. Packages are installed, and so are never copied."""

import ast
import contextlib
import importlib.abc
import importlib.machinery
import importlib.util
import site
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import psutil

Sources: TypeAlias = dict[str, bytes]  # by the module's name

# Each imported module's text when we first met it, with the import that it belongs to.
_FIRST_SEEN: dict[str, tuple[object, bytes | None]] = {}


def users_file(module: str) -> Path | None:
    """An imported module's file, unless it is Python's own, an installed package's or ours."""
    return _if_users(module, getattr(sys.modules.get(module), "__file__", None))


def _if_users(module: str, file: str | None) -> Path | None:
    top = module.partition(".")[0]
    if not file or top == "hiddenranks" or top in sys.stdlib_module_names:
        return None
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    return None if any(map(Path(file).is_relative_to, installed)) else Path(file)


def source_of(module: str) -> bytes | None:
    """The text of an imported module of the user's, as it was when we first met that import."""
    file = users_file(module)
    if file is None:
        return None
    imported = sys.modules[module]
    this_import = imported.__spec__ or imported  # Reloading makes a new spec.
    if module not in _FIRST_SEEN or _FIRST_SEEN[module][0] is not this_import:
        _FIRST_SEEN[module] = this_import, _read(imported.__loader__, file)
    return _FIRST_SEEN[module][1]


def sources_of(module: str) -> Sources:
    """Of an imported module that is one file, and of the single files that it imports."""
    file = users_file(module)
    if file is None:
        return {}
    return _with_imports(module, lambda name: _single_file(name, file.parent))


def as_script() -> tuple[str, Sources]:
    """The name under which the running script could be imported, and its sources."""
    file = users_file("__main__")
    text = source_of("__main__")
    # A script without the usual guard would do all its work again if it were imported.
    if file is None or text is None or not file.stem.isidentifier() or b"__main__" not in text:
        return "__main__", {}
    return file.stem, _with_imports(
        file.stem, lambda name: text if name == file.stem else _single_file(name, file.parent)
    )


def sources_in(folder: Path, module: str) -> Sources:
    """Of a module in this folder, and of those there that it imports."""
    return _with_imports(module, lambda name: _in_folder(folder, name))


def importable_file(module: str) -> Path | None:
    """The file of the user's that importing this module gives. It runs nothing."""
    if module in sys.modules or not module.isidentifier():
        return users_file(module)
    spec = importlib.util.find_spec(module)
    return _if_users(module, spec.origin) if spec else None


def importable_sources(module: str) -> Sources:
    """What `sources_of` would give once this module was imported. It runs nothing."""
    file = importable_file(module)
    if file is None or file.name != f"{module}.py":
        return {}
    return _with_imports(module, lambda name: _single_file(name, file.parent))


def may_be_edited(module: str) -> bool:
    """Whether its file was written while this process ran, and so perhaps after its import."""
    file = users_file(module)
    if file is None or not file.is_file():
        return False
    return bool(file.stat().st_mtime >= psutil.Process().create_time())


def _with_imports(module: str, find: Callable[[str], bytes | None]) -> Sources:
    found: Sources = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        text = None if name in found else find(name)
        if text is not None:
            found[name] = text
            waiting += _imports_in(text)
    return found


def _imports_in(source: bytes) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError):  # Importing it will report that.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module


def _single_file(module: str, beside: Path) -> bytes | None:
    """One that only a function imports may not have been imported yet, so it is sought `beside`."""
    if module not in sys.modules:
        return _in_folder(beside, module) or _PROVIDED.sources.get(module)
    file = users_file(module)
    return source_of(module) if file and file.name == f"{module}.py" else None


def _in_folder(folder: Path, module: str) -> bytes | None:
    file = folder / f"{module}.py"
    return file.read_bytes() if module.isidentifier() and file.is_file() else None


def _read(loader: object, file: Path) -> bytes | None:
    if isinstance(loader, _TextLoader):
        return loader.text
    return file.read_bytes() if file.is_file() else None


class _TextLoader(importlib.abc.SourceLoader):
    def __init__(self, text: bytes, file: Path) -> None:
        self.text = text
        self._file = file

    def get_filename(self, fullname: str) -> str:
        return str(self._file)

    def get_data(self, path: str) -> bytes:
        return self.text


def spec_for(name: str, text: bytes, file: Path) -> importlib.machinery.ModuleSpec:
    """For a module that is run from this text, as if it were in `file`."""
    spec = importlib.util.spec_from_loader(name, _TextLoader(text, file))
    assert spec is not None
    return spec


class _Provider(importlib.abc.MetaPathFinder):
    """A worker's last resort for an import."""

    def __init__(self) -> None:
        self.sources: Sources = {}

    def find_spec(self, name: str, *place: Any) -> importlib.machinery.ModuleSpec | None:
        if name not in self.sources:
            return None
        return spec_for(name, self.sources[name], Path(f"{name}.py"))


_PROVIDED = _Provider()


def provide(sources: Sources) -> None:
    """Let this process import these modules, where it has no others of their names."""
    if sources and _PROVIDED not in sys.meta_path:
        sys.meta_path.append(_PROVIDED)
    for name, text in sources.items():
        loader = getattr(sys.modules.get(name), "__loader__", None)
        if isinstance(loader, _TextLoader) and loader.text != text:  # from an earlier experiment
            del sys.modules[name]
        _PROVIDED.sources[name] = text
