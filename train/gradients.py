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
    if group.size == 1:
        return
    doing = f"stepping an optimiser of {sum(each.numel() for each in parameters):,} weights"
    mine = [each.grad is not None for each in parameters]
    on_any = in_step(group, doing, mine, lambda every: list(map(any, zip(*every, strict=True))))
    learning = list(itertools.compress(parameters, on_any))
    if not learning:
        return
    gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in learning]
    flat = torch.cat([each.detach().flatten().float() for each in gradients])
    mean = group.sum_over_members(flat).div_(group.size)
    pieces = torch.split(mean, [each.numel() for each in learning])
    for parameter, piece in zip(learning, pieces, strict=True):
        gradient = piece.view(parameter.shape)
        if gradient.dtype != parameter.dtype or not parameter.is_contiguous():
            gradient = torch.empty_like(parameter).copy_(gradient)
        parameter.grad = gradient
