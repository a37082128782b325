"""A job, and what any pool of workers offers for running it."""

import functools
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cloudpickle


class Context:
    """What all the jobs of an experiment need. It is sent once to each worker."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @functools.cached_property
    def value(self) -> Any:
        """A worker unpacks it within its first job, so that a failure is that job's error."""
        return pickle.loads(self._pickled)

    def __getstate__(self) -> bytes:
        pickled: bytes = cloudpickle.dumps(self.value)
        return pickled

    def __setstate__(self, pickled: bytes) -> None:
        self._pickled = pickled


class Job(NamedTuple):
    name: str
    work: Callable[..., bytes]  # takes the context's value, `argument`, and any `folder`
    argument: Any
    result: Path  # where what `work` returns is kept
    size: int  # its share of the progress bar
    folder: Path | None = None  # for work in progress, which a retry carries on
    logs: tuple[str, ...] = ()  # patterns for the files there that grow at their end
    cards: int = 0  # the GPUs that work with a folder can use, if there are any

    def run(self, context: Context, folder: Path | None) -> bytes:
        return self.work(context.value, self.argument, *([folder] if folder else []))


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
