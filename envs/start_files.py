"""Files of fixed starts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief
from hiddenranks._common.settings import lower_keys

_MOST_BYTES = 64 << 20


def read(path: Path, options: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    """`options` are the game's. A bare value, such as a deck, is taken for the first of them."""
    with files.blaming(path):
        text = files.read_text(path, _MOST_BYTES)
    lines = text.splitlines() if path.suffix.lower() == ".jsonl" else [text]
    recorded = set()  # A record file has each deal once for every rotation.
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = f"{path}, line {number}" if lines[1:] else str(path)
            with files.blaming(place):
                start = as_options(value := files.parse_json(line), options)
                if isinstance(value, Mapping) and "start" in lower_keys(value):
                    if repr(start) in recorded:
                        continue
                    recorded.add(repr(start))
            yield start | {PLACE: place}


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
