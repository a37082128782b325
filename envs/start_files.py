"""Files of fixed starts."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import lower_keys

_MOST_BYTES = 64 << 20


def read(path: Path, options: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """`options` are the game's. A bare value, such as a deck, is taken for the first of them."""
    recorded = set()  # A record file has each deal once for every rotation.
    for place, value in _values(path):
        with files.blaming(place):
            start = as_options(value, options)
        if isinstance(value, Mapping) and "start" in lower_keys(value):
            if repr(start) in recorded:
                continue
            recorded.add(repr(start))
        yield start | {PLACE: place}


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each start as it is written, with its place."""
    with files.blaming(path):
        text = files.read_text(path, _MOST_BYTES)
    parts: Iterable[tuple[str, str]] = [(str(path), text)]
    if path.suffix.lower() == ".jsonl":
        parts = ((f"{path}, line {n}", x) for n, x in enumerate(text.split("\n"), 1) if x.strip())
    for place, part in parts:
        with files.blaming(place):
            if part.strip() in ("[", "{") and part.strip() != text.strip():
                raise InputError("a .jsonl file has a whole start on each line; name this .json")
            value = files.parse_json(part)
        if isinstance(value, list) and value and all(isinstance(x, list | dict) for x in value):
            yield from ((f"{place}, start {n}", each) for n, each in enumerate(value, 1))
        else:
            yield place, value


PLACE = "from"  # `reset` passes over this key, which says where a start was read


def as_options(value: Any, options: tuple[str, ...]) -> dict[str, Any]:
    if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
        raise InputError(f"a start is a dict with {' or '.join(options)}, not {brief(value)}")
    if isinstance(value, Mapping):
        named = lower_keys(value)
        if "start" in named:  # a record
            return as_options(named["start"], options)
        if named.keys() & {*options}:
            return named
    return {options[0]: value}
