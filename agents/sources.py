"""What an agent's name means: a built-in agent, a class to import, or a path."""

import enum
import os
import re
from pathlib import Path
from typing import NamedTuple

from hiddenranks._common.errors import InputError, user_path
from hiddenranks.agents.registry import SEARCH, names

_IMPORT = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+(\.(?!\d)\w+)*")
_SEARCH_WITH_BUDGET = re.compile(rf"{SEARCH}:-?\d{{1,18}}")


class Kind(enum.Enum):
    BUILT_IN = enum.auto()
    IMPORT = enum.auto()  # Loading it runs a module.
    PATH = enum.auto()


def require_trust(what: str, allow_imports: bool) -> None:
    if not allow_imports:
        raise InputError(
            f"loading {what} would run its code; if you trust it, pass --allow-imports "
            "(allow_imports=True in Python)"
        )


class Source(NamedTuple):
    kind: Kind
    text: str  # one spelling of it, which `source_of` reads as the same source

    def seen_from(self, folder: Path, allow_imports: bool) -> str:
        """For a name in a file in `folder`: a spelling that means the same anywhere."""
        if self.kind is Kind.IMPORT:
            require_trust(f"agent {self.text}", allow_imports)
        if self.kind is Kind.PATH and os.path.exists(path := folder / user_path(self.text)):
            return str(path.resolve())
        return self.text


def source_of(agent: str | os.PathLike[str]) -> Source:
    """A string is a path only if it is nothing else. A `Path` is always one."""
    if not isinstance(agent, str):
        path = os.fspath(agent)
        return Source(Kind.PATH, path if source_of(str(path)).kind is Kind.PATH else f"./{path}")
    name = agent.strip()
    if name.lower() in names() or _SEARCH_WITH_BUDGET.fullmatch(name.lower()):
        return Source(Kind.BUILT_IN, name.lower())
    return Source(Kind.IMPORT, name) if _IMPORT.fullmatch(name) else Source(Kind.PATH, agent)
