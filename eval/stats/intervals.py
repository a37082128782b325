"""Confidence intervals."""

import math

import numpy as np
from scipy.special import stdtrit

from hiddenranks._common.arrays import Array

_Z = 1.959963984540054


def interval(scores: Array) -> tuple[float, float]:
    """A 95% interval for the mean of independent scores that lie from 0 to 1."""
    variance = float(scores.var(ddof=1)) if len(scores) > 1 else 0.0
    return _wilson(len(scores), float(scores.mean()), variance)


def ratio_interval(
    count: float, x: float, y: float, xx: float, xy: float, yy: float
) -> tuple[float, float]:
    """For hits over cases, from sums over clusters of their cases x, hits y and products."""
    share = y / x
    spread = max(yy - 2 * share * xy + share**2 * xx, 0) / max(count - 1, 1)
    return _wilson(int(count), share, spread * (count / x) ** 2)


def _wilson(count: int, mean: float, variance: float) -> tuple[float, float]:
    """Wilson's interval, at the number of coin flips that would have this variance.

    Unlike mean +/- error, it stays inside [0, 1] and holds when an agent nearly always wins.
    """
    if count < 2:
        return 0.0, 1.0
    if variance < 1e-12:  # No spread seen: assume the most that there can be.
        flips, z = float(count), _Z
    else:
        flips, z = count * mean * (1 - mean) / variance, float(stdtrit(count - 1, 0.975))
    centre = (flips * mean + z**2 / 2) / (flips + z**2)
    half = z * math.sqrt(flips * mean * (1 - mean) + z**2 / 4) / (flips + z**2)
    return max(min(centre - half, mean), 0.0), min(max(centre + half, mean), 1.0)


class Running:
    """The mean of independent samples that are not kept."""

    def __init__(self) -> None:
        self._count, self._sum, self._squares = 0, 0.0, 0.0

    def add(self, samples: Array) -> None:
        self._count += len(samples)
        self._sum += math.fsum(samples.tolist())
        self._squares += math.fsum((samples**2).tolist())

    def _moments(self) -> tuple[float, float]:
        mean = self._sum / self._count
        return mean, max(self._squares - mean * self._sum, 0) / max(self._count - 1, 1)

    def as_share(self) -> dict[str, float]:
        mean, variance = self._moments()
        low, high = _wilson(self._count, mean, variance)
        return {"share": mean, "low": low, "high": high}

    def as_mean(self) -> dict[str, float | None]:
        mean, variance = self._moments()
        if self._count < 2:
            return {"mean": mean, "low": None, "high": None}
        half = float(stdtrit(self._count - 1, 0.975)) * math.sqrt(variance / self._count)
        return {"mean": mean, "low": mean - half, "high": mean + half}


def across_seeds(scores: Array, half_widths: Array) -> tuple[float, float | None, float | None]:
    """The interquartile mean of runs' scores, with Tukey and McLaughlin's 95% interval.

    A bootstrap of a handful of seeds covers far less than it claims. `half_widths` are of each
    run's own interval: seeds that happen to agree cannot claim more than their games allow.
    """
    count, cut = len(scores), len(scores) // 4
    middle = np.sort(scores)[cut : count - cut]
    mean, kept = float(middle.mean()), len(middle)
    if count < 2:
        return mean, None, None
    spread = np.clip(scores, middle[0], middle[-1]).var() * count
    half = float(stdtrit(kept - 1, 0.975)) * math.sqrt(spread / (kept * (kept - 1)))
    half = max(half, float(half_widths.mean()) / math.sqrt(count))
    return mean, max(mean - half, 0.0), min(mean + half, 1.0)
