"""Package exports that load on first use, so that `--help` imports neither Numba nor torch."""

import pkgutil
import sys
from collections.abc import Callable
from typing import Any


def lazy_exports(package: str, **places: str) -> Callable[[str], Any]:
    """A module `__getattr__`. Each place is `"module:"` or `"module:name"`, written out."""

    def find(name: str) -> Any:
        if name not in places:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = pkgutil.resolve_name(places[name])
        setattr(sys.modules[package], name, value)
        return value

    return find
