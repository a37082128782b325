"""Running jobs here, in local processes or on Ray, so that each result is kept exactly once."""

import collections
import contextlib
import math
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

from hiddenranks._common import files
from hiddenranks._common.errors import InputError, WorkerError, brief, notify, whole
from hiddenranks._common.progress import progress_bar
from hiddenranks._jobs import ray_cluster
from hiddenranks._jobs.job import Context, Job, Outcome, Pool, WorkerLost
from hiddenranks._jobs.ray_pool import RayPool

MOST_WORKERS = 256
_MOST_TRIES = 5


class Backend:
    def __init__(self, workers: int = 1, ray: str | bool | None = None) -> None:
        self._workers = whole("workers", workers, 1, MOST_WORKERS)
        if not isinstance(ray, str | bool | None):
            raise InputError(f"ray must be True or an address, not {brief(ray)}")
        self._ray = "local" if ray is True else ray or None
        if self._ray:
            ray_cluster.check(self._ray)

    @property
    def workers(self) -> int:
        return self._workers

    @property
    def remote(self) -> bool:
        return self._workers > 1 or self._ray is not None

    def kept_here_by(self, agent: str) -> "Backend":
        """In place of this one, for an agent that cannot be copied for other processes."""
        if self.remote:
            notify(
                f"warning: all games are played in this process, since copies of {agent} would "
                "make the same draws; give it a reseed(seed) method, or give a class that takes "
                "seed=."
            )
        return Backend()

    def finish(
        self,
        jobs: Sequence[Job],
        context: Any,
        total: int,
        unit: str,
        shown: bool,
        seconds: float = math.inf,
    ) -> None:
        """Each job's work is handed `context`. `total` counts the jobs that were done before, too.

        The jobs begin in order. After `seconds` no more do, and those in progress are finished.
        """
        done = total - sum(job.size for job in jobs)
        if done and shown:
            print(f"Resuming: {done:,} of {total:,} {unit} are done.", file=sys.stderr)
        with (
            progress_bar("Training" if unit == "runs" else "Playing", shown) as show,
            contextlib.closing(self.run(jobs, context, seconds)) as finished,
        ):
            show(done / total, f"{done:,} {unit}")
            for job in finished:
                done += job.size
                show(done / total, f"{done:,} {unit}")

    def run(
        self, jobs: Sequence[Job], shared: Any, seconds: float = math.inf
    ) -> Generator[Job, None, None]:
        """Yields each job once its result is on the disk. Its work is handed `shared`."""
        context = Context(shared)
        deadline = time.monotonic() + seconds
        if not jobs or not self.remote:
            for job in jobs:
                yield _keep(job, job.run(context, job.folder))
                if time.monotonic() > deadline:
                    break
            return
        with contextlib.closing(self._pool(context, len(jobs))) as pool:
            yield from _run_in(pool, jobs, deadline)

    def _pool(self, context: Context, jobs: int) -> Pool:
        if self._ray:
            return RayPool(self._ray, context, self._workers if self._workers > 1 else None)
        from hiddenranks._jobs.processes import LocalPool

        return LocalPool(context, min(self._workers, jobs))


def _run_in(pool: Pool, jobs: Sequence[Job], deadline: float) -> Iterator[Job]:
    waiting = collections.deque(jobs)
    left = len(jobs)
    losses: collections.Counter[Path] = collections.Counter()
    ended: list[tuple[Job, Outcome]] = []
    while left:
        if time.monotonic() > deadline and len(waiting) < len(jobs):
            retries = [job for job in waiting if job.result in losses]
            left -= len(waiting) - len(retries)
            waiting = collections.deque(retries)
        while waiting and pool.has_room():  # First, so that no worker waits for the disk.
            pool.submit(waiting.popleft())
        for job, outcome in sorted(ended, key=lambda each: not isinstance(each[1], bytes)):
            if isinstance(outcome, bytes):
                left -= 1
                yield _keep(job, outcome)
            elif not isinstance(outcome, WorkerLost):
                raise outcome
            else:
                losses[job.result] += 1
                if losses[job.result] == _MOST_TRIES:
                    raise WorkerError(
                        f"{_MOST_TRIES} workers in a row died on {job.name} ({outcome}); "
                        "an agent may be crashing or running out of memory"
                    )
                waiting.appendleft(job)
        ended = pool.wait() if left else []


def _keep(job: Job, result: bytes) -> Job:
    job.result.parent.mkdir(parents=True, exist_ok=True)
    files.write(job.result, result)
    return job
