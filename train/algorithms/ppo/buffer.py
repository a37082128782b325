"""A rollout's numbers, and generalised advantage estimation over each seat's own decisions."""

from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer

from hiddenranks._common.arrays import Array


class Estimates(NamedTuple):
    advantages: Array  # (steps, games): of each decision
    waiting_returns: Array  # (steps, games, trajectories): right for those that are not acting


class SeatBuffer(RolloutBuffer):
    """Each step of a game is a decision in one of its trajectories, and rewards them all.

    With one trajectory it gives SB3's advantages. The learners keep the observations.
    """

    def __init__(
        self, size: int, seen: Any, actions: Any, *args: Any, trajectories: int, **options: Any
    ) -> None:
        self._trajectories = trajectories
        super().__init__(size, actions, actions, *args, **options)

    def reset(self) -> None:
        super().reset()
        self.acting = np.zeros((self.buffer_size + 1, self.n_envs), np.int64)
        self.rewards = np.zeros((self.buffer_size, self.n_envs, self._trajectories), np.float32)
        self.done = np.zeros((self.buffer_size, self.n_envs), np.bool_)

    def finish(self, last_values: Array, value_lambda: float) -> None:
        """`last_values` has every trajectory's value after the last step, acting or waiting."""
        estimates = self._estimate(last_values, self.gae_lambda)
        self.advantages = estimates.advantages
        if value_lambda != self.gae_lambda:
            estimates = self._estimate(last_values, value_lambda)
        self.returns = estimates.advantages + self.values
        self.waiting_returns = estimates.waiting_returns

    def _estimate(self, last_values: Array, gae_lambda: float) -> Estimates:
        """`gamma` counts a trajectory's own decisions, however long it waits between them."""
        found = Estimates(np.empty_like(self.values), np.empty_like(self.rewards))
        games = np.arange(self.n_envs)
        # Of each trajectory: its rewards until its next decision, that decision's discounted
        # value, and its discounted advantage. A waiting seat's value stands for all three.
        earned, next_value, next_advantage = ahead = np.zeros((3, *last_values.shape), np.float32)
        at = games, self.acting[-1]
        earned[:] = last_values
        earned[at], next_value[at] = 0, self.gamma * last_values[at]
        for step in reversed(range(self.buffer_size)):
            ahead[:, self.done[step]] = 0
            earned += self.rewards[step]
            found.waiting_returns[step] = ahead.sum(axis=0)
            at, values = (games, self.acting[step]), self.values[step]
            found.advantages[step] = earned[at] + next_value[at] - values + next_advantage[at]
            earned[at], next_value[at] = 0, self.gamma * values
            next_advantage[at] = self.gamma * gae_lambda * found.advantages[step]
        return found
