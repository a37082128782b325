"""Replaying many records together, a decision at a time, so that NumPy can read them."""

import collections
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.actions import forfeit, refusal
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.files import read
from hiddenranks.envs.records.names import with_distinct_names
from hiddenranks.envs.records.record import GameRecord, game_of

_DECISIONS_AT_ONCE = 1 << 16  # under one set of rules
_DECISIONS_HELD = 1 << 22  # under all of them

Numbered = tuple[int, GameRecord]


class Moment(NamedTuple):
    """One decision in each of the games `which`."""

    which: Array  # [moving]: places in the replay
    before: Array  # [moving] states
    actions: Array  # [moving]
    after: Array  # [moving] states


class Replay:
    """A batch of records that share their rules. `numbers` are their places in a file, from 1."""

    def __init__(self, game: Game, numbered: Sequence[Numbered]) -> None:
        self.game = game
        self.numbers = np.array([number for number, _ in numbered], np.int64)
        self.records = [record for _, record in numbered]
        self.states = self.game.new_states(len(self.records))
        for number, record in enumerate(self.records):
            record.begin(self.game, self.states, number)

    def moments(self) -> Iterator[Moment]:
        """Each round of decisions. Taking them moves `states` on, to the ends of the games."""
        game = self.game
        states = self.states
        lengths = np.array([len(record.actions) for record in self.records])
        actions = np.fromiter(itertools.chain(*(each.actions for each in self.records)), np.int64)
        firsts = lengths.cumsum() - lengths
        for step in range(lengths.max()):
            which = np.flatnonzero(lengths > step)
            before = game.copies(states, which)
            chosen = actions[firsts[which] + step]
            bad = game.loops.first_illegal(states, which, chosen)
            if bad >= 0:
                where = f"game {self.numbers[which[bad]]}, actions[{step}]: "
                raise refusal(game, before[bad], int(chosen[bad]), where)
            game.loops.play(states, which, chosen)
            yield Moment(which, before, chosen, game.copies(states, which))
        for at, record in enumerate(self.records):
            if record.forfeit:
                forfeit(game, states[at:], record.agents)

    def turns(self, states: Array) -> Array:
        """How long these games are so far."""
        turns = np.empty(len(states), np.int64)
        self.game.loops.lengths(states, turns)
        return turns


def _records_in(source: Any) -> Iterator[GameRecord]:
    if isinstance(source, str | os.PathLike):
        return read(source)
    if not isinstance(source, GameRecord | Iterable):
        raise InputError(f"records are a file or GameRecords, not {brief(source)}")
    given = [source] if isinstance(source, GameRecord) else source
    return with_distinct_names(map(_checked, given))


def _checked(record: Any) -> GameRecord:
    if not isinstance(record, GameRecord):
        raise InputError(f"records are a file or GameRecords, and these hold {brief(record)}")
    return record


def numbered(source: Any) -> Iterator[Numbered]:
    """The records of a file or an iterable, from 1. They must be of one game."""
    name = None
    for number, record in enumerate(_records_in(source), 1):
        name = name or record.game
        if record.game != name:
            raise InputError(f"game {number} is {record.game}, and those before it are {name}")
        yield number, record
    if name is None:
        raise InputError("there are no games in the records")


def stretches(records: Iterable[Numbered]) -> Iterator[list[Replay]]:
    """A stretch of the records at a time, with a replay for each set of rules in it.

    A replay costs much the same for one game as for hundreds, so rules that alternate must not cut
    it short. A bad record raises after all those before it.
    """
    held: dict[Game, list[Numbered]] = {}
    decisions: collections.Counter[Game] = collections.Counter()
    failure = None
    try:
        for number, record in records:
            game = game_of(record.game, record.rules)
            if decisions[game] > _DECISIONS_AT_ONCE or decisions.total() > _DECISIONS_HELD:
                ready = held
                held = {}
                decisions = collections.Counter()
                yield list(itertools.starmap(Replay, ready.items()))
            held.setdefault(game, []).append((number, record))
            decisions[game] += len(record.actions) + 16
    except InputError as error:
        failure = error
    if held:
        yield list(itertools.starmap(Replay, held.items()))
    if failure:
        raise failure
