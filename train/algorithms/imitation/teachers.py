"""Where the games to imitate come from, those to learn from and those held out."""

import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, notify
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.player import Player
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.envs.results import results_of
from hiddenranks.train.algorithms.defaults import IMITATION

_DECISIONS_AT_ONCE = 1 << 15  # of an agent's games
_MOST_CACHED = 1024  # demonstrations of a record file


class Demonstration(NamedTuple):
    """One game, as an example of how to play one of its seats."""

    start: Array  # (1,): the state that it began from
    actions: list[int]  # of all seats
    seat: int
    reward: float  # that seat's, at the end


class AgentTeacher:
    """An agent that plays every seat, on deals without end."""

    def __init__(self, player: Player, seed: int) -> None:
        self._player = player
        self._seed = seed
        self.network = player.agent if isinstance(player.agent, NetworkAgent) else None

    def endless_demonstrations(self) -> Iterator[Demonstration]:
        return self.demonstrations(held_out=False)

    def demonstrations(self, held_out: bool) -> Iterator[Demonstration]:
        game = self._player.game
        key = derive_key(self._seed, "held out" if held_out else "imitation")
        traits = self._player.traits
        decisions = min(_DECISIONS_AT_ONCE, traits.decisions_per_job)
        at_once = min(max(decisions // game.typical_decisions, 1), traits.games_at_once)
        games = np.arange(at_once)
        lineup = Lineup(game, [self._player], game.new_states(at_once), logged=True)
        lineup.owners[:] = 0
        game.loops.seed(lineup.states, key, games)
        while True:
            game.loops.deal(lineup.states, games)
            starts = game.copies(lineup.states, games)
            lineup.begin(games)
            lineup.play_on()
            lineup.tell_endings(games)
            rewards = results_of(game, lineup.states, games).rewards
            for seat in range(game.num_seats):
                for index in range(at_once):
                    start = starts[index : index + 1]
                    yield Demonstration(start, lineup.actions_in(index), seat, rewards[index, seat])


class RecordedTeacher:
    """The games of a record file, or only `player`'s seats in them.

    The file is read as a stream, once for each pass.
    """

    network = None

    def __init__(self, game: Game, path: Path, player: str | None) -> None:
        self._game = game
        self._path = path
        self._player = player
        self._first_checksum: int | None = None
        self._warned = False
        for held_out in (True, False):
            if next(self.demonstrations(held_out), None) is None:
                raise self._too_few()

    def endless_demonstrations(self) -> Iterator[Demonstration]:
        """Pass after pass. If a long file has only a few, they are cached and not sought again."""
        while True:
            stream = self.demonstrations(held_out=False)
            first = list(itertools.islice(stream, _MOST_CACHED))
            if not first:  # The file has changed.
                raise self._too_few()
            if len(first) < _MOST_CACHED:
                yield from itertools.cycle(first)
            yield from itertools.chain(first, stream)

    def demonstrations(self, held_out: bool) -> Iterator[Demonstration]:
        for record in record_files.read(self._path):
            if not self._fits(record):
                self._warn_once()
                continue
            seats = [
                seat for seat, name in enumerate(record.agents) if self._player in (None, name)
            ]
            seats = _with_a_choice(record, seats)
            if seats and self._is_held_out(record) == held_out:
                start = record.env(0).raw_states
                for seat in seats:
                    yield Demonstration(start, record.actions, seat, record.rewards[seat])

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
        return checksum == self._first_checksum or checksum % IMITATION.held_out_one_in == 0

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


Teacher: TypeAlias = AgentTeacher | RecordedTeacher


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
