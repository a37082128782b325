"""The decisions to imitate in some games, of which any can be observed again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hiddenranks._common.arrays import Array, as_bytes
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit.structs import MOST_SEATS

_KEYFRAME_EVERY = 16  # actions. A state or an observation for every decision would fill memory.


class Labels(NamedTuple):
    """A teacher's whole policy and its value, which teach more than one draw and one result."""

    policies: sparse.csr_array  # (decisions, actions)
    values: Array  # (decisions,)


class Played(NamedTuple):
    """One game to learn from."""

    start: Array  # (1,): the state that it began from
    actions: Sequence[int]  # of all seats
    seats: Sequence[int]  # those to imitate
    rewards: Sequence[float]  # by seat
    labels: Labels | None = None  # for each of its actions


class Examples(NamedTuple):
    """n decisions."""

    observation: Observation  # each (n, ...)
    targets: Array  # (n, actions): the teacher's probabilities
    returns: Array  # (n,): what the value should be


class Demonstrations:
    """Each decision in which a seat to imitate had a choice.

    They are numbered by trajectory: one seat's in one game, in order, and then another's.

    Attributes:
        firsts: (trajectories,): the number of each one's first decision.
        lengths: (trajectories,).
    """

    def __init__(self, game: Game, games: Sequence[Played]) -> None:
        self._game = game
        lengths = np.array([len(each.actions) for each in games])
        offsets = lengths.cumsum() - lengths
        # The rest are by action, with the games end to end.
        self._actions = np.concatenate([each.actions for each in games]).astype(np.int64)
        game_of = np.arange(len(games)).repeat(lengths)
        self._since_keyframe = (np.arange(lengths.sum()) - offsets[game_of]) % _KEYFRAME_EVERY
        self._seats, has_choice = self._replay(games, offsets, lengths)

        is_imitated = np.zeros((len(games), MOST_SEATS), np.bool_)
        rewards = np.zeros((len(games), MOST_SEATS), np.float32)
        for number, played in enumerate(games):
            is_imitated[number, played.seats] = True
            rewards[number, : len(played.rewards)] = played.rewards
        self._returns = rewards[game_of, self._seats]
        self._policies = None
        if labels := [each.labels for each in games if each.labels is not None]:
            self._policies = sparse.csr_array(sparse.vstack([each.policies for each in labels]))
            self._returns = np.concatenate([each.values for each in labels], dtype=np.float32)

        wanted = np.flatnonzero(has_choice & is_imitated[game_of, self._seats])
        trajectories = game_of[wanted] * MOST_SEATS + self._seats[wanted]
        self._places = wanted[trajectories.argsort(kind="stable")]  # among the actions
        self.lengths: Array = np.unique(trajectories, return_counts=True)[1]
        self.firsts: Array = self.lengths.cumsum() - self.lengths

    def __len__(self) -> int:
        return len(self._places)

    def _replay(
        self, games: Sequence[Played], offsets: Array, lengths: Array
    ) -> tuple[Array, Array]:
        """Keep the keyframes. Returns the seat of each action, and whether it had a choice."""
        game = self._game
        states = game.new_states(len(games))
        as_bytes(states)[:] = np.concatenate([as_bytes(each.start) for each in games])
        self._keyframe_of = (self._since_keyframe == 0).cumsum() - 1
        self._keyframes = game.new_states(int(self._keyframe_of[-1]) + 1)
        seats = np.empty(len(self._actions), np.int64)
        num_legal = np.empty_like(seats)
        for turn in range(lengths.max()):
            playing = np.flatnonzero(lengths > turn)
            places = offsets[playing] + turn
            if turn % _KEYFRAME_EVERY == 0:
                as_bytes(self._keyframes)[self._keyframe_of[places]] = as_bytes(states)[playing]
            hashes, counts = np.empty((2, len(playing)), np.int64)
            game.loops.decisions(states, playing, hashes, counts)
            num_legal[places] = counts
            seats[places] = states["actor"][playing]
            game.loops.play(states, playing, self._actions[places])
        return seats, num_legal > 1

    def examples(self, decisions: Array, encoder: Encoder) -> Examples:
        places = self._places[decisions]
        states = self._game.copies(self._keyframes, self._keyframe_of[places])
        behind = self._since_keyframe[places]
        for left in range(behind.max(), 0, -1):
            which = np.flatnonzero(behind >= left)
            self._game.loops.play(states, which, self._actions[places[which] - left])
        every = np.arange(len(places))
        if self._policies is None:
            targets = np.zeros((len(places), self._game.num_actions), np.float32)
            targets[every, self._actions[places]] = 1
        else:
            targets = self._policies[places].toarray()
        observation = encoder.observe(states, every, self._seats[places])
        return Examples(observation, targets, self._returns[places])

    def shuffled(self, rng: np.random.Generator, *, in_sequence: bool) -> Array:
        """All the decisions in a random order, or `in_sequence` all the trajectories."""
        if not in_sequence:
            return rng.permutation(len(self))
        order = rng.permutation(len(self.lengths))
        lengths = self.lengths[order]
        shifts = self.firsts[order] - (lengths.cumsum() - lengths)
        decisions: Array = np.arange(len(self)) + shifts.repeat(lengths)
        return decisions
