"""The games of a training run, which may follow several sets of rules, as a vector environment."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks.agents.networks.weights import as_shown
from hiddenranks.envs.adapters.protocol import Agent
from hiddenranks.envs.adapters.single_seat import Seating, StepResult
from hiddenranks.envs.encoder import Encoder, Observation
from hiddenranks.envs.jit.decorators import entry
from hiddenranks.envs.registry import make_game
from hiddenranks.train import games_in_progress
from hiddenranks.train.algorithms.ppo.all_seats import AllSeats
from hiddenranks.train.league import current_place
from hiddenranks.train.plan import RunPlan
from hiddenranks.train.sb3.base_env import Part, SeatingVecEnv
from hiddenranks.train.shard import Shard, end_to_end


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


class _Variant(NamedTuple):
    """One worker's games of a variant."""

    seating: Seating
    first_game: int  # the number of the variant's first in the whole run
    league_scale: float


class RolloutEnv(SeatingVecEnv):
    """One worker's shard of a run's games. A step plays one decision of the learner's in each.

    Each variant of the recipe is one of its `parts`. A game holds `trajectories`: one, or with
    `league.all_seats` one for each seat. So a step's rewards are (games, trajectories).

    Its spaces are those of the recipe's own rules. Observations differ in shape from part to
    part, so a step returns none: a collector encodes them from `visible_states`.
    """

    def __init__(
        self,
        plan: RunPlan,
        opponents: Sequence[tuple[Agent, float]],
        observation: str,
        rank: int = 0,
    ) -> None:
        recipe = plan.recipe
        self.shard = Shard(rank=rank, workers=recipe.num_workers, total=recipe.ppo.envs)
        self.trajectories = 1
        if recipe.league.all_seats:
            self.trajectories = max(each.game.num_seats for each in recipe.allotments())
        self._seed = recipe.seed
        self._design = recipe.design()
        self._undo_penalty = recipe.ppo.undo_penalty or 0.0
        self._first_in_league = current_place(recipe)
        self._variants = _variants(plan, opponents, observation, self.shard)
        game = make_game(recipe.game, recipe.rules)
        super().__init__(
            seatings=[each.seating for each in self._variants],
            shaping=recipe.ppo.shaping,
            observation_space=Encoder(game, observation).space(),
            num_actions=game.num_actions,
            result_weight=recipe.ppo.result_weight,
        )
        self._infos: list[dict[str, Any]] = [{}] * self.num_envs
        self._finished: list[StepResult] = []
        self.mix_opponents(np.array([weight for _, weight in opponents]))

    def visible_states(self, part: Part) -> Array:
        """A part's games as the learner is shown them, which is in disguise if it has an aid.

        Every observation and legal set that reaches the policy is read from these.
        """
        return as_shown(self._design, part.seating.game, part.seating.states)

    def reset(self) -> Observation:
        for variant in self._variants:
            variant.seating.reset(self._seed, first_stream=variant.first_game)
        self.lengths[:] = 0
        self._finished = []
        return self._observe()

    def step_wait(self) -> VecEnvStepReturn:
        moves_before = self._quiet_moves() if self._undo_penalty else []
        rewards, done = self._play(self._actions, self._finished.append, self.trajectories)
        if self._undo_penalty:
            self._charge_for_undoing(moves_before, rewards)
        return self._observe(), rewards, done, self._infos

    def first_actions(self) -> Array:
        """(games,): the first legal action of each."""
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
        is_league = np.arange(len(weights)) >= self._first_in_league
        for variant in self._variants:
            variant.seating.mix_opponents(weights * np.where(is_league, variant.league_scale, 1))

    def opponents_in_play(self) -> set[int]:
        return {each for part in self.parts for each in part.seating.opponents_in_play.tolist()}

    def tensors(self) -> Tensors:
        """What a checkpoint needs to take these games up, each with a row for every game."""
        by_part = [games_in_progress.tensors_of(part.seating) for part in self.parts]
        return {name: end_to_end([each[name] for each in by_part]) for name in by_part[0]}

    def restore(self, saved: Tensors) -> Array:
        """After `reset`, return to the games that all the workers' `tensors` described.

        Returns (games,): whether each had to give way to a new deal.
        """
        mine = {name: self.shard.take(each) for name, each in saved.items()}
        is_new = np.zeros(self.num_envs, np.bool_)
        for seating, games in self.parts:
            own = {name: each[games] for name, each in mine.items()}
            is_new[games][games_in_progress.restore(seating, **own)] = True
        self._observe()
        return is_new

    def _quiet_moves(self) -> list[Array]:
        """For each part, (games, seats, 2): where each seat's last quiet move began and ended."""
        return [seating.game.quiet_moves(seating.states) for seating, _ in self.parts]

    def _charge_for_undoing(self, moves_before: list[Array], rewards: Array) -> None:
        """It goes by what was played, since a move's last decision may have been forced."""
        for part, before, now in zip(self.parts, moves_before, self._quiet_moves(), strict=True):
            seating = part.seating
            went_back = np.empty(now.shape[:2], np.bool_)
            _find_undoing(before, now, went_back)
            undone = seating.of_learners(went_back, seating.seats).reshape(len(now), -1)
            rewards[part.games, : undone.shape[1]] -= self._undo_penalty * undone

    def _observe(self) -> Observation:
        return {}


@entry
def _find_undoing(before: Array, now: Array, out: Array) -> None:
    for game in range(out.shape[0]):
        for seat in range(out.shape[1]):
            source, target = now[game, seat, 0], now[game, seat, 1]
            is_reverse = source == before[game, seat, 1] and target == before[game, seat, 0]
            out[game, seat] = is_reverse and source != target


def _variants(
    plan: RunPlan, opponents: Sequence[tuple[Agent, float]], observation: str, shard: Shard
) -> list[_Variant]:
    """Those of which the shard has any games."""
    recipe = plan.recipe
    new_seating: Callable[..., Seating] = Seating
    if recipe.league.all_seats:
        new_seating = functools.partial(AllSeats, current=current_place(recipe))
    variants = []
    first_game = 0
    for allotment in recipe.allotments():
        numbers = shard.within(first_game, allotment.envs)
        if numbers:
            seating = new_seating(
                game=allotment.game,
                opponents=opponents,
                num_games=len(numbers),
                observation=observation,
                seat=None,
                skip_forced=True,
                scattered=allotment.scattered,
                alike=recipe.league.alike,
                numbers=numbers,
                start=plan.start_for(allotment),
                logged=True,
            )
            variants.append(_Variant(seating, first_game, allotment.league_scale))
        first_game += allotment.envs
    return variants
