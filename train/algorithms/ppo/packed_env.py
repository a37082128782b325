"""The games of a training run, as the scorer's kernels read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.agents.networks.architecture import feature_widths
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.encoder import Observation
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.rollout_env import RolloutEnv


class PackedObservation(NamedTuple):
    """The next decision of every game, with no padding and no mask."""

    rows: Array  # (counts.sum(), row features): one for each legal action, game after game
    counts: Array  # (games,): how many legal actions
    summary: Array  # (games, summary features)


class PackedEnv(RolloutEnv):
    """A `RolloutEnv` for the scorer, which keeps its latest observation until the next step."""

    observation: PackedObservation
    row_actions: Array  # (rows,): the action that each of its rows describes

    def __init__(
        self, plan: RunPlan, opponents: Sequence[tuple[Agent, float]], rank: int = 0
    ) -> None:
        self._kind = SCORERS[plan.design.name]
        super().__init__(plan, opponents, self._kind, rank)
        self.row_width, self._summary_width = feature_widths(plan.recipe.game, self._kind)
        boxes = [part.seating.game.boxes(self._kind)["observation"] for part in self.parts]
        self.most_rows = int(max(box.shape[0] for box in boxes))  # in a padded observation
        most_legal = max(part.seating.game.most_legal(self._kind) for part in self.parts)
        self._rows = np.empty((self.num_envs * most_legal, self.row_width), np.int8)
        self._action_of_row = np.empty(len(self._rows), np.int16)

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
        self.row_actions = self._action_of_row[:used]
        self.observation = PackedObservation(self._rows[:used], counts, summary)
        return self.observation._asdict()
