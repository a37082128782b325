"""A record file as a teacher."""

import itertools
import json
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, notify
from hiddenranks.agents.networks.weights import Reward
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.game import Game
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.train.algorithms.imitation.demonstrations import Played

_MOST_CACHED = 1024  # games


class RecordedTeacher:
    """The games of a record file, or only `player`'s seats in them. One in `one_in` is held out.

    The file is read as a stream, once for each pass, and its games are numbered on through the
    passes. If a long file has only a few, they are cached and not sought again.
    """

    reward = Reward(shaping=0.0)
    decisions_at_once = sys.maxsize

    def __init__(self, game: Game, path: Path, player: str | None, one_in: int) -> None:
        self._game = game
        self._path = path
        self._player = player
        self._one_in = one_in
        self._first_checksum: int | None = None
        self._warned = False
        for held_out in (True, False):
            if next(self.one_pass(held_out), None) is None:
                raise self._too_few()
        self._stream = self.one_pass(held_out=False)
        self._read = 0  # games of this pass
        self._cached: list[Played] = []  # its first ones
        self._per_pass: int | None = None  # once it is known

    def games(self, numbers: Array, enough: object, *, held_out: bool = False) -> list[Played]:
        """`numbers` rise. Those that are held out count from 0, and may be more than it has."""
        if held_out:
            return list(itertools.islice(self.one_pass(held_out), len(numbers)))
        return [self._game_numbered(number) for number in numbers.tolist()]

    def _game_numbered(self, number: int) -> Played:
        while True:
            place = number % self._per_pass if self._per_pass else number
            if place < len(self._cached):
                return self._cached[place]
            if place < self._read:
                self._rewind()
            for played in self._stream:
                if self._read == len(self._cached) < _MOST_CACHED:
                    self._cached.append(played)
                self._read += 1
                if self._read > place:
                    return played
            if not self._read:  # The file has changed.
                raise self._too_few()
            self._per_pass = self._read
            self._rewind()

    def _rewind(self) -> None:
        self._stream = self.one_pass(held_out=False)
        self._read = 0

    def one_pass(self, held_out: bool) -> Iterator[Played]:
        for record in record_files.read(self._path):
            if not self._fits(record):
                self._warn_once()
                continue
            seats = [
                seat for seat, name in enumerate(record.agents) if self._player in (None, name)
            ]
            seats = _with_a_choice(record, seats)
            if seats and self._is_held_out(record) == held_out:
                yield Played(record.env(0).raw_states, record.actions, seats, record.rewards)

    def _fits(self, record: GameRecord) -> bool:
        game = game_of(record.game, record.rules)
        return game.name == self._game.name and game.num_actions == self._game.num_actions

    def _is_held_out(self, record: GameRecord) -> bool:
        """By content, so that a game that is there twice is not on both sides.

        The first game always is, so that even a short file has a test.
        """
        checksum = zlib.crc32(json.dumps([record.start, record.actions]).encode())
        if self._first_checksum is None:
            self._first_checksum = checksum
        return checksum == self._first_checksum or checksum % self._one_in == 0

    def _warn_once(self) -> None:
        if not self._warned:
            notify(f"warning: games in {self._path} of another game or board are left out.")
        self._warned = True

    def _too_few(self) -> InputError:
        return InputError(
            f"{self._path} needs more games of {self._game.name} in which "
            f"{self._player or 'a player'} had a choice to make, on the board of these rules: "
            "some to learn from, and some to hold out"
        )


def _with_a_choice(record: GameRecord, seats: list[int]) -> list[int]:
    """Those of these seats that ever had more than one legal action. Others teach nothing."""
    game = game_of(record.game, record.rules)
    unseen = set(seats)
    states = game.new_states(1)
    record.begin(game, states, 0)
    for action in record.actions:
        if not unseen:
            break
        if len(legal_actions(states[0])) > 1:
            unseen.discard(int(states["actor"][0]))
        game.loops.play_one(states, action)
    return [seat for seat in seats if seat not in unseen]
