"""Modules, optimisers and plain data as the named arrays of a checkpoint. Nothing is pickled."""

import collections
import json
import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hiddenranks._common.arrays import Array, Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks.agents.networks.building import as_array
from hiddenranks.train.algorithms.ppo.soap import Soap, side_shapes

_LAYOUT = "layout"
_PLAIN = "plain:"  # No parameter has this name.
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, collections.OrderedDict, collections.Counter)}
_DEFAULTS = {kind.__name__: kind for kind in (int, float, list, dict, set)}  # of a defaultdict
_OF_THIS_PROCESS = ("params", "fused", "foreach", "capturable", "amsgrad")  # among its settings


def load_module(module: nn.Module, saved: Tensors) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in saved.items()})


def optimizer_tensors(optimizer: Optimizer, names: Mapping[Tensor, str]) -> Tensors:
    """Each tensor of its state as PARAMETER.KEY. A parameter that has no name gets its number."""
    tensors = {}
    others: dict[str, dict[str, Any]] = {}
    for name, parameter in _named(optimizer, names):
        for key, value in optimizer.state.get(parameter, {}).items():
            if isinstance(value, Tensor):
                tensors[f"{name}.{key}"] = as_array(value)
            else:
                others.setdefault(name, {})[key] = value
    groups = [_settings_of(group) for group in optimizer.param_groups]  # A schedule changes them.
    return tensors | within(_PLAIN, flatten({"state": others, "groups": groups}))


def _settings_of(group: Mapping[str, Any]) -> dict[str, Any]:
    plain = (int, float, tuple, Tensor)
    return {x: y for x, y in group.items() if x not in _OF_THIS_PROCESS and isinstance(y, plain)}


def load_optimizer(optimizer: Optimizer, names: Mapping[Tensor, str], saved: Tensors) -> None:
    plain = unflatten(under(_PLAIN, saved), "cpu") or {"state": {}, "groups": []}
    state = {}
    for index, (name, parameter) in enumerate(_named(optimizer, names)):
        moments = {key: torch.tensor(each) for key, each in under(name, saved).items()}
        if moments and type(optimizer) in (torch.optim.Adam, torch.optim.AdamW, Soap):
            _require_moments(optimizer, name, parameter, moments)
        if found := plain["state"].get(name, {}) | moments:
            state[index] = found
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    for group, settings in zip(optimizer.param_groups, plain["groups"], strict=False):
        group.update(_settings_of(dict(settings)))


def _require_moments(
    optimizer: Optimizer, name: str, parameter: Tensor, moments: Mapping[str, Tensor]
) -> None:
    """A fused optimiser trusts these shapes with raw memory."""
    wanted = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
    if optimizer.defaults["amsgrad"]:
        wanted["max_exp_avg_sq"] = parameter.shape
    if isinstance(optimizer, Soap):
        wanted |= side_shapes(parameter)
    if {key: value.shape for key, value in moments.items()} != wanted:
        raise InputError(f"its optimiser state does not fit {name}")


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [each for group in optimizer.param_groups for each in group["params"]]


def _named(optimizer: Optimizer, names: Mapping[Tensor, str]) -> Iterator[tuple[str, Tensor]]:
    for index, parameter in enumerate(parameters_of(optimizer)):
        yield names.get(parameter, f"#{index}"), parameter


def within(group: str, tensors: Tensors) -> Tensors:
    """The reverse of `under`."""
    return {f"{group}.{name}": tensor for name, tensor in tensors.items()}


def flatten(value: Any) -> Tensors:
    """Numbers, text, arrays, tensors and generators, in any of Python's own containers.

    The arrays are numbered copies, and the rest is JSON. Anything else raises `TypeError`.
    """
    arrays: list[Array] = []
    layout = json.dumps(_described(value, arrays)).encode()
    numbered = {str(number): array for number, array in enumerate(arrays)}
    return numbered | {_LAYOUT: np.frombuffer(layout, np.uint8)}


def _described(value: Any, arrays: list[Array]) -> Any:
    """As JSON data, in which all but a scalar is a list that begins with its kind."""
    if isinstance(value, Tensor):
        arrays.append(as_array(value.detach()).copy())
        return ["tensor", len(arrays) - 1, value.device.type == "cpu"]
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        arrays.append(np.array(value))
        return ["array" if isinstance(value, np.ndarray) else "number", len(arrays) - 1]
    if type(value) in (bool, int, float, str, type(None)):
        return value
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return ["generator", value.bit_generator.state]
    if type(value) is random.Random:
        return ["random", _described(value.getstate(), arrays)]
    if type(value) in _MAPPINGS.values():
        return ["mapping", type(value).__name__, _described(list(value.items()), arrays)]
    if type(value) is collections.defaultdict and value.default_factory in _DEFAULTS.values():
        default = type(value.default_factory()).__name__  # type: ignore[misc]
        return ["defaultdict", default, _described(list(value.items()), arrays)]
    if type(value) is collections.deque:
        return ["deque", _described(list(value), arrays), value.maxlen]
    if type(value) in _SEQUENCES.values():
        return [type(value).__name__, [_described(each, arrays) for each in value]]
    raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def unflatten(saved: Tensors, device: str | torch.device) -> Any:
    """The reverse of `flatten`, or None for no tensors. What was on a GPU goes to `device`."""

    def built(node: Any) -> Any:
        match node:
            case ["tensor", number, on_host]:
                return torch.from_numpy(saved[str(number)]).to("cpu" if on_host else device)
            case ["array", number]:
                return saved[str(number)]
            case ["number", number]:
                return saved[str(number)][()]
            case ["generator", state]:
                generator = np.random.default_rng()
                generator.bit_generator.state = state
                return generator
            case ["random", state]:
                own = random.Random()
                own.setstate(built(state))
                return own
            case ["mapping", kind, items]:
                return _MAPPINGS[kind](dict(built(items)))
            case ["defaultdict", default, items]:
                return collections.defaultdict(_DEFAULTS[default], built(items))
            case ["deque", items, most]:
                return collections.deque(built(items), most)
            case [kind, items]:
                return _SEQUENCES[kind](map(built, items))
        return node

    return built(json.loads(saved[_LAYOUT].tobytes())) if saved else None
