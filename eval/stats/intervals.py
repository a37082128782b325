"""Confidence intervals."""

import math

import numpy as np
from scipy.special import stdtrit

from hiddenranks._common.arrays import Array

_Z = 1.959963984540054


def interval(scores: Array, samples: Array | None = None) -> tuple[float, float]:
    """A 95% interval for the mean of scores that lie from 0 to 1.

    Scores with the same number in `samples` are one sample together. By default each is its own.
    """
    if samples is None or len(np.unique(samples)) == len(scores):
        variance = float(scores.var(ddof=1)) if len(scores) > 1 else 0.0
        return _wilson(len(scores), float(scores.mean()), variance)
    _, which = np.unique(samples, return_inverse=True)
    running = Running()
    running.add(np.bincount(which, scores), np.bincount(which))
    found = running.as_share()
    return found["low"], found["high"]


def _wilson(count: int, mean: float, variance: float) -> tuple[float, float]:
    """Wilson's interval, at the number of coin flips that would have this variance.

    Unlike mean +/- error, it stays inside [0, 1] and holds when an agent nearly always wins.
    """
    if count < 2:
        return 0.0, 1.0
    if variance < 1e-12:  # No spread seen: assume the most that there can be.
        flips = float(count)
        z = _Z
    else:
        flips = count * mean * (1 - mean) / variance
        z = float(stdtrit(count - 1, 0.975))
    centre = (flips * mean + z**2 / 2) / (flips + z**2)
    half = z * math.sqrt(flips * mean * (1 - mean) + z**2 / 4) / (flips + z**2)
    return max(min(centre - half, mean), 0.0), min(max(centre + half, mean), 1.0)


class Running:
    """The mean of cases that come in independent samples, which are not kept."""

    def __init__(self) -> None:
        self.samples = 0
        self.cases = 0.0
        self._total = 0.0
        self._products = np.zeros(3)  # sums of cases x cases, cases x total and total x total

    def add(self, totals: Array, cases: Array | None = None) -> None:
        """For each sample, the total of its cases and how many those are: by default, one."""
        cases = np.ones(len(totals)) if cases is None else cases.astype(float)
        self.samples += len(totals)
        self.cases += float(cases.sum())
        self._total += math.fsum(totals.tolist())
        products = cases * cases, cases * totals, totals * totals
        self._products += [math.fsum(each.tolist()) for each in products]

    def _moments(self) -> tuple[float, float]:
        """The mean, and the variance of one sample by the delta method for a ratio."""
        mean = self._total / self.cases
        squares = max(float(self._products @ [mean**2, -2 * mean, 1]), 0)
        return mean, squares / max(self.samples - 1, 1) * (self.samples / self.cases) ** 2

    def as_share(self) -> dict[str, float]:
        mean, variance = self._moments()
        low, high = _wilson(self.samples, mean, variance)
        return {"share": mean, "low": low, "high": high}

    def as_mean(self) -> dict[str, float | None]:
        mean, variance = self._moments()
        if self.samples < 2:
            return {"mean": mean, "low": None, "high": None}
        half = float(stdtrit(self.samples - 1, 0.975)) * math.sqrt(variance / self.samples)
        return {"mean": mean, "low": mean - half, "high": mean + half}


def across_seeds(scores: Array, half_widths: Array) -> tuple[float, float | None, float | None]:
    """The interquartile mean of runs' scores, with Tukey and McLaughlin's 95% interval.

    A bootstrap of a handful of seeds covers far less than it claims. `half_widths` are of each
    run's own interval: seeds that happen to agree cannot claim more than their games allow.
    """
    count = len(scores)
    cut = len(scores) // 4
    middle = np.sort(scores)[cut : count - cut]
    mean = float(middle.mean())
    kept = len(middle)
    if count < 2:
        return mean, None, None
    spread = np.clip(scores, middle[0], middle[-1]).var() * count
    half = float(stdtrit(kept - 1, 0.975)) * math.sqrt(spread / (kept * (kept - 1)))
    half = max(half, float(half_widths.mean()) / math.sqrt(count))
    return mean, max(mean - half, 0.0), min(mean + half, 1.0)
