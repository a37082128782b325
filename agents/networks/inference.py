"""The action-scoring network as a kernel: opponents and loaded agents need no torch.

A decision's logits do not depend on what else is in the batch.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np

from hiddenranks._common.arrays import Array, Tensors
from hiddenranks.agents.compiled import AgentLoops, compile_loops
from hiddenranks.agents.networks import products
from hiddenranks.agents.networks.architecture import (
    MOST_UNITS,
    Architecture,
    Layer,
    feature_widths,
)
from hiddenranks.agents.networks.products import LINEAR, RECTIFIED, Matrix, padded_width
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, inline, kernel, named
from hiddenranks.envs.jit.intrinsics.dense import dot
from hiddenranks.envs.jit.intrinsics.lanes import load, store
from hiddenranks.envs.jit.intrinsics.memory import flat, scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import MOST_ACTIONS, NOBODY, Record, dtype_of
from hiddenranks.envs.layout import ONE

# `flatten` puts these numbers before the weights, as floats.
_TOP_ACTION = 0
_LAYERS = 1
_SIZES = 2
_HEADER = 16
_CHUNK = 32  # bytes
_ROOM = 4 * MOST_UNITS  # floats, for a block of one layer's outputs


class _Work(Record):
    context: Annotated[Array, np.float32, MOST_UNITS]
    odd: Annotated[Array, np.float32, _ROOM]
    even: Annotated[Array, np.float32, _ROOM]


class _Logits(Record):
    logits: Annotated[Array, np.float64, MOST_ACTIONS]


_WORK = dtype_of(_Work)
_LOGITS = dtype_of(_Logits)


def flatten(layers: Architecture, tensors: Tensors, top_action: bool) -> Array:
    """Checked weights as one array: each layer's weights by input, and then its biases."""
    context = layers.context
    width = padded_width(context.outputs)
    first = [
        _padded(context.weight(tensors).T, context.inputs, width) / ONE,
        _padded(context.bias(tensors), width),
        _padded(layers.action.weight(tensors).T, layers.action.inputs, width) / ONE,
    ]
    return _flat(first, layers.policy, tensors, top_action)


def flatten_values(layers: Architecture, tensors: Tensors) -> Array:
    """The same of the value network."""
    summary = layers.summary
    width = padded_width(summary.outputs)
    first = [
        _padded(summary.weight(tensors).T, summary.inputs, width) / ONE,
        _padded(summary.bias(tensors), width),
    ]
    return _flat(first, layers.value, tensors, top_action=False)


def _flat(first: list[Array], later: Sequence[Layer], tensors: Tensors, top_action: bool) -> Array:
    *middle, last = later
    sizes = [padded_width(layer.inputs) for layer in later]
    header = np.zeros(_HEADER)
    header[: _SIZES + len(sizes)] = top_action, len(sizes), *sizes
    parts = [header, *first]
    for layer, (inputs, outputs) in zip(middle, itertools.pairwise(sizes), strict=True):
        parts.append(_padded(layer.weight(tensors).T, inputs, outputs))
        parts.append(_padded(layer.bias(tensors), outputs))
    parts.append(_padded(last.weight(tensors).T, sizes[-1], 1))
    parts.append(last.bias(tensors))
    weights = products.aligned_floats(sum(map(len, parts)))
    with np.errstate(over="ignore"):  # The agent reports it when it plays.
        return np.concatenate(parts, out=weights, casting="same_kind")


def run_layers(layers: Sequence[tuple[Array, Array]], features: Array) -> Array:
    """An MLP of (weight, bias) pairs, with ReLUs between them, on rows of int8 features."""
    signal: Array = features / np.float32(ONE)
    for index, (weight, bias) in enumerate(layers):
        # Not `@`: BLAS's threads would go on spinning, and crowd torch's.
        signal = np.einsum("ni,oi->no", np.maximum(signal, 0) if index else signal, weight) + bias
    return signal


