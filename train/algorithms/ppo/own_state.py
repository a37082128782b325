"""What a subclass of `PPO` keeps in attributes of its own, and a checkpoint must therefore hold."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import InputError
from hiddenranks.train import torch_state
from hiddenranks.train.torch_state import flatten, unflatten, within

Kind = TypeVar("Kind")


class OwnState:
    """The attributes of a model that has just been built, but for those named `inherited`.

    A *part* is restored in place: a module, a parameter, or anything else with a `state_dict`, such
    as an optimiser. *Data* is assigned again, and is kept only once it has changed, so that an
    option which is edited in the run's recipe takes effect.
    """

    def __init__(self, model: Any, inherited: Collection[str]) -> None:
        self._model = model
        self._inherited = inherited
        self._parts = self._find_parts()
        self._first_data = {name: flatten(value) for name, value in self._data().items()}

    def parts(self, kind: type[Kind]) -> dict[str, Kind]:
        """By their attributes' names, with the place of any that is in a list or a dict."""
        return {name: part for name, part in self._parts.items() if isinstance(part, kind)}

    def parameters(self) -> list[Tensor]:
        of_modules = [each for part in self.parts(nn.Module).values() for each in part.parameters()]
        return list(dict.fromkeys([*of_modules, *self.parts(Tensor).values()]))

    def refresh(self) -> None:
        """Follow attributes that have been assigned anew. A resumed run must find each of them."""
        found = self._find_parts()
        for name in found.keys() ^ self._parts.keys():
            raise InputError(
                f"self.{name} has come or gone since __init__, so the run could not be resumed; "
                "make every module and optimiser there"
            )
        self._parts = found

    def part_tensors(self) -> Tensors:
        """Of all the parts but the modules, which the trainer keeps with its own."""
        tensors: Tensors = {}
        for name, part in self._other_parts().items():
            tensors |= within(name, _tensors_of(part))
        return tensors

    def restore_parts(self, saved: Tensors) -> None:
        for name, part in self._other_parts().items():
            _load(part, under(name, saved), self._model.device)

    def _other_parts(self) -> dict[str, Any]:
        return {name: x for name, x in self._parts.items() if not isinstance(x, nn.Module)}

    def data_tensors(self) -> Tensors:
        data = self._data()
        return flatten({name: data[name] for name in data if self._has_changed(name, data[name])})

    def restore_data(self, saved: Tensors) -> None:
        for name, value in (unflatten(saved, self._model.device) or {}).items():
            if name not in self._inherited:
                setattr(self._model, name, value)

    def _has_changed(self, name: str, value: Any) -> bool:
        first = self._first_data.get(name, {})
        now = flatten(value)
        return now.keys() != first.keys() or not all(np.array_equal(now[x], first[x]) for x in now)

    def _attributes(self) -> dict[str, Any]:
        attributes = vars(self._model).items()
        return {name: value for name, value in attributes if name not in self._inherited}

    def _find_parts(self) -> dict[str, Any]:
        attributes = self._attributes().items()
        return dict(part for name, value in attributes for part in _parts_in(name, value))

    def _data(self) -> dict[str, Any]:
        data = {}
        for name, value in self._attributes().items():
            if not any(_parts_in(name, value)):
                with contextlib.suppress(TypeError):  # Only `__init__` can make such a thing again.
                    flatten(value)
                    data[name] = value
        return data


def _parts_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    is_learned = isinstance(value, Tensor) and value.requires_grad and value.is_leaf
    has_state = hasattr(value, "state_dict") and hasattr(value, "load_state_dict")
    if is_learned or isinstance(value, nn.Parameter) or (has_state and not isinstance(value, type)):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parts_in(f"{name}[{key}]", item)


def _tensors_of(part: Any) -> Tensors:
    if isinstance(part, Optimizer):
        return torch_state.optimizer_tensors(part, {})
    return flatten(part if isinstance(part, Tensor) else dict(part.state_dict()))


def _load(part: Any, saved: Tensors, device: torch.device) -> None:
    if isinstance(part, Optimizer):
        torch_state.load_optimizer(part, {}, saved)
    elif isinstance(part, Tensor):
        part.detach().copy_(unflatten(saved, device))
    else:
        part.load_state_dict(unflatten(saved, device))
