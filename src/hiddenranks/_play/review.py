"""A finished game, a moment at a time, as one seat or the referee saw it."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiddenranks._common.errors import whole
from hiddenranks._common.words import Words
from hiddenranks._play.presenter import States
from hiddenranks._play.registry import presenter_of
from hiddenranks.envs.game import Game
from hiddenranks.envs.parts.base import Event, View
from hiddenranks.envs.records.record import GameRecord

_KEYFRAME = 512  # decisions from one kept state to the next


class Moment(NamedTuple):
    """A point in the game at which a review stops."""

    played: int  # decisions before it
    clock: int  # the same for every viewer, to find one moment in another's


class Review:
    """A game's moments, with a `view` and log `lines` for each. Seat None is the referee.

    Views are large and slow to make, so it makes only those that are asked for.
    """

    def __init__(self, record: GameRecord, seat: int | None) -> None:
        self.record = record
        self._seat = seat
        env = record.env(0)
        self.game: Game = env.game
        self._presenter = presenter_of(self.game)
        forfeit = [-1] if record.forfeit else []  # A forfeit is what an illegal action does.
        self._actions = np.array(record.actions + forfeit, np.int64)
        self._keyframes = [env.raw_states.copy()]
        self.view = functools.lru_cache(4)(self._view)
        self.lines = functools.lru_cache(1024)(self._lines)

    def _find_moments(self) -> Iterator[Moment]:
        states = self._keyframes[0].copy()
        state = states[0]  # It changes as `states` is played.
        first_game = np.zeros(1, np.int64)
        found = 0
        for played in range(len(self._actions)):
            unseen = self.game.unseen(state, self._seat)
            if not (unseen or self._presenter.is_halfway(state, self._seat)):
                yield Moment(played, self._presenter.clock(state, found))
                found += 1
            self.game.loops.play(states, first_game, self._actions[played : played + 1])
        yield Moment(len(self._actions), self._presenter.clock(state, found))

    @functools.cached_property
    def moments(self) -> list[Moment]:
        return list(self._find_moments())

    def __len__(self) -> int:
        return len(self.moments)

    def is_longer_than(self, moments: int) -> bool:
        """Whether it has more moments than this. It replays no further than that."""
        return next(itertools.islice(self._find_moments(), moments, None), None) is not None

    def _view(self, index: int) -> View:
        played = self.moments[whole("the moment", index, 0, len(self) - 1)].played
        if played > len(self.record.actions):  # Who wins by a forfeit depends on the names.
            return self.game.view_from(self.record.env().raw_states[0], self._seat)
        return self.game.view_from(self._states_at(played)[0], self._seat)

    def _states_at(self, played: int) -> States:
        keyframe = played // _KEYFRAME
        for missing in range(len(self._keyframes), keyframe + 1):
            self._keyframes.append(self._states_after(missing - 1, missing * _KEYFRAME))
        return self._states_after(keyframe, played)

    def _states_after(self, keyframe: int, played: int) -> States:
        states = self._keyframes[keyframe].copy()
        actions = self._actions[keyframe * _KEYFRAME : played]
        self.game.loops.play(states, np.zeros_like(actions), actions)
        return states

    def _lines(self, index: int) -> list[Words]:
        """What happened between the moment before and this one."""
        if not index:
            return []
        events = list(self._events(self.moments[index - 1].played, self.moments[index].played))
        return self._presenter.log(self.view(index - 1), self.view(index), events)

    def _events(self, first: int, last: int) -> Iterator[Event]:
        """The viewer's, from one number of decisions to another."""
        states = self._states_at(first)
        for action in self.record.actions[first:last]:
            before = states.copy()
            self.game.loops.play_one(states, action)
            yield from self.game.events(before[0], action, states[0], self._seat)
