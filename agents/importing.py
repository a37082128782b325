"""Making an agent from a user's class, which is trusted code."""

import contextlib
import inspect
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from hiddenranks._common.errors import InputError


def import_agent(name: str, seed: int) -> Any:
    return construct(name, import_factory(name), seed)


def import_factory(name: str) -> Any:
    module, attributes = name.split(":")
    with _loading(name), _current_folder_importable():
        factory: Any = import_module(module)
        for attribute in attributes.split("."):
            factory = getattr(factory, attribute)
    return factory


def construct(name: str, factory: Any, seed: int) -> Any:
    with _loading(name):
        takes_seed = "seed" in inspect.signature(factory).parameters
        agent = factory(seed=seed) if takes_seed else factory()
    if not callable(getattr(agent, "act", None)):
        raise InputError(f"agent {name} has no act(env) method")
    return agent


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
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load agent {name}: {type(error).__name__}: {error}") from error
