"""Naming a mistake in a user's algorithm, with their own part of the traceback."""

import contextlib
import inspect
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from hiddenranks._common.errors import AgentError, FaultError, InputError, unknown
from hiddenranks.agents import modules


def options_of(kind: type) -> list[str]:
    """The keywords that a subclass of `PPO` and its parents below `PPO` take."""
    names: list[str] = []
    for each in kind.__mro__:
        if each.__module__.startswith(("sb3_contrib", "stable_baselines3")):
            break
        if "__init__" in vars(each):
            _, *parameters = inspect.signature(vars(each)["__init__"]).parameters.values()
            if parameters and parameters[0].kind is parameters[0].POSITIONAL_OR_KEYWORD:
                del parameters[0]  # It is the run.
            by_name = (inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
            names += [parameter.name for parameter in parameters if parameter.kind in by_name]
    return names


def refuse_options(kind: type, options: Mapping[str, Any]) -> None:
    """For options that the class has not taken."""
    for name in options:
        known = options_of(kind)
        if known:
            raise InputError(unknown(f"option of {kind.__name__}", name, known))
        raise InputError(f"{kind.__name__} has no options, so algorithm.options.{name} is unknown")


def require_options(kind: type, options: Mapping[str, Any]) -> None:
    """Refuse now what the class's own `__init__` could not even pass on."""
    parameters = inspect.signature(kind).parameters.values()
    if not any(each.kind is each.VAR_KEYWORD for each in parameters):
        known = options_of(kind)
        refuse_options(kind, {name: options[name] for name in options if name not in known})


@contextlib.contextmanager
def users_algorithm(kind: type, method: str) -> Iterator[None]:
    """Inside, whatever is raised becomes one of our errors, with a note of the user's own lines."""
    try:
        yield
    except MemoryError:
        raise
    except (InputError, FaultError) as error:
        error.add_note(_own_traceback(error.__cause__ or error, kind, method))
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, RuntimeError) and "allocate" in str(error):
            raise MemoryError from error  # Torch has no other class for it on the CPU.
        named = AgentError(f"algorithm {kind.__name__} raised {type(error).__name__}: {error}")
        named.add_note(_own_traceback(error, kind, method))
        raise named from error


def _own_traceback(error: BaseException, kind: type, method: str) -> str:
    """Where no line of theirs was running, as for a bad term, it is where their method begins."""
    own = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if _is_users(frame.f_globals.get("__name__", ""), kind)
    ]
    lines = traceback.StackSummary.extract(iter(own)).format()
    if lines:
        return "".join(["In your code, most recent call last:\n", *lines]).rstrip()
    for name in ("loss", method) if method == "train" else (method,):
        function = inspect.unwrap(getattr(kind, name))
        if _is_users(function.__module__, kind):
            code = function.__code__
            return f'See {code.co_qualname} in "{code.co_filename}", line {code.co_firstlineno}'
    return f"The algorithm is {kind.__qualname__}."


def _is_users(module: str, kind: type) -> bool:
    if module.startswith("hiddenranks."):
        return False
    return module in (kind.__module__, "__main__") or modules.users_file(module) is not None
