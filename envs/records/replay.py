"""Replaying many records together, a decision at a time, so that NumPy can read them."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief
from hiddenranks.envs.actions import refusal
from hiddenranks.envs.game import Game
from hiddenranks.envs.records.files import read
from hiddenranks.envs.records.record import GameRecord, game_of

_DECISIONS_AT_ONCE = 1 << 16


class Moment(NamedTuple):
    """One decision in each of the games `which`."""

    which: Array
    before: Array
    actions: Array
    after: Array


class Replay:
    """Of records that share their rules. `first` is the number of the first in its file."""

    def __init__(self, records: Sequence[GameRecord], first: int) -> None:
        self.records, self.first = records, first
        self.game: Game = game_of(records[0].game, records[0].rules)
        self.states = self.game.new_states(len(records))
        for number, record in enumerate(records):
            record._begin(self.game, self.states, number)

    def moments(self) -> Iterator[Moment]:
        """They move `states` on, to the ends of the games."""
        game, states = self.game, self.states
        lengths = np.array([len(record.actions) for record in self.records])
        actions = np.fromiter(itertools.chain(*(each.actions for each in self.records)), np.int64)
        firsts = lengths.cumsum() - lengths
        for step in range(lengths.max()):
            which = np.flatnonzero(lengths > step)
            before, chosen = game.copies(states, which), actions[firsts[which] + step]
            if (bad := game.loops.first_illegal(states, which, chosen)) >= 0:
                where = f"game {self.first + which[bad]}, actions[{step}]: "
                raise refusal(game, before[bad], int(chosen[bad]), where)
            game.loops.play(states, which, chosen)
            yield Moment(which, before, chosen, game.copies(states, which))
        given_up = np.flatnonzero([record.forfeit for record in self.records])
        game.loops.play(states, given_up, np.full(len(given_up), -1))

    def turns(self, states: Array) -> Array:
        """How long these games are so far."""
        self.game.loops.lengths(states, turns := np.empty(len(states), np.int64))
        return turns


def records_in(source: Any) -> Iterator[GameRecord]:
    if isinstance(source, str | os.PathLike):
        return read(source)
    if not isinstance(source, GameRecord | Iterable):
        raise InputError(f"records are a file or GameRecords, not {brief(source)}")
    return map(_checked, [source] if isinstance(source, GameRecord) else source)


def _checked(record: Any) -> GameRecord:
    if not isinstance(record, GameRecord):
        raise InputError(f"records are a file or GameRecords, and these hold {brief(record)}")
    return record


def replays(source: Any) -> Iterator[Replay]:
    """In order. A bad record raises after all those before it. They must be of one game."""
    held: list[GameRecord] = []
    first, decisions, name, failure = 1, 0, None, None
    try:
        for number, record in enumerate(records_in(source), 1):
            if record.game != (name := name or record.game):
                raise InputError(f"game {number} is {record.game}, and those before it are {name}")
            if held and (record.rules != held[0].rules or decisions > _DECISIONS_AT_ONCE):
                ready, held, decisions = Replay(held, first), [], 0
                yield ready
                first = number
            held.append(record)
            decisions += len(record.actions) + 16
    except InputError as error:
        failure = error
    if held:
        yield Replay(held, first)
    if failure or not name:
        raise failure or InputError("there are no games in the records")
