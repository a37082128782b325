"""Kernels for the stock loss, which `objective.py` has in torch's operations."""

import math
from typing import NamedTuple

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks.envs.jit.decorators import entry, inline

POLICY_TERMS = "policy", "entropy", "phase_entropy", "reference"  # those that read the logits
_POLICY, _ENTROPY, _PHASE_ENTROPY, _REFERENCE = range(len(POLICY_TERMS))
VALUE_TERMS = "value", "waiting"
_VALUE, _WAITING = range(len(VALUE_TERMS))
STATISTICS = "entropy", "policy_loss", "value_loss", "approx_kl", "clip_fraction", "reference_kl"


class Given(NamedTuple):
    """All but the network's outputs, for n decisions, of which the policy learns from m."""

    counts: Array  # (m,): how many rows each has. The rows lie end to end.
    slots: Array  # (m,): of the actions taken, as floats
    log_probs: Array  # (m,): of those, when they were played
    advantages: Array  # (m,)
    phase_weights: Array  # (m,): of each one's second entropy bonus; or empty
    reference: Array  # (rows,): its logits; or empty
    returns: Array  # (n,)
    waiting_returns: Array  # (waiting seats,)
    clip: float
    value_weight: float
    entropy_weight: float
    reference_weight: float


class Terms(NamedTuple):
    """Those that read one of the network's outputs."""

    amounts: Array  # (terms,)
    slopes: Array  # (terms, outputs): their derivatives


def _zeros(terms: int, outputs: int) -> Terms:
    return Terms(np.zeros(terms, np.float32), np.zeros((terms, outputs), np.float32))


def stock_loss(logits: Array, values: Array, given: Given) -> tuple[Terms, Terms, Array]:
    """The `POLICY_TERMS`, the `VALUE_TERMS` and the `STATISTICS`."""
    of_policy = _zeros(len(POLICY_TERMS), len(logits))
    of_values = _zeros(len(VALUE_TERMS), len(values))
    statistics = np.empty(len(STATISTICS), np.float32)
    _work_out(logits, values, given, of_policy, of_values, statistics)
    return of_policy, of_values, statistics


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
def _value_terms(values: Array, given: Given, terms: Terms) -> float:
    """Returns their sum before its weight."""
    acting = len(given.returns)
    own = waiting = 0.0
    for index in range(acting):
        error = values[index] - given.returns[index]
        own += error * error / acting
        terms.slopes[_VALUE, index] = 2 * given.value_weight * error / acting
    for index in range(acting, len(values)):
        error = values[index] - given.waiting_returns[index - acting]
        waiting += error * error / acting
        terms.slopes[_WAITING, index] = 2 * given.value_weight * error / acting
    terms.amounts[_VALUE] = given.value_weight * own
    terms.amounts[_WAITING] = given.value_weight * waiting
    return own + waiting


@entry
def _work_out(
    logits: Array, values: Array, given: Given, of_policy: Terms, of_values: Terms, out: Array
) -> None:
    share = 1 / len(given.counts)
    policy_loss = mean_entropy = phase_bonus = mean_kl = approx_kl = clip_fraction = 0.0
    last = 0
    for decision in range(len(given.counts)):
        first = last
        last = first + given.counts[decision]
        # Each slope takes the place of what it is worked out from.
        probs = of_policy.slopes[_POLICY][first:last]
        log_probs = of_policy.slopes[_ENTROPY][first:last]
        excesses = of_policy.slopes[_REFERENCE][first:last]
        if len(given.reference):
            _normalise(given.reference[first:last], excesses, probs)
        _normalise(logits[first:last], log_probs, probs)
        entropy = kl = 0.0
        for row in range(len(probs)):
            excesses[row] = log_probs[row] - excesses[row] if len(given.reference) else 0
            entropy -= probs[row] * log_probs[row]
            kl += probs[row] * excesses[row]

        if len(given.phase_weights) and given.phase_weights[decision]:
            weight = share * given.phase_weights[decision]
            phase_bonus += weight * entropy
            for row in range(len(probs)):
                slope = weight * probs[row] * (log_probs[row] + entropy)
                of_policy.slopes[_PHASE_ENTROPY, first + row] = slope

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

    of_policy.amounts[_POLICY] = policy_loss
    of_policy.amounts[_ENTROPY] = -given.entropy_weight * mean_entropy
    of_policy.amounts[_PHASE_ENTROPY] = -phase_bonus
    of_policy.amounts[_REFERENCE] = given.reference_weight * mean_kl

    value_loss = _value_terms(values, given, of_values)
    statistics = mean_entropy, policy_loss, value_loss, approx_kl, clip_fraction, mean_kl
    for index in range(len(statistics)):
        out[index] = statistics[index]
