"""The games of a training run, which may follow several sets of rules, as a vector environment."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks.agents.networks.weights import as_shown
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.adapters.single_seat import Seating, StepResult
from hiddenranks.envs.encoder import Observation
from hiddenranks.envs.jit.structs import MOST_ACTIONS
from hiddenranks.train.algorithms.ppo.all_seats import AllSeats
from hiddenranks.train.league import current_place
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.sb3.base_env import Part, SeatingVecEnv
from hiddenranks.train.shard import Shard


class Waiting(NamedTuple):
    """The learner's seats that are not to act, in one part of the games."""

    part: Part
    games: Array  # (n,): numbered within the part
    seats: Array  # (n,)

    @property
    def envs(self) -> Array:
        """(n,): the same games, numbered within the whole environment."""
        envs: Array = self.games + self.part.games.start
        return envs


class RolloutEnv(SeatingVecEnv):
    """One worker's shard of a run's games. A step plays one decision of the learner's in each.

    Each variant of the recipe is one of its `parts`. A game holds `trajectories`: one, or with
    `league.all_seats` one for each seat. So a step's rewards are (games, trajectories).

    Observations differ in shape from part to part, so a step returns none: a collector encodes
    them from `visible_states`.
    """

    def __init__(
        self,
        recipe: Recipe,
        opponents: Sequence[tuple[Agent, float]],
        observation: str,
        rank: int = 0,
    ) -> None:
        self.shard = Shard(rank=rank, workers=recipe.num_workers, total=recipe.ppo.envs)
        self.trajectories = 1
        if recipe.league.all_seats:
            self.trajectories = max(each.game.num_seats for each in recipe.allotments())
        self._seed = recipe.seed
        self._design = recipe.design()
        self._undo_penalty = recipe.ppo.undo_penalty or 0.0
        by_first_game = _seatings(recipe, opponents, observation, self.shard)
        self._first_games = list(by_first_game)
        seatings = list(by_first_game.values())
        observation_space, num_actions = self._spaces(seatings)
        super().__init__(seatings, recipe.ppo.shaping, observation_space, num_actions)
        self._all = np.arange(self.num_envs)
        # (games, at least the longest of `lengths`): the learner's actions in each game so far
        self._history: Array = np.zeros((self.num_envs, 16), np.int16)
        self._infos: list[dict[str, Any]] = [{}] * self.num_envs
        self._finished: list[StepResult] = []

    def visible_states(self, part: Part) -> Array:
        """A part's games as the learner is shown them, which is in disguise if it has an aid.

        Every observation and legal set that reaches the policy is read from these.
        """
        return as_shown(self._design, part.seating.game, part.seating.states)

    def reset(self) -> Observation:
        for part, first_game in zip(self.parts, self._first_games, strict=True):
            part.seating.reset(self._seed, first_stream=first_game)
        self.lengths[:] = 0
        self._finished = []
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        actions = self._action_numbers()
        self._remember(actions)
        moves_before = self._quiet_moves() if self._undo_penalty else []
        rewards, done = self._play(actions, self._finished.append, self.trajectories)
        if self._undo_penalty:
            self._charge_for_undoing(moves_before, rewards)
        return self._observe(), rewards, done, self._infos

    def first_actions(self) -> Array:
        """(games,): the first legal action of each, as `step` takes it."""
        return np.concatenate([part.seating.masks().argmax(axis=1) for part in self.parts])

    def acting(self) -> Array:
        """(games,): the trajectory that each game's next decision belongs to."""
        if self.trajectories == 1:
            return np.zeros(self.num_envs, np.int64)
        actors = [part.seating.states["actor"] for part in self.parts]
        return np.concatenate(actors, dtype=np.int64)

    def waiting(self) -> list[Waiting]:
        """The learner's other seats, for each part that has any."""
        found = []
        for part in self.parts:
            if isinstance(part.seating, AllSeats):
                games, seats = part.seating.waiting()
                if len(games):
                    found.append(Waiting(part, games, seats))
        return found

    def take_finished(self) -> list[StepResult]:
        """The steps since the last call in which games ended."""
        finished = self._finished
        self._finished = []
        return finished

    def mix_opponents(self, weights: Array) -> None:
        """Draw the opponents in proportion to these weights, from the next deals on."""
        for part in self.parts:
            part.seating.mix_opponents(weights)

    def opponents_in_play(self) -> set[int]:
        return {each for part in self.parts for each in part.seating.opponents_in_play.tolist()}

    def tensors(self, afresh: bool) -> Tensors:
        """What a checkpoint needs to take these games up, or `afresh` to go on from the next deals.

        Replaying the learner's actions restores a game exactly, so it holds no engine state.
        """
        episodes = np.concatenate([part.seating.states["episode"] for part in self.parts])
        lengths = self.lengths.copy()
        if afresh:
            episodes += 1
            lengths[:] = 0
        actions = self._history[:, : lengths.max()].copy()
        return {"episodes": episodes, "lengths": lengths, "actions": actions}

    def restore(self, episodes: Array, lengths: Array, actions: Array) -> None:
        """After `reset`, return to the games that all the workers' `tensors` described."""
        episodes = self.shard.take(episodes)
        lengths = self.shard.take(lengths)
        actions = self.shard.take(actions)
        shapes_fit = episodes.shape == lengths.shape == actions.shape[:-1] == (self.num_envs,)
        if not shapes_fit or lengths.min() < 0 or lengths.max() > actions.shape[1]:
            raise self.shard.misfit()
        self._history = actions.astype(np.int16)
        self.lengths = lengths.astype(np.int64)
        for seating, games in self.parts:
            replayed = seating.replay(
                episodes=episodes[games].astype(np.int64),
                actions=self._history[games],
                lengths=self.lengths[games],
            )
            if not replayed:
                self.lengths[games] = 0
        self._observe()

    def _remember(self, actions: Array) -> None:
        longest = self.lengths.max()
        if longest >= self._history.shape[1]:
            self._history = np.pad(self._history, ((0, 0), (0, longest + 1)))
        self._history[self._all, self.lengths] = actions

    def _quiet_moves(self) -> list[Array]:
        """For each part, (games, seats, 2): where each seat's last quiet move began and ended."""
        return [seating.game.quiet_moves(seating.states) for seating, _ in self.parts]

    def _charge_for_undoing(self, moves_before: list[Array], rewards: Array) -> None:
        """It goes by what was played, since a move's last decision may have been forced."""
        for part, before, now in zip(self.parts, moves_before, self._quiet_moves(), strict=True):
            seating = part.seating
            went_back = (now == before[:, :, ::-1]).all(axis=2) & now.any(axis=2)
            undone = seating.of_learners(went_back, seating.seats).reshape(len(now), -1)
            rewards[part.games, : undone.shape[1]] -= self._undo_penalty * undone

    # `PackedEnv` overrides these three.

    def _spaces(self, seatings: Sequence[Seating]) -> tuple[spaces.Dict, int]:
        """The observation space and number of actions that SB3 is told."""
        return spaces.Dict({"unused": spaces.Discrete(1)}), MOST_ACTIONS

    def _action_numbers(self) -> Array:
        """(games,): the actions given to `step`, as the games number them."""
        return self._actions

    def _observe(self) -> Observation:
        return {}


def _seatings(
    recipe: Recipe, opponents: Sequence[tuple[Agent, float]], observation: str, shard: Shard
) -> dict[int, Seating]:
    """The shard's games of each variant, by the number of that variant's first game in the run."""
    new_seating: Callable[..., Seating] = Seating
    if recipe.league.all_seats:
        new_seating = functools.partial(AllSeats, current=current_place(recipe))
    seatings = {}
    first_game = 0
    for allotment in recipe.allotments():
        numbers = shard.within(first_game, allotment.envs)
        if numbers:
            seatings[first_game] = new_seating(
                game=allotment.game,
                opponents=opponents,
                num_games=len(numbers),
                observation=observation,
                seat=None,
                skip_forced=True,
                scattered=allotment.scattered,
                alike=recipe.league.alike,
                numbers=numbers,
            )
        first_game += allotment.envs
    return seatings
