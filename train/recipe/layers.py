"""Laying one set of a recipe's values over another."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from hiddenranks._common.errors import InputError, brief, folded, user_path
from hiddenranks._common.settings import lower_keys
from hiddenranks.agents.code import Code
from hiddenranks.agents.spec import Name
from hiddenranks.envs.registry import make_game
from hiddenranks.train.recipe.keys import path_of, with_value

_MERGED = ("rules", "ppo", "league", "evaluation")
_WITH_A_CLASS = ("network", "algorithm")  # They are merged too. The rest are replaced whole.


def lay_over(game: str, base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """`layer` is in the shape that `keys.nested` gives."""
    budgets = [key for key in ("minutes", "steps") if layer.get(key) is not None]
    if len(budgets) > 1:
        raise InputError("give minutes or steps, not both")
    merged: dict[str, Any] = base | ({"minutes": None, "steps": None} if budgets else {})
    for key, value in layer.items():
        if key in _MERGED and not isinstance(value, Mapping | None):  # A later layer would hide it.
            raise InputError(f"{key} must be a table of names and values, not {brief(value)}")
        is_table = isinstance(merged.get(key), dict)
        if "." in key:
            merged = with_value(merged, path_of(key), value)
        elif key in _WITH_A_CLASS and isinstance(value, Mapping | str) and is_table:
            merged[key] = _lay_class_over(
                class_section(key, merged[key]), class_section(key, value)
            )
        elif key in _MERGED and isinstance(value, Mapping) and is_table:
            laid = lay_rules_over(game, merged[key], value) if key == "rules" else None
            merged[key] = merged[key] | lower_keys(value) if laid is None else laid
        elif key in _WITH_A_CLASS and not isinstance(value, Mapping | str | None):
            raise InputError(f"{key} must be a table of names and values, not {brief(value)}")
        elif key == "opponents" and isinstance(value, str):
            merged[key] = opponents_table(value)
        elif value is not None:
            merged[key] = value
    return merged


def opponents_table(given: Mapping[str, float] | str) -> Mapping[str, float]:
    """`[opponents]` in one form. A name alone stands for the only opponent, or population."""
    return {given: 1} if isinstance(given, str) else given


def class_section(what: str, given: Mapping[str, Any] | str) -> dict[str, Any]:
    """`[network]` or `[algorithm]` in one form, with a table of `options`.

    A name alone stands for its class. A sweep names single options, as `options.width`.
    """
    if isinstance(given, str):
        return {"class": given, "options": {}}
    single = [key for key in given if folded(str(key)).startswith("options.")]
    section = lower_keys({key: value for key, value in given.items() if key not in single})
    options = section.pop("options", None) or {}
    if not isinstance(options, Mapping):
        raise InputError(f"{what}.options must be a table of names and values")
    return section | {"options": {**options, **{x.partition(".")[2]: given[x] for x in single}}}


def _lay_class_over(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Options belong to their class."""
    same_class = base.get("class") in (None, layer.get("class", base.get("class")))
    options = base["options"] if same_class else {}
    return base | layer | {"options": options | layer["options"] or None}


def lay_rules_over(game: str, base: dict[str, Any], layer: Mapping[str, Any]) -> dict[str, Any]:
    """A new preset replaces the old one's values, and leaves what was chosen beyond them."""
    layer = lower_keys(layer)
    if "preset" in layer and "preset" in base:
        usual = make_game(game, {"preset": base["preset"]}).options.model_dump()
        base = {name: value for name, value in base.items() if usual.get(name) != value}
    return base | layer


def plain(value: Any, depth: int = 3) -> Any:
    """Settings from Python, with each path, class and array as a file would hold it."""
    if isinstance(value, Mapping) and depth:
        return {plain(key): plain(each, depth - 1) for key, each in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [plain(each, depth - 1) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, type):
        return Code.of(value).name
    # Absolute, so that a folder called "greedy" is not taken for the baseline.
    return str(Name.of(user_path(value).absolute())) if isinstance(value, os.PathLike) else value