def _padded(tensor: Array, *shape: int) -> Array:
    out = np.zeros(shape)
    out[tuple(map(slice, tensor.shape))] = tensor
    return out.ravel()


@kernel
def write_logits(flat_weights: Array, rows: Array, summaries: Array, out: Array) -> None:
    """Each row's logit, less the last bias, which a softmax ignores. `summaries` has one row."""
    work = scratch(_WORK)
    width = int(flat_weights[_SIZES])
    weights = flat_weights[_HEADER:]
    biases = weights[summaries.shape[1] * width :]
    summary = products.features_in(work.odd[:], summaries)
    products.put_row(summary, 0, summaries[0])
    context = Matrix(work.context[:], 0, width)
    products.multiply(summary, 1, weights, Matrix(biases, 0, width), context, LINEAR)
    row_weights = biases[width:]
    later = row_weights[rows.shape[1] * width :]
    _write_outputs(flat_weights, rows, row_weights, context, later, work, out)


@kernel
def _write_outputs(
    header: Array,
    rows: Array,
    first_weights: Array,
    first_biases: Matrix,
    later: Array,
    work: Any,
    out: Array,
) -> None:
    """An MLP's one output for each row, less its last bias. `later` are its other layers."""
    features = products.features_in(work.odd[:], rows)
    widest = features.width
    for layer in range(int(header[_LAYERS])):
        widest = max(widest, int(header[_SIZES + layer]))
    at_once = min(_ROOM // widest, products.BLOCK)
    for first in range(0, len(rows), at_once):
        count = min(at_once, len(rows) - first)
        for row in range(count):
            products.put_row(features, row, rows[first + row])
        inputs = features
        room = work.even[:]
        weights = first_weights
        biases = first_biases
        rest = later
        for layer in range(int(header[_LAYERS])):
            width = int(header[_SIZES + layer])
            if layer:
                weights = rest
                biases = Matrix(weights[inputs.width * width :], 0, width)
                rest = biases.values[width:]
            outputs = Matrix(room, width, width)
            products.multiply(inputs, count, weights, biases, outputs, RECTIFIED)
            room = inputs.values
            inputs = outputs
        for row in range(count):
            out[first + row] = dot(inputs.values[row * inputs.stride :], rest, inputs.width)


@entry
def write_values(flat_values: Array, summaries: Array, out: Array) -> None:
    """The value of each summary, by what `flatten_values` gave."""
    width = int(flat_values[_SIZES])
    weights = flat_values[_HEADER:]
    biases = weights[summaries.shape[1] * width :]
    first_biases = Matrix(biases, 0, width)
    later = biases[width:]
    _write_outputs(flat_values, summaries, weights, first_biases, later, scratch(_WORK), out)
    for row in range(len(out)):
        out[row] += flat_values[len(flat_values) - 1]


@kernel
def _pick(logits: Array, top_action: bool, key: int) -> tuple[int, float]:
    """A slot, or NOBODY if the logits overflow; and the log of the softmax's denominator."""
    best = 0
    total = 0.0
    shares = scratch(_LOGITS).logits
    for slot in range(len(logits)):
        best = slot if logits[slot] > logits[best] else best
    for slot in range(len(logits)):
        shares[slot] = math.exp(logits[slot] - logits[best])
        total += shares[slot]
    if not math.isfinite(total):
        return NOBODY, 0.0
    left = prng.uniform(key) * total
    slot = best
    for each in range(0 if top_action else len(logits)):
        left -= shares[each]
        if left < 0:
            slot = each
            break
    return slot, logits[best] + math.log(total)


@entry
def sample_packed(
    flat_weights: Array,
    rows: Array,
    counts: Array,
    summaries: Array,
    key: int,
    slots: Array,
    log_probs: Array,
) -> None:
    """`_pick` for many decisions, whose rows lie end to end, and each row's log-probability."""
    room = scratch(_LOGITS).logits
    first = 0
    for game in range(len(counts)):
        logits = room[: counts[game]]
        last = first + counts[game]
        write_logits(flat_weights, rows[first:last], summaries[game : game + 1], logits)
        slots[game], normaliser = _pick(logits, False, prng.fold_in(key, game))
        for slot in range(len(logits)):
            log_probs[first + slot] = logits[slot] - normaliser
        first = last


@entry
def sample_legal(
    logits: Array,
    legal: Array,
    keys: Array,
    top_action: bool,
    actions: Array,
    log_probs: Array,
) -> None:
    """`_pick` for a torch network's logits, each decision with its own key. Overflow gives NaN.

    `logits` is (games, actions).
    """
    listed = scratch(ACTION_LIST).actions
    room = scratch(_LOGITS).logits
    for game in range(len(legal)):
        count = bits.list_members(legal[game], listed)
        for slot in range(count):
            room[slot] = logits[game, listed[slot]] if count > 1 else 0
        slot, normaliser = _pick(room[:count], top_action, keys[game])
        actions[game] = listed[max(slot, 0)]
        log_probs[game] = math.nan if slot == NOBODY else room[slot] - normaliser


@entry
def keys_for(key: int, numbers: Array, out: Array) -> None:
    """A key of its own for each of these games."""
    for index in range(len(numbers)):
        out[index] = prng.fold_in(key, numbers[index])


@inline
def _copy_bytes(source: Array, target: Array) -> None:
    if len(source) < _CHUNK:
        for index in range(len(source)):
            target[index] = source[index]
        return
    for chunk in range(0, len(source), _CHUNK):
        first = min(chunk, len(source) - _CHUNK)
        store(target, first, load(source, first, _CHUNK))


@entry
def keep_likely(
    rows: Array,
    counts: Array,
    slots: Array,
    log_probs: Array,
    floor: float,
    out: Array,
    taken: Array,
) -> int:
    """Copy the likely rows and those taken to `out`, and count among them. Returns how many."""
    first = kept = 0
    for game in range(len(counts)):
        start = kept
        total = 0.0
        chosen = first + slots[game]
        for row in range(first, first + counts[game]):
            if row == chosen:
                slots[game] = kept - start
            if row == chosen or log_probs[row] >= floor:
                _copy_bytes(rows[row], out[kept])
                kept = kept + 1
                total = total + math.exp(log_probs[row])
        first += counts[game]
        counts[game] = kept - start
        taken[game] = log_probs[chosen] - math.log(total)
    return kept


@functools.cache
def loops_for(game: type[Game], observation: str) -> AgentLoops:
    return compile_loops(game, f"network_{observation}", decider(game, observation))


@functools.cache
def decider(game: type[Game], observation: str) -> Callable[..., int]:
    features = game.loops.features[observation].kernels
    action_width, summary_width = feature_widths(game.name, observation)

    class Seen(Record):
        actions: Annotated[Array, np.int16, MOST_ACTIONS]
        rows: Annotated[Array, np.int8, MOST_ACTIONS, action_width]
        summaries: Annotated[Array, np.int8, 1, summary_width]

    seen_dtype = dtype_of(Seen)

    @named(f"{game.loops.name}_network_{observation}", kernel)
    def decide(flat_weights: Array, public: Any, me: Any, legal: Array, key: int) -> int:
        seen = scratch(seen_dtype)
        actions = seen.actions[: bits.list_members(legal, seen.actions)]
        if len(actions) == 1:
            return int(actions[0])
        rows = seen.rows[: len(actions)]
        summaries = seen.summaries[:]
        flat(rows).fill(0)
        flat(summaries).fill(0)
        features.write(public, me, actions, rows, summaries[0])
        logits = scratch(_LOGITS).logits[: len(actions)]
        write_logits(flat_weights, rows, summaries, logits)
        slot = _pick(logits, flat_weights[_TOP_ACTION] != 0, key)[0]
        return NOBODY if slot == NOBODY else int(actions[slot])

    return decide
