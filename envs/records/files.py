"""Record files: JSON Lines, one game a line, read as a stream and only ever added to."""

import collections
import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hiddenranks import _upgrade
from hiddenranks._common import files
from hiddenranks._common.errors import InputError, brief, user_path
from hiddenranks.envs.records.names import with_distinct_names
from hiddenranks.envs.records.record import GameRecord

MOST_LINE_BYTES = 16 << 20


def read(path: str | os.PathLike[str]) -> Iterator[GameRecord]:
    """Read the games of a record file, and check each by replaying it.

    A bad line raises an `InputError`, after the games before it have been given. If different
    agents were recorded under one name, the later ones are numbered, as in `Mine (2)`.

    Args:
        path: A record file, with one game on each line.

    Returns:
        An iterator that reads one game at a time.

    Example:
        rewards = [record.rewards for record in read("games.jsonl")]
    """
    return with_distinct_names(_games(user_path(path)))


def _games(path: Path) -> Iterator[GameRecord]:
    for number, line in numbered_lines(path):
        yield parse(path, number, line)


def parse(path: Path, number: int, line: str) -> GameRecord:
    with files.blaming(f"{path}, line {number}"):
        if "\ufffd" in line:
            raise InputError("it is not UTF-8 text")
        return GameRecord.from_line(line)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank."""
    try:
        with path.open("rb") as raw:
            text = io.TextIOWrapper(raw, files.encoding_of(raw.peek(2)), errors="replace")
            for number, line in enumerate(iter(lambda: text.readline(MOST_LINE_BYTES + 1), ""), 1):
                if len(line) > MOST_LINE_BYTES:
                    limit = files.in_words(MOST_LINE_BYTES)
                    raise InputError(f"{path}, line {number}: a record is at most {limit}")
                if line := line.lstrip("\ufeff").strip():  # Joined files keep their BOMs.
                    yield number, line
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def write(path: str | os.PathLike[str], records: GameRecord | Iterable[GameRecord]) -> int:
    """Add games to the end of a record file.

    Args:
        path: A record file, new or old.
        records: One `GameRecord`, or any iterable of them.

    Returns:
        The number of games added.

    Example:
        write("games.jsonl", GameRecord.of(env))
    """
    if not isinstance(records, GameRecord | Iterable):
        raise InputError(f"write() takes GameRecords, not {brief(records)}")
    found = user_path(path)
    written = 0
    prepare(found)
    for record in [records] if isinstance(records, GameRecord) else records:
        if not isinstance(record, GameRecord):
            raise InputError(f"write() takes GameRecords, not {brief(record)}")
        append(found, record.to_line().encode())
        written += 1
    return written


def prepare(path: Path) -> None:
    """Before any game is played: make the file, or be sure that adding to it spoils nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        try:
            if files.encoding_of(file.read(2)) == "utf-16":
                raise InputError(f"{path} is saved as UTF-16")
            first = next(numbered_lines(path), None)
            if first is None:
                return
            parse(path, *first)
            file.seek(size - 1)
            if file.read(1) != b"\n":
                parse(path, *collections.deque(numbered_lines(path), 1)[0])
                file.write(b"\n")
        except InputError as error:
            raise InputError(f"cannot add games to {error}; choose another file") from None


def append(path: Path, lines: bytes) -> None:
    """All of these lines or, on a full disk, none."""
    if len(lines) > MOST_LINE_BYTES and max(map(len, lines.splitlines())) >= MOST_LINE_BYTES:
        raise InputError(f"a record is at most {files.in_words(MOST_LINE_BYTES)}")
    with path.open("ab", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        left = memoryview(lines)
        try:
            while left:
                left = left[file.write(left) :]
        except OSError as error:
            with contextlib.suppress(OSError):
                file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from None


def append_new(path: Path, parts: Iterable[bytes]) -> None:
    """Add the lines that the file lacks, so that a repeated or longer tournament repeats none."""
    held = collections.Counter(hash(line) for _, line in numbered_lines(path))
    for part in parts:
        new = []
        for line in part.decode().splitlines():
            forms = map(hash, (line, _upgrade.record_without_origin(line)))
            if (found := next(filter(held.get, forms), None)) is not None:
                held[found] -= 1
            else:
                new.append(f"{line}\n")
        append(path, "".join(new).encode())
