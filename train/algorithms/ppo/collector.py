"""What the learner asks of whatever plays its rollouts and keeps their observations."""

import abc
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks.train.algorithms.ppo.batch import Learning, TrainingBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.rollout_env import RolloutEnv, Waiting

DIVERGED = "training diverged to NaN; lower ppo.learning_rate or ppo.shaping"
EPSILON = 1e-8  # added to the advantages' deviation, as SB3 does


class Decided(NamedTuple):
    """One decision in every game."""

    actions: Array  # (games,): as the games number them
    log_probs: Array  # (games,)
    values: Array  # (games,)


class Cutting(NamedTuple):
    """How a rollout becomes minibatches."""

    batch_size: int  # over all the workers
    epochs: int
    normalises: bool  # whether each one's advantages get a mean of 0 and a deviation of 1


class Collector(abc.ABC):
    """The part of PPO that depends on the kind of network.

    It chooses the actions of a rollout, keeps what was observed, and cuts that into minibatches.
    The rollout's other numbers are in a `SeatBuffer`.
    """

    def __init__(self, recipe: Recipe, env: RolloutEnv, device: str, learning: Learning) -> None:
        self.learning = learning
        self.env = env
        self.device = torch.device(device)
        self._settings = recipe.ppo
        learning.phases = np.zeros(recipe.ppo.rollout_steps * env.num_envs, np.int8)

    @abc.abstractmethod
    def begin_rollout(self) -> None:
        """Forget the last one."""

    @abc.abstractmethod
    def decide(self, step: int) -> Decided:
        """Sample an action in every game, and keep what was observed."""

    def keep_games(self, step: int) -> None:
        """Their phases as they stand, and their secrets if the algorithm has asked for those."""
        phases = self.learning.phases[step * self.env.num_envs :]
        for seating, games in self.env.parts:
            phases[games] = seating.game.phases(seating.states)
        if self.learning.secrets is not None:
            self.learning.secrets.keep(step)

    @abc.abstractmethod
    def keep_waiting(self, step: int, waiting: Waiting) -> None:
        """Keep these seats' observations, for the values to learn from."""

    @abc.abstractmethod
    def acting_values(self) -> Array:
        """(games,): the values of the seats that are to act, after the rollout's last step."""

    @abc.abstractmethod
    def waiting_values(self, waiting: Waiting) -> Array:
        """(n,): the values of these seats."""

    @abc.abstractmethod
    def minibatches(self, buffer: SeatBuffer, cutting: Cutting) -> Iterator[TrainingBatch]:
        """Those of every epoch, each epoch in a new order."""

    def warm_up(self) -> None:
        """Compile now, and not on the run's clock.

        It also shows whether the network can value a seat that has no legal action.
        """
        for waiting in self.env.waiting():
            self.waiting_values(waiting)

    def end_games(self, done: Array) -> None:  # noqa: B027
        """Hear which games the last step ended; `done` is (games,)."""

    def tensors(self) -> Tensors:
        """What a checkpoint needs of the games in progress."""
        return {}

    def restore(self, saved: Tensors) -> None:  # noqa: B027
        """Take up what `tensors` gave, once the games are back."""

    def _minibatches_per_epoch(self, batch_size: int, whole_games: bool = False) -> int:
        """The same for every worker, since they average each minibatch's gradients."""
        settings = self._settings
        fewest_games = settings.envs // self.env.shard.workers
        wanted = settings.envs * settings.rollout_steps // batch_size
        most = fewest_games * settings.rollout_steps // 2  # One advantage has no deviation.
        if whole_games:
            most = min(most, fewest_games)
        return max(min(wanted, most), 1)

    def _filter(self, advantages: Tensor) -> Tensor | slice:
        """The decisions that the policy learns from: those whose advantages are furthest from 0."""
        share = self._settings.advantage_filter
        if share is None or share == 1:
            return slice(None)
        kept = math.ceil(share * len(advantages))
        return advantages.abs().topk(kept, sorted=False).indices


def new_key() -> int:
    """For a kernel's draws. It comes from torch's generator, which the trainer seeds."""
    return int(torch.randint(2**62, ()))
