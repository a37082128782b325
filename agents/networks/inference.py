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
from hiddenranks.agents.networks.architecture import Architecture, Layer, feature_widths
from hiddenranks.envs.game import Game
from hiddenranks.envs.jit import bits, prng
from hiddenranks.envs.jit.decorators import entry, kernel, named
from hiddenranks.envs.jit.intrinsics.dense import (
    TILE_COLUMNS,
    TILE_ROWS,
    TILE_STRIDE,
    dense_tile,
    dot,
)
from hiddenranks.envs.jit.intrinsics.memory import flat, scratch
from hiddenranks.envs.jit.loops import ACTION_LIST
from hiddenranks.envs.jit.structs import MOST_ACTIONS, NOBODY, Record, dtype_of
from hiddenranks.envs.layout import ONE

# `flatten` puts these numbers before the weights, as floats.
_TOP_ACTION = 0
_LAYERS = 1
_SIZES = 2
_HEADER = 16


class _Work(Record):
    context: Annotated[Array, np.float32, TILE_ROWS * TILE_STRIDE]
    odd: Annotated[Array, np.float32, TILE_ROWS * TILE_STRIDE]
    even: Annotated[Array, np.float32, TILE_ROWS * TILE_STRIDE]


class _Logits(Record):
    logits: Annotated[Array, np.float64, MOST_ACTIONS]


_WORK = dtype_of(_Work)
_LOGITS = dtype_of(_Logits)


def flatten(layers: Architecture, tensors: Tensors, top_action: bool) -> Array:
    """Checked weights as one array: each layer's weights by input, and then its biases."""
    context = layers.context
    width = _whole_tiles(context.outputs)
    first = [
        _padded(context.weight(tensors).T, context.inputs, width) / ONE,
        _padded(context.bias(tensors), width),
        _padded(layers.action.weight(tensors).T, layers.action.inputs, width) / ONE,
    ]
    return _flat(first, layers.policy, tensors, top_action)  # A softmax ignores the last bias.


def flatten_values(layers: Architecture, tensors: Tensors) -> Array:
    """The same of the value network, with its last bias at the very end."""
    summary = layers.summary
    width = _whole_tiles(summary.outputs)
    first = [
        _padded(summary.weight(tensors).T, summary.inputs, width) / ONE,
        _padded(summary.bias(tensors), width),
    ]
    weights = _flat(first, layers.value, tensors, top_action=False)
    return np.concatenate([weights, layers.value[-1].bias(tensors)], dtype=np.float32)


def _flat(first: list[Array], later: Sequence[Layer], tensors: Tensors, top_action: bool) -> Array:
    *middle, last = later
    sizes = [_whole_tiles(layer.inputs) for layer in later]
    header = np.zeros(_HEADER)
    header[: _SIZES + len(sizes)] = top_action, len(sizes), *sizes
    parts = [header, *first]
    for layer, (inputs, outputs) in zip(middle, itertools.pairwise(sizes), strict=True):
        parts.append(_padded(layer.weight(tensors).T, inputs, outputs))
        parts.append(_padded(layer.bias(tensors), outputs))
    parts.append(_padded(last.weight(tensors).T, sizes[-1], 1))
    with np.errstate(over="ignore"):  # The agent reports it when it plays.
        return np.concatenate(parts).astype(np.float32)


def run_layers(layers: Sequence[tuple[Array, Array]], features: Array) -> Array:
    """An MLP of (weight, bias) pairs, with ReLUs between them, on rows of int8 features."""
    signal: Array = features / np.float32(ONE)
    for index, (weight, bias) in enumerate(layers):
        # Not `@`: BLAS's threads would go on spinning, and crowd torch's.
        signal = np.einsum("ni,oi->no", np.maximum(signal, 0) if index else signal, weight) + bias
    return signal


def _whole_tiles(units: int) -> int:
    return -(-units // TILE_COLUMNS) * TILE_COLUMNS


def _padded(tensor: Array, *shape: int) -> Array:
    out = np.zeros(shape)
    out[tuple(map(slice, tensor.shape))] = tensor
    return out.ravel()


@kernel
def _layer(
    out: Array, inputs: Array, count: int, weights: Array, biases: Array, width: int, rectify: int
) -> None:
    for column in range(0, width, TILE_COLUMNS):
        dense_tile(out[column:], inputs, count, weights[column:], biases[column:], width, rectify)


@kernel
def _load(out: Array, rows: Array, first: int) -> None:
    """The last row pads the tile."""
    for row in range(TILE_ROWS):
        features = rows[min(first + row, len(rows) - 1)]
        line = out[row * TILE_STRIDE :]
        for index in range(len(features)):
            line[index] = features[index]


@kernel
def write_logits(flat_weights: Array, rows: Array, summaries: Array, out: Array) -> None:
    """Each row's logit, but for a constant. `summaries` has one row."""
    work = scratch(_WORK)
    first_width = int(flat_weights[_SIZES])
    context = work.context[:]
    weights = flat_weights[_HEADER:]
    _load(work.odd[:], summaries, 0)
    count = summaries.shape[1]
    _layer(context, work.odd[:], count, weights, weights[count * first_width :], first_width, 0)
    row_weights = weights[(count + 1) * first_width :]
    later = row_weights[rows.shape[1] * first_width :]
    _write_outputs(flat_weights, rows, row_weights, context, later, work, out)


@kernel
def _write_outputs(
    header: Array,
    rows: Array,
    first_weights: Array,
    first_biases: Array,
    later: Array,
    work: Any,
    out: Array,
) -> None:
    """An MLP's one output for each row, less its last bias. `later` are its other layers."""
    for first in range(0, len(rows), TILE_ROWS):
        inputs = work.odd[:]
        outputs = work.even[:]
        width = int(header[_SIZES])
        _load(inputs, rows, first)
        _layer(outputs, inputs, rows.shape[1], first_weights, first_biases, width, 1)
        weights = later
        for layer in range(1, int(header[_LAYERS])):
            inputs, outputs = outputs, inputs
            count = width
            width = int(header[_SIZES + layer])
            _layer(outputs, inputs, count, weights, weights[count * width :], width, 1)
            weights = weights[(count + 1) * width :]
        for row in range(min(TILE_ROWS, len(rows) - first)):
            out[first + row] = dot(outputs[row * TILE_STRIDE :], weights, width)


@entry
def write_values(flat_values: Array, summaries: Array, out: Array) -> None:
    """The value of each summary, by what `flatten_values` gave."""
    width = int(flat_values[_SIZES])
    weights = flat_values[_HEADER:]
    biases = weights[summaries.shape[1] * width :]
    _write_outputs(flat_values, summaries, weights, biases, biases[width:], scratch(_WORK), out)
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


@entry
def keep_likely(
    rows: Array, counts: Array, slots: Array, log_probs: Array, floor: float, taken: Array
) -> int:
    """Close up `rows`, `counts` and `slots` in place. Returns how many rows are left."""
    first = kept = 0
    for game in range(len(counts)):
        start = kept
        total = 0.0
        chosen = first + slots[game]
        for row in range(first, first + counts[game]):
            if row == chosen:
                slots[game] = kept - start
            if row == chosen or log_probs[row] >= floor:
                for feature in range(rows.shape[1]):
                    rows[kept, feature] = rows[row, feature]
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
