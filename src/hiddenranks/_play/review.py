"""A finished game, a moment at a time, as one seat or the referee saw it."""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import whole
from hiddenranks._play.registry import presenter_of
from hiddenranks._play.words import Words
from hiddenranks.envs.game import Game, View
from hiddenranks.envs.records.record import GameRecord


class Review:
    """It keeps where each moment lies, and replays to get there: views are large."""

    def __init__(self, record: GameRecord, seat: int | None) -> None:
        self.record, self._seat = record, seat
        env = record.env(0)
        self.game: Game = env._game
        self._presenter = presenter_of(self.game)
        self._opening, self._stops = env._states.copy(), list[int]()
        self.lines: list[list[Words]] = []
        self.clock: list[int] = []  # the same for every viewer, to find one moment in another's
        view = None
        for played, action in enumerate([*record.actions, None]):
            if action is None and record.forfeit:
                view = self._note(view, env._states, played)
                env._resign()
                played += 1
            view = self._note(view, env._states, played)
            if action is not None:
                env.step(action)

    def _note(self, before: View | None, states: Array, played: int) -> View | None:
        if not states[0].public.ending and self.game.unseen(states[0], self._seat):
            return before
        view = self.game.view_from(states[0], self._seat)
        if self._presenter.is_halfway(view) and not view["ending"]:
            return before
        self.lines.append(self._presenter.log(before, view) if before else [])
        self.clock.append(self._presenter.clock(view, len(self._stops)))
        self._stops.append(played)
        return view

    def __len__(self) -> int:
        return len(self._stops)

    def view(self, index: int) -> View:
        played = self._stops[whole("the moment", index, 0, len(self) - 1)]
        # One past the last action is a forfeit, which is what an illegal action does.
        actions = np.array([*self.record.actions, -1][:played], np.int64)
        states = self._opening.copy()
        self.game.loops.play(states, np.zeros_like(actions), actions)
        return self.game.view_from(states[0], self._seat)
