"""A caller's changes to a sweep's file."""

from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import lower_keys
from hiddenranks.envs.registry import make_game
from hiddenranks.train.recipe.keys import names_an_item, nested, path_of, with_value
from hiddenranks.train.recipe.layers import lay_over, plain
from hiddenranks.train.recipe.loading import default_recipe, named_game

_TABLES = ("rules", "ppo", "league", "evaluation", "network", "algorithm", "play")


def plain_changes(settings: object) -> dict[str, Any]:
    """As the values that a file would hold."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"settings must be a dict shaped like a sweep, not {brief(settings)}")
    return files.parse_toml(as_toml({str(key): x for key, x in (settings or {}).items()}))


def as_toml(values: Mapping[str, Any]) -> str:
    try:
        return tomli_w.dumps(plain(values, files.MOST_NESTING))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a sweep holds only what a TOML file could: {error}") from None


def with_changes(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A sweep's values, whose grid has dotted keys, with these changes."""
    game = named_game(values)
    others = {}
    for key, value in changes.items():
        head, *rest = path_of(key)
        if head == "grid" and rest:
            values = values | {"grid": _with_axis(game, values.get("grid", {}), key, value)}
        elif head == "play" and rest:
            values = with_value(values, [head, *rest], value)
        else:
            others[key] = value
    layer = nested(others)
    if layer.get("game", values["game"]) != values["game"]:
        raise InputError(f"the sweep is for {game}, and its game cannot be changed")
    for key in layer:
        head, *rest = path_of(key)
        # An item is changed within the list or table that would otherwise apply.
        if names_an_item([head, *rest]) and head not in ("cases", "seeds"):
            usual = {"variants": [], **default_recipe(game)}.get(head)
            values = {head: usual} | values
    for part in _TABLES:
        if isinstance(values.get(part), dict):
            values = values | {part: lower_keys(values[part])}
    return _without_none(lay_over(game, values, layer))


def _with_axis(game: str, grid: dict[str, Any], key: str, choices: Any) -> dict[str, Any]:
    """A rule needs no `rules.` in a grid."""
    path = path_of(key.partition(".")[2])
    if path[0] in make_game(game).options.model_dump():
        path = ["rules", *path]
    return grid | {".".join(path): choices}


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }


def texts_in(value: Any) -> Iterator[str]:
    """Every key and text in some changes. Of `opponents.NAME` it is the name."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from texts_in(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield key.partition("opponents.")[2] or key
            yield from texts_in(each)


def set_flags(changes: Mapping[str, Any]) -> list[str]:
    """The `--set` flags that make these changes."""
    return [word for key, value in changes.items() for word in ("--set", f"{key}={_inline(value)}")]


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_inline(key)}={_inline(x)}' for key, x in value.items())}}}"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()
