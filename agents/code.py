"""A user's code: finding a class, keeping the text of its modules, and running that text again.

A run keeps the text that it was trained with. If the module has been edited since, or is missing,
the kept text is run beside it under another name, so that several versions can play each other.
"""

import builtins
import contextlib
import dataclasses
import hashlib
import importlib.util
import inspect
import pickle
import sys
import types
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle

from hiddenranks._common import files
from hiddenranks._common.errors import InputError
from hiddenranks.agents import modules
from hiddenranks.agents.modules import Sources
from hiddenranks.envs.adapters.protocol import ACTING_METHODS

MODULES = "modules"  # the folder, in a run's, for its copies of the user's modules

# Classes from a script, a notebook or a function that a caller has handed us, the latest first.
_UNIMPORTABLE: dict[str, list["Code"]] = {}
_COPIES: dict[str, Sources] = {}  # what each module that was run from a kept text came from


@dataclasses.dataclass(frozen=True, eq=False)
class Code:
    """A class or function of the user's, which is trusted."""

    name: str  # "module:Class"
    sources: Sources  # of its module and the single files that it imports; none for a package
    given: Any = None  # the thing itself, if this process has it
    folder: Path | None = None  # where the sources are kept, for tracebacks

    @classmethod
    def of(cls, definition: Any) -> "Code":
        """Of a class, under a name by which it is found here, and if possible anywhere."""
        kept = cls.of_copy(definition)
        if kept is not None:
            return kept
        module = definition.__module__
        sources = modules.sources_of(module)
        if module == "__main__":
            module, sources = modules.as_script()
        code = cls(f"{module}:{definition.__qualname__}", sources, definition)
        is_local = definition.__module__ == "__main__" or "<" in definition.__qualname__
        can_be_found = bool(sources) or is_importable(definition)  # `exec` leaves it neither.
        if is_local or not can_be_found:
            others = [x for x in _UNIMPORTABLE.get(code.name, []) if x.given is not definition]
            _UNIMPORTABLE[code.name] = [code, *others]
        return code

    @classmethod
    def of_copy(cls, definition: Any) -> "Code | None":
        """If this class or function came from a kept text."""
        module = definition.__module__
        if module not in _COPIES:
            return None
        name = f"{module.rpartition('__')[0]}:{definition.__qualname__}"
        return cls(name, _COPIES[module], definition)

    @classmethod
    def named(cls, name: str) -> "Code":
        """As `"module:Class"` stands today. It imports the module."""
        if name in _UNIMPORTABLE:
            return _UNIMPORTABLE[name][0]
        definition = _imported(name)
        return cls(name, modules.sources_of(name.partition(":")[0]), definition)

    @classmethod
    def kept(cls, name: str, run: Path) -> "Code":
        """As this run has it, or as it stands today if the run has no copy."""
        folder = run / MODULES
        sources = modules.sources_in(folder, name.partition(":")[0])
        if sources:
            return cls(name, sources, folder=folder)
        return dataclasses.replace(cls.named(name), given=None)

    def fits_in(self, run: Path) -> bool:
        """Whether the run has no other version of any of its modules."""
        paths = {run / MODULES / f"{module}.py": text for module, text in self.sources.items()}
        return all(path.read_bytes() == text for path, text in paths.items() if path.exists())

    def keep_in(self, run: Path) -> None:
        for module, source in self.sources.items():
            path = run / MODULES / f"{module}.py"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write(path, source)

    @property
    def module(self) -> str:
        return self.name.partition(":")[0]

    def edited_modules(self) -> list[str]:
        """Those of its modules that an import would now find with another text."""
        with _current_folder_importable():
            today = modules.importable_sources(self.module)
        return [name for name, text in self.sources.items() if today.get(name, text) != text]

    @property
    def may_differ_from_text(self) -> bool:
        """Whether what is in memory may be older than the text that was read for it."""
        if self.given is None or not self.sources or "<" in self.name:
            return False
        return any(map(modules.may_be_edited, {self.given.__module__, *self.sources}))

    def load(self) -> Any:
        return next(self.definitions())

    def definitions(self) -> Iterator[Any]:
        """All that it may mean, the likeliest first. A network's stored outputs tell which."""
        if self.given is not None:
            yield self.given
            return
        for handed in _UNIMPORTABLE.get(self.name, []):  # A notebook may define one name often.
            if handed.sources == self.sources:
                yield handed.given
        with _current_folder_importable():
            is_unchanged = modules.importable_sources(self.module) == self.sources
        if is_unchanged or not self.sources:
            yield _imported(self.name)
        if self.sources:
            yield self.from_text()

    def from_text(self) -> Any:
        """What its sources define, whatever has been imported under their names."""
        with refusing(self.name):
            return _attribute(self._copy_of(self.module), self.name)

    def construct(self, seed: int) -> Any:
        """Call it, with `seed=` if it takes one."""
        factory = self.load()
        can_act = {*ACTING_METHODS} & {*dir(factory)}
        if isinstance(factory, type) and hasattr(factory, "forward") and not can_act:
            raise InputError(
                f"{self.name} is a network's class: give one that is built, or a trained run"
            )
        with refusing(f"agent {self.name}"):
            return factory(seed=seed) if self.takes_seed else factory()

    @property
    def takes_seed(self) -> bool:
        return "seed" in inspect.signature(self.load()).parameters

    def _copy_of(self, module: str) -> types.ModuleType:
        """The kept text as a module of its own, whose imports find the other kept texts."""
        version = hashlib.sha256(repr(sorted(self.sources.items())).encode()).hexdigest()[:12]
        name = f"{module}__{version}"
        if name in sys.modules:
            return sys.modules[name]

        def import_kept(wanted: str, *more: Any, **keywords: Any) -> Any:
            if wanted in self.sources:
                return self._copy_of(wanted)
            return builtins.__import__(wanted, *more, **keywords)

        file = (self.folder or Path(MODULES)).absolute() / f"{module}.py"
        spec = modules.spec_for(name, self.sources[module], file)
        copy = sys.modules[name] = importlib.util.module_from_spec(spec)
        with _current_folder_importable():  # It may read files that lie beside the original.
            copy.__file__ = str(modules.importable_file(module) or file)
        vars(copy)["__builtins__"] = vars(builtins) | {"__import__": import_kept}
        try:
            with _current_folder_importable():
                copy.__loader__.exec_module(copy)  # type: ignore[union-attr]
        except BaseException:
            del sys.modules[name]
            raise
        _COPIES[name] = self.sources
        cloudpickle.register_pickle_by_value(copy)  # No other process knows its name.
        return copy

    def __deepcopy__(self, memo: object) -> "Code":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker, which may have none of the user's files."""
        known = [self] if self.given is not None else _UNIMPORTABLE.get(self.name, [])
        pickled = []
        for each in known:
            if each.sources == self.sources and not is_importable(each.given):
                with contextlib.suppress(Exception):  # The worker may still find it by its name.
                    pickled.append(cloudpickle.dumps(each.given))
        return _arrived, (self.name, self.sources, self.folder, pickled)


