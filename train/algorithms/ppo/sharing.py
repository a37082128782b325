"""The settings that the other workers take from the leader, which alone has callbacks."""

import contextlib
from collections.abc import Collection, Sequence
from typing import TypeVar

from stable_baselines3.common.utils import FloatSchedule
from torch.optim import Optimizer

from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.algorithms.ppo.learner import PPO
from hiddenranks.train.gradients import in_step
from hiddenranks.train.torch_state import flatten, unflatten

Item = TypeVar("Item")

# Those of its inherited attributes that an algorithm or a callback may change as it goes.
HYPERPARAMETERS = (
    "batch_size",
    "clip_range",
    "clip_range_vf",
    "ent_coef",
    "gae_lambda",
    "gamma",
    "max_grad_norm",
    "n_epochs",
    "normalize_advantage",
    "target_kl",
    "vf_coef",
    "_scheduled_ent_coef",
)


def share_attributes(model: PPO, group: ProcessGroup, assigned: Collection[str]) -> None:
    """The hyperparameters that are plain data, and any other attributes named `assigned`."""
    if group.size == 1:
        return
    mine = {}
    for name in (*HYPERPARAMETERS, *assigned):
        with contextlib.suppress(TypeError):  # It is a schedule, say, or a logger.
            mine[name] = flatten(getattr(model, name))
    leaders = _of_leader(group, mine)
    if not group.is_leader:
        for name, tensors in leaders.items():
            setattr(model, name, unflatten(tensors, model.device))


def share_schedules(model: PPO, group: ProcessGroup, optimizers: Sequence[Optimizer]) -> None:
    """Only their values now, since the leader's functions may read its callbacks."""
    if group.size == 1:
        return
    parameter_groups = [each for optimizer in optimizers for each in optimizer.param_groups]
    own_rates = [each["lr"] for each in parameter_groups]
    own_values = {
        name: float(schedule(1 - model.progress))
        for name in HYPERPARAMETERS
        if callable(schedule := getattr(model, name))
    }
    rates, values = _of_leader(group, (own_rates, own_values))
    for parameter_group, rate in zip(parameter_groups, rates, strict=True):
        parameter_group["lr"] = rate
    for name, value in values.items():
        if not group.is_leader and value != own_values.get(name):
            setattr(model, name, FloatSchedule(value))


def _of_leader(group: ProcessGroup, mine: Item) -> Item:
    return in_step(group, "outside its update", mine, lambda every: every[0])
