"""The native Stable-Baselines3 vector environment: one batch, with the opponents inside."""

import math
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief, suggests_keywords
from hiddenranks.agents.loading import load_opponents
from hiddenranks.envs.adapters.single_seat import Seating, unstack
from hiddenranks.envs.game import Observation, make_game
from hiddenranks.envs.jit.prng import derive_key


class OneBatchVecEnv(VecEnv):
    """What SB3 asks of a vector environment, for one that is not made of separate objects."""

    render_mode = None
    _actions: Any = None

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


class SingleSeatVecEnv(OneBatchVecEnv):
    """One learner's seat in each of `num_envs` games, so that a trajectory belongs to one seat.

    `opponent` is an agent or its name, a list of them, or a mapping to weights. `shaping` adds that
    multiple of each change in the learner's lead to its reward; `info["episode"]` and
    `info["score"]` never include it. An illegal action forfeits.
    """

    _seating: Seating
    _shaping: float
    _lengths: Array  # the learner's decisions in each game so far

    @suggests_keywords
    def __init__(
        self,
        game: str,
        num_envs: int,
        opponent: Any = "greedy",
        *,
        seed: int | None = None,
        observation: str = "planes",
        seat: int | None = None,
        skip_forced: bool = False,
        shaping: float = 0.0,
        **rules: Any,
    ) -> None:
        if not isinstance(shaping, Real) or not math.isfinite(shaping):
            raise InputError(f"shaping must be a finite number, not {brief(shaping)}")
        made, opponents = make_game(game, rules), load_opponents(opponent, seed or 0)
        self._seating = Seating(made, opponents, num_envs, observation, seat, skip_forced)
        self._shaping = float(shaping)
        space = made.observation_space(self._seating.observation)
        super().__init__(int(num_envs), space, Discrete(made.num_actions))
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._seed: int | None = None
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Takes effect at the next `reset`. One seed gives every game its own run of deals."""
        if seed is not None:
            derive_key(seed, "deals")
        self._seed = seed
        return [seed] * self.num_envs

    def reset(self) -> Observation:
        options = self._options[0]
        if any(other is not options and other != options for other in self._options):
            raise InputError("the games of one vector environment share their reset options")
        self._reset_options()
        self._seating.reset(self._seed, options)
        self._seed = None
        self._lengths[:] = 0
        return self._seating.observe()

    def step_wait(self) -> VecEnvStepReturn:
        step = self._seating.step(self._actions)
        self._lengths += 1
        done = np.zeros(self.num_envs, np.bool_)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index, game in enumerate(step.finished.tolist()):
            infos[game] = {
                "terminal_observation": unstack(step.last_seen, index),
                "TimeLimit.truncated": False,
                "episode": {"r": float(step.rewards[game]), "l": int(self._lengths[game])},
                "score": float(step.shares[index]),
                "seat": int(self._seating.seats[game]),
            }
        if len(step.finished):
            done[step.finished], self._lengths[step.finished] = True, 0
            self._seating.deal(step.finished)
        rewards = (step.rewards + self._shaping * step.gains).astype(np.float32)
        return self._seating.observe(), rewards, done, infos

    def action_masks(self) -> Array:
        """Which actions are legal in each game, as booleans."""
        return self._seating.masks()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            return super().env_method(method_name)
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])
