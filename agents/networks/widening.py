"""A scorer with more units or later features, which plays as a smaller one does.

New units get random inputs, and nothing listens to them yet (Chen and others, 2016).
"""

import numpy as np

from hiddenranks._common.arrays import Array
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.architecture import Layer
from hiddenranks.agents.networks.weights import SCORERS, Design, Weights


def widened(weights: Weights, design: Design, seed: int) -> Weights:
    """The same policy and values in a scorer of this design."""
    if not (weights.design.is_scorer and design.is_scorer):
        raise InputError(
            f"only a scorer can be widened, not {weights.design.name} to {design.name}"
        )
    wider = weights._replace(design=design, observation=SCORERS[design.name])
    old_layers = weights.architecture.layers()
    new_layers = wider.architecture.layers()
    same_layers = [each.name for each in old_layers] == [each.name for each in new_layers]
    if not same_layers or not all(map(_holds, new_layers, old_layers)):
        raise InputError(
            f"a {weights.design.name} with {weights.design.options} does not fit into a "
            f"{design.name} with {design.options}: widening keeps every layer, and shrinks none"
        )
    rng = np.random.default_rng(seed)
    tensors = {}
    for old, new in zip(old_layers, new_layers, strict=True):
        tensors[f"{new.name}.weight"] = _weight(old.weight(weights.tensors), new, rng)
        if new.has_bias:
            added = new.outputs - old.outputs
            tensors[f"{new.name}.bias"] = np.pad(old.bias(weights.tensors), (0, added))
    return wider._replace(tensors=tensors)


def _holds(new: Layer, old: Layer) -> bool:
    return new.inputs >= old.inputs and new.outputs >= old.outputs


def _weight(old: Array, layer: Layer, rng: np.random.Generator) -> Array:
    deviation = layer.gain / layer.inputs**0.5
    weight = rng.normal(0, deviation, (layer.outputs, layer.inputs)).astype(np.float32)
    outputs, inputs = old.shape
    weight[:outputs] = np.pad(old, [(0, 0), (0, layer.inputs - inputs)])
    return weight
