"""The one rule for every path that a user gives us to write to.

A command may take a path that is free, or that holds its own earlier output. It refuses anything
else, and says how to go on. While it writes there, no other command can.
"""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import filelock

from hiddenranks._common import files
from hiddenranks._common.errors import FolderLockedError, InputError

LOCK = ".lock"


class Kind(NamedTuple):
    """What a command writes, and how it knows such a file again."""

    name: str  # as in "an exported table"
    recognises: Callable[[Path], object]  # It may raise an `InputError` to say no.


def holds(path: Path, kind: Kind) -> bool:
    try:
        return path.is_file() and bool(kind.recognises(path))
    except InputError:
        return False


def require_free(path: Path, kind: Kind | None) -> None:
    """Refuse a path that holds anything but a file of this kind. With None, nothing is replaced."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return
    if not (kind and holds(path, kind)):
        raise _refusal(path, kind and kind.name)


def require_empty(folder: Path) -> None:
    """What a process killed at its very start leaves behind does not count."""
    if folder.exists() and (not folder.is_dir() or any(map(_is_content, folder.iterdir()))):
        raise _refusal(folder, "an empty folder")


def _is_content(path: Path) -> bool:
    return path.name != LOCK and not path.match(".*.partial")


def _refusal(path: Path, wanted: str | None) -> InputError:
    problem = f"already exists and is not {wanted}" if wanted else "already exists"
    return InputError(f"{path} {problem}; choose another path, or move it away first")


@contextlib.contextmanager
def claimed(path: Path, kind: Kind | None) -> Iterator[None]:
    """Inside, the caller alone may replace this file."""
    require_free(path, kind)
    path.parent.mkdir(parents=True, exist_ok=True)
    real = path.resolve()
    lock = _lock_of(real)
    with _holding(lock, f"another process is writing {path}; wait for it, or choose another path"):
        try:
            require_free(path, kind)  # Its last holder may have filled it.
            for name, partial in files.partials_in(real.parent):
                if name == real.name:
                    partial.unlink(missing_ok=True)
            yield
        finally:
            with contextlib.suppress(OSError):
                lock.unlink()


@contextlib.contextmanager
def writing(path: Path, kind: Kind | None) -> Iterator[IO[bytes]]:
    """A file that takes this path once it is whole. Enter it before the work, to refuse early."""
    with claimed(path, kind), files.replacing(path) as file:
        yield file
        require_free(path, kind)  # Another program may have taken it meanwhile.


@contextlib.contextmanager
def locked(folder: Path, doing: str, patience: float = 0) -> Iterator[None]:
    """Inside, no other command works in this folder. `patience` is in seconds."""
    folder.mkdir(parents=True, exist_ok=True)
    with _holding(folder / LOCK, f"another process is {doing} in {folder}", patience):
        for name, partial in files.partials_in(folder):
            if not _lock_of(folder / name).exists():  # Or else another command is writing it.
                partial.unlink(missing_ok=True)
        yield


def _lock_of(file: Path) -> Path:
    return file.with_name(f".{file.name}{LOCK}")


@contextlib.contextmanager
def _holding(lock: Path, busy: str, patience: float = 0) -> Iterator[None]:
    held = filelock.FileLock(lock, timeout=patience)
    try:
        held.acquire()
    except filelock.Timeout:
        raise FolderLockedError(busy) from None
    try:
        yield
    finally:
        held.release()


def first_line(path: Path) -> bytes:
    """Enough of it to know a kind of file by."""
    with path.open("rb") as file:
        return file.readline(1 << 16)
