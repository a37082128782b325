"""SOAP (Vyas and others, 2024): Adam, along the axes on which a layer's gradients vary.

Its state is a part of the checkpoint format, which is why it is not a library's.
"""

from collections.abc import Iterable
from typing import TypeAlias

import torch
from torch import Tensor

from hiddenranks._common.arrays import Array
from hiddenranks._jobs.process_group import ProcessGroup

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

    workers = ProcessGroup()  # who all take the same steps, and so can share out `_find_axes`

    def __init__(self, parameters: Iterable[Tensor], lr: float, fused: bool) -> None:
        super().__init__(parameters, lr=lr, betas=_BETAS, eps=1e-7, fused=fused)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        gradients = {}
        without_state = []
        for weights in (each for group in self.param_groups for each in group["params"]):
            if weights.grad is None or not _sides(weights):
                continue
            if self.state[weights]:
                gradients[weights] = weights.grad
                _update_covariances(self.state[weights], weights.grad)
            else:  # Adam makes its own only where it finds none.
                without_state.append(weights)
        self._turn_axes([self.state[each] for each in gradients if _is_due(self.state[each])])

        before = {}
        for weights, gradient in gradients.items():
            gradient.copy_(_rotated(gradient, self.state[weights], back=False))
            before[weights] = weights.clone()
            weights.zero_()  # So that Adam leaves just its step here.
        super().step()
        for weights, old in before.items():
            torch.add(old, _rotated(weights, self.state[weights], back=True), out=weights)

        for weights in without_state:
            for side, size in _sides(weights).items():
                self.state[weights][f"spread_{side}"] = weights.new_zeros(size, size)
                self.state[weights][f"axes_{side}"] = weights.new_ones(size).diag()

    def _turn_axes(self, states: list[_State]) -> None:
        """Find them anew, and carry Adam's moments over."""
        covariances = [state[f"spread_{side}"] for state in states for side in _sides_in(state)]
        found = iter(self._find_axes(covariances) if covariances else ())
        for state in states:
            old_to_new = {}
            for side in _sides_in(state):
                old = state[f"axes_{side}"]
                new = torch.from_numpy(next(found)).to(old)
                old_to_new[f"axes_{side}"] = old.T @ new
                state[f"axes_{side}"] = new.contiguous()
            squared = {name: each.square() for name, each in old_to_new.items()}
            state["exp_avg"].copy_(_rotated(state["exp_avg"], old_to_new, back=False))
            state["exp_avg_sq"].copy_(_rotated(state["exp_avg_sq"], squared, back=False))

    def _find_axes(self, covariances: list[Tensor]) -> list[Array]:
        by_size = sorted(range(len(covariances)), key=lambda index: len(covariances[index]))
        mine = by_size[self.workers.rank :: self.workers.size]
        found = dict(self.workers.all_gather((at, _eigenvectors(covariances[at])) for at in mine))
        return [found[index] for index in range(len(covariances))]


def _sides_in(state: _State) -> list[str]:
    return [side for side in ("out", "in") if f"axes_{side}" in state]


def _is_due(state: _State) -> bool:
    step = int(state["step"])
    return step < _ROTATE_EVERY // 2 or step % _ROTATE_EVERY == 0


def _eigenvectors(covariance: Tensor) -> Array:
    # A gradient that has diverged is reported by the trainer, and must not stop this.
    finite = covariance.cpu().double().nan_to_num(0, 0, 0)
    axes: Array = torch.linalg.eigh(finite).eigenvectors.float().numpy()
    return axes


def _update_covariances(state: _State, gradient: Tensor) -> None:
    matrix = gradient.flatten(1)
    for side in _sides_in(state):
        rows = matrix if side == "out" else matrix.T
        state[f"spread_{side}"].addmm_(rows, rows.T, beta=_DECAY, alpha=1 - _DECAY)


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
