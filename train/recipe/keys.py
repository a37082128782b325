"""Dotted keys, such as `ppo.entropy`, `opponents.greedy` and `variants.0.weight`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, folded

_INDEX = re.compile(r"\[(\d+)\]")


def path_of(key: str) -> list[str]:
    """The names along a key. Those that are the user's own keep their letter case."""
    head, dot, rest = key.partition(".")
    if folded(head) == "opponents" and dot:  # The rest is one name, which may be a path.
        return ["opponents", rest.strip()]
    names = _INDEX.sub(r".\1", key).split(".")
    if not all(name.strip() for name in names) or len(names) > files.MOST_NESTING:
        raise InputError(f"{brief(key)} is not a key, such as ppo.entropy")
    path: list[str] = []
    for name in names:
        path.append(name.strip() if "options" in path else folded(name))
    return path


def names_an_item(path: Sequence[str]) -> bool:
    """Whether it is one opponent or one item of a list, which a layer would replace whole."""
    return len(path) > 1 and (path[0] == "opponents" or any(map(str.isdecimal, path)))


def nested(settings: Mapping[Any, Any]) -> dict[str, Any]:
    """In the shape of a file. A key that names an item stays dotted, and comes after the rest."""
    layer: dict[str, Any] = {}
    items = {}
    paths = {key: path_of(str(key)) for key in settings}
    if len({tuple(path) for path in paths.values()}) < len(paths):
        keys = [".".join(path) for path in paths.values()]
        raise InputError(f"{brief(max(keys, key=keys.count))} is given twice")
    for key in sorted(settings, key=lambda key: len(paths[key])):
        if names_an_item(paths[key]):
            items[".".join(paths[key])] = settings[key]
        else:
            layer = with_value(layer, paths[key], settings[key])
    return layer | items


def with_value(whole: Any, path: Sequence[str], value: Any, above: str = "") -> Any:
    """A copy of a table or a list with one value set. A list's next free place adds an item."""
    if not path:
        return value
    name = path[0]
    here = f"{above}.{name}" if above else name
    if isinstance(whole, list | tuple):
        if not name.isdecimal() or int(name[:9]) > len(whole):
            raise InputError(f"cannot set {here}: give a number from 0 to {len(whole)} for an item")
        items = [*whole, None] if int(name) == len(whole) else list(whole)
        items[int(name)] = with_value(items[int(name)], path[1:], value, here)
        return items
    if isinstance(whole, str) and above in ("algorithm", "network"):
        whole = {"class": whole}
    if not isinstance(whole, Mapping | None):
        raise InputError(f"cannot set {here}: {above} is {brief(whole)}, and has no parts")
    table = dict(whole or {})
    same = (key for key in table if key == name or (name.islower() and folded(str(key)) == name))
    key = next(same, name)
    table[key] = with_value(table.get(key), path[1:], value, here)
    return table
