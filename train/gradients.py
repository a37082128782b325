"""Averaging gradients, and other numbers, over a run's workers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import AgentError
from hiddenranks._jobs.process_group import ProcessGroup

Item = TypeVar("Item")
Reduced = TypeVar("Reduced")


def in_step(
    group: ProcessGroup, doing: str, mine: Item, reduce: Callable[[list[Item]], Reduced]
) -> Reduced:
    """`all_reduce` amid a user's code, which may have led the workers to do different things."""

    def checked(messages: list[tuple[str, Item]]) -> Reduced:
        for other, _ in messages:
            if other != doing:
                raise AgentError(
                    f"one worker was {doing} while another was {other}: every worker must take "
                    "the same optimiser steps, so decide on them by self.mean_over_workers(...)"
                )
        return reduce([item for _, item in messages])

    return group.all_reduce((doing, mine), checked)


def average_gradients(group: ProcessGroup, parameters: Sequence[Tensor]) -> None:
    """In one message. A parameter that has no gradient on any worker is left without one."""
    if group.size == 1:
        return
    sizes = np.array([each.numel() for each in parameters])
    gradients = [each.grad for each in parameters]
    present = np.array([each is not None for each in gradients])
    flat = [each.flatten().float() for each in gradients if each is not None]
    mine = present, torch.cat(flat).cpu().numpy() if flat else np.empty(0, np.float32)
    doing = f"stepping an optimiser of {sizes.sum():,} weights"
    present, mean = in_step(group, doing, mine, lambda every: _mean(every, sizes))

    learning = [each for each, has in zip(parameters, present, strict=True) if has]
    pieces = torch.split(torch.from_numpy(mean).to(parameters[0].device), sizes[present].tolist())
    for parameter, piece in zip(learning, pieces, strict=False):
        parameter.grad = torch.empty_like(parameter).copy_(piece.view(parameter.shape))


def _mean(workers: list[tuple[Any, Array]], sizes: Array) -> tuple[Any, Array]:
    """Each gives which parameters have gradients, and those gradients end to end."""
    on_any = np.any([present for present, _ in workers], axis=0)
    total = np.zeros(sizes[on_any].sum(), np.float32)
    for present, gradients in workers:
        if (present == on_any).all():
            total += gradients
        else:
            total[present[on_any].repeat(sizes[on_any])] += gradients
    return on_any, total / len(workers)
