"""The learner: its rollout, its update and its loss, from top to bottom."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import Tensor, nn

from hiddenranks._common.arrays import Array
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.algorithms.ppo.batches import DecisionBatch, Minibatch, WaitingBatch
from hiddenranks.train.algorithms.ppo.buffer import SeatBuffer
from hiddenranks.train.algorithms.ppo.collector import Collector
from hiddenranks.train.algorithms.ppo.policy import NetworkPolicy
from hiddenranks.train.algorithms.ppo.soap import Soap
from hiddenranks.train.recipe.settings import PPOSettings
from hiddenranks.train.rollout_env import RolloutEnv

_WAITING_EVERY = 16  # steps between the waiting seats' observations that the values learn from


class Measured(NamedTuple):
    """What is logged of a batch, each as a scalar. The names are columns of `metrics.csv`."""

    entropy: Tensor
    policy_loss: Tensor
    value_loss: Tensor
    approx_kl: Tensor
    clip_fraction: Tensor
    reference_kl: Tensor


class Loss(NamedTuple):
    total: Tensor  # ()
    measured: Measured


class LeaguePPO(MaskablePPO):
    """`MaskablePPO` over every seat that the learner plays, with a KL penalty to a `reference`.

    With `ppo.kl` at 0 its update is `MaskablePPO`'s. Each worker has its own learner, which plays
    its own games, and they average every minibatch's gradients.
    """

    policy: NetworkPolicy
    env: RolloutEnv
    rollout_buffer: SeatBuffer  # type: ignore[assignment]

    def __init__(
        self,
        settings: PPOSettings,
        *,
        network: nn.Module,
        critic: nn.Module | None,
        collector: Collector,
        group: ProcessGroup,
    ) -> None:
        modules = {"network": network, "critic": critic}
        super().__init__(
            NetworkPolicy,
            collector.env,
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip,
            vf_coef=settings.value_weight,
            max_grad_norm=settings.max_grad_norm,
            policy_kwargs=modules | _optimizer_options(settings, collector.device),
            rollout_buffer_class=SeatBuffer,
            rollout_buffer_kwargs={"trajectories": collector.env.trajectories},
            device=collector.device,
        )
        self.set_logger(Logger(None, []))
        self.settings = settings
        self.collector = collector
        self.group = group
        self.reference = copy.deepcopy(network).eval()
        self.measured: dict[str, float] = {}  # the last update's means, over all the workers

    def begin(self) -> None:
        """Deal the games. Playing a step first compiles now, and not on the run's clock."""
        self.env.reset()
        self.env.step(self.env.first_actions())
        self._last_obs = self.env.reset()  # Without one, SB3's `learn` would deal again.
        self._last_episode_starts = np.zeros(self.env.num_envs, np.bool_)
        self.collector.warm_up()

    def anneal(self, progress: float) -> None:
        """Set the learning rate and the entropy bonus. `progress` runs from 0 to 1 over the run."""
        settings = self.settings
        rate = _between(settings.learning_rate, settings.final_learning_rate, progress)
        self.lr_schedule = lambda _: rate
        self.ent_coef = _between(settings.entropy, settings.final_entropy, progress)

    def reset_reference(self) -> None:
        self.reference.load_state_dict(self.policy.network.state_dict())

    def collect_rollouts(self, *args: Any, **options: Any) -> bool:
        buffer = self.rollout_buffer
        buffer.reset()
        self.collector.begin_rollout()
        for step in range(self.n_steps):
            buffer.acting[step] = self.env.acting()
            if step % _WAITING_EVERY == 0:
                for waiting in self.env.waiting():
                    self.collector.keep_waiting(step, waiting)
            decided = self.collector.decide(step)
            _, rewards, done, _ = self.env.step(decided.actions)
            self.collector.end_games(done)
            buffer.actions[step, :, 0] = decided.actions
            buffer.log_probs[step] = decided.log_probs
            buffer.values[step] = decided.values
            buffer.rewards[step] = rewards
            buffer.done[step] = done
            self.num_timesteps += self.settings.envs  # of all the workers
        buffer.acting[-1] = self.env.acting()
        value_lambda = self.settings.value_lambda
        if value_lambda is None:
            value_lambda = self.gae_lambda
        buffer.finish(self._last_values(), value_lambda)
        return True

    def _last_values(self) -> Array:
        """(games, trajectories): the value of each seat of the learner's, as the games stand."""
        values = np.zeros((self.n_envs, self.env.trajectories), np.float32)
        values[np.arange(self.n_envs), self.env.acting()] = self.collector.acting_values()
        for waiting in self.env.waiting():
            values[waiting.envs, waiting.seats] = self.collector.waiting_values(waiting)
        return values

    def minibatches(self) -> Iterator[Minibatch]:
        """The last rollout's, for every epoch."""
        return self.collector.minibatches(self.rollout_buffer)

    def train(self) -> None:
        optimizer = self.policy.optimizer
        self._update_learning_rate(optimizer)
        parameters = [each for each in self.policy.parameters() if each.requires_grad]
        measured = []
        updates = 0
        for minibatch in self.minibatches():
            optimizer.zero_grad()
            for batch in minibatch:
                if isinstance(batch, WaitingBatch):
                    loss = self._waiting_loss(batch)
                else:
                    loss = self.loss(batch)
                total = loss.total if batch.share == 1 else batch.share * loss.total
                batch.backward(total, self.policy.network)
                measured.append(batch.share * torch.stack(loss.measured).detach())
            if self.group.size > 1:
                self._average_gradients(parameters)
            nn.utils.clip_grad_norm_(parameters, self.max_grad_norm)
            optimizer.step()
            updates += 1
        my_means = torch.stack(measured).sum(0) / updates
        means = self.group.all_reduce_mean(my_means.cpu().numpy())
        self.measured = dict(zip(Measured._fields, means.tolist(), strict=True))

    def loss(self, batch: DecisionBatch) -> Loss:
        """PPO's clipped loss, with the value loss, the entropy bonus and the KL penalty."""
        distribution, value_loss = batch.assess(self.policy)

        log_ratio = distribution.log_prob(batch.slots) - batch.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        surrogate = torch.min(batch.advantages * ratio, batch.advantages * clipped)
        policy_loss = -batch.mean(surrogate)

        entropy = batch.mean(distribution.entropy())

        reference_kl = torch.zeros_like(policy_loss)
        if self.settings.kl:
            with torch.no_grad():
                reference = batch.distribution(self.reference)
            reference_kl = batch.mean(distribution.kl_from(reference))

        total = (
            policy_loss
            + self.vf_coef * value_loss
            - self.ent_coef * entropy
            + self.settings.kl * reference_kl
        )
        with torch.no_grad():
            measured = Measured(
                entropy=entropy,
                policy_loss=policy_loss,
                value_loss=value_loss,
                approx_kl=batch.mean(ratio - 1 - log_ratio),
                clip_fraction=batch.mean((ratio != clipped).float()),
                reference_kl=reference_kl,
            )
        return Loss(total, measured)

    def _waiting_loss(self, batch: WaitingBatch) -> Loss:
        value_loss = batch.value_loss(self.policy)
        nothing = Measured(*value_loss.new_zeros(len(Measured._fields)))
        return Loss(self.vf_coef * value_loss, nothing._replace(value_loss=value_loss))

    def _average_gradients(self, parameters: list[nn.Parameter]) -> None:
        """Over all the workers, in one message."""
        gradients = [
            torch.zeros_like(each) if each.grad is None else each.grad for each in parameters
        ]
        mine = torch.cat([gradient.flatten().float() for gradient in gradients])
        mean = torch.from_numpy(self.group.all_reduce_mean(mine.cpu().numpy())).to(self.device)
        pieces = torch.split(mean, [each.numel() for each in parameters])
        for parameter, piece in zip(parameters, pieces, strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(piece.view(parameter.shape))


def _optimizer_options(settings: PPOSettings, device: torch.device) -> dict[str, Any]:
    # Torch fuses Adam on these in every version that we take, and on others only later.
    fused = device.type in ("cpu", "cuda")
    if settings.optimizer == "soap":
        return {"optimizer_class": Soap, "optimizer_kwargs": {"fused": fused}}
    return {"optimizer_kwargs": {"fused": fused, "eps": 1e-5}}  # SB3's epsilon


def _between(first: float, last: float, progress: float) -> float:
    return first + progress * (last - first)
