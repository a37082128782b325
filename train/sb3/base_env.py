"""What the trainer's vector environment and the public one share."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from hiddenranks._common.arrays import Array
from hiddenranks.envs.adapters.single_seat import Seating, StepResult


class Part(NamedTuple):
    seating: Seating
    games: slice  # its place among the environment's games


class SeatingVecEnv(VecEnv):
    """SB3's vector environment over `Seating`s laid end to end, and not over separate objects.

    `shaping` adds that multiple of each change in the learner's lead to its reward.
    """

    render_mode: str | None = None
    _actions: Any = None

    def __init__(
        self, seatings: Sequence[Seating], shaping: float, seen: spaces.Dict, actions: int
    ) -> None:
        ends = [0, *itertools.accumulate(len(seating.states) for seating in seatings)]
        self._parts = [
            Part(seating, slice(*ends[index : index + 2])) for index, seating in enumerate(seatings)
        ]
        self._shaping = shaping
        self._lengths: Array = np.zeros(ends[-1], np.int64)  # the learner's decisions in each game
        super().__init__(ends[-1], seen, spaces.Discrete(actions))

    def _play(
        self, actions: Array, on_finished: Callable[[StepResult], None], trajectories: int = 1
    ) -> tuple[Array, Array]:
        """Each trajectory's rewards, and done flags.

        Games that end are shown to `on_finished`, and dealt again.
        """
        rewards = np.zeros((self.num_envs, trajectories), np.float32)
        done = np.zeros(self.num_envs, np.bool_)
        for seating, games in self._parts:
            step = seating.step(actions[games])
            self._lengths[games] += 1
            shaped = (step.rewards + self._shaping * step.gains).reshape(len(step.rewards), -1)
            rewards[games, : shaped.shape[1]] = shaped
            if len(step.finished):
                done[games][step.finished] = True
                on_finished(step)
                seating.deal(step.finished)
        self._lengths[done] = 0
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
