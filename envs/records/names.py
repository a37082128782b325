"""Keeping two agents from sharing a name."""

import dataclasses
import itertools
from collections.abc import Container, Iterable, Iterator

from hiddenranks.envs.records.record import GameRecord


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name} ({number})" for number in itertools.count(2))


def unused_name(name: str, taken: Container[str]) -> str:
    """`Mine`, or if that is taken `Mine (2)`, and so on."""
    return next(each for each in _numbered(name) if each not in taken)


def with_distinct_names(records: Iterable[GameRecord]) -> Iterator[GameRecord]:
    """Where several commands gave one name to different agents, the later ones are numbered."""
    holders: dict[str, str] = {}  # the fingerprint of the agent that has each name
    given: dict[tuple[str, str], str] = {}

    def name_for(name: str, fingerprint: str) -> str:
        if (name, fingerprint) not in given:
            free = (x for x in _numbered(name) if holders.setdefault(x, fingerprint) == fingerprint)
            given[name, fingerprint] = next(free)
        return given[name, fingerprint]

    for record in records:
        stored = record.fingerprints or {}
        known = {name: stored[name] for name in record.agents if name in stored}
        new_names = {name: name_for(name, fingerprint) for name, fingerprint in known.items()}
        if any(name != new for name, new in new_names.items()):
            record = dataclasses.replace(
                record,
                agents=[new_names.get(name, name) for name in record.agents],
                fingerprints={new_names[name]: each for name, each in known.items()},
            )
        yield record
