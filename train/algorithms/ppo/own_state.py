"""What a subclass of `PPO` keeps in its attributes, and a checkpoint must therefore hold."""

import functools
import zlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from hiddenranks._common.arrays import Tensors, under
from hiddenranks._common.errors import InputError, warn_once
from hiddenranks.agents.identity import digest
from hiddenranks.train import torch_state
from hiddenranks.train.algorithms.ppo.sharing import HYPERPARAMETERS
from hiddenranks.train.torch_state import flatten, unflatten, within

Kind = TypeVar("Kind")


class _Place(NamedTuple):
    """An attribute, or an item of a list or a dict that has parts in it."""

    holder: Any
    key: Any

    @property
    def value(self) -> Any:
        return self.holder[self.key]


class OwnState:
    """The attributes of a model that has just been built, but for those named `inherited`.

    A *part* is restored in place: a module, a parameter, a torch generator, or anything else with
    a `state_dict`, such as an optimiser. *Data* is assigned again, and is kept only once it has
    changed, so that a setting which is edited in the run's recipe takes effect.
    """

    def __init__(self, model: Any, inherited: Collection[str]) -> None:
        self._model = model
        self._inherited = {*inherited} - {*HYPERPARAMETERS}
        self._parts = self._find_parts()
        data = {name: place.value for name, place in self._data().items()}
        self._first_checksums = {name: _checksum(value) for name, value in data.items()}
        self._first_numbers = {name: x for name, x in data.items() if type(x) in (int, float, bool)}
        self._unsaved = {
            name: digest(data[name]) for name in data if self._first_checksums[name] is None
        }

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
            try:
                tensors |= within(name, _tensors_of(part))
            except TypeError as error:
                raise InputError(f"the state of self.{name} cannot be saved: {error}") from None
        return tensors

    def restore_parts(self, saved: Tensors) -> None:
        for name, part in self._other_parts().items():
            _load(part, under(name, saved), self._model.device)

    def _other_parts(self) -> dict[str, Any]:
        return {name: x for name, x in self._parts.items() if not isinstance(x, nn.Module)}

    def data_tensors(self) -> Tensors:
        changed = {}
        for name, place in self._data().items():
            checksum = _checksum(place.value)
            if checksum is None:
                self._warn_if_changed(name, place.value)
            elif checksum != self._first_checksums.get(name):
                changed[name] = place.value
        frozen = [not each.requires_grad for each in self._all_parameters()]
        return flatten(
            {
                "changed": changed,
                "frozen": frozen,
                "settings": self._settings(),
                "first": self._first_numbers,
            }
        )

    def restore_data(self, saved: Tensors) -> None:
        """A number that new settings start from another value begins again from there."""
        stored = unflatten(saved, self._model.device)
        if stored is None:
            return
        has_new_settings = stored["settings"] != self._settings()
        places = self._data()
        for name, value in stored["changed"].items():
            if has_new_settings and stored["first"].get(name) != self._first_numbers.get(name):
                continue
            holder, key = places.get(name) or _Place(vars(self._model), name)
            if name not in self._inherited and not isinstance(holder, tuple):
                holder[key] = value
        for parameter, frozen in zip(self._all_parameters(), stored["frozen"], strict=True):
            if parameter.requires_grad == frozen:
                parameter.requires_grad_(not frozen)

    def _warn_if_changed(self, name: str, value: Any) -> None:
        if name not in self._unsaved or digest(value) != self._unsaved[name]:
            warn_once(
                f"a checkpoint cannot hold self.{name}, which has changed since __init__, so a "
                "resumed run will begin it afresh; give it state_dict and load_state_dict"
            )

    def _settings(self) -> str:
        return str(self._model.recipe.model_dump(include={"algorithm", "ppo"}))

    def _all_parameters(self) -> list[Tensor]:
        return [*self._model.policy.parameters(), *self.parameters()]

    def _places(self) -> dict[str, _Place]:
        attributes = vars(self._model)
        own = [name for name in attributes if name not in self._inherited]
        return dict(each for name in own for each in _places_in(name, _Place(attributes, name)))

    def _find_parts(self) -> dict[str, Any]:
        return {name: x.value for name, x in self._places().items() if _is_part(x.value)}

    def _data(self) -> dict[str, _Place]:
        return {name: x for name, x in self._places().items() if not _is_part(x.value)}


def _checksum(value: Any) -> int | None:
    """None for what a checkpoint cannot hold."""
    try:
        tensors = flatten(value)
    except TypeError:
        return None
    return functools.reduce(lambda crc, each: zlib.crc32(each.tobytes(), crc), tensors.values(), 0)


def _is_part(value: Any) -> bool:
    is_learned = isinstance(value, Tensor) and value.requires_grad and value.is_leaf
    has_state = hasattr(value, "state_dict") and hasattr(value, "load_state_dict")
    is_stateful = has_state and not isinstance(value, type)
    return is_learned or is_stateful or isinstance(value, nn.Parameter | torch.Generator)


def _places_in(name: str, place: _Place) -> Iterator[tuple[str, _Place]]:
    """It opens only those lists and dicts that have a part somewhere in them."""
    value = place.value
    inside: list[tuple[str, _Place]] = []
    if isinstance(value, list | tuple | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            inside += _places_in(f"{name}[{key}]", _Place(value, key))
    if any(_is_part(each.value) for _, each in inside):
        yield from inside
    else:
        yield name, place


def _tensors_of(part: Any) -> Tensors:
    if isinstance(part, Optimizer):
        return torch_state.optimizer_tensors(part, {})
    if isinstance(part, torch.Generator):
        return flatten(part.get_state())
    return flatten(part if isinstance(part, Tensor) else part.state_dict())


def _load(part: Any, saved: Tensors, device: torch.device) -> None:
    if isinstance(part, Optimizer):
        torch_state.load_optimizer(part, {}, saved)
    elif isinstance(part, torch.Generator):
        part.set_state(unflatten(saved, device))
    elif isinstance(part, Tensor):
        part.detach().copy_(unflatten(saved, device))
    else:
        part.load_state_dict(unflatten(saved, device))
