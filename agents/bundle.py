"""What agents need in order to load on a machine that has none of our files."""

import contextlib
import contextvars
import hashlib
import site
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hiddenranks.agents.neural.weights import Weights

_UNPACKED: contextvars.ContextVar["Bundle | None"] = contextvars.ContextVar("bundle", default=None)


_SEEN: dict[str, bytes] = {}  # A module outlives the temporary folder that it was imported from.


def bundled_weights(name: str) -> Weights | None:
    bundle = _UNPACKED.get()
    return bundle.weights.get(name) if bundle else None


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


class Bundle:
    def __init__(self) -> None:
        self.weights: dict[str, Weights] = {}  # by the name that they are loaded with
        self.modules: dict[str, bytes] = {}

    def add_module(self, name: str) -> None:
        """Take along an imported module that is one file of the user's. Packages get installed."""
        file = users_file(name)
        if file and file.name == f"{name}.py" and (source := module_source(name)) is not None:
            self.modules[file.name] = source

    def identity(self, name: str) -> str:
        """The name, or for a network a hash of its weights: those may change under one path."""
        if name not in self.weights:
            return name
        digest = hashlib.sha256()
        for _, tensor in sorted(self.weights[name].tensors.items()):
            digest.update(tensor.tobytes())
        return f"weights {digest.hexdigest()[:16]}"

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[None]:
        """Inside, `load` finds these weights, and these modules where it finds no others."""
        with contextlib.ExitStack() as undo:
            undo.callback(_UNPACKED.reset, _UNPACKED.set(self))
            if self.modules:
                _SEEN.update(self.modules)
                folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="hiddenranks-"))
                for name, source in self.modules.items():
                    Path(folder, name).write_bytes(source)
                sys.path.append(folder)
                undo.callback(sys.path.remove, folder)
            yield
