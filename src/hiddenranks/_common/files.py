"""Reading files as people save them, and writing files that a crash cannot leave half done."""

import codecs
import contextlib
import errno
import itertools
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from hiddenranks._common.errors import InputError, brief, notify

MOST_NESTING = 32
_PARTIAL = re.compile(r"\.(?P<name>.+)\.[0-9a-f]{8}\.partial")  # as `replacing` names it
_MARK = re.compile(r"\s*([\[,\]])\s*")  # round the items of a JSON list


def read_bytes(path: Path, most: int | None) -> bytes:
    """Errors leave the path out, for the caller to add with `blaming`.

    A file that we write ourselves has no `most`, or we could write one that we then refuse.
    """
    try:
        with path.open("rb") as file:
            data = file.read(-1 if most is None else most + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if most is not None and len(data) > most:
        raise InputError(f"such a file is at most {in_words(most)}")
    return data


def read_text(path: Path, most: int | None) -> str:
    return decode(read_bytes(path, most))


def in_words(size: int) -> str:
    for unit, shift in (("GB", 30), ("MB", 20)):
        if size >= 1 << shift:
            return f"{size / (1 << shift):.3g} {unit}"
    return f"{size / 1024:.3g} KB"


def encoding_of(head: bytes) -> str:
    """Notepad's "Unicode" and PowerShell's `>` write UTF-16, with a mark that says so."""
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode(data: bytes) -> str:
    """Text without its BOM, and with `\\n` ending every line."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str) -> Any:
    with _explaining_json(text):
        values = json.loads(text, object_pairs_hook=_once_each)
        return shallow(values) if text.count("[") + text.count("{") > MOST_NESTING else values


def parse_json_list(text: str) -> Iterator[Any]:
    """The items of a list that is not empty, each parsed only when it is asked for."""
    decoder = json.JSONDecoder(object_pairs_hook=_once_each)
    with _explaining_json(text):
        mark = _MARK.match(text)
        while mark and mark[1] != "]":
            item, end = decoder.raw_decode(text, mark.end())
            yield shallow(item, MOST_NESTING - 1)
            mark = _MARK.match(text, end)
            if not mark or mark[1] == "[":
                raise json.JSONDecodeError("Expecting ',' delimiter", text, end)
        if mark and mark.end() < len(text):
            raise json.JSONDecodeError("Extra data", text, mark.end())


@contextlib.contextmanager
def _explaining_json(text: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise _too_deep() from None
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise InputError("the JSON is cut off" if text.strip() else "it is empty") from None
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(f"not valid JSON at {line}column {error.colno}: {error.msg}") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a number has too many digits") from None


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise InputError(f"{brief(key)} is given twice")
        values[key] = value
    return values


def parse_toml(text: str) -> dict[str, Any]:
    import tomllib

    try:
        return dict(shallow(tomllib.loads(text)))
    except RecursionError:
        raise _too_deep() from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"not valid TOML: {error}") from None


def shallow(value: Any, room: int = MOST_NESTING) -> Any:
    """`value`, unless it is nested so deeply that walking it could overflow the stack."""
    if isinstance(value, dict | list):
        if not room:
            raise _too_deep()
        for each in value.values() if isinstance(value, dict) else value:
            if type(each) is not int:
                shallow(each, room - 1)
    return value


def _too_deep() -> InputError:
    return InputError(f"its values are nested too deeply: {MOST_NESTING} levels at most")


def check_format(version: object, newest: int) -> None:
    if isinstance(version, bool) or not isinstance(version, int | float) or version % 1 != 0:
        raise InputError(f"format is {brief(version)}, and must be a whole number such as {newest}")
    if not 1 <= version <= newest:
        advice = "; upgrade hiddenranks" if version > newest else ""
        raise InputError(
            f"format is {brief(version)}, and this release reads up to {newest}{advice}"
        )


@contextlib.contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put a file, line or key in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        blamed = InputError(f"{place}: {error}")
        for note in getattr(error, "__notes__", []):
            blamed.add_note(note)
        raise blamed from error.__cause__


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error in writing names no file by itself."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextlib.contextmanager
def replacing(path: Path, old_to: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole and on the disk."""
    path = path.resolve() if path.is_symlink() else path
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")  # One for each writer.
    try:
        with naming(path):
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if old_to and path.exists():
                path.replace(old_to)
            partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def partials_in(folder: Path) -> Iterator[tuple[str, Path]]:
    """The files there that are being written, or whose writers were killed, with their names."""
    for path in folder.glob(".*.partial"):
        if found := _PARTIAL.fullmatch(path.name):
            yield found["name"], path


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def keep_aside(path: Path) -> Path:
    """Rename `a.csv` to `a.kept-1.csv`, or to the first such name that is free."""
    names = (path.with_suffix(f".kept-{number}{path.suffix}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))


class DerivedFiles:
    """Files that can be made again from others. One that cannot be written stops nothing."""

    def __init__(self, when: str) -> None:
        """`when` says when another try will come."""
        self._when = when
        self.stale: set[Path] = set()

    @contextlib.contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        try:
            with naming(path):
                yield path
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):  # Then nothing else is safe either.
                raise
            if path not in self.stale:
                notify(
                    f"warning: cannot write {path} ({error.strerror}); is it open in another "
                    f"program? It will be written {self._when}."
                )
            self.stale.add(path)
        else:
            self.stale.discard(path)
