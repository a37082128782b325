"""A test that may be looked at after every deal, and stopped as soon as it is sure.

For each candidate score, a gambler bets on every deal that the truth is higher, or lower. If the
candidate is the truth, the stake ever grows 1/error-fold with probability `error` at most
(Ville's inequality), whatever the scores' distribution. Candidates that get there are ruled out.
"""

import dataclasses
import math
from numbers import Real

import numpy as np
from scipy.special import logsumexp

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError, brief

_STAKES = 0.95 * 0.6 ** np.arange(14)  # shares of the most that could be bet without ruin
_PRECISION = 24  # halvings


@dataclasses.dataclass(frozen=True)
class SequentialTest:
    """Tells whether a score is better, worse or even. It errs with probability `error` at most."""

    error: float
    margin: float  # a score this near the fair share is "even"

    def __post_init__(self) -> None:
        for name, low, high in (("error", 1e-6, 0.5), ("margin", 0, 0.5)):
            value = getattr(self, name)
            if isinstance(value, bool) or not (isinstance(value, Real) and low <= value <= high):  # type: ignore[operator]
                raise InputError(f"{name} must be from {low:g} to {high}, not {brief(value)}")

    def verdict(self, scores: Array, fair: float) -> str | None:
        values, counts = np.unique(scores, return_counts=True)
        mean = float(scores.mean())
        if _ruled_out(values, counts, fair, self.error):
            return "better" if mean > fair else "worse"
        low = fair - self.margin
        high = fair + self.margin
        edges_ruled_out = (_ruled_out(values, counts, edge, self.error) for edge in (low, high))
        if low < mean < high and all(edges_ruled_out):
            return "even"
        return None


def anytime_interval(scores: Array) -> tuple[float, float]:
    """A 95% interval that holds however the moment to stop was chosen."""
    values, counts = np.unique(scores, return_counts=True)
    ends = []
    for outside in (0.0, 1.0):
        inside = float(scores.mean())
        for _ in range(_PRECISION):
            middle = (inside + outside) / 2
            if _ruled_out(values, counts, middle, 0.05):
                outside = middle
            else:
                inside = middle
        ends.append(outside)
    return ends[0], ends[1]


def _ruled_out(values: Array, counts: Array, candidate: float, error: float) -> bool:
    if not 0 < candidate < 1:
        return True
    bets = np.concatenate([_STAKES / candidate, -_STAKES / (1 - candidate)])
    wealth = np.log1p(np.outer(bets, values - candidate)) @ counts
    return bool(logsumexp(wealth) - math.log(len(bets)) >= -math.log(error))
