"""If one of these fails, a protocol has changed. Undo that, or give the new one a new name."""

import copy
import hashlib
import json
from pathlib import Path

import pytest

from hiddenranks.agents.populations import members
from hiddenranks.agents.spec import Parser
from hiddenranks.eval.protocols.protocol import frozen_protocol, protocol_names
from hiddenranks.eval.protocols.trials import Entry, Trial
from hiddenranks.eval.tournaments.entrants import enter
from own_agents import Seeded

# Of the definition, and of the games that `heuristic` plays first in each scenario.
PINNED = {
    "junqi-classic-v1": ("085910ad371ac614", "79db91570e726051"),
    "junqi-tiny-v1": ("dba3e3e6e45d1ce1", "ada5cd2b7b39c41a"),
    "junqi-v1": ("3c2d35cf13b463d9", "5a89acf7befc8eb1"),
    "republic-v1": ("c84ebf7ee64072e2", "67e5579839aa425b"),
}


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def content_of(name):
    if name not in members():
        return name
    member = members()[name]
    return member.network.read_bytes().hex() if member.network else [member.kind, member.style]


def first_games(trial):
    match = copy.copy(trial._match)
    lines = []
    with match.recording():
        match.play(range(3), lambda games, records: lines.extend(records.splitlines()))
    return [[json.loads(line)[key] for key in ("start", "agents", "actions")] for line in lines]


def test_every_protocol_is_pinned():
    assert protocol_names() == list(PINNED)


@pytest.mark.parametrize("name", PINNED)
def test_a_protocol_never_changes(name):
    protocol = frozen_protocol(name)
    rivals = [content_of(rival.label) for each in protocol.scenarios for rival in each.rivals]
    (entrant,) = enter(protocol.game, ["heuristic"], Parser(False), deterministic=False)
    entry = Entry(entrant, deterministic=False, forfeiting=False, folder=Path())
    trials = [Trial(protocol, scenario, entry) for scenario in protocol.scenarios]
    trials.append(Trial(protocol, protocol.scenarios[0], entry, again=True))
    definition = [protocol.identity(), protocol.exact, rivals, [trial.games for trial in trials]]
    assert (digest(definition), digest([*map(first_games, trials)])) == PINNED[name]


@pytest.mark.parametrize(
    ("name", "deals"),
    [("republic-v1", 47), ("junqi-v1", 13), ("junqi-classic-v1", 19), ("junqi-tiny-v1", 63)],
)
def test_an_agent_that_remembers_always_starts_afresh_as_often(name, deals):
    protocol = frozen_protocol(name)
    (entrant,) = enter(protocol.game, [Seeded], Parser(False), deterministic=False)
    entry = Entry(entrant, deterministic=False, forfeiting=False, folder=Path())
    assert Trial(protocol, protocol.scenarios[0], entry)._spans[0] == range(deals)


@pytest.mark.parametrize("name", ["republic-v1", "junqi-v1", "junqi-classic-v1"])
def test_a_large_protocol_has_a_dozen_scenarios_of_held_out_rivals(name):
    scenarios = frozen_protocol(name).scenarios
    assert len(scenarios) >= 12
    for rival in (rival for scenario in scenarios for rival in scenario.rivals):
        assert rival.label.startswith("held-out/")
        assert rival.traits.mode in ("scripted", "sampled")
