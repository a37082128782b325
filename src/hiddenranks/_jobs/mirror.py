"""Keeping a copy of a job's folder on another machine up to date, by sending what has changed."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hiddenranks._common import files

_OVERLAP = 256  # bytes, by which a log is known to be the one that was sent


class Change(NamedTuple):
    offset: int  # 0 for a whole file
    data: bytes


def _is_log(name: str, logs: Sequence[str]) -> bool:
    return any(map(PurePosixPath(name).match, logs))


class Sender:
    """`logs` are patterns for the files that grow at their end. Only that end is sent."""

    def __init__(self, folder: Path, logs: Sequence[str]) -> None:
        self._folder = folder
        self._logs = logs
        self._stamps: dict[str, tuple[int, int, int]] = {}
        self._ends: dict[str, Change] = {}

    def changes(self) -> dict[str, Change]:
        """Logs are read last, so that they reach as far as the other files say."""
        names = sorted(
            at.relative_to(self._folder).as_posix() for at in self._folder.rglob("[!.]*")
        )
        found = {}
        for name in sorted(names, key=lambda name: _is_log(name, self._logs)):
            with contextlib.suppress(OSError):  # A folder, or a file that has just been replaced.
                if change := self._read(name):
                    found[name] = change
        return found

    def _read(self, name: str) -> Change | None:
        with (self._folder / name).open("rb") as file:
            status = os.fstat(file.fileno())
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            if self._stamps.get(name) == stamp:
                return None
            offset, end = self._ends.get(name, (0, b""))
            file.seek(offset)
            if file.read(len(end)) != end:
                offset = 0
            file.seek(offset)
            data = file.read()
        self._stamps[name] = stamp
        if _is_log(name, self._logs):
            self._ends[name] = Change(offset + max(len(data) - _OVERLAP, 0), data[-_OVERLAP:])
        return Change(offset, data)


class Receiver:
    def __init__(self, folder: Path, logs: Sequence[str]) -> None:
        self._folder = folder
        self._logs = logs
        self._derived = files.DerivedFiles("once it is closed")
        self._waiting: dict[str, list[Change]] = {}

    def apply(self, changes: Mapping[str, Change]) -> None:
        for name, change in changes.items():
            self._waiting[name] = (
                [*self._waiting.get(name, []), change] if change.offset else [change]
            )
        # A run can start again from its recipe alone, and its checkpoint counts on its logs.
        order = {
            name: (not name.endswith(".toml"), not _is_log(name, self._logs))
            for name in self._waiting
        }
        for name in sorted(order, key=lambda name: (order[name], "/" in name, name)):
            path = self._folder / name
            with self._derived.writing(path) if path.suffix == ".csv" else files.naming(path):
                for change in self._waiting[name]:
                    _write(path, change)
                del self._waiting[name]


def _write(path: Path, change: Change) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not change.offset:
        files.write(path, change.data)
        return
    with path.open("ab") as file:
        file.truncate(change.offset)
        file.write(change.data)
