"""The games of a training run, as the scorer's kernels read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.architecture import feature_widths
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.adapters.single_seat import Seating
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import RolloutEnv


class PackedObservation(NamedTuple):
    """The next decision of every game, with no padding and no mask."""

    rows: Array  # (counts.sum(), row features): one for each legal action, game after game
    counts: Array  # (games,): how many legal actions
    summary: Array  # (games, summary features)


class PackedEnv(RolloutEnv):
    """A `RolloutEnv` for the scorer. An action is a slot: a place among its game's rows."""

    observation: PackedObservation  # the latest

    def __init__(
        self, recipe: Recipe, opponents: Sequence[tuple[Agent, float]], rank: int = 0
    ) -> None:
        self._kind = SCORERS[recipe.design().name]
        super().__init__(recipe, opponents, self._kind, rank)
        row_width, self._summary_width = feature_widths(recipe.game, self._kind)
        room = self.num_envs * self._most_rows([part.seating for part in self.parts])
        self._rows = np.empty((room, row_width), np.int8)
        self._action_of_row = np.empty(room, np.int16)
        self._first_rows = np.zeros(self.num_envs, np.int64)

    def first_actions(self) -> Array:
        return np.zeros(self.num_envs, np.int64)

    def _most_rows(self, seatings: Sequence[Seating]) -> int:
        boxes = [seating.game.boxes(self._kind)["observation"] for seating in seatings]
        return int(max(box.shape[0] for box in boxes))

    def _spaces(self, seatings: Sequence[Seating]) -> tuple[spaces.Dict, int]:
        summary = seatings[0].game.boxes(self._kind)["summary"]
        return spaces.Dict({"summary": summary}), self._most_rows(seatings)

    def _action_numbers(self) -> Array:
        numbers: Array = self._action_of_row[self._first_rows + self._actions]
        return numbers.astype(np.int64)

    def _observe(self) -> Observation:
        counts = np.empty(self.num_envs, np.int64)
        summary = np.empty((self.num_envs, self._summary_width), np.int8)
        used = 0
        for part in self.parts:
            used += part.seating.game.loops.features[self._kind].packed(
                self.visible_states(part),
                self._rows[used:],
                self._action_of_row[used:],
                counts[part.games],
                summary[part.games],
            )
        self._first_rows = counts.cumsum() - counts
        self.observation = PackedObservation(self._rows[:used].copy(), counts, summary)
        return self.observation._asdict()
