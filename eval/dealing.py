"""The deals of an evaluation or a tournament: playing them, and telling which are independent."""

import functools
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import NOBODY
from hiddenranks.envs.records.record import GameRecord
from hiddenranks.envs.results import deny_forfeiter, results_of
from hiddenranks.envs.starts import FixedStarts, label_of
from hiddenranks.eval.stats.replays import NO_TRACE

_TRIAL_DEALS = 16


class Played(NamedTuple):
    """How some games came out."""

    shares: Array  # (games, seats), of the win
    endings: Array  # (games,): indices into `Game.endings`
    lengths: Array  # (games,), in turns
    forfeiters: Array  # (games,): the seat that gave the game up, or NOBODY
    traces: Array  # (games,): a checksum of the whole game if nothing was dealt, or else NO_TRACE


def joined(parts: Sequence[Played]) -> Played:
    return Played(*map(np.concatenate, zip(*parts, strict=True)))


def job_file(folder: Path, deals: range) -> Path:
    """Where the results of these deals are kept."""
    return folder / f"{deals.start:08}-{deals.stop:08}.safetensors"


class Sitting(NamedTuple):
    """The agents at some games, and which games those are."""

    lineup: Lineup
    names: Sequence[str]  # by agent
    fingerprints: Sequence[str] | None  # likewise, if the games are to be recorded
    rotations: int  # Game n is a rotation of deal n // rotations.


@functools.lru_cache(64)
def undealt_start(game: Game) -> dict[str, Any] | None:
    """The start of every game, if these rules leave nothing to deal."""
    states, which = game.new_states(_TRIAL_DEALS), np.arange(_TRIAL_DEALS)
    game.loops.seed(states, 0, which)
    game.loops.deal(states, which)
    first = game.start_of(states[0])
    return first if all(game.start_of(state) == first for state in states[1:]) else None


def start_tells_deal(game: Game) -> bool:
    """Whether two games with one start must share a deal, since chance would never repeat it."""
    return not game.small and undealt_start(game) is None


def _columns(dtype: np.dtype[Any], field: str) -> slice:
    """Where a field lies among a record's bytes."""
    assert dtype.fields is not None
    kind, offset = dtype.fields[field][:2]
    return slice(offset, offset + kind.itemsize)


class Dealer:
    """A deal depends on the key and on its number alone."""

    def __init__(self, game: Game, key: int, starts: FixedStarts | None) -> None:
        self.game, self.starts = game, starts
        self._key = key
        # With no luck of the deal, players that draw nothing will replay the same games.
        self.may_replay = starts is None and undealt_start(game) is not None

    def play(
        self, sitting: Sitting, numbers: Array, owners: Array, salts: Array
    ) -> tuple[Played, bytes]:
        """Play the games with these numbers, and give their records too if they are wanted.

        `owners` is (games, seats), and has the agent in each seat.
        """
        at_once, parts, lines = len(sitting.lineup.states), [], []
        for first in range(0, len(numbers), at_once):
            part = slice(first, first + at_once)
            played, records = self._play_together(sitting, numbers[part], owners[part], salts[part])
            parts.append(played)
            lines += [record.to_line() for record in records]
        return joined(parts), "".join(lines).encode()

    def _play_together(
        self, sitting: Sitting, numbers: Array, owners: Array, salts: Array
    ) -> tuple[Played, list[GameRecord]]:
        game, lineup = self.game, sitting.lineup
        which, deals = np.arange(len(numbers), dtype=np.int64), numbers // sitting.rotations
        states = lineup.states[: len(which)]
        game.loops.seed(states, self._key, deals)
        if self.starts:
            self.starts.begin(states, deals)
        else:
            game.loops.deal(states, which)
        lineup.owners[which] = owners
        lineup.salts[which] = salts
        lineup.forfeiters[which] = NOBODY

        starts, logs = [], []
        if sitting.fingerprints is None:
            lineup.play_on()
        else:
            starts = [game.start_of(state) for state in states]
            logs = lineup.play_logged()

        forfeiters = lineup.forfeiters[which]
        for at in np.flatnonzero(forfeiters != NOBODY).tolist():
            names = [sitting.names[owner] for owner in owners[at]]
            deny_forfeiter(states[at:], int(forfeiters[at]), names)
        results = results_of(game, states, which)
        traces = self._traces(states) if self.may_replay else np.full(len(which), NO_TRACE)
        played = Played(results.shares, results.endings, results.lengths, forfeiters, traces)
        return played, [
            self._record(sitting, int(numbers[at]), owners[at], start, logs[at], states[at:])
            for at, start in enumerate(starts)
        ]

    def _traces(self, states: Array) -> Array:
        """Of what the seats know at the end, which leaves out the games' ids and random keys."""
        ends = self.game.copies(states, np.arange(len(states)))
        rows = ends.view(np.uint8).reshape(len(ends), -1)
        known = [_columns(ends.dtype, field) for field in ("public", "seats")]
        return np.array([zlib.crc32(row) for row in np.hstack([rows[:, x] for x in known])])

    def _record(
        self,
        sitting: Sitting,
        number: int,
        owners: Array,
        start: dict[str, Any],
        actions: list[int],
        end: Array,
    ) -> GameRecord:
        assert sitting.fingerprints is not None
        stream, deal = f"{self._key % 2**64:016x}", number // sitting.rotations
        if self.starts:
            label = self.starts.label(deal)
        else:
            label = label_of(start) if start_tells_deal(self.game) else f"{stream}-{deal}"
        return GameRecord.played(
            self.game,
            start,
            end,
            [sitting.names[owner] for owner in owners],
            actions,
            id=f"{stream}-{number}",
            deal=label,
            fingerprints={sitting.names[x]: sitting.fingerprints[x] for x in sorted({*owners})},
        )
