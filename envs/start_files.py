"""Files of fixed starts."""

import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import lower_keys

MOST_STARTS = 100_000
_MOST_BYTES = 64 << 20
_LIST_OF_STARTS = re.compile(r"\s*\[\s*[\[{]")  # A bare deck is a list too, but of numbers.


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
    for place, part in _parts(path, text):
        if _LIST_OF_STARTS.match(part):
            yield from _listed(place, part)
            continue
        with files.blaming(place):
            if part.strip() in ("[", "{") and part.strip() != text.strip():
                raise InputError("a .jsonl file has a whole start on each line; name this .json")
            value = files.parse_json(part)
        yield place, value


def _parts(path: Path, text: str) -> Iterator[tuple[str, str]]:
    """Each JSON text in a file, with its place."""
    if path.suffix.lower() != ".jsonl":
        yield str(path), text
        return
    number, read = 1, 0
    for line in re.finditer(r"\S.*", text):
        number += text.count("\n", read, line.start())
        read = line.start()
        yield f"{path}, line {number}", line[0]


def _listed(place: str, text: str) -> Iterator[tuple[str, Any]]:
    """One at a time, so that a list past the limit is never built."""
    items = files.parse_json_list(text)
    for number in itertools.count(1):
        with files.blaming(place):
            found = list(itertools.islice(items, 1))
        if not found:
            return
        yield f"{place}, start {number}", found[0]


def require_few(starts: int) -> None:
    if starts > MOST_STARTS:
        raise InputError(f"the number of starts may be at most {MOST_STARTS:,}, and there are more")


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
