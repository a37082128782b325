"""Finding and building a user's classes, which are trusted code."""

import contextlib
import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError

# Classes that a caller has handed us, and that no module holds under their names.
UNIMPORTABLE: dict[str, type] = {}


def import_factory(name: str) -> Any:
    if name in UNIMPORTABLE:
        return UNIMPORTABLE[name]
    module, _, attributes = name.partition(":")
    with loading(name), _current_folder_importable():
        if "<" in attributes or (
            module == "__main__" and not hasattr(sys.modules[module], attributes.split(".")[0])
        ):
            raise ImportError(
                "it was defined in a script, a notebook or a function; define it in a module"
            )
        factory: Any = import_module(module)
        for attribute in attributes.split("."):
            factory = getattr(factory, attribute)
    return factory


def name_of(kind: type) -> str:
    """One by which `import_factory` finds this class here, and if possible anywhere."""
    module = kind.__module__
    script = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    # A script without the usual guard would do all its work again if it were imported.
    if (
        module == "__main__"
        and script.stem.isidentifier()
        and script.is_file()
        and b"__main__" in script.read_bytes()
    ):
        module = script.stem
    name = f"{module}:{kind.__qualname__}"
    if not is_importable(kind):
        UNIMPORTABLE[name] = kind
    return name


def is_importable(definition: Any) -> bool:
    """Whether another process would find this class or function under its name."""
    found: Any = sys.modules.get(definition.__module__)
    for attribute in definition.__qualname__.split("."):
        found = getattr(found, attribute, None)
    return found is definition and definition.__module__ != "__main__"


def construct(name: str, factory: Any, seed: int) -> Any:
    if (
        isinstance(factory, type)
        and hasattr(factory, "forward")
        and not {"act", "act_batch"} & {*dir(factory)}
    ):
        raise InputError(f"{name} is a network's class: give one that is built, or a trained run")
    with loading(f"agent {name}"):
        takes_seed = "seed" in inspect.signature(factory).parameters
        return factory(seed=seed) if takes_seed else factory()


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
def loading(what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {what}: {type(error).__name__}: {error}") from error
