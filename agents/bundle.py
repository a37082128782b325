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


def bundled_weights(name: str) -> Weights | None:
    bundle = _UNPACKED.get()
    return bundle.weights.get(name) if bundle else None


class Bundle:
    def __init__(self) -> None:
        self.weights: dict[str, Weights] = {}  # by the name that they are loaded with
        self._sources: dict[str, bytes] = {}

    def add_module(self, name: str) -> None:
        """Take along an imported module that is one file of the user's. Packages get installed."""
        source = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        installed = any(source.is_relative_to(each) for each in site.getsitepackages())
        if source.name == f"{name}.py" and not installed:
            self._sources[source.name] = source.read_bytes()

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
            if self._sources:
                folder = undo.enter_context(tempfile.TemporaryDirectory(prefix="hiddenranks-"))
                for name, source in self._sources.items():
                    Path(folder, name).write_bytes(source)
                sys.path.append(folder)
                undo.callback(sys.path.remove, folder)
            yield
