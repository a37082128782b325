"""The errors that bad input raises, and the small checks that raise them."""

import difflib
import functools
import inspect
import operator
import os
import reprlib
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from numbers import Real
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class InputError(ValueError):
    """A value or a file was refused, and nothing was changed. This is a kind of `ValueError`."""


class IllegalActionError(InputError):
    """The `InputError` for an action that is not legal now. The game is untouched."""


class FaultError(Exception):
    """Work was accepted and then failed. Whatever had been saved by then is whole."""


class DivergenceError(FaultError):
    """The `FaultError` for training that reached NaN or infinite numbers.

    The run keeps its last good checkpoint.
    """


class FolderLockedError(FaultError):
    """The `FaultError` for a folder or a file that another process is working in."""


class WorkerError(FaultError):
    """The `FaultError` for workers that kept dying, or a Ray cluster that could not be used."""


class AgentError(FaultError):
    """The `FaultError` for an agent that failed in its turn.

    The agent raised an exception or chose an illegal action, or its network's logits overflowed.
    """


class IgnoredWarning(UserWarning):
    pass


class UnknownOptionError(InputError):
    """Its arguments are the name and the choices, so that a caller can add its own."""

    def __str__(self) -> str:
        return unknown("option", *self.args)


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


def brief(value: object) -> str:
    """`repr`, cut short enough for a message."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge number"
    return _BRIEF.repr(value)


def unknown(what: str, value: object, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`."""
    names = list(choices)
    nearest = difflib.get_close_matches(value[:80].lower(), names, 1) if type(value) is str else []
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    return f"unknown {what} {brief(value)}{hint}; choose from: {', '.join(names)}"


def notify(message: str) -> None:
    """Tell of something that does not stop the work. A `warning` could, under `-W error`."""
    print(f"hiddenranks: {message}", file=sys.stderr, flush=True)


@functools.lru_cache(64)
def warn_once(message: str) -> None:
    """For what may come up at every step."""
    notify(f"warning: {message}.")


def warn_ignored(keyword: str, advice: str) -> None:
    """For an argument that is accepted and has no effect. The warning points at the user's call."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("hiddenranks."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(f"{keyword} is ignored: {advice}", IgnoredWarning, stacklevel=level)


def folded(text: str) -> str:
    """A name without the differences of letter case and width, or the space around it."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def suggests_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a function that takes `**rules`: an unknown one may be its own keyword, misspelt."""

    @functools.wraps(function)
    def suggesting(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*args, **keywords)
        except UnknownOptionError as error:
            name, rules = error.args
            typed = [key for key in keywords if key.strip().lower() == name]
            if not typed:
                raise
            parameters = inspect.signature(function).parameters.values()
            own = [
                each.name
                for each in parameters
                if each.name != "self" and each.kind is not each.VAR_KEYWORD
            ]
            raise InputError(unknown("option", typed[0], [*rules, *own])) from None

    return suggesting


def one_of(what: str, value: object, choices: Iterable[str]) -> str:
    """`value` as one of the lower-case `choices`, whatever its letter case and width."""
    names = list(choices)
    if isinstance(value, str) and folded(value) in names:
        return folded(value)
    raise InputError(unknown(what, value, names))


def as_integer(value: Any) -> int | None:
    """Any Python or NumPy integer as an `int`; None for all else, booleans included."""
    if isinstance(value, bool | np.bool_):
        return None
    try:
        return operator.index(value)
    except TypeError:
        return None


def whole(what: str, value: object, low: int, high: int) -> int:
    number = as_integer(value)
    if number is None or not low <= number <= high:
        raise InputError(f"{what} must be a whole number from {low} to {high}, not {brief(value)}")
    return number


def real(what: str, value: object, low: float, high: float) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{what} must be a number from {low} to {high}, not {brief(value)}")
    return float(value)


def true_or_false(what: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{what} must be true or false, not {brief(value)}")
    return bool(value)


def user_path(path: object) -> Path:
    """A path as a user typed it, with `~` expanded."""
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{brief(path)} is not a path")
    return Path(os.path.expanduser(text))
