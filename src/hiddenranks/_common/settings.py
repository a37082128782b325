"""Validated settings (rules, positions, recipes) whose errors name the cause and the choices."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from hiddenranks._common.errors import InputError, UnknownOptionError, brief, folded

_MOST_PROBLEMS = 5
_LENGTHS = {"too_short": ("at least", "min_length"), "too_long": ("at most", "max_length")}
_SHOULD_BE = "Input should be "  # How most of pydantic's messages begin.


class Settings(BaseModel):
    """Checked values. Strict about types and keys; lenient about case, NumPy scalars and `1e6`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parse(cls, values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = error.errors()[:_MOST_PROBLEMS]
            cause = problems[0].get("ctx", {}).get("error")
            if isinstance(cause, UnknownOptionError) and not problems[0]["loc"]:
                raise cause from None
            raise InputError("\n".join(_describe(cls, each) for each in problems)) from None

    def chosen(self) -> dict[str, Any]:
        """The values that are no defaults, and those defaults that `_fill_in` would change."""
        own = self.model_dump(exclude_defaults=True)
        filled = self._fill_in(own)
        return {
            name: value
            for name, value in self.model_dump().items()
            if name in own or filled.get(name, value) != value
        }

    @classmethod
    def _fill_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A hook for defaults that depend on other values."""
        return values

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        tidy = {}
        fields = cls.model_fields
        for name, value in lower_keys(values).items():
            if name not in fields:
                raise UnknownOptionError(name, list(fields))
            tidy[name] = _tidy_value(value, fields[name])
        return cls._fill_in(tidy)


def lower_keys(values: Mapping[Any, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in values.items():
        name = folded(str(key))
        if name in lowered:
            raise InputError(f"{brief(name)} is given twice")
        lowered[name] = value
    return lowered


def _tidy_value(value: Any, field: FieldInfo) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    kind = field.annotation
    if get_origin(kind) is Literal:
        if isinstance(value, bool):  # True == 1, so it would pass for a choice of numbers.
            return str(value)
        return folded(value) if isinstance(value, str) else value
    if isinstance(value, list | tuple):
        if not any(issubclass(each, float) for each in {*map(type, value)}):
            return list(value)
        element = next(iter(get_args(kind)), None)
        counts = get_origin(kind) is list and int in (element, *get_args(element))
        return [as_count(each) for each in value] if counts else list(value)
    return as_count(value) if kind in (int, int | None) else value


def as_count(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _describe(model: type[Settings], problem: Any) -> str:
    path = "".join(f"[{key}]" if type(key) is int else f".{key}" for key in problem["loc"])[1:]
    if problem["type"] == "value_error":
        return f"{path}: {problem['ctx']['error']}" if path else str(problem["ctx"]["error"])
    if problem["type"] in _LENGTHS:
        bound, key = _LENGTHS[problem["type"]]
        limit = problem["ctx"][key]
        length = len(problem["input"])
        items = "item" if limit == 1 else "items"
        return f"{path} must have {bound} {limit} {items}, not {length}"
    wanted = _wanted(model, problem["loc"])
    if problem["type"] == "missing":
        return f"{path} is missing" + (f"; it must be {wanted}" if wanted else "")
    if problem["type"] in ("model_type", "dict_type"):
        wanted = "a table of names and values"
    if not wanted and not problem["msg"].startswith(_SHOULD_BE):
        return f"{path or 'it'} cannot be {brief(problem['input'])}: {problem['msg']}"
    wanted = wanted or problem["msg"].removeprefix(_SHOULD_BE)
    return f"{path or 'it'} must be {wanted}, not {brief(problem['input'])}"


def _wanted(model: Any, path: tuple[int | str, ...]) -> str | None:
    """In words, the values that the field at `path` takes."""
    field = None
    for key in path:
        if isinstance(key, int):
            model = get_args(model)[0]
            field = None
        elif field := getattr(model, "model_fields", {}).get(key):
            model = field.annotation
        else:
            return None
    if field is None:
        return None
    if model is bool:
        return "true or false"
    if get_origin(model) is Literal:
        return "one of " + ", ".join(map(repr, get_args(model)))
    limits = {
        name: getattr(limit, name)
        for limit in field.metadata
        for name in ("ge", "gt", "le")
        if hasattr(limit, name)
    }
    if "le" not in limits:
        return None
    number = "a whole number" if model in (int, int | None) else "a number"
    if "gt" in limits:
        return f"{number} above {limits['gt']}, up to {limits['le']}"
    return f"{number} from {limits['ge']} to {limits['le']}"
