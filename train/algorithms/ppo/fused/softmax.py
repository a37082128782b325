"""Kernels for a softmax over each decision's rows, which lie end to end."""

import math

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import entry, inline

LOG_PROB, ENTROPY, KL = range(3)  # the rows of a matrix with a column for each decision


@entry
def list_rows(
    firsts: Array, counts: Array, decisions: Array, rows: Array, owners: Array, slots: Array
) -> int:
    """What `Rows.select` gives. Returns the most rows that one decision has."""
    place = 0
    widest = 0
    for owner in range(len(decisions)):
        decision = decisions[owner]
        widest = max(widest, counts[decision])
        for slot in range(counts[decision]):
            rows[place] = firsts[decision] + slot
            owners[place] = owner
            slots[place] = slot
            place += 1
    return widest


@inline
def _normalise(logits: Array, log_probs: Array, probs: Array) -> None:
    highest = logits[0]
    for row in range(len(logits)):
        highest = max(highest, logits[row])
    total = 0.0
    for row in range(len(logits)):
        probs[row] = math.exp(logits[row] - highest)
        total += probs[row]
    log_total = math.log(total)
    for row in range(len(logits)):
        log_probs[row] = logits[row] - highest - log_total
        probs[row] /= total


@entry
def assess(
    logits: Array, reference: Array, counts: Array, slots: Array, kept: Array, out: Array
) -> None:
    """Write `out`, (3, decisions), and what the backward pass needs in `kept`, (3, rows).

    `reference` has another policy's logits, or is empty.
    """
    first = 0
    for decision in range(len(counts)):
        last = first + counts[decision]
        log_probs = kept[0][first:last]
        probs = kept[1][first:last]
        log_ratios = kept[2][first:last]
        if len(reference):
            _normalise(reference[first:last], log_ratios, probs)
        _normalise(logits[first:last], log_probs, probs)
        entropy = kl = 0.0
        for row in range(len(probs)):
            log_ratios[row] = log_probs[row] - log_ratios[row] if len(reference) else 0
            entropy -= probs[row] * log_probs[row]
            kl += probs[row] * log_ratios[row]
        out[LOG_PROB, decision] = log_probs[slots[decision]]
        out[ENTROPY, decision] = entropy
        out[KL, decision] = kl
        first = last


@entry
def assess_backward(
    counts: Array, slots: Array, kept: Array, assessed: Array, gradients: Array, out: Array
) -> None:
    """The logits' gradients, from those of what `assess` wrote."""
    first = 0
    for decision in range(len(counts)):
        of_log_prob = gradients[LOG_PROB, decision]
        for row in range(first, first + counts[decision]):
            surprise = -kept[0, row] - assessed[ENTROPY, decision]
            excess = kept[2, row] - assessed[KL, decision]
            slope = gradients[ENTROPY, decision] * surprise + gradients[KL, decision] * excess
            out[row] = kept[1, row] * (slope - of_log_prob)
        out[first + slots[decision]] += of_log_prob
        first += counts[decision]
