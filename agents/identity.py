"""Knowing an agent by its content, in any process and under any name.

A pickle will not do: it holds addresses, and the order of a set.
"""

import contextlib
import copy
import hashlib
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.bundle import Bundle, module_source, users_file
from hiddenranks.agents.importing import construct, import_factory, is_importable
from hiddenranks.agents.sources import Kind, source_of

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
# Of a class: what Python and libraries note there, and where it was written.
_INCIDENTAL = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_HEAP_TYPE = 1 << 9  # the flag of a class that is not Python's own
_BEFORE_PLAY: dict[str, str] = {}  # An agent's fingerprint, by the one that playing left it with.


def digest(value: object) -> str | None:
    """None for what cannot be looked into, such as a lock or a connection."""
    try:
        return _Walk().digest(value).hex()[:16]
    except Exception:  # Users' classes refuse in their own ways.
        return None


def fingerprint(agent: object, source: object = None) -> str:
    """What tells agents apart in records. One agent with another seed is still that agent.

    `source` is what it was made from. If that builds another agent each time, say one that notes
    the time, then only its code can tell who it is.
    """
    if isinstance(source, str) and source_of(source).kind is Kind.IMPORT:
        source = import_factory(source)
    elif not isinstance(source, type):
        source = None
    if source is not None and _built_by(source, 0) != _built_by(source, 1):
        return fingerprint(source)
    found = _LenientWalk().digest(agent).hex()[:12]
    return _BEFORE_PLAY.get(found, found)


def _built_by(factory: Any, global_seed: int) -> str:
    with seeded_globals(global_seed):
        return fingerprint(construct("", factory, 0))


@contextlib.contextmanager
def fingerprinted(agent: object, source: object = None) -> Iterator[str]:
    """Its fingerprint, which it keeps whatever it counts or remembers while it plays inside."""
    before = fingerprint(agent, source)
    try:
        yield before
    finally:
        _BEFORE_PLAY[fingerprint(agent)] = before


class _Walk:
    def __init__(self) -> None:
        self._met: dict[int, tuple[object, bytes]] = {}  # It holds them, so that no id is reused.

    def digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(value if type(value) is bytes else repr(value).encode()).digest()
        if id(value) not in self._met:
            self._met[id(value)] = value, b"itself"
            parts = b"".join(map(self.digest, self._parts(value)))
            self._met[id(value)] = value, hashlib.sha256(parts).digest()
        return self._met[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        kind, torch = type(value), sys.modules.get("torch")
        yield kind.__name__
        if kind in (list, tuple):
            yield from value
        elif kind in (dict, types.MappingProxyType):
            yield from value.items()
        elif kind in (set, frozenset):
            yield from sorted(map(self.digest, value))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape, value.tobytes())
        elif torch and isinstance(value, torch.Tensor):
            yield value.detach().cpu().double().numpy()
        elif isinstance(value, types.ModuleType):
            yield from (value.__name__, module_source(value.__name__))
        elif isinstance(value, type | types.FunctionType):
            yield from _definition(value)
        elif isinstance(value, types.CodeType):
            yield from (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        elif callable(content := getattr(kind, "_content", None)):  # a built-in agent
            yield content(value)
        elif isinstance(recipe := value.__reduce_ex__(4), str):
            yield recipe
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


class _LenientWalk(_Walk):
    """It passes over seeds, random generators, and what cannot be looked into.

    It also reads the user's own files that a class's or a function's module imports.
    """

    def __init__(self) -> None:
        super().__init__()
        self._modules: set[str] = {"__main__"}  # that need not be read

    def digest(self, value: Any) -> bytes:
        try:
            return super().digest(value)
        except Exception:  # Users' classes refuse in their own ways.
            return type(value).__name__.encode()

    def _parts(self, value: Any) -> Iterator[Any]:
        generators = np.random.Generator, np.random.RandomState, random.Random
        if isinstance(value, (*generators, getattr(sys.modules.get("torch"), "Generator", ()))):
            return
        if isinstance(value, type | types.FunctionType) and value.__module__ not in self._modules:
            self._modules.add(value.__module__)
            (files := Bundle()).add_module(value.__module__)
            yield sorted(files.modules.items())
        if isinstance(value, BuiltInAgent):
            value = copy.copy(value)
            value._key = 0
        elif type(value) is dict:
            value = {key: each for key, each in value.items() if not _names_a_seed(key)}
        yield from super()._parts(value)


def _names_a_seed(key: object) -> bool:
    return isinstance(key, str) and key.lstrip("_") in ("seed", "random_seed", "random_state")


def _definition(value: Any) -> Iterator[Any]:
    """By its module's text. A script's or a notebook's is no guide, so there by its own code."""
    yield from (value.__module__, value.__qualname__)
    in_a_library = (
        value.__module__ not in ("__main__", "builtins", None)
        and users_file(value.__module__) is None
    )
    if (
        is_importable(value)
        or in_a_library
        or not getattr(value, "__flags__", _HEAP_TYPE) & _HEAP_TYPE
    ):
        yield module_source(value.__module__)
    elif isinstance(value, type):
        yield value.__bases__
        yield {name: vars(value)[name] for name in sorted(vars(value).keys() - _INCIDENTAL)}
    else:
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield [cell.cell_contents for cell in value.__closure__ or ()]
        named = sorted({*_names_in(value.__code__)} & value.__globals__.keys())
        yield [value.__globals__[name] for name in named]


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names_in(inner)
