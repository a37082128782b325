"""SOAP (Vyas and others, 2024): Adam, along the axes on which a layer's gradients vary.

Its state is a part of the checkpoint format, which is why it is not a library's.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MEMORY = 0.99  # of the gradients' second moments, from step to step
_TURN_EVERY = 20  # steps
_LONGEST = 512  # Finding the axes of a longer side would cost more than it gains.


def side_shapes(weights: Tensor) -> dict[str, tuple[int, int]]:
    """What `Soap` keeps for these weights, besides what Adam does."""
    return {
        f"{what}_{side}": (size, size)
        for side, size in _sides(weights).items()
        for what in ("spread", "axes")
    }


def _sides(weights: Tensor) -> dict[str, int]:
    if weights.ndim < 2:
        return {}
    sizes = {"out": len(weights), "in": weights[0].numel()}
    return {side: size for side, size in sizes.items() if 1 < size <= _LONGEST}


class Soap(torch.optim.Adam):
    """Weights count as a matrix, with a row for each output. Vectors get plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, fused: bool) -> None:
        super().__init__(parameters, lr, (0.9, _MEMORY), eps=1e-7, fused=fused)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        before, new = {}, []
        for weights in self.param_groups[0]["params"]:
            if weights.grad is None or not _sides(weights):
                continue
            if state := self.state[weights]:
                _follow(state, weights.grad)
                weights.grad.copy_(_turned(weights.grad, state, back=False))
                before[weights] = weights.clone()
                weights.zero_()  # So that Adam leaves just its step here.
            else:
                new.append(weights)
        super().step()
        for weights, old in before.items():
            torch.add(old, _turned(weights, self.state[weights], back=True), out=weights)
        for weights in new:
            for side, size in _sides(weights).items():
                self.state[weights][f"spread_{side}"] = weights.new_zeros(size, size)
                self.state[weights][f"axes_{side}"] = weights.new_ones(size).diag()


def _turned(values: Tensor, state: dict[str, Any], back: bool) -> Tensor:
    matrix = values.flatten(1)
    if (axes := state.get("axes_out")) is not None:
        matrix = (axes if back else axes.T) @ matrix
    if (axes := state.get("axes_in")) is not None:
        matrix = matrix @ (axes.T if back else axes)
    return matrix.view(values.shape)


def _follow(state: dict[str, Any], gradient: Tensor) -> None:
    """Take in a gradient. Now and then find the axes anew, and carry Adam's moments over."""
    step, matrix, turn = int(state["step"]), gradient.flatten(1), {}
    for side, rows in (("out", matrix), ("in", matrix.T)):
        if (spread := state.get(f"spread_{side}")) is None:
            continue
        spread.addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
        if step < _TURN_EVERY // 2 or not step % _TURN_EVERY:
            # A gradient that has diverged is reported by the trainer, and must not stop this.
            axes = torch.linalg.eigh(spread.cpu().double().nan_to_num(0, 0, 0))[1].to(spread)
            turn[f"axes_{side}"] = state[f"axes_{side}"].T @ axes
            state[f"axes_{side}"] = axes.contiguous()
    if turn:
        squared = {name: each.square() for name, each in turn.items()}
        state["exp_avg"].copy_(_turned(state["exp_avg"], turn, back=False))
        state["exp_avg_sq"].copy_(_turned(state["exp_avg_sq"], squared, back=False))
