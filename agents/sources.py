"""What an agent's name means: a built-in agent, a class to import, or a path."""

import enum
import os
import re
from pathlib import Path
from typing import NamedTuple

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks.agents.bundle import bundled
from hiddenranks.agents.registry import NASH, PRETRAINED, SEARCH, names

_IMPORT = re.compile(r"(?!\d)\w+(\.(?!\d)\w+)*:(?!\d)\w+(\.(?!\d)\w+)*")
_SEARCH_WITH_BUDGET = re.compile(rf"{SEARCH}:-?\d{{1,18}}")
_WITH_SEARCH = re.compile(rf"(.*\S) ?\+{SEARCH}(:-?\d{{1,18}})?", re.IGNORECASE)
# Any later name gives way to a path that exists, which is what it meant in 0.2.0.
_FIRST_NAMES = {
    "random",
    "greedy",
    "heuristic",
    "impeacher",
    "opposer",
    "hider",
    SEARCH,
    PRETRAINED,
}


class Kind(enum.Enum):
    BUILT_IN = enum.auto()
    IMPORT = enum.auto()  # Loading it runs a module.
    PATH = enum.auto()
    LOOKAHEAD = enum.auto()  # Any of those, and then `+search`.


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
        elif not _always_built_in(self.text) and os.path.exists(
            path := folder / user_path(self.text)
        ):
            return str(path.resolve())
        elif self.kind is Kind.LOOKAHEAD:
            network, search = split_search(self.text)
            return source_of(network).seen_from(folder, allow_imports) + search
        return self.text


def source_of(agent: str | os.PathLike[str]) -> Source:
    """A string is a path only if it is nothing else. A `Path` is always one."""
    if not isinstance(agent, str):
        path = os.fspath(agent)
        return Source(Kind.PATH, path if source_of(str(path)).kind is Kind.PATH else f"./{path}")
    name = agent.strip()
    if _always_built_in(name.lower()):
        return Source(Kind.BUILT_IN, name.lower())
    if _IMPORT.fullmatch(name):
        return Source(Kind.IMPORT, name)
    found = _WITH_SEARCH.fullmatch(name)
    known = found or name.lower() in (*names(), NASH)
    if not known or os.path.exists(user_path(agent)) or bundled(agent):
        return Source(Kind.PATH, agent)
    if not found:
        return Source(Kind.BUILT_IN, name.lower())
    if _WITH_SEARCH.fullmatch(found[1]):
        raise InputError(f"agent {brief(name)} has +{SEARCH} more than once")
    return Source(Kind.LOOKAHEAD, f"{source_of(found[1]).text}+{SEARCH}{found[2] or ''}")


def _always_built_in(name: str) -> bool:
    return name in _FIRST_NAMES or bool(_SEARCH_WITH_BUDGET.fullmatch(name))


def split_search(agent: str | os.PathLike[str]) -> tuple[str, str]:
    """What must be stored or imported for this name, and its `+search` if it has one."""
    kind, text = source_of(agent)
    cut = text.rindex("+") if kind is Kind.LOOKAHEAD else len(text)
    return text[:cut], text[cut:]
