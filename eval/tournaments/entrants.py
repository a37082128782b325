"""The agents of a tournament: their names, and who each of them is."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hiddenranks import _upgrade
from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks._jobs.runner import Backend
from hiddenranks.agents.identity import fingerprint, identity
from hiddenranks.agents.loading import player_for, warn_unless_deterministic
from hiddenranks.agents.networks.milestones import milestones_in
from hiddenranks.agents.spec import Live, Name, NameKind, Parser, Spec
from hiddenranks.envs.adapters.protocol import Traits, name_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.names import unused_name
from hiddenranks.eval import workers

MOST_AGENTS = 100


class Entrant(NamedTuple):
    label: str
    spec: Spec  # from which each job has it
    typed: str | None  # its name on a command line, unless it was given as a class or an object
    traits: Traits
    can_restart: bool
    identity: str | None  # None if that cannot be told
    earlier_identities: list[str | None]  # under which older folders know it
    fingerprint: str  # if the games are to be recorded


def enter(
    game: Game,
    agents: Any,
    parser: Parser,
    *,
    deterministic: bool,
    recorded: bool = False,
    warns: bool = True,
) -> list[Entrant]:
    """Build each agent once, so that a bad one is refused before any game.

    With `warns`, the caller is told if `deterministic` changes none of them.
    """
    listed = list(_listed(agents))
    if len(listed) > MOST_AGENTS:
        raise InputError(f"at most {MOST_AGENTS} agents can take part, not {len(listed)}")
    entrants: list[Entrant] = []
    built = []
    for wanted, given in listed:
        label = unused_name(wanted, [each.label for each in entrants])
        spec = parser.parse(given)
        player = player_for(spec, game, 0, name=label, deterministic=deterministic)
        built.append((spec, player.agent))
        typed = str(Name.of(given)) if isinstance(given, str | os.PathLike) else None
        is_class = typed is not None and Name.of(typed).kind is NameKind.IMPORT
        entrant = Entrant(
            label,
            spec if player.can_restart else Live(label, player.agent),  # One plays every job.
            typed,
            player.traits,
            player.can_restart,
            identity(spec),
            _upgrade.earlier_identities(identity(spec, earlier=True), typed, is_class),
            fingerprint(player.agent, spec) if recorded else "",
        )
        entrants.append(entrant)
    if deterministic and warns:
        warn_unless_deterministic(built)
    return entrants


def backend_for(entrants: Sequence[Entrant], wanted: Backend) -> Backend:
    return workers.backend_for(((x.label, x.spec, x.can_restart) for x in entrants), wanted)


def labelled(agents: Any) -> list[tuple[str, Any]]:
    """A caller's agents. Those of a list have an empty label."""
    if isinstance(agents, Mapping):
        return [(str(label), agent) for label, agent in agents.items()]
    if isinstance(agents, list | tuple):
        return [("", agent) for agent in agents]
    raise InputError(f"agents must be a list, or a dict by name, not {brief(agents)}")


def _listed(agents: Any) -> Iterator[tuple[str, Any]]:
    """Each with its label. A run's folder of milestones stands for all of them."""
    for label, agent in labelled(agents):
        if not isinstance(agent, str | os.PathLike):
            yield label or name_of(agent), agent
            continue
        name = Name.of(agent)
        if name.kind is not NameKind.PATH or name.suffix:
            yield label or str(name), agent
        elif milestones := milestones_in(user_path(agent)):
            for steps, file in milestones:
                yield f"{label or Path(agent).parent}@{steps}", file
        else:
            yield label or os.fspath(agent), agent
