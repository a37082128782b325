"""The agents of a tournament: their names, and a fresh copy of each for every job."""

import contextlib
import os
import pickle
import random
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks.agents import loading
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.neural.weights import CHECKPOINTS
from hiddenranks.envs.adapters.lineup import BatchedAgent, OneAtATime
from hiddenranks.envs.game import Game

MOST_AGENTS = 100
_CHECKPOINT = re.compile(r"(\d{1,18})\.safetensors")


class Entrant(NamedTuple):
    label: str
    source: Any  # what `load` takes, a class, a pickled agent, or one that cannot be pickled
    mode: str

    @property
    def named(self) -> bool:
        return isinstance(self.source, str)


def enter(game: Game, agents: Any, bundle: Bundle, deterministic: bool) -> list[Entrant]:
    """Load each agent once, so that a bad one is refused before any game."""
    listed = list(_listed(agents))
    if len(listed) > MOST_AGENTS:
        raise InputError(f"at most {MOST_AGENTS} agents can take part, not {len(listed)}")
    entrants: list[Entrant] = []
    for label, source in listed:
        taken, unique, copies = {each.label for each in entrants}, label, 1
        while unique in taken:
            unique = f"{label} ({(copies := copies + 1)})"
        if isinstance(source, str):
            loading.stow(source, bundle)
        elif not isinstance(source, type):
            OneAtATime(source)._check(game)
            with contextlib.suppress(Exception):  # It can still play in this process.
                source = cloudpickle.dumps(source)
        with bundle.unpacked():
            agent = build(Entrant(unique, source, ""), 0, deterministic)
        agent._check(game)
        entrants.append(Entrant(unique, source, agent.mode))
    return entrants


def require_portable(entrants: Sequence[Entrant]) -> None:
    for entrant in entrants:
        if not isinstance(entrant.source, str | bytes | type):
            raise InputError(
                f"agent {entrant.label} cannot be pickled for other processes; "
                'give its class, or "my_module:MyAgent"'
            )


def build(entrant: Entrant, seed: int, deterministic: bool) -> BatchedAgent:
    agent = source = entrant.source
    if isinstance(source, str):
        agent = loading.load(source, seed, deterministic=deterministic)
    elif isinstance(source, type):
        agent = loading.construct(entrant.label, source, seed)
    elif isinstance(source, bytes):
        agent = pickle.loads(source)  # Made by `enter` in this same run, never read from a file.
    return agent if isinstance(agent, BatchedAgent) else OneAtATime(agent, entrant.label)


def _listed(agents: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(agents, Mapping):
        pairs = [(str(label), agent) for label, agent in agents.items()]
    elif isinstance(agents, list | tuple):
        pairs = [("", agent) for agent in agents]
    else:
        raise InputError(f"agents must be a list, or a dict by name, not {brief(agents)}")
    for label, agent in pairs:
        if not isinstance(agent, str | os.PathLike):
            kind = agent if isinstance(agent, type) else type(agent)
            yield label or str(getattr(agent, "name", kind.__name__)), agent
        elif isinstance(agent, str) and loading.is_built_in(agent):
            yield label or agent.strip().lower(), agent.strip().lower()
        elif isinstance(agent, str) and loading.is_import(agent):
            yield label or agent.strip(), agent.strip()
        elif checkpoints := checkpoints_in(user_path(agent)):
            for steps, file in checkpoints:
                yield f"{label or Path(agent).parent}@{steps}", str(file)
        else:
            path = os.fspath(agent)  # As a Path, a folder called "greedy" is not the baseline.
            yield label or path, f"./{path}" if loading.is_built_in(path) else path


def checkpoints_in(folder: Path) -> list[tuple[int, Path]]:
    if folder.name != CHECKPOINTS or not folder.is_dir():
        return []
    found = [(steps, each) for each in folder.iterdir() if (steps := steps_of(each)) is not None]
    return sorted(found)


def steps_of(path: Path) -> int | None:
    """How long the run had trained, if this is one of its checkpoints."""
    match = _CHECKPOINT.fullmatch(path.name)
    return int(match[1]) if match and path.parent.name == CHECKPOINTS else None


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the generators that a user's agent may draw on, and leave them as they were."""
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch:
            undo.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(seed)
        yield