def _arrived(name: str, sources: Sources, folder: Path | None, pickled: list[bytes]) -> Code:
    modules.provide(sources)
    sent = [Code(name, sources, pickle.loads(each), folder) for each in pickled]
    if len(sent) == 1:
        return sent[0]
    if sent:
        _UNIMPORTABLE[name] = sent
    return Code(name, sources, folder=folder)


def is_importable(definition: Any) -> bool:
    """Whether another process would find this class or function under its name."""
    module = getattr(definition, "__module__", None) or "__main__"
    found: Any = sys.modules.get(module)
    for attribute in getattr(definition, "__qualname__", "").split("."):
        found = getattr(found, attribute, None)
    return found is definition and module != "__main__" and module not in _COPIES


def _imported(name: str) -> Any:
    module, _, attributes = name.partition(":")
    with refusing(name), _current_folder_importable():
        is_gone = module == "__main__" and not hasattr(
            sys.modules[module], attributes.split(".")[0]
        )
        if "<" in attributes or is_gone:
            raise ImportError(
                "it was defined in a script, a notebook or a function; define it in a module"
            )
        return _attribute(import_module(module), name)


def _attribute(module: types.ModuleType, name: str) -> Any:
    found: Any = module
    for attribute in name.partition(":")[2].split("."):
        found = getattr(found, attribute)
    return found


@contextlib.contextmanager
def _current_folder_importable() -> Iterator[None]:
    """An installed command, unlike `python -m`, does not look there by itself."""
    folder = str(Path.cwd())
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(folder)


@contextlib.contextmanager
def refusing(what: str) -> Iterator[None]:
    """Inside, whatever the user's code raises becomes an `InputError`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {what}: {type(error).__name__}: {error}") from error
