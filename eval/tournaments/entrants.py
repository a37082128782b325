"""The agents of a tournament: their names, and a fresh copy of each for every job."""

import contextlib
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks._common.seeding import seeded_globals
from hiddenranks.agents import loading
from hiddenranks.agents.bundle import Bundle
from hiddenranks.agents.identity import digest, fingerprint
from hiddenranks.agents.importing import construct, import_factory
from hiddenranks.agents.networks.milestones import milestones_in
from hiddenranks.agents.sources import Kind, source_of, split_search
from hiddenranks.envs.adapters.protocols import BatchedAgent
from hiddenranks.envs.adapters.user_agent import UserAgent, seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.names import unused_name

MOST_AGENTS = 100


class Entrant(NamedTuple):
    label: str
    source: Any  # what `load` takes, a class, a pickled agent, or one that cannot be pickled
    mode: str
    one_game_at_a_time: bool = False
    identity: str | None = None  # by its content; None if that cannot be told
    fingerprint: str = ""  # for records

    @property
    def named(self) -> bool:
        return isinstance(self.source, str)


def enter(
    game: Game,
    agents: Any,
    bundle: Bundle,
    deterministic: bool,
    allow_imports: bool = False,
    recorded: bool = False,
) -> list[Entrant]:
    """Load each agent once, so that a bad one is refused before any game."""
    listed = list(_listed(agents))
    if len(listed) > MOST_AGENTS:
        raise InputError(f"at most {MOST_AGENTS} agents can take part, not {len(listed)}")
    entrants: list[Entrant] = []
    for label, source in listed:
        unique = unused_name(label, [each.label for each in entrants])
        given = source
        if isinstance(source, str):
            loading.add_to_bundle(source, bundle, allow_imports)
        elif not isinstance(source, type):
            if (network := loading.network_in(source)) is None:
                UserAgent(source)._check(game)
            else:  # An SB3 model holds environments and files, and its network none.
                source, given = network, loading.load(network)
            bundle.add_module(type(source).__module__)
            with contextlib.suppress(Exception):  # It can still play in this process.
                source = cloudpickle.dumps(source)
        else:
            bundle.add_module(source.__module__)
        with bundle.unpacked():
            agent = build(Entrant(unique, source, ""), 0, deterministic)
        agent._check(game)
        entrants.append(
            Entrant(
                unique,
                source,
                agent.mode,
                agent.one_game_at_a_time,
                _identity(given, bundle),
                fingerprint(agent, given) if recorded else "",
            )
        )
    return entrants


def _identity(agent: Any, bundle: Bundle) -> str | None:
    if isinstance(agent, str) and source_of(agent).kind is Kind.LOOKAHEAD:
        network, search = split_search(agent)
        return (found := _identity(network, bundle)) and found + search
    if isinstance(agent, str) and source_of(agent).kind is not Kind.IMPORT:
        return bundle.identity(agent)
    if not isinstance(agent, str | type):
        return (found := digest(agent)) and f"object {found}"
    factory = import_factory(agent) if isinstance(agent, str) else agent
    # What it builds tells more, such as the weights that it loads, unless that is never the same.
    built = set()
    for _ in range(2):
        with seeded_globals(0):
            built.add(digest(construct("", factory, 0)))
    return (
        found := digest([factory, built.pop() if len(built) == 1 else None])
    ) and f"class {found}"


def identity_in_format_1(entrant: Entrant) -> str | None:
    """Folders of release 0.2.0 know a class only by its name, and an object not at all."""
    if not entrant.named:
        return "an object"
    return entrant.source if source_of(entrant.source).kind is Kind.IMPORT else entrant.identity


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
        agent = construct(entrant.label, source, seed)
    elif isinstance(source, bytes):
        agent = pickle.loads(source)  # Made by `enter` in this same run, never read from a file.
    return seated(loading.from_object(agent, entrant.label, seed, deterministic), entrant.label)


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
        elif (source := source_of(agent)).kind is not Kind.PATH:
            yield label or source.text, source.text
        elif milestones := milestones_in(user_path(agent)):
            for steps, file in milestones:
                yield f"{label or Path(agent).parent}@{steps}", str(file)
        else:
            yield label or os.fspath(agent), source.text
