"""Many lessons replayed side by side. A minibatch takes one decision of each, so it needs no
shuffling, holds little in memory, and keeps each seat's decisions in order."""

from collections.abc import Iterator

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.agent import NeuralAgent
from hiddenranks.envs import ids
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game
from hiddenranks.train.algorithms.imitation.sources import Lesson


class Classroom:
    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        lessons: Iterator[Lesson],
        teacher: NeuralAgent | None,
        desks: int,
    ) -> None:
        self._game, self._encoder, self._lessons, self._teacher = game, encoder, lessons, teacher
        self._states, self._actions = game.new_states(desks), np.zeros((desks, 0), np.int16)
        self._seats, self._played, self._lengths = np.zeros((3, desks), np.int64)
        self._rewards, self._fresh = np.zeros(desks, np.float32), np.ones(desks, np.bool_)
        self.busy = np.arange(desks)  # A desk stands empty once the lessons have run out.
        self._advance(self.busy)

    def stagger(self, rng: np.random.Generator) -> None:
        """Move each desk on to a random point, or all would begin with openings together."""
        stops = (rng.random(len(self._played)) * self._lengths).astype(np.int64)
        while len(behind := self.busy[self._played[self.busy] < stops[self.busy]]):
            self._play(behind)
        self._advance(self.busy)

    def next_decisions(self) -> Observation:
        """For each busy desk an observation, with `targets`, `returns` and `starts`."""
        game, states, which = self._game, self._states, self.busy
        found = self._encoder.observe(states, which, self._seats[which])
        if self._teacher:  # Its whole policy and its value teach more than one draw and one result.
            found["targets"] = self._teacher._policy(game, states, which).astype(np.float32)
            found["returns"] = self._teacher._values(game, states, which).astype(np.float32)
        else:
            found["targets"] = np.zeros((len(which), game.num_actions), np.float32)
            found["targets"][np.arange(len(which)), self._actions[which, self._played[which]]] = 1
            found["returns"] = self._rewards[which]
        found["starts"], self._fresh[:] = self._fresh[which], False
        self._play(which)
        self._advance(which)
        return found

    def _play(self, which: Array) -> None:
        actions = self._actions[which, self._played[which]].astype(np.int64)
        self._game.loops.play(self._states, which, actions)
        self._played[which] += 1

    def _advance(self, which: Array) -> None:
        """To each seat's next decision with a choice, in this lesson or a later one."""
        while len(which):
            for desk in which[self._played[which] == self._lengths[which]].tolist():
                if not self._begin(desk):
                    which, self.busy = which[which != desk], self.busy[self.busy != desk]
            hashes, choices = np.empty((2, len(which)), np.int64)
            self._game.loops.decisions(self._states, which, hashes, choices)
            which = which[(self._states["actor"][which] != self._seats[which]) | (choices < 2)]
            self._play(which)

    def _begin(self, desk: int) -> bool:
        if (lesson := next((each for each in self._lessons if each.actions), None)) is None:
            return False
        state, length = self._states[desk : desk + 1], len(lesson.actions)
        if self._teacher:
            self._teacher._forget(state["id"])
        self._game.loops.copy(lesson.start, np.zeros(1, np.int64), state)
        self._game.loops.identify(state, ids.new_key())
        if length > self._actions.shape[1]:
            self._actions = np.pad(self._actions, ((0, 0), (0, length - self._actions.shape[1])))
        self._actions[desk, :length] = lesson.actions
        self._seats[desk], self._played[desk], self._lengths[desk] = lesson.seat, 0, length
        self._rewards[desk], self._fresh[desk] = lesson.reward, True
        return True
