"""Averaging gradients, and other numbers, over a run's workers."""

import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor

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
    """In one sum. A parameter that has no gradient on any worker is left without one."""
    if group.size > 1 and (learning := _with_gradients(group, parameters)):
        _set_gradients(learning, _mean_gradient(group, learning))


def average_and_clip(group: ProcessGroup, parameters: Sequence[Tensor], max_norm: float) -> float:
    """`average_gradients`, and then as torch's `clip_grad_norm_`. Returns the norm before that.

    Both work on one flat tensor, since a small network's time goes into the number of operations.
    """
    learning = _with_gradients(group, parameters)
    if not learning:
        return 0.0
    mean = _mean_gradient(group, learning)
    norm: float = torch.linalg.vector_norm(mean).item()
    is_clipped = norm > max_norm
    if is_clipped:
        mean.mul_(max_norm / norm)
    if is_clipped or group.size > 1:
        _set_gradients(learning, mean)
    return norm


def _with_gradients(group: ProcessGroup, parameters: Sequence[Tensor]) -> list[Tensor]:
    """Those that have one on any worker."""
    doing = f"stepping an optimiser of {sum(each.numel() for each in parameters):,} weights"
    mine = [each.grad is not None for each in parameters]
    on_any = in_step(group, doing, mine, lambda every: list(map(any, zip(*every, strict=True))))
    return list(itertools.compress(parameters, on_any))


@torch.no_grad()
def _mean_gradient(group: ProcessGroup, parameters: Sequence[Tensor]) -> Tensor:
    gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
    flat = torch.cat([each.flatten() for each in gradients])
    flat = flat.to(torch.promote_types(flat.dtype, torch.float32))
    return flat if group.size == 1 else group.sum_over_members(flat).div_(group.size)


def _set_gradients(parameters: Sequence[Tensor], flat: Tensor) -> None:
    pieces = flat.split_with_sizes([each.numel() for each in parameters])
    for parameter, piece in zip(parameters, pieces, strict=True):
        gradient = piece if parameter.ndim == 1 else piece.view_as(parameter)
        if gradient.dtype != parameter.dtype or not parameter.is_contiguous():
            gradient = torch.empty_like(parameter).copy_(gradient)
        parameter.grad = gradient
