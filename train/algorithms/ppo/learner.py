"""The learner: its rollout and its update, from top to bottom."""

import collections
import dataclasses
import time
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import LinearSchedule
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.algorithms.ppo.batch import TrainingBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.collector import Collector, Cutting
from hiddenranks.train.algorithms.ppo.fused.batch import FusedBatch
from hiddenranks.train.algorithms.ppo.mistakes import refuse_options
from hiddenranks.train.algorithms.ppo.objective import Objective
from hiddenranks.train.algorithms.ppo.optimizers import Optimizers
from hiddenranks.train.algorithms.ppo.policy import NetworkPolicy
from hiddenranks.train.algorithms.ppo.soap import Soap
from hiddenranks.train.algorithms.ppo.terms import Means, total_of
from hiddenranks.train.devices import fuses_adam
from hiddenranks.train.gradients import average_gradients, in_step
from hiddenranks.train.recipe.settings import PPOSettings, Recipe
from hiddenranks.train.rollout_env import RolloutEnv

_WAITING_EVERY = 16  # steps between the waiting seats' observations that the values learn from


@dataclasses.dataclass
class Run:
    """What a training run hands to its learner. A subclass only passes it on."""

    recipe: Recipe
    group: ProcessGroup
    collector: Collector
    reference: nn.Module  # the frozen copy of the network that `ppo.kl` pulls toward
    optimizers: Optimizers
    phase_weights: Tensor | None  # (phases,): `ppo.phase_entropy`, on the device
    statistics: Means = dataclasses.field(default_factory=Means)  # that the stock loss measures
    terms: Means = dataclasses.field(default_factory=Means)  # of a subclass's loss
    inherited: frozenset[str] = frozenset()  # the attributes that `PPO.__init__` has set


