"""Workers as local processes."""

import concurrent.futures
import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import loky

from hiddenranks._jobs.job import Context, Job, Outcome, WorkerLost

_context: Context  # a worker's


def _start_worker(context: Context, parent: int) -> None:
    global _context
    _context = context
    become_worker(parent)


def become_worker(parent: int) -> None:
    os.dup2(2, 1)  # What an agent prints must not spoil the result on stdout.
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def _follow(parent: int) -> None:
    """An orphan would go on training, and hold the lock that a resumed sweep needs."""
    while os.name != "posix" or os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _work(job: Job) -> bytes:
    return job.run(_context, job.folder)


class LocalPool:
    """An executor for each worker, so that one that dies takes only its own job with it.

    loky, unlike `multiprocessing`, does not run the user's script again in each worker.
    """

    def __init__(self, context: Context, workers: int) -> None:
        self._context = context
        self._workers = workers
        self._idle: list[Any] = []
        self._busy: dict[concurrent.futures.Future[bytes], tuple[Job, Any]] = {}

    def has_room(self) -> bool:
        return len(self._busy) < self._workers

    def submit(self, job: Job) -> None:
        while self._idle:
            executor = self._idle.pop()
            with contextlib.suppress(loky.BrokenProcessPool):
                self._busy[executor.submit(_work, job)] = job, executor
                return
            executor.shutdown(kill_workers=True)
        with children_ignoring_ctrl_c():
            executor = loky.ProcessPoolExecutor(
                1, initializer=_start_worker, initargs=(self._context, os.getpid())
            )
            self._busy[executor.submit(_work, job)] = job, executor

    def wait(self) -> list[tuple[Job, Outcome]]:
        done, _ = concurrent.futures.wait(self._busy, 0.2, concurrent.futures.FIRST_COMPLETED)
        ended: list[tuple[Job, Outcome]] = []
        for future in done:
            job, executor = self._busy.pop(future)
            self._idle.append(executor)
            error = future.exception()
            if isinstance(error, loky.BrokenProcessPool | KeyboardInterrupt):
                error = WorkerLost("its process was killed")
            ended.append((job, error or future.result()))
        return ended

    def close(self) -> None:
        for executor in [*self._idle, *(executor for _, executor in self._busy.values())]:
            executor.shutdown(kill_workers=True)


@contextlib.contextmanager
def children_ignoring_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, and only the parent should answer it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
