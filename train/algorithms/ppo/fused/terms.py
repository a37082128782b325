"""Kernels for the stock loss, which `objective.py` has in torch's operations."""

import math
from typing import NamedTuple

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import entry, inline

TERMS = "policy", "value", "waiting", "entropy", "reference"
_POLICY, _VALUE, _WAITING, _ENTROPY, _REFERENCE = range(len(TERMS))
STATISTICS = "entropy", "policy_loss", "value_loss", "approx_kl", "clip_fraction", "reference_kl"


class Given(NamedTuple):
    """All but the network's outputs, for n decisions, of which the policy learns from m."""

    counts: Array  # (m,): how many rows each has. The rows lie end to end.
    slots: Array  # (m,): of the actions taken, as floats
    log_probs: Array  # (m,): of those, when they were played
    advantages: Array  # (m,)
    reference: Array  # (rows,): its logits; or empty
    returns: Array  # (n,)
    waiting_returns: Array  # (waiting seats,)
    clip: float
    value_weight: float
    entropy_weight: float
    reference_weight: float


class Slopes(NamedTuple):
    """Of a term, with respect to each of the outputs that it reads."""

    policy: Array  # (rows,)
    entropy: Array  # (rows,)
    reference: Array  # (rows,)
    values: Array  # (n + waiting seats,): of `value`, and then of `waiting`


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


@inline
def _squared_errors(values: Array, returns: Array, weight: float, slopes: Array) -> float:
    total = 0.0
    for index in range(len(returns)):
        error = values[index] - returns[index]
        total += error * error
        slopes[index] = 2 * weight * error
    return total


@entry
def forward(
    logits: Array, values: Array, given: Given, slopes: Slopes, terms: Array, statistics: Array
) -> None:
    """Write the `slopes`, the `TERMS` and the `STATISTICS`."""
    share = 1 / len(given.counts)
    policy_loss = mean_entropy = mean_kl = approx_kl = clip_fraction = 0.0
    last = 0
    for decision in range(len(given.counts)):
        first = last
        last = first + given.counts[decision]
        # Each slope takes the place of what it is worked out from.
        probs = slopes.policy[first:last]
        log_probs = slopes.entropy[first:last]
        excesses = slopes.reference[first:last]
        if len(given.reference):
            _normalise(given.reference[first:last], excesses, probs)
        _normalise(logits[first:last], log_probs, probs)
        entropy = kl = 0.0
        for row in range(len(probs)):
            excesses[row] = log_probs[row] - excesses[row] if len(given.reference) else 0
            entropy -= probs[row] * log_probs[row]
            kl += probs[row] * excesses[row]

        slot = int(given.slots[decision])
        log_ratio = log_probs[slot] - given.log_probs[decision]
        ratio = math.exp(log_ratio)
        clipped = min(max(ratio, 1 - given.clip), 1 + given.clip)
        advantage = given.advantages[decision]
        is_held = advantage * (clipped - ratio) < 0
        pull = 0.0 if is_held else share * advantage * ratio
        for row in range(len(probs)):
            excesses[row] = share * given.reference_weight * probs[row] * (excesses[row] - kl)
            log_probs[row] = share * given.entropy_weight * probs[row] * (log_probs[row] + entropy)
            probs[row] = pull * (probs[row] - (row == slot))

        policy_loss -= share * advantage * (clipped if is_held else ratio)
        mean_entropy += share * entropy
        mean_kl += share * kl
        approx_kl += share * (ratio - 1 - log_ratio)
        clip_fraction += share * (ratio != clipped)

    acting = len(given.returns)
    weight = given.value_weight / acting
    errors = _squared_errors(values, given.returns, weight, slopes.values)
    others = _squared_errors(values[acting:], given.waiting_returns, weight, slopes.values[acting:])
    terms[_POLICY] = policy_loss
    terms[_VALUE] = weight * errors
    terms[_WAITING] = weight * others
    terms[_ENTROPY] = -given.entropy_weight * mean_entropy
    terms[_REFERENCE] = given.reference_weight * mean_kl
    value_loss = (errors + others) / acting
    measured = mean_entropy, policy_loss, value_loss, approx_kl, clip_fraction, mean_kl
    for index in range(len(measured)):
        statistics[index] = measured[index]


@entry
def backward(
    slopes: Slopes, acting: int, gradients: Array, of_logits: Array, of_values: Array
) -> None:
    """The outputs' gradients, from those of the `TERMS`. `acting` is n."""
    for row in range(len(of_logits)):
        of_logits[row] = (
            gradients[_POLICY] * slopes.policy[row]
            + gradients[_ENTROPY] * slopes.entropy[row]
            + gradients[_REFERENCE] * slopes.reference[row]
        )
    for index in range(len(of_values)):
        of_values[index] = gradients[_VALUE if index < acting else _WAITING] * slopes.values[index]
