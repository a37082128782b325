"""SOAP (Vyas and others, 2024): Adam, along the axes on which a layer's gradients vary.

Its state is a part of the checkpoint format, which is why it is not a library's.
"""

from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch import Tensor

_BETAS = (0.9, 0.99)
_DECAY = _BETAS[1]  # of the gradients' covariance, from step to step
_ROTATE_EVERY = 20  # steps
_LONGEST = 512  # Finding the axes of a longer side would cost more than it gains.

# For each side of a matrix, "out" and "in", its state has the gradients' covariance along that
# side as `spread_SIDE`, and that covariance's eigenvectors as `axes_SIDE`.
_State: TypeAlias = dict[str, Tensor]


def side_shapes(weights: Tensor) -> dict[str, tuple[int, int]]:
    """What `Soap` keeps for these weights, besides what Adam does."""
    return {
        f"{what}_{side}": (size, size)
        for side, size in _sides(weights).items()
        for what in ("spread", "axes")
    }


def _sides(weights: Tensor) -> dict[str, int]:
    """The sizes of those sides that are worth rotating."""
    if weights.ndim < 2:
        return {}
    sizes = {"out": len(weights), "in": weights[0].numel()}
    return {side: size for side, size in sizes.items() if 1 < size <= _LONGEST}


class Soap(torch.optim.Adam):
    """Adam, run on each gradient in the eigenbasis of that layer's past gradients.

    Weights count as a matrix, with a row for each output. Vectors get plain Adam.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, fused: bool) -> None:
        super().__init__(parameters, lr=lr, betas=_BETAS, eps=1e-7, fused=fused)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        before = {}
        without_state = []
        for weights in (each for group in self.param_groups for each in group["params"]):
            if weights.grad is None or not _sides(weights):
                continue
            state = self.state[weights]
            if not state:  # Adam makes its own only where it finds none.
                without_state.append(weights)
                continue
            _update_axes(state, weights.grad)
            weights.grad.copy_(_rotated(weights.grad, state, back=False))
            before[weights] = weights.clone()
            weights.zero_()  # So that Adam leaves just its step here.
        super().step()
        for weights, old in before.items():
            torch.add(old, _rotated(weights, self.state[weights], back=True), out=weights)
        for weights in without_state:
            for side, size in _sides(weights).items():
                self.state[weights][f"spread_{side}"] = weights.new_zeros(size, size)
                self.state[weights][f"axes_{side}"] = weights.new_ones(size).diag()


def _rotated(values: Tensor, state: _State, back: bool) -> Tensor:
    """Into the basis of the state's axes, or `back` out of it."""
    matrix = values.flatten(1)
    if "axes_out" in state:
        axes = state["axes_out"]
        matrix = (axes if back else axes.T) @ matrix
    if "axes_in" in state:
        axes = state["axes_in"]
        matrix = matrix @ (axes.T if back else axes)
    return matrix.view(values.shape)


def _update_axes(state: _State, gradient: Tensor) -> None:
    """Take in a gradient. Now and then find the axes anew, and carry Adam's moments over."""
    step = int(state["step"])
    due = step < _ROTATE_EVERY // 2 or step % _ROTATE_EVERY == 0
    matrix = gradient.flatten(1)
    old_to_new = {}
    for side, rows in (("out", matrix), ("in", matrix.T)):
        covariance = state.get(f"spread_{side}")
        if covariance is None:
            continue
        covariance.addmm_(rows, rows.T, beta=_DECAY, alpha=1 - _DECAY)
        if due:
            # A gradient that has diverged is reported by the trainer, and must not stop this.
            finite = covariance.cpu().double().nan_to_num(0, 0, 0)
            axes = torch.linalg.eigh(finite).eigenvectors.to(covariance)
            old_to_new[f"axes_{side}"] = state[f"axes_{side}"].T @ axes
            state[f"axes_{side}"] = axes.contiguous()
    if old_to_new:
        squared = {name: each.square() for name, each in old_to_new.items()}
        state["exp_avg"].copy_(_rotated(state["exp_avg"], old_to_new, back=False))
        state["exp_avg_sq"].copy_(_rotated(state["exp_avg_sq"], squared, back=False))
