"""What the trainer's vector environment and the public one share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.single_seat import Seating, StepResult


class Part(NamedTuple):
    """Those games of an environment that follow one set of rules."""

    seating: Seating
    games: slice  # their place among the environment's games


class SeatingVecEnv(VecEnv):
    """SB3's vector environment over `Seating`s laid end to end, and not over separate objects.

    The learner's reward is `result_weight` times the game's, and `shaping` times each change in its
    lead.
    """

    render_mode: str | None = None
    _actions: Array = np.empty(0, np.int64)  # (games,): those last given to `step`

    def __init__(
        self,
        seatings: Sequence[Seating],
        shaping: float,
        observation_space: spaces.Dict,
        num_actions: int,
        result_weight: float = 1.0,
    ) -> None:
        self.parts: list[Part] = []
        num_envs = 0
        for seating in seatings:
            games = slice(num_envs, num_envs + len(seating.states))
            self.parts.append(Part(seating, games))
            num_envs = games.stop
        self._shaping = shaping
        self._result_weight = result_weight
        self.lengths: Array = np.zeros(num_envs, np.int64)  # the learner's decisions in each game
        super().__init__(num_envs, observation_space, spaces.Discrete(num_actions))

    def _play(
        self, actions: Array, on_finished: Callable[[StepResult], None], trajectories: int = 1
    ) -> tuple[Array, Array]:
        """Play an action in each game. Those that end are shown to `on_finished`, and dealt again.

        Returns the rewards, (games, trajectories), and which games ended, (games,).
        """
        rewards = np.zeros((self.num_envs, trajectories), np.float32)
        done = np.zeros(self.num_envs, np.bool_)
        for seating, games in self.parts:
            step = seating.step(actions[games])
            self.lengths[games] += 1
            shaped = self._result_weight * step.rewards + self._shaping * step.gains
            by_trajectory = shaped.reshape(len(shaped), -1)
            rewards[games, : by_trajectory.shape[1]] = by_trajectory
            if len(step.finished):
                done[games][step.finished] = True
                on_finished(step)
                seating.deal(step.finished)
        self.lengths[done] = 0
        return rewards, done

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        raise AttributeError(f"the games have no method {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the games are one batch, not objects")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
