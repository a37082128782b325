"""Knowing an agent by its content, in any process and under any name.

A pickle will not do: it holds addresses, and the order of a set.
"""

import contextlib
import hashlib
import random
import sys
import types
from collections.abc import Iterator
from typing import Any, assert_never

import numpy as np

from hiddenranks import _upgrade
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents import modules
from hiddenranks.agents.agent import BuiltInAgent
from hiddenranks.agents.code import Code, is_importable
from hiddenranks.agents.networks.weights import Weights
from hiddenranks.agents.spec import BuiltIn, Factory, Live, Spec, Stored, WithSearch, as_agent
from hiddenranks.envs.jit.cache import names_in

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
# Of a class: what Python and libraries note there, and where it was written.
_INCIDENTAL = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_HEAP_TYPE = 1 << 9  # the flag of a class that is not Python's own
_BEFORE_PLAY: dict[str, str] = {}  # An agent's hash, by the one that playing left it with.


def identity(spec: Spec, *, earlier: bool = False) -> str | None:
    """What an experiment's folder knows an agent by. None if it cannot be looked into.

    With `earlier` it is as older folders have it, without the files that its module imports.
    """
    match spec:
        case BuiltIn():
            return spec.name
        case Stored():
            return f"weights {_hash_of_weights(spec.weights, earlier)}"
        case WithSearch():
            found = identity(spec.network, earlier=earlier)
            return found and found + spec.suffix
        case Live():
            found = digest(_playing(spec), earlier=earlier)
            return found and f"object {_BEFORE_PLAY.get(found, found)}"
        case Factory():
            # What it builds tells more, such as the weights that it loads, unless that varies.
            built = {digest(_built_by(spec.code, 0), earlier=earlier) for _ in range(2)}
            steady = built.pop() if len(built) == 1 else None
            found = digest([spec.code.load(), steady], earlier=earlier)
            return found and f"class {found}"
    assert_never(spec)


def digest(value: object, *, earlier: bool = False) -> str | None:
    """None for what cannot be looked into, such as a lock or a connection."""
    try:
        return _Walk(earlier).digest(value).hex()[:16]
    except Exception:  # Users' classes refuse in their own ways.
        return None


def fingerprint(agent: object, spec: Spec | None = None) -> str:
    """What tells agents apart in records. One agent with another seed is still that agent.

    If the `spec` that it came from builds another agent each time, say one that notes the time,
    then only its code can tell who it is.
    """
    if isinstance(spec, Factory):
        first, second = (fingerprint(_built_by(spec.code, seed)) for seed in (0, 1))
        if first != second:
            return fingerprint(spec.code.load())
    found = _LenientWalk().digest(agent).hex()[:12]
    return _BEFORE_PLAY.get(found, found)


@contextlib.contextmanager
def unchanged_by_play(spec: Spec) -> Iterator[None]:
    """An object stays who it was, whatever it draws, counts or remembers while it plays inside."""
    before = _hashes_of(spec)
    try:
        yield
    finally:
        for earlier, now in zip(before, _hashes_of(spec), strict=True):
            if earlier and now:
                _BEFORE_PLAY[now] = _BEFORE_PLAY.get(earlier, earlier)


def holds_generator(agent: object) -> bool:
    """Whether it has a random generator of its own."""
    walk = _LenientWalk()
    walk.digest(agent)
    return walk.met_generator


def _hashes_of(spec: Spec) -> list[str | None]:
    return [digest(_playing(spec)), fingerprint(_playing(spec))] if isinstance(spec, Live) else []


def _playing(spec: Live) -> Any:
    """A bare network counts as its agent does, which leaves out its mode and its gradients."""
    return as_agent(spec.given, spec.name, seed=0, deterministic=False)


def _built_by(code: Code, global_seed: int) -> Any:
    with seeded_globals(global_seed):
        return code.construct(0)


def _hash_of_weights(weights: Weights, earlier: bool) -> str:
    design = weights.design
    found = hashlib.sha256()
    for _, tensor in sorted(weights.tensors.items()):
        found.update(tensor.tobytes())
    if design.code is not None:
        for module, source in sorted(design.code.sources.items()):
            if not earlier or module == design.code.module:
                found.update(source)
    if not design.is_scorer:
        found.update(repr((design.name, design.options)).encode())
    found.update((design.aid or "").encode())
    return found.hexdigest()[:16]


class _Walk:
    """A hash of a value and of all that it holds."""

    _with_seeds = True

    def __init__(self, earlier: bool = False) -> None:
        self._earlier = earlier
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
        kind = type(value)
        torch = sys.modules.get("torch")
        yield self._name_of(kind)[1]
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
            yield value.__name__
            yield from self._text_of(value.__name__)
        elif isinstance(value, type | types.FunctionType):
            yield from self._definition(value)
        elif isinstance(value, types.CodeType):
            yield from (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, BuiltInAgent):
            yield value.content(self._with_seeds)
        elif isinstance(value, Code):
            yield from (value.name, sorted(value.sources.items()))
        elif isinstance(recipe := value.__reduce_ex__(4), str):
            yield recipe
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)

    def _name_of(self, definition: Any) -> tuple[str, str]:
        name = definition.__module__, definition.__name__
        return _upgrade.EARLIER_NAMES.get(name, name) if self._earlier else name

    def _text_of(self, module: str) -> Iterator[Any]:
        yield modules.source_of(module)
        if not self._earlier:
            imported = modules.sources_of(module).items()
            yield from (source for name, source in sorted(imported) if name != module)

    def _definition(self, value: Any) -> Iterator[Any]:
        """By its module's text. A script's or a notebook's is no guide, so there by its code."""
        module = value.__module__
        kept = Code.of_copy(value)
        if kept is not None:
            yield kept
            return
        yield from (self._name_of(value)[0], value.__qualname__)
        in_a_library = module not in ("__main__", "builtins", None) and not modules.users_file(
            module
        )
        is_pythons = not getattr(value, "__flags__", _HEAP_TYPE) & _HEAP_TYPE
        if is_importable(value) or in_a_library or is_pythons:
            yield from self._text_of(module)
        elif isinstance(value, type):
            yield value.__bases__
            yield {name: vars(value)[name] for name in sorted(vars(value).keys() - _INCIDENTAL)}
        else:
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            yield [cell.cell_contents for cell in value.__closure__ or ()]
            named = sorted({*names_in(value.__code__)} & value.__globals__.keys())
            yield [value.__globals__[name] for name in named]


class _LenientWalk(_Walk):
    """It passes over seeds, random generators, and what cannot be looked into."""

    _with_seeds = False
    met_generator = False

    def digest(self, value: Any) -> bytes:
        try:
            return super().digest(value)
        except Exception:  # Users' classes refuse in their own ways.
            return type(value).__name__.encode()

    def _parts(self, value: Any) -> Iterator[Any]:
        torchs = getattr(sys.modules.get("torch"), "Generator", ())
        if isinstance(value, (np.random.Generator, np.random.RandomState, random.Random, torchs)):
            self.met_generator = True
            return
        if type(value) is dict:
            value = {key: each for key, each in value.items() if not _names_a_seed(key)}
        yield from super()._parts(value)


def _names_a_seed(key: object) -> bool:
    return isinstance(key, str) and key.lstrip("_") in ("seed", "random_seed", "random_state")
