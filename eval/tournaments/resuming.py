"""Whether the games in a folder were played by the agents that now come to carry them on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hiddenranks import _upgrade
from hiddenranks._common.errors import InputError, brief, notify
from hiddenranks.eval.tournaments.entrants import Entrant


def require_same_agents(folder: Path, begun: Any, field: Sequence[Entrant], mixing: bool) -> None:
    """`begun` has each agent's label and identity. A label, like a path's spelling, may change."""
    other = f"{folder} holds an experiment with other agents"
    if not isinstance(begun, list) or not all(type(x) is list and len(x) == 2 for x in begun):
        raise InputError(f"{other}: {brief(begun)}; choose another --out")
    if len(begun) != len(field):
        raise InputError(f"{other}: {len(begun)} of them, not {len(field)}; choose another --out")
    for (label, was), entrant in zip(begun, field, strict=True):
        known = was not in (None, _upgrade.UNKNOWN_OBJECT) and entrant.identity is not None
        if known and was in (entrant.identity, *entrant.earlier_identities):
            continue
        if label != entrant.label:
            raise InputError(
                f"{other}: {brief(label)}, not {brief(entrant.label)}; choose another --out"
            )
        if not any(folder.glob("jobs/*")):
            continue
        problem = "has changed since" if known else "cannot be compared with the one of"
        problem = f"{brief(label)} {problem} the games there"
        if not mixing:
            raise InputError(
                f"{other}: {problem}; choose another --out, or if it plays the same pass "
                "--allow-mixing (allow_mixing=True in Python)"
            )
        notify(f"warning: {problem}, and the results mix the two.")
