"""Where the games to imitate come from, those to learn from and those held out."""

import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, notify
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.envs.actions import legal_actions
from hiddenranks.envs.adapters.lineup import Lineup
from hiddenranks.envs.adapters.user_agent import seated
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.prng import derive_key
from hiddenranks.envs.records import files as record_files
from hiddenranks.envs.records.record import GameRecord, game_of
from hiddenranks.envs.results import results_of

_DECISIONS_AT_ONCE = 1 << 15  # of an agent's games
_HELD_OUT = 10  # one game in so many
_MOST_KEPT = 1024  # lessons


class Lesson(NamedTuple):
    """One seat of one game."""

    start: Array  # states, of one game
    actions: list[int]  # of all seats
    seat: int
    reward: float


class AgentGames:
    """The agent plays every seat, on deals without end."""

    def __init__(self, game: Game, agent: Any, seed: int) -> None:
        self._game, self._agent, self._seed = game, seated(agent), seed
        self._agent._check(game)
        self.teacher = agent if isinstance(agent, NeuralAgent) else None

    def endless_lessons(self) -> Iterator[Lesson]:
        return self.lessons(held_out=False)

    def lessons(self, held_out: bool) -> Iterator[Lesson]:
        game, key = self._game, derive_key(self._seed, "held out" if held_out else "imitation")
        quick = not self._agent.one_game_at_a_time and self._agent.mode != "search"
        which = np.arange(max(_DECISIONS_AT_ONCE // game.typical_decisions, 1) if quick else 1)
        lineup = Lineup(game, [self._agent], len(which))
        lineup.owners[:] = 0
        game.loops.seed(lineup.states, key, which)
        while True:
            game.loops.deal(lineup.states, which)
            starts, logs = game.copies(lineup.states, which), lineup.play_logged()
            rewards = results_of(game, lineup.states, which).rewards
            for seat in range(game.num_seats):
                for at, actions in enumerate(logs):
                    yield Lesson(starts[at : at + 1], actions, seat, rewards[at, seat])


class RecordedGames:
    """The file is read as a stream, once for each pass."""

    teacher = None

    def __init__(self, game: Game, path: Path, player: str | None) -> None:
        self._game, self._path, self._player = game, path, player
        self._first: int | None = None
        self._told = False
        for held_out in (True, False):
            if next(self.lessons(held_out), None) is None:
                raise self._too_few()

    def _too_few(self) -> InputError:
        return InputError(
            f"{self._path} needs more games of {self._game.name} in which "
            f"{self._player or 'a player'} had a choice to make, on the board of these rules: "
            "some to learn from, and some to hold out"
        )

    def endless_lessons(self) -> Iterator[Lesson]:
        """Pass after pass. A few lessons in a long file are kept, and not sought each time."""
        while True:
            lessons = self.lessons(held_out=False)
            first = list(itertools.islice(lessons, _MOST_KEPT))
            if not first:  # The file has changed.
                raise self._too_few()
            if len(first) < _MOST_KEPT:
                yield from itertools.cycle(first)
            yield from itertools.chain(first, lessons)

    def lessons(self, held_out: bool) -> Iterator[Lesson]:
        for record in record_files.read(self._path):
            game = game_of(record.game, record.rules)
            if (game.name, game.num_actions) != (self._game.name, self._game.num_actions):
                if not self._told:
                    notify(f"warning: games in {self._path} of another game or board are left out.")
                self._told = True
                continue
            seats = [at for at, name in enumerate(record.agents) if self._player in (None, name)]
            seats = _with_a_choice(record, seats)
            # By content, so that a game that is there twice is not on both sides.
            content = zlib.crc32(json.dumps([record.start, record.actions]).encode())
            if seats and self._first is None:
                self._first = content
            if seats and held_out == (content == self._first or content % _HELD_OUT == 0):
                start = record.env(0).raw_states
                yield from (Lesson(start, record.actions, at, record.rewards[at]) for at in seats)


def _with_a_choice(record: GameRecord, seats: list[int]) -> list[int]:
    """Those of these seats that ever had more than one legal action. Others teach nothing."""
    game, unseen = game_of(record.game, record.rules), set(seats)
    states = game.new_states(1)
    record.begin(game, states, 0)
    for action in record.actions:
        if not unseen:
            break
        if len(legal_actions(states[0])) > 1:
            unseen.discard(int(states["actor"][0]))
        game.loops.play_one(states, action)
    return [seat for seat in seats if seat not in unseen]
