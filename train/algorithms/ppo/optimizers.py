"""An algorithm's optimisers. Whoever steps one, the workers first average its gradients."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from hiddenranks._common.errors import DivergenceError
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.algorithms.ppo.batch import Learning
from hiddenranks.train.gradients import average_and_clip, average_gradients
from hiddenranks.train.torch_state import parameters_of


class Optimizers:
    """The policy's optimiser, and any others that a subclass has."""

    def __init__(self, group: ProcessGroup, learning: Learning) -> None:
        self._group = group
        self._learning = learning
        self._hooked: set[Optimizer] = set()
        self._for_loss: dict[Optimizer, list[Tensor]] = {}  # those that `step` steps
        self._stepped: set[Optimizer] = set()  # since `zero_grad`
        self._depth = 0  # of steps under way: a subclass's step calls its parent's

    def follow(self, optimizers: Sequence[Optimizer]) -> None:
        """One that shares a parameter with an earlier one is left for the algorithm to step."""
        self._for_loss = {}
        taken: set[Tensor] = set()
        for optimizer in optimizers:
            if optimizer not in self._hooked:
                optimizer.register_step_pre_hook(self._before_step)
                optimizer.register_step_post_hook(self._after_step)
                self._hooked.add(optimizer)
            parameters = parameters_of(optimizer)
            if taken.isdisjoint(parameters):
                self._for_loss[optimizer] = [each for each in parameters if each.requires_grad]
                taken.update(parameters)

    def zero_grad(self) -> None:
        self._stepped.clear()
        for optimizer in self._for_loss:
            for parameter in parameters_of(optimizer):
                parameter.grad = None

    def step(self, max_grad_norm: float) -> None:
        """On the gradients since `zero_grad`. It passes over any that the loss stepped itself."""
        for optimizer, parameters in self._for_loss.items():
            if optimizer in self._stepped or not parameters:
                continue
            if not math.isfinite(average_and_clip(self._group, parameters, max_grad_norm)):
                raise DivergenceError(
                    "the gradient of the loss is NaN or infinite; if training has diverged, lower "
                    "ppo.learning_rate or ppo.shaping"
                )
            self._depth += 1  # They are averaged already.
            optimizer.step()
            self._depth -= 1

    def _before_step(self, optimizer: Optimizer, *_: Any) -> None:
        if not self._depth:
            average_gradients(self._group, parameters_of(optimizer))
        self._depth += 1

    def _after_step(self, optimizer: Optimizer, *_: Any) -> None:
        self._depth -= 1
        self._stepped.add(optimizer)
        self._learning.updates += 1
