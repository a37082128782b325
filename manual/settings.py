"""The reference of recipes, sweeps and rule options, from the classes that check them."""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from hiddenranks._common.configs import shipped_defaults
from hiddenranks._common.settings import Settings
from hiddenranks.envs.junqi import options as junqi
from hiddenranks.envs.registry import GAMES
from hiddenranks.envs.republic import options as republic
from hiddenranks.train.recipe.algorithms import SUPERVISED
from hiddenranks.train.recipe.loading import default_recipe
from hiddenranks.train.recipe.settings import Recipe
from hiddenranks.train.sweeps.config import SweepSettings
from manual.blocks import ROOT

# Where a default is None or is worked out later, the description ends by saying what it comes to.
OWN_DEFAULT = "Default: "
_PLAIN_TYPES = {bool: "`true` or `false`", str: "text"}
_NUMBERS = {int: "whole number", float: "number"}
_LIMITS = ("ge", "gt", "le", "min_length", "max_length")
_POWERS = {10**15: "10¹⁵", 2**63 - 1: "2⁶³ − 1"}  # noqa: RUF001
_GENTLER_CASES = {
    "other_network": "a network other than the scorer",
    "scorer_with_init": "the scorer, with `init`",
    "other_network_with_init": "another network with `init`, on top of the first row",
}

# The values that a file gives to a table's keys, for each game.
Defaults = Mapping[str, Mapping[str, Any]]


def passages() -> dict[str, str]:
    recipes = {game: default_recipe(game) for game in GAMES}
    for recipe in recipes.values():
        del recipe["game"]  # It chooses the defaults, and so has none itself.
    found = {
        "recipe-keys": _keys(Recipe, recipes),
        "gentler-defaults": _gentler_defaults(),
        "sweep-keys": _keys(SweepSettings, {}),
        "built-in-recipes": _files(ROOT / "configs"),
        "built-in-sweeps": _files(ROOT / "configs" / "sweeps"),
        "republic-options": _options(republic.Options),
        "republic-presets": _presets(republic.PRESETS),
        "junqi-options": _options(junqi.Options),
        "junqi-presets": _presets(junqi.PRESETS),
    }
    for name, options in SUPERVISED.items():
        found[f"{name}-options"] = _keys(options, dict.fromkeys(GAMES, shipped_defaults(name)))
    return found


def table_in(field: FieldInfo) -> type[Settings] | None:
    """The class of a field that is a table with keys of its own, or a list of such tables."""
    for kind in (field.annotation, *get_args(field.annotation)):
        if isinstance(kind, type) and issubclass(kind, Settings):
            return kind
    return None


def _keys(model: type[Settings], defaults: Defaults, prefix: str = "") -> str:
    """A list of the plain keys, and then a section for each table."""
    entries = []
    sections = []
    # The other keys of a table depend on its class, so that is read first.
    names = sorted(model.model_fields, key=lambda name: name != "class")
    for name in names:
        field = model.model_fields[name]
        given = {game: values[name] for game, values in defaults.items() if name in values}
        if table := table_in(field):
            sections.append(_section(name, field, table, given))
        else:
            entry = f"- **`{prefix}{name}`** ({_values_of(field)}): {field.description}"
            entries.append(entry + _default_sentence(field, given))
    return "\n\n".join(["\n".join(entries), *sections])


def _section(name: str, field: FieldInfo, table: type[Settings], defaults: Defaults) -> str:
    if get_origin(field.annotation) is not list:
        return f"### `[{name}]`\n\n{field.description}\n\n{_keys(table, defaults, f'{name}.')}"
    most = _limits_in(field.metadata)["max_length"]
    about = f"{field.description} There can be up to {most}, and `N` counts them from 0."
    return f"### `[[{name}]]`\n\n{about}\n\n{_keys(table, {}, f'{name}.N.')}"


def _default_sentence(field: FieldInfo, given: Mapping[str, Any]) -> str:
    if OWN_DEFAULT in (field.description or ""):
        return ""
    if not given and field.is_required():
        return " It is required."
    if not given:
        return f" Default: `{_as_toml(field.get_default(call_default_factory=True))}`."
    shown = {game: f"`{_as_toml(value)}`" for game, value in given.items()}
    if len(set(shown.values())) == 1:
        return f" Default: {next(iter(shown.values()))}."
    by_game = " and ".join(f"{value} in {game.title()}" for game, value in shown.items())
    return f" Default: {by_game}."