class PPO(MaskablePPO):
    """The learner of a training run, which is SB3's `MaskablePPO` over every seat that it plays.

    For a learning rule of your own, override `loss` or `train`, and give the class to `train` as
    `algorithm=`. The run builds it, with `algorithm.options` as keywords, once in each worker.

    Args:
        run: What the run supplies. Pass `*args` and `**kwargs` on to `super().__init__`.
        others: SB3's own arguments, which are refused.
        options: Any keywords that no subclass has taken, which are refused.

    Attributes:
        needs_secrets: Set this on the class to get `batch.state` and `batch.secrets`.
        metrics: The latest row of `metrics.csv`, with the latest `anchors/NAME` and `nash_conv`.
    """

    needs_secrets: ClassVar[bool] = False

    policy: NetworkPolicy
    env: RolloutEnv
    rollout_buffer: SeatBuffer  # type: ignore[assignment]

    def __init__(self, run: Run, /, *others: Any, **options: Any) -> None:
        if others or not isinstance(run, Run):
            raise InputError(
                "PPO is built by a run: give its class to train, as algorithm=. For a model of "
                "your own, use MaskablePPO on a SingleSeatVecEnv"
            )
        refuse_options(type(self), options)
        set_already = set(vars(self))
        settings = run.recipe.ppo
        collector = run.collector
        modules = {"network": collector.learning.network, "critic": collector.learning.critic}
        super().__init__(
            NetworkPolicy,
            collector.env,
            learning_rate=LinearSchedule(settings.learning_rate, settings.final_learning_rate, 1),
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            ent_coef=settings.entropy,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
            policy_kwargs=modules | _optimizer_options(settings, collector.device),
            rollout_buffer_class=SeatBuffer,
            rollout_buffer_kwargs={"trajectories": collector.env.trajectories},
            device=collector.device,
        )
        if isinstance(self.policy.optimizer, Soap):
            self.policy.optimizer.workers = run.group
        self.set_logger(Logger(None, []))
        self.metrics: dict[str, float] = {}
        self._run = run
        self._scheduled_ent_coef = self.ent_coef
        self._approx_kl: Tensor | float = 0.0  # of the minibatch so far
        self._measured_terms: Mapping[str, Tensor] = {}  # whose statistics have their columns
        # SB3's `learn` would set these, and its callbacks read them.
        self.start_time = time.time_ns()
        self._total_timesteps = run.recipe.steps or 0
        self.ep_info_buffer = collections.deque(maxlen=self._stats_window_size)
        self.ep_success_buffer = collections.deque(maxlen=self._stats_window_size)
        run.inherited = frozenset(vars(self).keys() - set_already)

    @property
    def network(self) -> nn.Module:
        """The network that learns."""
        return self.policy.network

    @property
    def recipe(self) -> Recipe:
        """The run's settings, as in `self.recipe.ppo.clip`."""
        return self._run.recipe

    @property
    def progress(self) -> float:
        """The share of the budget that was used up when this rollout began, from 0 to 1."""
        return 1 - self._current_progress_remaining

    @progress.setter
    def progress(self, progress: float) -> None:
        settings = self.recipe.ppo
        self._current_progress_remaining = 1 - progress
        for group in self.policy.optimizer.param_groups:
            # One that the algorithm gave a rate of its own keeps its ratio to the recipe's.
            ratio = group.setdefault("lr_ratio", group["lr"] / settings.learning_rate)
            group["lr"] = ratio * self.lr_schedule(1 - progress)
        if self.ent_coef == self._scheduled_ent_coef:  # Otherwise it has been set by hand.
            change = progress * (settings.final_entropy - settings.entropy)
            self.ent_coef = self._scheduled_ent_coef = settings.entropy + change

    def collect_rollouts(  # type: ignore[override]
        self,
        env: RolloutEnv,
        callback: BaseCallback,
        rollout_buffer: SeatBuffer,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Play one rollout. A callback that returns False does not cut it short."""
        collector = self._run.collector
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        # Before any callback, so that all the workers have the same.
        rollout_buffer.gamma = self.gamma
        rollout_buffer.gae_lambda = self.gae_lambda
        collector.begin_rollout()
        callback.on_rollout_start()
        going_on = True
        for step in range(n_rollout_steps):
            rollout_buffer.acting[step] = env.acting()
            if step % _WAITING_EVERY == 0:
                for waiting in env.waiting():
                    collector.keep_waiting(step, waiting)
            collector.keep_games(step)
            actions, log_probs, values = collector.decide(step)
            _, by_trajectory, dones, infos = env.step(actions)
            collector.end_games(dones)
            self.num_timesteps += self.recipe.ppo.envs  # of all the workers

            rewards = by_trajectory[:, 0] if env.trajectories == 1 else by_trajectory
            callback.update_locals(locals())
            going_on = going_on and callback.on_step()

            rollout_buffer.actions[step, :, 0] = actions
            rollout_buffer.log_probs[step] = log_probs
            rollout_buffer.values[step] = values
            rollout_buffer.rewards[step] = by_trajectory
            rollout_buffer.done[step] = dones
        rollout_buffer.acting[-1] = env.acting()
        value_lambda = self.recipe.ppo.value_lambda
        if value_lambda is None:
            value_lambda = rollout_buffer.gae_lambda
        rollout_buffer.finish(self._last_values(), value_lambda)
        callback.on_rollout_end()
        return going_on

    def _last_values(self) -> Array:
        """(games, trajectories): the value of each seat of the learner's, as the games stand."""
        collector = self._run.collector
        values = np.zeros((self.n_envs, self.env.trajectories), np.float32)
        values[np.arange(self.n_envs), self.env.acting()] = collector.acting_values()
        for waiting in self.env.waiting():
            values[waiting.envs, waiting.seats] = collector.waiting_values(waiting)
        return values

    def minibatches(self) -> Iterator[TrainingBatch]:
        """Cut the last rollout into minibatches, once for every epoch.

        Returns:
            An iterator over the minibatches. Each worker gets its own share of each.
        """
        assert self.batch_size is not None
        self.rollout_buffer.follow_rewards()
        cutting = Cutting(self.batch_size, self.n_epochs, self.normalize_advantage)
        return self._run.collector.minibatches(self.rollout_buffer, cutting)

    def train(self) -> None:
        """Learn from the last rollout, with a step down the `loss` for each minibatch."""
        optimizers = self._run.optimizers
        for minibatch in self.minibatches():
            optimizers.zero_grad()
            self._approx_kl = 0.0
            for batch in minibatch.parts:
                self._backward(self.loss(batch), batch.share)
            if self.target_kl and self.mean_over_workers(self._approx_kl) > 1.5 * self.target_kl:
                return  # SB3's rule
            optimizers.step(self.max_grad_norm)

    def loss(self, batch: TrainingBatch) -> dict[str, Tensor]:
        """Compute the loss of some decisions. Override this to add, change or drop a term.

        Args:
            batch: A minibatch, or one of its parts. Take means over it, and not sums.

        Returns:
            Named scalar terms, whose sum is minimised. They are PPO's clipped `policy` loss, the
            `value` loss and the `entropy` bonus. A recipe may add `phase_entropy`, `reference` for
            `ppo.kl`, `critic`, and `waiting` for the values of waiting seats.
        """
        objective = Objective(
            clip=self._now(self.clip_range),
            value_clip=None if self.clip_range_vf is None else self._now(self.clip_range_vf),
            value_weight=self.vf_coef,
            entropy_weight=self.ent_coef,
            phase_weights=self._run.phase_weights,
            reference_weight=self.recipe.ppo.kl,
            reference=self._run.reference if self.recipe.ppo.kl else None,
        )
        if isinstance(batch, FusedBatch):
            terms, statistics = batch.loss_by(objective)
        else:
            terms, statistics = objective.loss(batch)
        self._run.statistics.add(statistics, batch.share)
        if self.target_kl:
            self._approx_kl += batch.share * statistics["approx_kl"]
        self._measured_terms = {name: terms[name] for name in ("policy", "value")}
        return terms

    def _now(self, schedule: Any) -> float:
        """SB3's clipping ranges are numbers, or functions of the progress that remains."""
        return float(schedule(self._current_progress_remaining) if callable(schedule) else schedule)

    def descend(self, terms: Mapping[str, Tensor]) -> None:
        """Take one clipped step down the sum of some terms, and log them.

        Call this from a `train` of your own.

        Args:
            terms: Named scalar tensors, as `loss` returns them.
        """
        optimizers = self._run.optimizers
        optimizers.zero_grad()
        self._backward(terms, share=1)
        optimizers.step(self.max_grad_norm)

    def _backward(self, terms: Mapping[str, Tensor], share: float) -> None:
        total = total_of(terms)
        (total if share == 1 else share * total).backward()  # type: ignore[no-untyped-call, unused-ignore]
        if type(self) is not PPO:  # The statistics say all that there is to say of its terms.
            measured = self._measured_terms
            logged = {f"{x}_loss": term for x, term in terms.items() if term is not measured.get(x)}
            self._run.terms.add(logged, share)

    def average_gradients(self) -> None:
        """Average the network's gradients over the workers.

        Only an update that uses no optimiser needs to call this.
        """
        average_gradients(self._run.group, list(self.network.parameters()))

    def mean_over_workers(self, number: float | Tensor) -> float:
        """Average a number over the workers, so that all can decide alike. Each must call this.

        Args:
            number: This worker's own figure, such as a KL divergence at which to stop early.

        Returns:
            The mean, which is the same in every worker.
        """
        mine = float(number.detach() if isinstance(number, Tensor) else number)
        return in_step(
            self._run.group, "taking a mean", mine, lambda every: sum(every) / len(every)
        )

    def learn(self, *args: Any, **options: Any) -> Any:
        raise InputError("a run calls its learner itself: use train, or resume to train further")

    @classmethod
    def load(cls, *args: Any, **options: Any) -> Any:
        """What `save` wrote, as a plain `MaskablePPO`. It is a pickle, so loading it runs code."""
        return MaskablePPO.load(*args, **options)

    def _excluded_save_params(self) -> list[str]:
        of_the_run = ["_run", "_measured_terms"]
        our_buffer = ["rollout_buffer_class", "rollout_buffer_kwargs"]
        own = vars(self).keys() - self._run.inherited
        return [*super()._excluded_save_params(), *of_the_run, *our_buffer, *own]


def _optimizer_options(settings: PPOSettings, device: torch.device) -> dict[str, Any]:
    fused = fuses_adam(device)
    if settings.optimizer == "soap":
        return {"optimizer_class": Soap, "optimizer_kwargs": {"fused": fused}}
    return {"optimizer_kwargs": {"fused": fused, "eps": 1e-5}}  # SB3's epsilon
