"""A rollout's numbers, and generalised advantage estimation (Schulman and others, 2016)."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer

from hiddenranks._common.arrays import Array
from hiddenranks.train.rollout_env import Waiting


class _Estimates(NamedTuple):
    advantages: Array  # (steps, games): of each decision
    waiting_returns: Array  # (steps, games, trajectories): right for those that are not acting


class SeatBuffer(RolloutBuffer):
    """A rollout buffer whose advantages follow each seat's own decisions.

    Each step of a game is a decision in one of its trajectories, and rewards them all. With one
    trajectory it gives SB3's advantages.

    Attributes:
        acting: (steps + 1, games): the trajectory that each decision belongs to.
        rewards: (steps, games, trajectories).
        done: (steps, games): whether that step ended the game.
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: object,
        action_space: spaces.Space[Any],
        *args: Any,
        trajectories: int,
        **options: Any,
    ) -> None:
        self._trajectories = trajectories
        placeholder = action_space  # The collector keeps the observations.
        super().__init__(buffer_size, placeholder, action_space, *args, **options)

    def reset(self) -> None:
        super().reset()
        self.acting = np.zeros((self.buffer_size + 1, self.n_envs), np.int64)
        self.rewards = np.zeros((self.buffer_size, self.n_envs, self._trajectories), np.float32)
        self.done = np.zeros((self.buffer_size, self.n_envs), np.bool_)

    def finish(self, last_values: Array, value_lambda: float) -> None:
        """Compute advantages and returns.

        Args:
            last_values: (games, trajectories): after the last step, whether acting or waiting.
            value_lambda: For the returns, as `gae_lambda` is for the advantages.
        """
        self._finished_with = last_values, value_lambda, self.rewards.copy()
        estimates = self._estimate(last_values, self.gae_lambda)
        self.advantages = estimates.advantages
        if value_lambda != self.gae_lambda:
            estimates = self._estimate(last_values, value_lambda)
        self.returns = estimates.advantages + self.values
        self.waiting_returns = estimates.waiting_returns

    def follow_rewards(self) -> None:
        """Compute them again if the rewards have been changed since, as by an intrinsic bonus."""
        last_values, value_lambda, rewards = self._finished_with
        if not np.array_equal(rewards, self.rewards):
            self.finish(last_values, value_lambda)

    def returns_of(self, step: int, waiting: Waiting) -> Array:
        """(n,): the returns of seats that were waiting at this step."""
        returns: Array = self.waiting_returns[step, waiting.envs, waiting.seats]
        return returns

    def _estimate(self, last_values: Array, gae_lambda: float) -> _Estimates:
        """`gamma` counts a trajectory's own decisions, however long it waits between them."""
        advantages = np.empty_like(self.values)
        waiting_returns = np.empty_like(self.rewards)
        games = np.arange(self.n_envs)
        # What lies ahead of each trajectory: its rewards until its next decision, that decision's
        # discounted value, and its discounted advantage.
        ahead = np.zeros((3, *last_values.shape), np.float32)
        earned, next_value, next_advantage = ahead
        earned[:] = last_values  # A waiting seat's value stands for all three.
        acting = (games, self.acting[-1])
        earned[acting] = 0
        next_value[acting] = self.gamma * last_values[acting]
        for step in reversed(range(self.buffer_size)):
            ahead[:, self.done[step]] = 0
            earned += self.rewards[step]
            waiting_returns[step] = ahead.sum(axis=0)
            acting = (games, self.acting[step])
            td_error = earned[acting] + next_value[acting] - self.values[step]
            advantages[step] = td_error + next_advantage[acting]
            earned[acting] = 0
            next_value[acting] = self.gamma * self.values[step]
            next_advantage[acting] = self.gamma * gae_lambda * advantages[step]
        return _Estimates(advantages, waiting_returns)
