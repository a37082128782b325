"""The games of a training run, which may follow several sets of rules, as a vector environment."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.architecture import feature_widths
from hiddenranks.agents.networks.weights import SCORERS
from hiddenranks.envs.adapters.protocols import Agent
from hiddenranks.envs.adapters.single_seat import Seating, StepResult
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.jit.structs import MOST_ACTIONS
from hiddenranks.train.algorithms.ppo.all_seats import AllSeats
from hiddenranks.train.league import current_place
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.sb3.base_env import Part, SeatingVecEnv


class Waiting(NamedTuple):
    """The learner's seats that are not to act, in one part of the games."""

    part: Part
    games: Array  # numbered within the part
    seats: Array

    @property
    def envs(self) -> Array:
        envs: Array = self.games + self.part.games.start
        return envs


class RolloutEnv(SeatingVecEnv):
    """One worker's share of the games. A step plays one decision of the learner's in each.

    A game holds `trajectories`: one, or with `league.all_seats` one for each seat.

    It keeps the learner's actions in the games in progress, since replaying them restores those
    games exactly, and so a checkpoint need hold no engine state.
    """

    def __init__(
        self,
        recipe: Recipe,
        opponents: Sequence[tuple[Agent, float]],
        observation: str,
        worker: int = 0,
    ) -> None:
        self._seed, league, allotments = recipe.seed, recipe.league, recipe.allotments()
        self._undo_penalty = recipe.ppo.undo_penalty or 0.0
        self._total, self._share = recipe.ppo.envs, slice(worker, None, recipe.num_workers)
        seat: Callable[..., Seating] = Seating
        self.trajectories = 1
        if league.all_seats:
            seat = functools.partial(AllSeats, current=current_place(recipe))
            self.trajectories = max(each.game.num_seats for each in allotments)
        seatings, self._first_streams, first = [], [], 0
        for game, scattered, envs in allotments:
            if mine := range((worker - first) % recipe.num_workers, envs, recipe.num_workers):
                seating = game, opponents, len(mine), observation, None, True, scattered
                seatings.append(seat(*seating, league.alike, mine))
                self._first_streams.append(first)
            first += envs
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
        for part, first in zip(self._parts, self._first_streams, strict=True):
            part.seating.reset(self._seed, first_stream=first)
        self._lengths[:], self._finished = 0, []
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        actions = self._action_numbers()
        if self._lengths.max() >= self._history.shape[1]:
            self._history = np.pad(self._history, ((0, 0), (0, self._lengths.max() + 1)))
        self._history[self._all, self._lengths] = actions
        before = self._quiet_moves() if self._undo_penalty else []
        rewards, done = self._play(actions, self._finished.append, self.trajectories)
        if self._undo_penalty:
            self._charge_for_undoing(before, rewards)
        return self._observe(), rewards, done, self._infos

    def _quiet_moves(self) -> list[Array]:
        return [seating.game.quiet_moves(seating.states) for seating, _ in self._parts]

    def _charge_for_undoing(self, before: list[Array], rewards: Array) -> None:
        """By what was played, since a move's last decision may have been forced."""
        for (seating, games), old, new in zip(
            self._parts, before, self._quiet_moves(), strict=True
        ):
            undone = (new == old[:, :, ::-1]).all(axis=2) & new.any(axis=2)
            undone = seating._learners(undone, seating.seats).reshape(len(undone), -1)
            rewards[games, : undone.shape[1]] -= self._undo_penalty * undone

    def _observe(self) -> Observation:
        return {}

    def first_actions(self) -> Array:
        return np.concatenate([part.seating.masks().argmax(axis=1) for part in self._parts])

    def acting(self) -> Array:
        """In each game, the trajectory that its next decision belongs to."""
        if self.trajectories == 1:
            return np.zeros(self.num_envs, np.int64)
        actors = [part.seating.states["actor"] for part in self._parts]
        return np.concatenate(actors, dtype=np.int64)

    def waiting(self) -> list[Waiting]:
        found = [
            Waiting(part, *part.seating.waiting())
            for part in self._parts
            if isinstance(part.seating, AllSeats)
        ]
        return [each for each in found if len(each.games)]

    def own_share(self, by_game: Array) -> Array:
        """Of something that has a row for each game of the whole run."""
        if by_game.shape[:1] != (self._total,):
            raise InputError(f"its games do not fit {self._total} environments")
        return by_game[self._share]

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
        """After `reset`, return to what all the workers' `games` described."""
        episodes, lengths, actions = map(self.own_share, (episodes, lengths, actions))
        shapes_fit = episodes.shape == lengths.shape == actions.shape[:-1] == (self.num_envs,)
        if not shapes_fit or lengths.min() < 0 or lengths.max() > actions.shape[1]:
            raise InputError(f"its games do not fit {self._total} environments")
        self._history, self._lengths = actions.astype(np.int16), lengths.astype(np.int64)
        for seating, games in self._parts:
            past = episodes[games].astype(np.int64), self._history[games], self._lengths[games]
            if not seating.replay(*past):
                self._lengths[games] = 0
        return self._observe()


class PackedEnv(RolloutEnv):
    """For the scorer. An observation holds the legal actions' rows end to end, with no padding and
    no mask, and an action is a place among its game's rows."""

    def __init__(
        self, recipe: Recipe, opponents: Sequence[tuple[Agent, float]], worker: int = 0
    ) -> None:
        self._observation = SCORERS[recipe.design().name]
        super().__init__(recipe, opponents, self._observation, worker)
        self.widths = feature_widths(recipe.game, self._observation)
        room = self.num_envs * self._most_rows
        self._rows, self._legal = (
            np.empty((room, self.widths[0]), np.int8),
            np.empty(room, np.int16),
        )
        self._starts = np.zeros(self.num_envs, np.int64)

    def _spaces(self, seatings: Sequence[Seating]) -> tuple[spaces.Dict, int]:
        boxes = [seating.game.boxes(self._observation) for seating in seatings]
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
            used += seating.game.loops.features[self._observation].packed(
                seating.states,
                self._rows[used:],
                self._legal[used:],
                counts[games],
                summaries[games],
            )
        self._starts = counts.cumsum() - counts
        return {"rows": self._rows[:used].copy(), "counts": counts, "summary": summaries}


def interleaved(shares: Sequence[Array]) -> Array:
    """The reverse of `own_share`. Rows of actions are padded to the longest."""
    shape = np.max([each.shape for each in shares], axis=0)
    whole = np.zeros((sum(map(len, shares)), *shape[1:]), shares[0].dtype)
    for worker, share in enumerate(shares):
        whole[worker :: len(shares)][tuple(map(slice, share.shape))] = share
    return whole
