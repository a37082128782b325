"""Decisions to imitate, mixed by replaying many games side by side."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.agent import NetworkAgent
from hiddenranks.envs import ids
from hiddenranks.envs.adapters.batch import Batch
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game
from hiddenranks.train.algorithms.imitation.teachers import Demonstration


class Examples(NamedTuple):
    """One decision from each of n lanes."""

    observation: Observation  # each (n, ...)
    targets: Array  # (n, actions): the teacher's probabilities
    returns: Array  # (n,): what the value should be
    starts: Array  # (n,): whether it is the first of its demonstration


class ShuffleBuffer:
    """A shuffle buffer that holds games and not decisions: each lane replays one demonstration.

    A minibatch takes one decision from each lane. So it is well mixed, needs little memory, and
    keeps each seat's decisions in order for a recurrent network.

    A `teacher_network` gives the targets and returns, since its whole policy and its value teach
    more than one draw and one result.
    """

    def __init__(
        self,
        game: Game,
        encoder: Encoder,
        demonstrations: Iterator[Demonstration],
        *,
        teacher_network: NetworkAgent | None,
        lanes: int,
    ) -> None:
        self._game = game
        self._encoder = encoder
        self._demonstrations = demonstrations
        self._teacher_network = teacher_network
        self.lanes = lanes
        self.active = np.arange(lanes)  # A lane drops out once the demonstrations have run out.
        # Each of these has a row for each lane.
        self._states = game.new_states(lanes)
        self._actions = np.zeros((lanes, 0), np.int16)  # of all seats, padded
        self._lengths = np.zeros(lanes, np.int64)
        self._played = np.zeros(lanes, np.int64)
        self._seats = np.zeros(lanes, np.int64)
        self._rewards = np.zeros(lanes, np.float32)
        self._starts = np.ones(lanes, np.bool_)
        self._games = Batch.of(game, self._states)  # It keeps a recurrent teacher's memories.
        self._advance(self.active)

    def stagger(self, rng: np.random.Generator) -> None:
        """Move each lane on to a random point, or all would begin with openings together."""
        stops = (rng.random(self.lanes) * self._lengths).astype(np.int64)
        while True:
            behind = self.active[self._played[self.active] < stops[self.active]]
            if not len(behind):
                break
            self._play(behind)
        self._advance(self.active)

    def next_examples(self) -> Examples:
        """The next decision of each active lane."""
        lanes = self.active
        observation = self._encoder.observe(self._states, lanes, self._seats[lanes])
        targets, returns = self._labels(lanes)
        examples = Examples(observation, targets, returns, self._starts[lanes])
        self._starts[:] = False
        self._play(lanes)
        self._advance(lanes)
        return examples

    def _labels(self, lanes: Array) -> tuple[Array, Array]:
        """The targets and returns of these lanes' decisions."""
        teacher = self._teacher_network
        if teacher:
            games = self._games.lend(lanes)
            return teacher.policy(games).astype(np.float32), teacher.value(games).astype(np.float32)
        one_hot = np.zeros((len(lanes), self._game.num_actions), np.float32)
        one_hot[np.arange(len(lanes)), self._next_actions(lanes)] = 1
        return one_hot, self._rewards[lanes]

    def _next_actions(self, lanes: Array) -> Array:
        actions: Array = self._actions[lanes, self._played[lanes]]
        return actions.astype(np.int64)

    def _play(self, lanes: Array) -> None:
        self._game.loops.play(self._states, lanes, self._next_actions(lanes))
        self._played[lanes] += 1

    def _advance(self, lanes: Array) -> None:
        """To each seat's next decision with a choice, in this demonstration or a later one."""
        while len(lanes):
            ended = lanes[self._played[lanes] == self._lengths[lanes]]
            for lane in ended.tolist():
                if not self._refill(lane):
                    lanes = lanes[lanes != lane]
                    self.active = self.active[self.active != lane]
            hashes = np.empty(len(lanes), np.int64)
            num_legal = np.empty(len(lanes), np.int64)
            self._game.loops.decisions(self._states, lanes, hashes, num_legal)
            rivals_turn = self._states["actor"][lanes] != self._seats[lanes]
            lanes = lanes[rivals_turn | (num_legal < 2)]
            self._play(lanes)

    def _refill(self, lane: int) -> bool:
        """Start the next demonstration in this lane. False if there is none."""
        demonstration = next((each for each in self._demonstrations if each.actions), None)
        if demonstration is None:
            return False
        state = self._states[lane : lane + 1]
        self._game.loops.copy(demonstration.start, np.zeros(1, np.int64), state)
        self._game.loops.identify(state, ids.new_key())
        length = len(demonstration.actions)
        lacking = length - self._actions.shape[1]
        if lacking > 0:
            self._actions = np.pad(self._actions, ((0, 0), (0, lacking)))
        self._actions[lane, :length] = demonstration.actions
        self._lengths[lane] = length
        self._played[lane] = 0
        self._seats[lane] = demonstration.seat
        self._rewards[lane] = demonstration.reward
        self._starts[lane] = True
        return True
