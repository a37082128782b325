"""The two populations of rivals that each game ships, as `configs/populations/` lists them.

A member is named with its population, as in `held-out/walker`.
"""

import functools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks._common.errors import InputError, folded
from hiddenranks.agents.registry import AGENTS

HELD_OUT = "held-out"  # The protocols measure against it, so nothing that we ship trains on it.
VARIED = "varied"  # for training
POPULATIONS = HELD_OUT, VARIED


class Member(NamedTuple):
    """A script in some style, or else a network."""

    game: str
    kind: str  # a key of its game's `Populations.kinds`, or "network"
    style: Mapping[str, Any]
    network: Path | None


def members() -> dict[str, Member]:
    """Of every population and game, by name."""
    found: dict[str, Member] = {}
    for game, offer in AGENTS.items():
        if offer.populations:
            found |= _listed(game, offer.populations.file, offer.populations.networks)
    return found


@functools.cache
def _listed(game: str, file: Path, networks: Path) -> dict[str, Member]:
    found = {}
    for population, listed in tomllib.loads(file.read_text("utf-8")).items():
        for name, style in listed.items():
            kind = style.pop("kind", "script")
            network = networks / f"{name}.safetensors" if kind == "network" else None
            found[f"{population}/{name}"] = Member(game, kind, style, network)
    return found


def names_in(population: str, game: str) -> list[str]:
    """The members of a population that play this game."""
    found = [
        name
        for name, member in members().items()
        if member.game == game and name.startswith(f"{population}/")
    ]
    if not found:
        raise InputError(f"{game} has no population called {population}")
    return found


def with_members(opponents: Iterable[tuple[Any, float]], game: str) -> list[tuple[Any, float]]:
    """(opponent, weight) pairs, in which a population's members share its weight evenly."""
    found: list[tuple[Any, float]] = []
    for opponent, weight in opponents:
        if isinstance(opponent, str) and folded(opponent) in POPULATIONS:
            names = names_in(folded(opponent), game)
            found += [(name, weight / len(names)) for name in names]
        else:
            found.append((opponent, weight))
    return found
