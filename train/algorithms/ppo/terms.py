"""The named terms of a loss: checking them, and the means that are logged of an update."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from hiddenranks._common.errors import DivergenceError, brief
from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.gradients import in_step


def total_of(terms: Any) -> Tensor:
    """The sum of what a `loss` returned. It names any mistake there."""
    if not isinstance(terms, Mapping) or not terms:
        raise TypeError(
            'a loss is a dict of named terms, as in super().loss(batch) | {"mine": term}, not '
            f"{brief(terms)}"
        )
    for name, term in terms.items():
        if not isinstance(name, str):
            raise TypeError(f"the name of a term must be text, not {brief(name)}")
        if not isinstance(term, Tensor):
            raise TypeError(f"the term {name!r} must be a scalar tensor, not {brief(term)}")
        if term.ndim:
            raise TypeError(
                f"the term {name!r} must be a scalar, not of shape {tuple(term.shape)}; take its "
                "mean"
            )
    total: Tensor = functools.reduce(torch.add, terms.values())
    if not math.isfinite(total.item()):
        name = next((name for name, term in terms.items() if not term.isfinite()), "their sum")
        raise DivergenceError(
            f"the term {name!r} of the loss is NaN or infinite; if training has diverged, lower "
            "ppo.learning_rate or ppo.shaping"
        )
    return total


class Means:
    """Scalars from the batches of one update, each weighted by its share of a minibatch."""

    def __init__(self) -> None:
        self._values: dict[str, list[Tensor]] = {}
        self._shares: dict[str, list[float]] = {}

    def add(self, scalars: Mapping[str, Tensor], share: float) -> None:
        for name, value in scalars.items():
            self._values.setdefault(name, []).append(value.detach())
            self._shares.setdefault(name, []).append(share)

    def take(self, group: ProcessGroup) -> dict[str, float]:
        """Those since the last call, over all the workers."""
        sums = {}
        for name, values in self._values.items():
            shares = torch.tensor(self._shares[name], dtype=torch.float64)
            sums[name] = float(torch.stack(values).cpu().double() @ shares), float(shares.sum())
        self._values = {}
        self._shares = {}
        return in_step(group, "at the end of its update", sums, _means)


def _means(workers: list[dict[str, tuple[float, float]]]) -> dict[str, float]:
    means = {}
    for name in dict.fromkeys(name for sums in workers for name in sums):
        totals, shares = zip(*(sums[name] for sums in workers if name in sums), strict=True)
        means[name] = sum(totals) / sum(shares)
    return means
