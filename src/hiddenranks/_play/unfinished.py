"""Games as files, so that they outlast the server."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from pydantic import Field

from hiddenranks._common import files, folders
from hiddenranks._common.errors import InputError, notify
from hiddenranks._common.settings import Settings
from hiddenranks._play.presenter import Guess
from hiddenranks._play.table import Table

_FORMAT = 1
_MOST_BYTES = 16 << 20
_MOST_FINISHED = 64
_PATIENCE = 0.25  # seconds, for a lock that another server's lobby is only looking at


class ClaimedError(InputError):
    """Another server has the game open."""


class Saved(Settings):
    """A game in progress, as its file holds it."""

    format: int
    game: str
    rules: dict[str, Any]
    seat: int
    players: list[str]
    seed: int
    setup: str | None
    actions: list[int] | None = Field(fail_fast=True)  # None while the person sets up
    turn: int
    guesses: dict[str, Guess]

    @classmethod
    def of(cls, table: Table) -> "Saved":
        return cls.model_construct(
            format=_FORMAT,
            game=table.game.name,
            rules=table.game.options.model_dump(),
            seat=table.seat,
            players=table.names,
            seed=table.seed,
            setup=table.setup.to_text() if table.setup else None,
            actions=None if table.arranging else table.actions,
            turn=table.turn,
            guesses={} if table.over else {str(post): x for post, x in table.guesses.items()},
        )

    @property
    def opponents(self) -> list[str]:
        return [name for seat, name in enumerate(self.players) if seat != self.seat]


class Unfinished:
    """A folder with a file for each game. Without a folder it keeps nothing.

    Several servers may share it. Each claims a game before it reads or writes the file. The claim
    is a lock, which the system lifts however the server ends.

    The latest games that have ended lie in its folder `finished`, for a page that still shows one.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._claims: dict[str, filelock.BaseFileLock] = {}

    def _path(self, key: str) -> Path | None:
        """None without a folder, and for anything but a well-formed key."""
        if self._folder and re.fullmatch(r"[0-9a-f]{24}", key):
            return self._folder / f"{key}.json"
        return None

    @property
    def finished(self) -> "Unfinished":
        return Unfinished(self._folder / "finished" if self._folder else None)

    def claim(self, key: str) -> None:
        """Become the game's only writer, or raise `ClaimedError`."""
        path = self._path(key)
        if path is None or key in self._claims:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = _lock_of(path)
        try:
            lock.acquire(timeout=_PATIENCE)
        except filelock.Timeout:
            raise ClaimedError(
                "another `hiddenranks play` has this game open; play it there, or stop that one"
            ) from None
        self._claims[key] = lock

    def is_claimed_elsewhere(self, key: str) -> bool:
        path = self._path(key)
        if path is None or key in self._claims:
            return False
        try:
            with _lock_of(path).acquire(timeout=0):
                return False
        except OSError as error:
            return isinstance(error, filelock.Timeout)

    def release(self, key: str) -> None:
        if lock := self._claims.pop(key, None):
            lock.release()

    def release_all(self) -> None:
        for key in list(self._claims):
            self.release(key)

    def keep(self, key: str, table: Table) -> bool:
        """Write the game's file, among the finished ones once it is over. False if that failed."""
        try:
            if table.over:
                self.finished.write(key, table)
                self.finished.trim(_MOST_FINISHED)
                self.discard(key)
            else:
                self.claim(key)
                self.write(key, table)
        except OSError as error:  # The game can go on all the same.
            notify(f"warning: the game in progress was not saved: {error}")
            return False
        return True

    def write(self, key: str, table: Table) -> None:
        if path := self._path(key):
            path.parent.mkdir(parents=True, exist_ok=True)
            folders.write_json(path, Saved.of(table).model_dump())

    def trim(self, most: int) -> None:
        """Delete all but the latest games."""
        for path in self._latest_first()[most:]:
            path.unlink(missing_ok=True)

    def discard(self, key: str) -> None:
        path = self._path(key)
        if path is None or not path.exists():
            return
        self.claim(key)
        path.unlink(missing_ok=True)
        self.release(key)
        # Whoever gets the lock from now on finds no game, so its file can go too.
        with contextlib.suppress(OSError):
            Path(_lock_of(path).lock_file).unlink()

    def written(self, key: str) -> float | None:
        """When the game was last saved, in seconds since 1970."""
        path = self._path(key)
        try:
            return path.stat().st_mtime if path else None
        except OSError:
            return None

    def blaming(self, key: str) -> contextlib.AbstractContextManager[None]:
        """An error inside it names the game's file."""
        return files.blaming(self._path(key) or key)

    def read(self, key: str) -> Saved | None:
        path = self._path(key)
        if path is None or not path.exists():
            return None
        with files.blaming(path):
            values = files.parse_json(files.read_text(path, _MOST_BYTES))
            version = values.get("format") if isinstance(values, dict) else None
            files.check_format(version, _FORMAT)
            return Saved.parse(values)

    def _latest_first(self) -> list[Path]:
        found = self._folder.glob("*.json") if self._folder else ()
        games = [path for path in found if self._path(path.stem)]
        return sorted(games, key=lambda path: -(self.written(path.stem) or 0))

    def all(self) -> Iterator[tuple[str, Saved]]:
        """The latest first. A file that cannot be read is left where it is."""
        for path in self._latest_first():
            try:
                if saved := self.read(path.stem):
                    yield path.stem, saved
            except FileNotFoundError:  # Another server has finished it meanwhile.
                continue
            except InputError as error:
                notify(f"warning: {error}")


def _lock_of(path: Path) -> filelock.BaseFileLock:
    # A server answers each request in any of its threads.
    return filelock.FileLock(path.with_suffix(".lock"), thread_local=False)
