"""The games of a training run, which may follow several sets of rules, as a vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.neural.architecture import feature_widths
from hiddenranks.envs.adapters.protocols import Agent
from hiddenranks.envs.adapters.single_seat import Seating, StepResult
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.jit.structs import MOST_ACTIONS
from hiddenranks.train.recipe import Recipe
from hiddenranks.train.sb3.base_env import SeatingVecEnv


class RolloutEnv(SeatingVecEnv):
    """It keeps the learner's actions in the games in progress, since replaying them restores those
    games exactly, and so a checkpoint need hold no engine state."""

    def __init__(
        self, recipe: Recipe, opponents: Sequence[tuple[Agent, float]], observation: str
    ) -> None:
        self._seed, alike = recipe.seed, recipe.league.alike
        seatings = [
            Seating(game, opponents, envs, observation, None, True, scattered, alike)
            for game, scattered, envs in recipe.allotments()
        ]
        super().__init__(seatings, recipe.ppo.shaping, *self._spaces(seatings))
        self._all = np.arange(self.num_envs)
        self._history: Array = np.zeros((self.num_envs, 16), np.int16)
        self._infos: list[dict[str, Any]] = [{}] * self.num_envs
        self._finished: list[StepResult] = []

    def _spaces(self, seatings: Sequence[Seating]) -> tuple[spaces.Dict, int]:
        """Here they differ from part to part, so the learner observes each part by itself."""
        return spaces.Dict({"unused": spaces.Discrete(1)}), MOST_ACTIONS

    def _action_numbers(self) -> Array:
        numbers: Array = self._actions
        return numbers

    def reset(self) -> Observation:
        for seating, games in self._parts:
            seating.reset(self._seed, first_stream=games.start)
        self._lengths[:], self._finished = 0, []
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        actions = self._action_numbers()
        if self._lengths.max() >= self._history.shape[1]:
            self._history = np.pad(self._history, ((0, 0), (0, self._lengths.max() + 1)))
        self._history[self._all, self._lengths] = actions
        rewards, done = self._play(actions, self._finished.append)
        return self._observe(), rewards, done, self._infos

    def _observe(self) -> Observation:
        return {}

    def first_actions(self) -> Array:
        return np.concatenate([part.seating.masks().argmax(axis=1) for part in self._parts])

    def under_way(self) -> Array:
        """The games in which the learner has made a decision."""
        return self._lengths > 0

    def take_finished(self) -> list[StepResult]:
        """The steps since the last call in which games ended."""
        finished, self._finished = self._finished, []
        return finished

    def mix_opponents(self, odds: Array) -> None:
        for seating, _ in self._parts:
            seating.mix_opponents(odds)

    def opponents_in_play(self) -> set[int]:
        return {each for part in self._parts for each in part.seating.opponents_in_play.tolist()}

    def games(self, afresh: bool) -> dict[str, Array]:
        """What `restore` needs to take these games up, or to go on from the next deals."""
        episodes = np.concatenate([part.seating.states["episode"] for part in self._parts])
        lengths = self._lengths * (not afresh)
        actions = self._history[:, : lengths.max()].copy()
        return {"episodes": episodes + afresh, "lengths": lengths, "actions": actions}

    def restore(self, episodes: Array, lengths: Array, actions: Array) -> Observation:
        """After `reset`, return to what `games` described."""
        shapes_fit = episodes.shape == lengths.shape == actions.shape[:-1] == (self.num_envs,)
        if not shapes_fit or lengths.min() < 0 or lengths.max() > actions.shape[1]:
            raise InputError(f"its games do not fit {self.num_envs} environments")
        self._history, self._lengths = actions.astype(np.int16), lengths.astype(np.int64)
        for seating, games in self._parts:
            past = episodes[games].astype(np.int64), self._history[games], self._lengths[games]
            if not seating.replay(*past):
                self._lengths[games] = 0
        return self._observe()


class PackedEnv(RolloutEnv):
    """For the scorer. An observation holds the legal actions' rows end to end, with no padding and
    no mask, and an action is a place among its game's rows."""

    def __init__(self, recipe: Recipe, opponents: Sequence[tuple[Agent, float]]) -> None:
        super().__init__(recipe, opponents, "features")
        self.widths, room = feature_widths(recipe.game), self.num_envs * self._most_rows
        self._rows, self._legal = (
            np.empty((room, self.widths[0]), np.int8),
            np.empty(room, np.int16),
        )
        self._starts = np.zeros(self.num_envs, np.int64)

    def _spaces(self, seatings: Sequence[Seating]) -> tuple[spaces.Dict, int]:
        boxes = [seating.game.boxes("features") for seating in seatings]
        self._most_rows: int = max(each["observation"].shape[0] for each in boxes)
        return spaces.Dict({"summary": boxes[0]["summary"]}), self._most_rows

    def first_actions(self) -> Array:
        return np.zeros(self.num_envs, np.int64)

    def _action_numbers(self) -> Array:
        numbers: Array = self._legal[self._starts + self._actions].astype(np.int64)
        return numbers

    def _observe(self) -> Observation:
        counts = np.empty(self.num_envs, np.int64)
        summaries, used = np.empty((self.num_envs, self.widths[1]), np.int8), 0
        for seating, games in self._parts:
            used += seating.game.loops.features_packed(
                seating.states,
                self._rows[used:],
                self._legal[used:],
                counts[games],
                summaries[games],
            )
        self._starts = counts.cumsum() - counts
        return {"rows": self._rows[:used].copy(), "counts": counts, "summary": summaries}
