"""Finding and reading the file of a recipe or a sweep."""

import os
from pathlib import Path

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, unknown, user_path

_MOST_BYTES = 1 << 20


def find_config(source: object, what: str, folder: Path) -> Path:
    """A user's file, or one of the package's by name."""
    path = user_path(source)
    if os.path.isfile(path):
        return path
    shipped = {each.stem: each for each in sorted(folder.glob("*.toml"))}
    if str(path).lower() in shipped:
        return shipped[str(path).lower()]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no {what} file {path}; built in are: {', '.join(shipped)}")
    named = "game or recipe" if what == "recipe" else what
    raise InputError(f"{unknown(named, str(path), shipped)}; or give a .toml file")


def read_config(path: Path) -> str:
    return files.read_text(path, _MOST_BYTES)


def require_readable(text: str, what: str) -> None:
    """For a file that we will write, and may have to read."""
    if len(text.encode(errors="replace")) > _MOST_BYTES:
        raise InputError(f"a {what} is at most {files.in_words(_MOST_BYTES)} as a file")
