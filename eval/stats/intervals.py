"""Confidence intervals."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from hiddenranks._common.arrays import Array

_Z = 1.959963984540054
_MOST_VARIANCE = 0.25  # of a score from 0 to 1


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


def mean_interval(values: Array, step: float, samples: Array | None = None) -> tuple[float, float]:
    """Student's 95% interval for the mean of values of any size. `samples` are as for `interval`.

    A rare result that has not come up would be missing from their variance. So that is taken as if
    there had been two more values, `step` above and below the mean.
    """
    _, which = np.unique(
        np.arange(len(values)) if samples is None else samples, return_inverse=True
    )
    count = int(which.max()) + 1
    if count < 2:
        return -math.inf, math.inf
    mean = float(values.mean())
    deviations = np.bincount(which, values - mean) * count / len(values)
    variance = (float(deviations @ deviations) + 2 * step**2) / (count - 1)
    half = float(stdtrit(count - 1, 0.975)) * math.sqrt(variance / count)
    return mean - half, mean + half


def paired_interval(
    differences: Array, step: float, samples: Array | None = None
) -> tuple[float, float]:
    """A 95% interval for the mean of differences between scores. `step` is one game's part in one.

    Where two agents seldom part ways, what has not come up may be as large as the largest that has.
    """
    largest = float(abs(differences).max()) or 1.0
    low, high = mean_interval(differences, max(largest, step), samples)
    return max(low, -1.0), min(high, 1.0)


def stratified_interval(
    mean: float, strata: Sequence[Array], steps: Sequence[float]
) -> tuple[float, float]:
    """Welch's 95% interval for the `mean` of several independent sets of scores, weighed equally.

    Each set's step is as for `mean_interval`, and the sets share its two added values.
    """
    variances = []
    degrees = []
    for scores, step in zip(strata, steps, strict=True):
        count = len(scores)
        squares = float(scores.var()) * count + 2 * step**2 / len(strata)
        variances.append(squares / (count - 1) / count if count > 1 else _MOST_VARIANCE)
        degrees.append(max(count - 1, 1))
    total = sum(variances)
    freedom = total**2 / sum(x**2 / each for x, each in zip(variances, degrees, strict=True))
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(total) / len(strata)
    return max(mean - half, 0.0), min(mean + half, max(mean, 1.0))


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


def across_seeds(
    scores: Array, half_widths: Array, same_deals: bool = False, most: float = 1.0
) -> tuple[float, float | None, float | None]:
    """The interquartile mean of runs' scores, with Tukey and McLaughlin's 95% interval.

    A bootstrap of a handful of seeds covers far less than it claims. `half_widths` are of each
    run's own interval: seeds that happen to agree cannot claim more than their games allow. If
    all played the `same_deals`, the luck of those may not show between them at all, so it is added.
    """
    mean, winsorised = _trimmed(scores)
    if len(scores) < 2:
        return mean, None, None
    half = _half_width(winsorised)
    if same_deals:
        half = math.hypot(half, float(half_widths.mean()))
    half = max(half, float(half_widths.mean()) / math.sqrt(len(scores)))
    return mean, max(mean - half, 0.0), min(mean + half, max(mean, most))


def difference_across_seeds(
    scores: Array, others: Array, half_widths: Array
) -> tuple[float, float | None, float | None]:
    """Of two interquartile means over the same seeds, with Yuen's 95% interval for pairs.

    `half_widths` is (2, seeds), and sets a floor as in `across_seeds`.
    """
    mean, winsorised = _trimmed(scores)
    other_mean, other_winsorised = _trimmed(others)
    difference = mean - other_mean
    if len(scores) < 2:
        return difference, None, None
    floor = math.hypot(*half_widths.mean(axis=1)) / math.sqrt(len(scores))
    half = max(_half_width(winsorised - other_winsorised), floor)
    return difference, max(difference - half, -1.0), min(difference + half, 1.0)


def difference_of(first: Sequence[float], other: Sequence[float]) -> tuple[float, float, float]:
    """Of two independent estimates, each given with the low and high ends of its interval.

    Each end of the result combines the two margins that reach that way, as a root sum of squares.
    """
    value, low, high = first
    other_value, other_low, other_high = other
    difference = value - other_value
    below = math.hypot(value - low, other_high - other_value)
    above = math.hypot(high - value, other_value - other_low)
    return difference, difference - below, difference + above


def _trimmed(scores: Array) -> tuple[float, Array]:
    """The mean of the middle half, and the scores with the rest moved in to its ends."""
    cut = len(scores) // 4
    middle = np.sort(scores)[cut : len(scores) - cut]
    return float(middle.mean()), np.clip(scores, middle[0], middle[-1])


def _half_width(winsorised: Array) -> float:
    count = len(winsorised)
    kept = count - 2 * (count // 4)
    spread = winsorised.var() * count
    return float(stdtrit(kept - 1, 0.975)) * math.sqrt(spread / (kept * (kept - 1)))
