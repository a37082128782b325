"""Taking known luck out of scores."""

import numpy as np

from hiddenranks._common.arrays import Array


def without_luck(scores: Array, luck: Array, samples: Array) -> Array:
    """Each score less some of its luck, whose expectation must be zero.

    The share that is taken off is the one that would leave the *other* samples the least
    variance. So it is independent of this sample's luck, and the expectation stays exactly what it
    was, while luck that was badly judged does little harm. Equal `samples` are one together.
    """
    _, which = np.unique(samples, return_inverse=True)

    def of_the_others(values: Array) -> Array:
        by_sample = np.bincount(which, values)
        others: Array = (by_sample.sum() - by_sample)[which]
        return others

    count = np.maximum(of_the_others(np.ones(len(scores))), 1)
    total_luck = of_the_others(luck)
    covariance = of_the_others(scores * luck) - of_the_others(scores) * total_luck / count
    variance = of_the_others(luck * luck) - total_luck**2 / count
    share = np.divide(covariance, variance, out=np.ones(len(scores)), where=variance > 1e-12)
    corrected: Array = scores - share.clip(0, 1) * luck
    return corrected
