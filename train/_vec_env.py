"""The native Stable-Baselines3 vector environment: one batch, with the opponents inside."""

import math
from numbers import Real
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from hiddenranks.agents._loading import load_opponents
from hiddenranks.envs._bits import noise_from
from hiddenranks.envs._errors import InputError, brief
from hiddenranks.envs._game import Observation, make_game
from hiddenranks.envs._records import Array
from hiddenranks.envs._seating import Seating, unstack


class SingleSeatVecEnv(VecEnv):
    """One learner's seat in each of `num_envs` games, so that a trajectory belongs to one seat.

    `opponent` is an agent or its name, a list of them, or a mapping to weights. `shaping` adds that
    multiple of each change in the learner's lead to its reward; `info["episode"]` and
    `info["score"]` never include it. An illegal action forfeits.
    """

    render_mode = None
    _seating: Seating
    _shaping: float
    _all: Array
    _lengths: Array  # the learner's decisions in each game so far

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
        self._all = np.arange(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._actions: Any = None
        self._seed: int | None = None
        self.seed(seed)

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Takes effect at the next `reset`. One seed gives every game its own run of deals."""
        if seed is not None:
            noise_from(seed, "deals")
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

    def step_async(self, actions: Array) -> None:
        self._actions = actions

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
            raise AttributeError(f"the games have no method {method_name!r}, only 'action_masks'")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the games are one batch, not objects")

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


class ResumableVecEnv(SingleSeatVecEnv):
    """Also keeps a tally of scores, and the learner's actions in the games in progress.

    Replaying those actions restores the games exactly, so a checkpoint need hold no engine state.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._history: Array = np.zeros((self.num_envs, 16), np.int16)
        self._scores: list[float] = []

    def step_wait(self) -> VecEnvStepReturn:
        if self._lengths.max() >= self._history.shape[1]:
            self._history = np.pad(self._history, ((0, 0), (0, self._lengths.max() + 1)))
        self._history[self._all, self._lengths] = self._actions
        seen, rewards, done, infos = super().step_wait()
        self._scores += [infos[game]["score"] for game in np.flatnonzero(done)]
        return seen, rewards, done, infos

    def take_scores(self) -> list[float]:
        """The scores of the games finished since the last call."""
        scores, self._scores = self._scores, []
        return scores

    def games(self) -> dict[str, Array]:
        actions = self._history[:, : self._lengths.max()].copy()
        return {
            "episodes": self._seating.episodes,
            "lengths": self._lengths.copy(),
            "actions": actions,
        }

    def restore(self, episodes: Array, lengths: Array, actions: Array) -> Observation:
        """After `reset`, return to what `games` described."""
        shapes_fit = episodes.shape == lengths.shape == actions.shape[:-1] == (self.num_envs,)
        if not shapes_fit or lengths.min() < 0 or lengths.max() > actions.shape[1]:
            raise InputError(f"its games do not fit {self.num_envs} environments")
        self._history, self._lengths = actions.astype(np.int16), lengths.astype(np.int64)
        if not self._seating.replay(episodes.astype(np.int64), self._history, self._lengths):
            self._lengths[:] = 0
        return self._seating.observe()