def _values_of(field: FieldInfo) -> str:
    return _in_words(field.annotation, _limits_in(field.metadata))


def _limits_in(metadata: list[Any]) -> dict[str, float]:
    return {
        name: getattr(each, name) for each in metadata for name in _LIMITS if hasattr(each, name)
    }


def _in_words(kind: Any, limits: Mapping[str, float]) -> str:
    origin = get_origin(kind)
    parts = get_args(kind)
    if origin is Annotated:
        return _in_words(parts[0], _limits_in(parts[1].metadata))
    if origin in (Union, UnionType):
        return _one_of([_in_words(each, limits) for each in parts if each is not NoneType])
    if origin is Literal:
        return _one_of([f"`{_as_toml(each)}`" for each in parts])
    if origin is list:
        return f"a list of {_length(limits)} items, each {_in_words(parts[0], {})}"
    if origin is dict:
        return "a table" if parts[1] is Any else f"a table, each value {_in_words(parts[1], {})}"
    if kind in _NUMBERS:
        return f"a {_NUMBERS[kind]}{_range(limits)}"
    return _PLAIN_TYPES[kind]


def _one_of(choices: list[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def _length(limits: Mapping[str, float]) -> str:
    most = _number(limits["max_length"])
    if "min_length" not in limits:
        return f"up to {most}"
    least = _number(limits["min_length"])
    return most if least == most else f"{least} to {most}"


def _range(limits: Mapping[str, float]) -> str:
    if not limits:
        return ""
    if "gt" in limits:
        return f" above {_number(limits['gt'])}, up to {_number(limits['le'])}"
    return f" from {_number(limits['ge'])} to {_number(limits['le'])}"


def _number(value: float) -> str:
    if value % 1:
        return str(value)
    return _POWERS.get(int(value), f"{int(value):,}")


def _as_toml(value: Any) -> str:
    if isinstance(value, dict) and value:
        pairs = ", ".join(f"{key} = {_as_toml(each)}" for key, each in value.items())
        return f"{{ {pairs} }}"
    if type(value) is int and value >= 10_000:
        return f"{value:_}"
    return json.dumps(value)


def _assignments(values: Mapping[str, Any], prefix: str = "") -> str:
    return ", ".join(f"`{prefix}{key} = {_as_toml(value)}`" for key, value in values.items())


def _gentler_defaults() -> str:
    lines = ["| when the run trains | these defaults change |", "|---|---|"]
    for case, layer in shipped_defaults("gentler-training").items():
        changes = [_assignments(values, f"{table}.") for table, values in layer.items()]
        lines.append(f"| {_GENTLER_CASES[case]} | {', '.join(changes)} |")
    return "\n".join(lines)


def _files(folder: Path) -> str:
    lines = []
    for path in sorted(folder.glob("*.toml"), key=lambda path: path.stem):
        link = f"../../{path.relative_to(ROOT).as_posix()}"
        lines.append(f"- [`{path.stem}`]({link}): {_opening_comment(path)}")
    return "\n".join(lines)


def _opening_comment(path: Path) -> str:
    lines = path.read_text("utf-8").splitlines()
    comment = itertools.takewhile(lambda line: line.startswith("#"), lines)
    return " ".join(line.lstrip("# ") for line in comment)


def _options(model: type[Settings]) -> str:
    lines = ["| option | values | default | meaning |", "|---|---|---|---|"]
    for name, field in model.model_fields.items():
        default = _as_toml(field.default)
        lines.append(f"| `{name}` | {_values_of(field)} | `{default}` | {field.description} |")
    return "\n".join(lines)


def _presets(presets: Mapping[str, Mapping[str, Any]]) -> str:
    lines = ["| preset | what it sets |", "|---|---|"]
    for name, values in presets.items():
        lines.append(f"| `{name}` | {_assignments(values) or 'nothing: these are the defaults'} |")
    return "\n".join(lines)
