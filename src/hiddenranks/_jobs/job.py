"""A job, and what any pool of workers offers for running it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple, Protocol


class Context(Protocol):
    """What all the jobs of an experiment need, sent once to each worker."""

    def unpacked(self) -> AbstractContextManager[None]: ...


class Job(NamedTuple):
    name: str
    work: Callable[..., bytes]  # takes `argument`, and then `folder` if there is one
    argument: Any
    result: Path  # where what `work` returns is kept
    size: int  # its share of the progress bar
    folder: Path | None = None  # for work in progress, which a retry carries on
    logs: tuple[str, ...] = ()  # patterns for the files there that grow at their end

    def run(self, context: Context, folder: Path | None) -> bytes:
        with context.unpacked():
            return self.work(self.argument, *([folder] if folder else []))


class WorkerLost(Exception):
    pass


Outcome = bytes | BaseException


class Pool(Protocol):
    def has_room(self) -> bool: ...

    def submit(self, job: Job) -> None: ...

    def wait(self) -> list[tuple[Job, Outcome]]:
        """The jobs that have ended, if any have within a moment."""

    def close(self) -> None:
        """Stop at once, whatever is still running."""
