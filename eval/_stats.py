"""Confidence intervals."""

import math

from scipy.special import stdtrit

from hiddenranks.envs._structs import Array

_Z = 1.959963984540054


def interval(scores: Array) -> tuple[float, float]:
    """A 95% interval for the mean of independent scores that lie from 0 to 1.

    It is Wilson's interval, at the number of coin flips that would have the scores' variance.
    Unlike mean +/- error, it stays inside [0, 1] and holds when an agent nearly always wins.
    """
    count, mean = len(scores), float(scores.mean())
    if count < 2:
        return 0.0, 1.0
    variance = float(scores.var(ddof=1))
    if variance < 1e-12:  # No spread seen: assume the most that there can be.
        flips, z = float(count), _Z
    else:
        flips, z = count * mean * (1 - mean) / variance, float(stdtrit(count - 1, 0.975))
    centre = (flips * mean + z**2 / 2) / (flips + z**2)
    half = z * math.sqrt(flips * mean * (1 - mean) + z**2 / 4) / (flips + z**2)
    return max(min(centre - half, mean), 0.0), min(max(centre + half, mean), 1.0)
